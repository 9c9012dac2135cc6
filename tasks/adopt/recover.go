package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"pecdm/runner/document"
	"pecdm/runner/value"
)

// Machine is one of the deployment's machines, as state has it.
type Machine struct {
	// Alias is "primary", "compiler-0" and so on, and Address is Terraform's.
	Certname, Alias, Address, Size string
}

// Recovery is what is known of an original's deployment.
type Recovery struct {
	// Parameters are provision's: state's, and those given for what it cannot tell.
	Parameters *value.Hash
	Account    string
	Machines   []Machine
	Warnings   []string

	original *Original
	// facts are the parameters that state proves, extras those among
	// extra_terraform_vars, and guesses those that give way to what the user says.
	facts, extras, guesses *value.Hash
	// keyText is the public key exactly as the original read it, and key as pecdm writes keys.
	keyText, key string
	// settings reach the overlay, as data.
	settings *value.Hash
}

// Recover reads the state, and adds the given parameters to what that tells.
func (o *Original) Recover(given *value.Hash) (*Recovery, error) {
	r := &Recovery{original: o, facts: value.NewHash(), extras: value.NewHash(), guesses: value.NewHash(), settings: value.NewHash()}
	given = given.Merge(nil)
	// The original took this one only as an extra variable.
	if extras := given.Hash("extra_terraform_vars"); extras.Has("domain_name") {
		given.Set("extra_terraform_vars", extras.Without("domain_name"))
		if !given.Has("domain_name") {
			given.Set("domain_name", extras.Get("domain_name"))
		}
	}
	err := r.topology()
	if err == nil {
		err = o.cloud.recover(r, given)
	}
	if err == nil {
		err = r.inventory()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot adopt %s: %w", o.statePath(), err)
	}
	if _, err := os.Stat(filepath.Join(o.Dir, "."+stateFile+".lock.info")); err == nil {
		r.warn("Terraform is running in %s, or was killed there, so its state may lack what was being made", o.Dir)
	}
	if given.Get(certnamesParameter) != nil && o.cloud.name != "aws" {
		r.warn("%s has no effect here, because the original had a choice of names only on AWS", certnamesParameter)
	}
	return r, errors.Join(r.reconcile(given.Without(certnamesParameter)), r.checkKeyFile())
}

func (r *Recovery) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// fact records a parameter, unless state had nothing for it.
func (r *Recovery) fact(name, text string) {
	if text != "" {
		r.facts.Set(name, value.String(text))
	}
}

// factOrNone records a parameter for which nothing means that it was not given.
func (r *Recovery) factOrNone(name, text string) {
	r.facts.Set(name, nil)
	r.fact(name, text)
}

func (r *Recovery) primary() *value.Hash {
	return r.original.state.first(instances, r.original.cloud.machineType+".server")
}

func (r *Recovery) topology() error {
	s, c := r.original.state, r.original.cloud
	count := func(resource string) int { return s.count(instances, c.machineType+"."+resource) }
	if servers := s.all(instances, c.machineType+".server"); len(servers) == 0 || servers[0].index != 0 {
		return errors.New("it has no primary; remove what is left with the original's pecdm::destroy")
	}
	balanced := s.first(loadBalancer, c.balancer) != nil
	architecture := "standard"
	if count("psql") > 0 {
		architecture = "xlarge"
	} else if count("compiler") > 0 || balanced {
		architecture = "large"
	}
	r.fact("provider", c.name)
	r.fact("architecture", architecture)
	r.facts.Set("replica", value.Boolean(count("server") > 1)).Set("node_count", value.Integer(count("node")))
	if architecture == "large" && count("compiler") == 0 {
		r.warn("it has a load balancer and no compiler; provision will add compiler_count of them")
	} else if architecture != "standard" {
		r.facts.Set("compiler_count", value.Integer(count("compiler")))
	}
	if architecture != "standard" && r.original.declares("disable_lb") {
		r.facts.Set("disable_lb", value.Boolean(!balanced))
	}
	r.fact("cluster_profile", c.profiles[r.primary().Text(c.sizeAttribute)])
	return nil
}

// firewall records the ranges that the user allowed, which are those that the module did not add.
func (r *Recovery) firewall(ranges []string, added ...string) {
	r.facts.Set("firewall_allow", value.Strings(slices.DeleteFunc(ranges, func(text string) bool { return slices.Contains(added, text) })))
}

// inventory lists the machines, and checks that state told all that cannot be done without.
func (r *Recovery) inventory() error {
	c := r.original.cloud
	for _, resource := range machineResources() {
		for _, o := range r.original.state.all(instances, c.machineType+"."+resource) {
			m := Machine{Certname: c.certname(r, o.Hash), Alias: alias(resource, o.index), Size: o.Text(c.sizeAttribute),
				Address: fmt.Sprintf("%s.%s.%s[%d]", instances, c.machineType, resource, o.index)}
			if m.Certname == "" {
				return fmt.Errorf("it does not say what %s is called", m.Address)
			}
			r.Machines = append(r.Machines, m)
		}
	}
	if r.Account == "" || r.facts.Get("cloud_region") == nil {
		return errors.New("it does not say which account and region the primary is in")
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(r.keyText))
	if err != nil {
		return errors.New("it does not hold the machines' public key")
	}
	r.key = authorizedForm(key)
	return nil
}

func machineResources() []string { return []string{"server", "psql", "compiler", "node"} }

func alias(resource string, index int) string {
	switch {
	case resource == "server" && index == 0:
		return "primary"
	case resource == "server":
		return "replica"
	}
	return fmt.Sprint(map[string]string{"psql": "database", "compiler": "compiler", "node": "agent"}[resource], "-", index)
}

func authorizedForm(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// reconcile makes Parameters. A given parameter that is undef was not given.
func (r *Recovery) reconcile(given *value.Hash) error {
	var problems []error
	check := func(facts, given *value.Hash, parameter string) {
		for name, fact := range facts.All() {
			if said := given.Get(name); said != nil && canonical(name, said) != canonical(name, fact) {
				problems = append(problems, fmt.Errorf("%s is given as %s, but Terraform's state shows %s; give %s=null to go by the state",
					name, value.JSON(said), value.JSON(fact), cmp.Or(parameter, name)))
			}
		}
	}
	check(r.facts, given, "")
	check(r.extras, given.Hash("extra_terraform_vars"), "extra_terraform_vars")
	if given.Get("module_dir") != nil {
		problems = append(problems, errors.New("an adopted deployment keeps the original's module; remove 'module_dir'"))
	}
	problems = append(problems, CheckSizes(given))

	extras := given.Hash("extra_terraform_vars").Merge(nil)
	for name := range r.extras.All() {
		if found := r.extras.Hash(name); found.Len() > 0 {
			extras.Set(name, found)
		}
	}
	r.Parameters = value.NewHash()
	for _, layer := range []*value.Hash{r.facts, r.guesses, given, r.facts} {
		for name, v := range layer.All() {
			if v != nil {
				r.Parameters.Set(name, v)
			}
		}
	}
	r.Parameters.Set("extra_terraform_vars", extras)
	// The user's own data file may give this profile its sizes.
	if given.Text("cluster_profile") == "user" {
		r.Parameters.Set("cluster_profile", value.String("user"))
	}
	if len(texts(r.Parameters.Get("firewall_allow"))) == 0 && r.Parameters.Get("ssh_ip_mode") == nil {
		r.Parameters.Set("ssh_ip_mode", value.String("private"))
		r.warn("no firewall_allow was found, so the machines will be reached at their private addresses")
	}
	return errors.Join(problems...)
}

// canonical gives one text for all the ways to write the same parameter.
func canonical(name string, v value.Value) string {
	h, isMap := v.(*value.Hash)
	switch {
	case name == "instance_image" && isMap:
		return h.Text("instance_image")
	case name == "cloud_region":
		return strings.ToLower(strings.ReplaceAll(value.Text(v), " ", ""))
	case name == "cluster_profile" && v == value.String("user"):
		return "development"
	}
	items := texts(v)
	if isMap {
		items = nil
		for key, item := range h.All() {
			items = append(items, key+"="+value.Text(item))
		}
	}
	slices.Sort(items)
	return strings.Join(slices.Compact(items), "\n")
}

// checkKeyFile lets the file be gone, since state has the key, but not hold another.
func (r *Recovery) checkKeyFile() error {
	given := r.Parameters.Text("ssh_pub_key_file")
	path := document.ExpandHome(given)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var key ssh.PublicKey
	if err == nil {
		key, _, _, _, err = ssh.ParseAuthorizedKey(data)
	}
	if err != nil {
		return fmt.Errorf("ssh_pub_key_file is given as %s, from which no public key can be read: %w; name the key's file, or give ssh_pub_key_file=null", given, err)
	}
	if authorizedForm(key) != r.key {
		return fmt.Errorf("ssh_pub_key_file is given as %s, but Terraform's state shows another key; name that key's file, or give ssh_pub_key_file=null", given)
	}
	return nil
}
