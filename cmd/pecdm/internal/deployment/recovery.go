package deployment

import (
	"slices"

	"pecdm/tasks/spec"
)

// Recovery is the failover or the restore that is under way. It is empty in any other phase.
func (d *Deployment) Recovery() spec.Recovery {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.record.Recovery
}

// BeginRecovery records one together with its phase. The primary that nodes have been pointed at so far may be named.
func (d *Deployment) BeginRecovery(phase spec.Phase, recovery spec.Recovery, primaries ...string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.record.Phase, d.proposal.phase, d.record.Recovery = phase, phase, recovery
	d.record.FormerPrimaries = slices.Compact(slices.Sorted(slices.Values(append(primaries, d.record.FormerPrimaries...))))
	return d.saveRecord()
}

// FormerPrimaries are the names that its primaries have had. The present one may be among them.
func (d *Deployment) FormerPrimaries() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.record.FormerPrimaries)
}

// Fenced is nil unless a failover has left the former primary in the replica's slot.
func (d *Deployment) Fenced() *spec.Fenced {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.record.Fenced
}

// ProposeFenced offers whether the former primary is still in its slot.
func (d *Deployment) ProposeFenced(stays bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.proposal.unfenced = !stays
}

// Unfence records that the former primary no longer has Puppet on it.
func (d *Deployment) Unfence() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.record.Fenced = nil
	return d.saveRecord()
}

// SwapSides has the two sides change roles, in one write. Fenced is nil if the old primary may run as the replica.
func (d *Deployment) SwapSides(fenced *spec.Fenced) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	roles, aliases := spec.Roles{}, map[string]string{}
	for slot, alias := range d.record.Roles {
		roles[slot] = alias.Opposite()
	}
	for name, text := range d.record.Aliases {
		var alias spec.Alias
		if err := alias.UnmarshalText([]byte(text)); err != nil {
			return err
		}
		aliases[name] = alias.Opposite().String()
	}
	d.record.Roles, d.record.Aliases, d.record.Fenced = roles, aliases, fenced
	d.record.Parameters = spec.SwapHosts(d.record.Parameters)
	// They were offered for the roles as they were.
	d.proposal.roles, d.proposal.aliases, d.proposal.unfenced = nil, nil, false
	return d.saveRecord()
}
