package params

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

var (
	awsRegion    = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
	googleRegion = regexp.MustCompile(`^[a-z]+-[a-z]+\d+$`)
	jumpHosts    = regexp.MustCompile(`^[A-Za-z0-9_\[][A-Za-z0-9_.@:,\[\]-]*$`)
	jumpPort     = regexp.MustCompile(`:([^:@,\]]*)(?:,|$)`)
)

// rules gathers what is wrong with parameters. One that is missing from them
// is not known yet, and undef is one that was left out.
type rules struct {
	*value.Hash
	problems []error
}

func (r *rules) refuse(format string, args ...any) {
	r.problems = append(r.problems, fmt.Errorf(format, args...))
}

func (r *rules) leftOut(name string) bool { return r.Has(name) && r.Get(name) == nil }

func (r *rules) count(name string) int {
	n, _ := r.Get(name).(value.Integer)
	return int(n)
}

// CheckMachines checks the machines' parameters beyond their types, so that whatever
// can be known fails before anything is billed.
func CheckMachines(parameters *value.Hash) error {
	r := &rules{Hash: parameters}
	if r.count("windows_node_count") > 0 {
		r.refuse("parameter 'windows_node_count': Windows agents are not supported; remove it, and enrol them from the console afterwards")
	}
	if r.Text("architecture") == "large" && r.Get("compiler_count") == value.Integer(0) {
		r.refuse("architecture=large is a primary with compilers; give compiler_count=1 or more, or choose architecture=standard")
	}
	if bastion := r.Text("bastion"); bastion != "" && (!jumpHosts.MatchString(bastion) || hasBadPort(bastion)) {
		r.refuse("parameter 'bastion' must be [USER@]HOST[:PORT], not '%s'", bastion)
	}
	r.hosts()
	r.firewall()
	r.extraVariables()
	r.sizeRoles()
	if chosen := providerOf(parameters); chosen.cloud {
		r.cloud(chosen)
	}
	return errors.Join(r.problems...)
}

func hasBadPort(hosts string) bool {
	return slices.ContainsFunc(jumpPort.FindAllStringSubmatch(hosts, -1), func(match []string) bool {
		port, err := strconv.ParseUint(match[1], 10, 16)
		return err != nil || port == 0
	})
}

func (r *rules) firewall() {
	ranges, _ := r.Get("firewall_allow").(value.Array)
	for _, item := range ranges {
		text := value.Text(item)
		prefix, err := netip.ParsePrefix(text)
		address, notAddress := netip.ParseAddr(text)
		switch {
		case notAddress == nil && address.Is4():
			r.refuse("parameter 'firewall_allow': '%[1]s' is an address, not a range; write %[1]s/32", text)
		case err != nil || !prefix.Addr().Is4():
			r.refuse("parameter 'firewall_allow': '%s' is not an IPv4 range such as 203.0.113.0/24", text)
		case prefix != prefix.Masked():
			r.refuse("parameter 'firewall_allow': '%s' has bits set beyond its mask; "+
				"write %s for the range, or %s/32 for the one address", text, prefix.Masked(), prefix.Addr())
		}
	}
}

func (r *rules) extraVariables() {
	table := spec.All()
	for name := range r.Hash.Hash("extra_terraform_vars").All() {
		i := slices.IndexFunc(table, func(p spec.Parameter) bool { return p.Variable == name })
		switch {
		case slices.Contains([]string{"deployment_id", "ssh_public_key", "account", "destroy", "edition"}, name):
			r.refuse("parameter 'extra_terraform_vars': pecdm sets '%s' itself; remove it", name)
		case name == "slot_sizes" || name == "slot_disks":
			r.refuse("parameter 'extra_terraform_vars': pecdm sets '%s' itself; give the parameter '%s' instead",
				name, strings.TrimPrefix(name, "slot_"))
		// The original took this one only as an extra variable.
		case name == "domain_name" && r.Get(name) == nil:
		case i >= 0 && name != "":
			r.refuse("parameter 'extra_terraform_vars': give '%s' as the parameter '%s' instead", name, table[i].Name)
		}
	}
}

func (r *rules) cloud(chosen provider) {
	for _, name := range []string{"project", "ssh_user"} {
		if r.leftOut(name) && chosen.defaults[name] == "" {
			r.refuse("parameter '%s' is required with provider=%s", name, chosen.name)
		}
	}
	if ranges, known := r.Get("firewall_allow").(value.Array); known && len(ranges) == 0 && r.Text("ssh_ip_mode") == "public" {
		r.refuse(`with an empty 'firewall_allow' nobody could reach the machines; ` +
			`give your own address, as in 'firewall_allow=["203.0.113.7/32"]', or ssh_ip_mode=private`)
	}
	if r.Text("lb_ip_mode") == "public" && chosen.name == "google" {
		r.refuse("lb_ip_mode=public is not available with provider=google; use lb_ip_mode=private")
	} else if r.Text("lb_ip_mode") == "public" && r.count("node_count") > 0 {
		r.refuse("agents cannot reach a public load balancer from inside the network; with 'node_count', use lb_ip_mode=private")
	}
	if r.Get("subnet_project") != nil && chosen.name != "google" {
		r.refuse("parameter 'subnet_project' is only for provider=google; remove it")
	} else if r.Get("subnet_project") != nil && r.leftOut("subnet") {
		r.refuse("parameter 'subnet_project' says where 'subnet' is; give that too")
	}
	if subnets, _ := r.Get("subnet").(value.Array); len(subnets) > 1 && chosen.name != "aws" {
		r.refuse("parameter 'subnet': provider=%s takes one subnet, not a list", chosen.name)
	}
	shape := map[string]*regexp.Regexp{"aws": awsRegion, "google": googleRegion}[chosen.name]
	if region := r.Text("cloud_region"); region != "" && shape != nil && !shape.MatchString(region) {
		r.refuse("parameter 'cloud_region': '%s' is not a region of %s, such as %s", region, chosen.name, chosen.defaults["cloud_region"])
	}
	if r.leftOut("module_dir") {
		r.image(chosen)
		r.sizes(chosen)
	}
}

func (r *rules) image(chosen provider) {
	image, _ := ImageOf(r.Get("instance_image"))
	_, isMap := r.Get("instance_image").(*value.Hash)
	switch text := value.Text(image); {
	case isMap && chosen.name != "azure":
		r.refuse("parameter 'instance_image' can be a map only with provider=azure; give the image as text")
	case text == "":
	case chosen.name == "aws" && !strings.Contains(text, "/"):
		r.refuse("parameter 'instance_image' must be OWNER/NAME-PATTERN[/PRODUCT-CODE], not '%s'", text)
	case chosen.name == "google" && !strings.Contains(text, "/"):
		r.refuse("parameter 'instance_image' must be PROJECT/FAMILY or PROJECT/IMAGE, not '%s'", text)
	case chosen.name == "azure" && strings.Count(text, ":") != 3 && !strings.HasPrefix(text, "/"):
		r.refuse("parameter 'instance_image' must be PUBLISHER:OFFER:SKU:VERSION or an image's id, not '%s'", text)
	}
}

// ImageOf reads instance_image, which for Azure may bring a marketplace plan.
func ImageOf(v value.Value) (image, plan value.Value) {
	if both, ok := v.(*value.Hash); ok {
		return both.Get("instance_image"), both.Get("image_plan")
	}
	return v, nil
}
