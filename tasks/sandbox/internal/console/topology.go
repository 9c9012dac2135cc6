package console

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/uuid"
)

const (
	haMasterGroup  = "PE HA Master"
	haReplicaGroup = "PE HA Replica"
)

// Topology is what the groups say of the servers.
type Topology struct {
	Primary, Replica string
	// Enabled is true once the replica may take over.
	Enabled bool
}

// ReadTopology reads the pins of PE's own groups.
func ReadTopology(dir string) (Topology, error) {
	all, err := load[groups](dir, groupsFile)
	return all.topology(), err
}

func (all groups) topology() (t Topology) {
	for _, g := range all {
		if pins := g.pins(); len(pins) > 0 && g.Name == "PE Certificate Authority" {
			t.Primary = pins[0]
		} else if len(pins) > 0 && g.Name == haReplicaGroup {
			t.Replica = pins[0]
		}
	}
	if i := all.named(infraGroup); i >= 0 {
		t.Enabled = slices.Contains(decoded[[]string](all[i].Classes[baseClass]["ha_enabled_replicas"]), t.Replica)
	}
	return t
}

// ProvisionReplica makes the groups of disaster recovery, and pins both servers.
func ProvisionReplica(dir, primary, replica string) error {
	return update(dir, groupsFile, func(all *groups) error {
		parent := all.named(infraGroup)
		if parent < 0 {
			return fmt.Errorf("there is no group %q", infraGroup)
		}
		for name, node := range map[string]string{haMasterGroup: primary, haReplicaGroup: replica} {
			if all.named(name) < 0 {
				*all = append(*all, group{ID: uuid.NewString(), Name: name, Parent: (*all)[parent].ID, Environment: (*all)[parent].Environment, Variables: values{}})
			}
			all.edit(name, func(g group) group { return g.withPin(node) })
		}
		all.edit(haReplicaGroup, func(g group) group {
			g.Classes = g.Classes.merged(classes{profile + "primary_master_replica": {}})
			return g
		})
		all.setParameter(haMasterGroup, profile+"master", "provisioned_replicas", encode([]string{replica}))
		return nil
	})
}

// EnableReplica also records the servers that agents should try, if any are given.
func EnableReplica(dir, replica string, agentServers []string) error {
	return update(dir, groupsFile, func(all *groups) error {
		all.setParameter(infraGroup, baseClass, "ha_enabled_replicas", encode([]string{replica}))
		if len(agentServers) > 0 {
			all.setParameter("PE Agent", profile+"agent", "server_list", encode(agentServers))
		}
		return nil
	})
}

// ForgetReplica undoes provisioning and enabling.
func ForgetReplica(dir, replica string) error {
	return update(dir, groupsFile, func(all *groups) error {
		all.forget(replica)
		return nil
	})
}

func (all groups) forget(replica string) {
	all.edit(haReplicaGroup, func(g group) group { return g.withoutPin(replica) })
	all.setParameter(haMasterGroup, profile+"master", "provisioned_replicas", encode([]string{}))
	all.setParameter(infraGroup, baseClass, "ha_enabled_replicas", encode([]string{}))
}

// Promote puts the replica wherever the groups name the primary.
func Promote(dir string) error {
	return update(dir, groupsFile, func(all *groups) error {
		was := all.topology()
		all.forget(was.Replica)
		all.rename(was.Primary, was.Replica)
		return nil
	})
}

// RenamePrimary puts another node wherever the groups name the primary.
func RenamePrimary(dir, name string) error {
	return update(dir, groupsFile, func(all *groups) error {
		all.rename(all.topology().Primary, name)
		return nil
	})
}

func (all groups) rename(from, to string) {
	for _, g := range all {
		if slices.Contains(g.pins(), from) {
			all.edit(g.Name, func(g group) group { return g.withoutPin(from).withPin(to) })
		}
		for name, value := range g.Classes[baseClass] {
			if decoded[string](value) == from {
				all.setParameter(g.Name, baseClass, name, encode(to))
			}
		}
	}
}

func (all groups) named(name string) int {
	return slices.IndexFunc(all, func(g group) bool { return g.Name == name })
}

// edit changes a group, if there is one of that name.
func (all groups) edit(name string, change func(group) group) {
	if i := all.named(name); i >= 0 {
		all[i] = change(all[i])
		all[i].Serial++
	}
}

func (all groups) setParameter(name, class, parameter string, value json.RawMessage) {
	if i := all.named(name); i >= 0 {
		all[i].Classes = all[i].Classes.merged(classes{class: {parameter: value}})
		all[i].Serial++
	}
}

// alternatives are the clauses of which a node must satisfy one. Pins are among them.
func (g group) alternatives() []json.RawMessage {
	if operator, operands := splitRule(g.Rule); operator == "or" || operator == "" {
		return operands
	}
	return []json.RawMessage{g.Rule}
}

func (g group) withAlternatives(clauses []json.RawMessage) group {
	if g.Rule = nil; len(clauses) > 0 {
		g.Rule = encode(append([]json.RawMessage{encode("or")}, clauses...))
	}
	return g
}

// pinnedBy is empty for a clause that is no pin.
func pinnedBy(clause json.RawMessage) string {
	if parts := decoded[[]string](clause); len(parts) == 3 && parts[0] == "=" && parts[1] == "name" {
		return parts[2]
	}
	return ""
}

func (g group) pins() (nodes []string) {
	for _, clause := range g.alternatives() {
		if node := pinnedBy(clause); node != "" {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (g group) withPin(node string) group {
	if slices.Contains(g.pins(), node) {
		return g
	}
	return g.withAlternatives(append(g.alternatives(), encode([]string{"=", "name", node})))
}

func (g group) withoutPin(node string) group {
	return g.withAlternatives(slices.DeleteFunc(g.alternatives(), func(clause json.RawMessage) bool { return pinnedBy(clause) == node }))
}
