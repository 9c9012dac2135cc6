package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// nodes turns a module and its outputs, applied or planned, into what
// pecdm::machines returns.
func (m *Machines) nodes(_ context.Context, args []value.Value) (value.Value, error) {
	hashes, err := Hashes(args, 2)
	if err != nil {
		return nil, err
	}
	parameters, outputs := hashes[0].Hash("parameters"), hashes[1]
	chosen, err := m.provider(parameters)
	if err != nil {
		return nil, err
	}
	if unknown, ok := outputs.Get("nodes").(value.Unknown); ok {
		return nil, unknown
	}
	access, err := m.access(chosen, parameters)
	if err != nil {
		return nil, err
	}
	listed, _ := value.Reveal(outputs.Get("nodes")).(value.Array)
	targets := value.Array{}
	var primary *value.Target
	consoleURL, pool := outputs.Get("console_url"), value.Reveal(outputs.Get("pool"))
	for i, item := range listed {
		node, _ := item.(*value.Hash)
		if err := checkNode(node); err != nil {
			return nil, fmt.Errorf("the Terraform module's output 'nodes', item %d: %w", i, err)
		}
		first, target := firstAlias(node), chosen.targetOf(node, parameters, access)
		alias := chosen.roles.Now(first)
		if m.isFormer(target, false) {
			target.Name = m.fenced().Name
		}
		m.propose(first.FirstSlot(), target.Name, alias)
		targets = append(targets, target)
		if alias.Role != spec.Primary {
			continue
		}
		primary = target
		// The module still takes the machine that it made first for the primary.
		if alias != first {
			consoleURL = chosen.consoleOf(node, target)
			if spec.ShapeOf(parameters).Compilers == 0 {
				pool = node.Get("name")
			}
		}
	}
	if primary == nil {
		return nil, errors.New("the Terraform module's output 'nodes' lists no primary")
	}
	found := value.NewHash().
		Set("nodes", targets).
		Set("primary", primary).
		Set("pool", pool).
		Set("console_url", consoleURL).
		Set("mirror", outputs.Get("mirror")).
		Set("boot_time", chosen.timeToBoot(parameters)).
		Set("stand_in", value.Boolean(!chosen.cloud))
	return m.noteLatest(ofTheirEdition(m.setFormerApart(found, false), parameters)), nil
}

// consoleOf is undef for a machine that has no address. A local node's console is on a port that only the module knows.
func (p provider) consoleOf(node *value.Hash, primary *value.Target) value.Value {
	switch {
	case node.Has("console_url") || !p.cloud:
		return node.Get("console_url")
	case primary.Presence != value.Running:
		return nil
	}
	return value.String("https://" + primary.Settings.Text("host"))
}

// propose offers a machine's slot, name and role to be remembered.
func (m *Machines) propose(slot spec.Slot, name string, alias spec.Alias) {
	m.Deployment.ProposeAlias(name, alias.String())
	if keeper, ok := m.Deployment.(roleKeeper); ok {
		keeper.ProposeRole(slot, alias)
	}
}

func (p provider) timeToBoot(parameters *value.Hash) value.Value {
	return cmp.Or(parameters.Get("ssh_timeout"), value.Value(value.String(p.bootTime)))
}

// checkNode holds a user's module to the contract.
func checkNode(node *value.Hash) error {
	for _, key := range []string{"name", "role", "index", "id", "address", "user", "state"} {
		if !node.Has(key) {
			return fmt.Errorf("it has no '%s'", key)
		}
	}
	if roles := []string{"primary", "replica", "database", "compiler", "agent"}; !slices.Contains(roles, node.Text("role")) {
		return fmt.Errorf("its role must be one of %s", strings.Join(roles, ", "))
	}
	if alias := firstAlias(node); alias.Index < 0 {
		return errors.New("its index must be a whole number from 0")
	}
	return nil
}

// firstAlias is the role that the module made a node for. Its index is negative if that cannot be read.
func firstAlias(node *value.Hash) spec.Alias {
	role := spec.Role(node.Text("role"))
	if role == spec.Primary || role == spec.Replica {
		return spec.Alias{Role: role}
	}
	index, err := strconv.Atoi(value.Text(node.Get("index")))
	if err != nil {
		index = -1
	}
	return spec.Alias{Role: role, Index: index}
}

func newTarget(name string, alias spec.Alias) *value.Target {
	vars := value.NewHash().Set("role", value.String(alias.Role)).Set("index", value.Integer(alias.Index))
	return &value.Target{Name: name, SafeName: name, Aliases: []string{alias.String()}, Label: alias.String(), Transport: "ssh", Vars: vars}
}

// setText leaves out text that is empty.
func setText(in *value.Hash, key, text string) {
	if text != "" {
		in.Set(key, value.String(text))
	}
}

// access gives the SSH settings that all the nodes share.
func (m *Machines) access(chosen provider, parameters *value.Hash) (*value.Hash, error) {
	settings := value.NewHash().Set("run-as", value.String("root"))
	if usesOwnKey(chosen, parameters) {
		key, err := m.ownKey()
		if err != nil {
			return nil, err
		}
		settings.Set("private-key", value.NewHash().Set("key-data", value.Sensitive{Secret: value.String(key)}))
	} else if file := privateKeyFile(parameters); file != "" {
		settings.Set("private-key", value.String(file))
	}
	if !chosen.cloud {
		// Whatever the user's SSH configuration says of other hosts, these are on loopback.
		return settings.Set("load-config", value.Boolean(false)), nil
	}
	if bastion := parameters.Get("bastion"); bastion != nil {
		settings.Set("proxyjump", bastion)
	}
	return settings, nil
}

func firewallAdvice(parameters *value.Hash) string {
	from := "this machine's public address"
	if parameters.Get("bastion") != nil {
		from = "the bastion's address"
	} else if parameters.Text("ssh_ip_mode") == "private" {
		from = "this machine's address on the private network"
	}
	return fmt.Sprintf("If %s is not in firewall_allow, which is %s, run provision with a value that has it: "+
		"the firewall is mended before anything is dialled.",
		from, value.JSON(parameters.Get("firewall_allow")))
}

// targetOf reads one item of the 'nodes' output. What a plan does not know yet reads as empty.
func (p provider) targetOf(node, parameters, access *value.Hash) *value.Target {
	alias := p.roles.Now(firstAlias(node))
	target := newTarget(cmp.Or(node.Text("name"), alias.String()), alias)
	target.ID = node.Text("id")
	target.Settings = value.NewHash().Set("host", value.String(node.Text("address"))).Set("user", value.String(node.Text("user"))).
		Merge(access)
	// The usual port is left unsaid, so that the SSH configuration can say otherwise.
	if port, ok := node.Get("port").(value.Integer); ok && port != 22 {
		target.Settings.Set("port", port)
	}
	if p.cloud {
		target.Advice = firewallAdvice(parameters)
	}
	setText(target.Vars, "provider", p.name)
	setText(target.Vars, "private_address", node.Text("private_address"))
	setText(target.Vars, "start_command", node.Text("start_command"))
	switch {
	case target.ID == "" || strings.EqualFold(node.Text("state"), "absent"):
		target.Presence = value.Absent
	case node.Text("address") == "" || isOff(node):
		target.Presence = value.Stopped
	}
	return target
}

// isOff is false for a machine that is starting, which will answer in a moment,
// and for one whose state the plan does not know, which is about to change.
func isOff(node *value.Hash) bool {
	return !slices.Contains([]string{"running", "pending", "starting", "provisioning", "staging", ""}, strings.ToLower(node.Text("state")))
}

// Targets lists the nodes of what pecdm::machines returned.
func Targets(machines *value.Hash) []*value.Target {
	listed, _ := machines.Get("nodes").(value.Array)
	var targets []*value.Target
	for _, item := range listed {
		if target, ok := item.(*value.Target); ok {
			targets = append(targets, target)
		}
	}
	return targets
}

// requireRunning stops the run for machines that Terraform has left stopped.
// Its arguments are the machines and the terraform step's result.
func (m *Machines) requireRunning(_ context.Context, args []value.Value) (value.Value, error) {
	hashes, err := Hashes(args, 2)
	if err != nil {
		return nil, err
	}
	// In a dry run, what Terraform would change may well start them.
	if changes, _ := hashes[1].Get("changes").(value.Array); len(changes) > 0 && !m.Deployment.Locked() {
		return nil, nil
	}
	stop := &runner.Stop{Kind: "pecdm/machine-stopped"}
	var names []string
	for _, target := range Targets(hashes[0]) {
		if target.Presence != value.Stopped {
			continue
		}
		names = append(names, target.Label+" ("+target.Name+")")
		if command := target.Vars.Text("start_command"); command != "" {
			stop.Choices = append(stop.Choices, runner.Choice{Why: "to start " + target.Label, Command: command})
		}
	}
	if names == nil {
		return nil, nil
	}
	stop.Msg = "these machines are not running, or have no address, and Terraform cannot start them: " + strings.Join(names, ", ")
	stop.Choices = append(stop.Choices, runner.Choice{Why: "once they are running"})
	return nil, stop
}
