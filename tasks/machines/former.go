package machines

import (
	"slices"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
	"pecdm/tasks/terraform"
)

// After a failover the former primary is in the replica's slot. It is none of the deployment's
// nodes, and Terraform leaves it as it is, until the operator has that slot rebuilt.

const formerRole spec.Role = "former primary"

// fenced is nil unless the replica's slot is on record as having a former primary.
func (m *Machines) fenced() *spec.Fenced {
	if keeper, ok := m.Deployment.(roleKeeper); ok {
		return keeper.Fenced()
	}
	return nil
}

// isFormer reports whether the machine in the replica's slot still is the former primary. Permission
// to rebuild is not enough: only another machine in its place is, or the old one could be started.
func (m *Machines) isFormer(target *value.Target, existing bool) bool {
	switch fenced := m.fenced(); {
	case fenced == nil || target.Label != string(spec.Replica):
		return false
	case existing:
		return target.Name == fenced.Name
	case target.Presence == value.Absent:
		return !m.RebuildsReplica
	default:
		return target.ID == fenced.ID
	}
}

// setFormerApart moves a former primary from the machines' nodes to their list 'former'.
func (m *Machines) setFormerApart(machines *value.Hash, existing bool) *value.Hash {
	nodes, former := value.Array{}, value.Array{}
	for _, target := range Targets(machines) {
		if !m.isFormer(target, existing) {
			nodes = append(nodes, target)
			continue
		}
		target.SafeName = target.Name
		target.Vars.Set("role", value.String(formerRole)).Set("fenced_at", value.String(m.fenced().At.Format(time.RFC3339)))
		target.Facts = value.NewHash().Set("running", value.Boolean(target.Presence == value.Running)).
			Set("reused", value.Boolean(existing && m.RebuildsReplica))
		former = append(former, target)
	}
	if keeper, ok := m.Deployment.(roleKeeper); ok {
		keeper.ProposeFenced(len(former) > 0)
	}
	return machines.Set("nodes", nodes).Set("former", former)
}

// Former is the former primary in what pecdm::machines returned, or nil.
func Former(machines *value.Hash) *value.Target {
	listed, _ := machines.Get("former").(value.Array)
	for _, item := range listed {
		if target, ok := item.(*value.Target); ok {
			return target
		}
	}
	return nil
}

// keepsFormer reports whether this run leaves a former primary in the replica's slot of a plan.
func (m *Machines) keepsFormer(a application, planned *value.Hash) bool {
	node := a.provider.nodeOfRole(OutputsAsTheyAre(planned), spec.Replica)
	return node != nil && !m.RebuildsReplica && m.isFormer(a.provider.targetOf(node, a.parameters, nil), false)
}

// Except is terraform.Action's. It has the former primary rebuilt or left alone, and the doomed machines replaced.
// In a stop or a start, it leaves alone all but the switches.
func (m *Machines) Except(dir string, planned *value.Hash) terraform.Exceptions {
	m.mu.Lock()
	s := m.switching
	m.mu.Unlock()
	if sameFolder(dir, s.dir) {
		return s.exceptions(planned)
	}
	a, ours := m.applicationIn(dir)
	if !ours {
		return terraform.Exceptions{}
	}
	var exceptions terraform.Exceptions
	for _, node := range hashesIn(value.Reveal(planned.Hash("outputs").Get("nodes"))) {
		target := a.provider.targetOf(node, a.parameters, nil)
		if target.Presence != value.Absent && (slices.Contains(m.Doomed, target.ID) || m.RebuildsReplica && m.isFormer(target, false)) {
			exceptions.Replace = append(exceptions.Replace, target.Label)
		}
	}
	if !m.keepsFormer(a, planned) {
		return exceptions
	}
	first := firstAlias(a.provider.nodeOfRole(OutputsAsTheyAre(planned), spec.Replica))
	slot, starter := first.FirstSlot(), a.provider.starterOf(first)
	exceptions.Leave = func(address string) bool {
		return strings.HasSuffix(address, "."+string(slot)) || starter != "" && strings.HasPrefix(address, starter)
	}
	exceptions.Otherwise = &runner.Stop{Kind: "pecdm/protected",
		Msg:     "Terraform cannot make its other changes without starting or making again the former primary " + m.fenced().Name,
		Choices: []runner.Choice{{Why: "to rebuild that machine as the new replica, too", Args: []string{"--allow-replace", "replica"}}}}
	return exceptions
}
