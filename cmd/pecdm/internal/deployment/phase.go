package deployment

import (
	"cmp"
	"maps"
	"time"

	"pecdm/tasks/spec"
)

// Phase is how far the deployment has come.
func (d *Deployment) Phase() spec.Phase {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.record.Destroyed.IsZero() {
		return spec.Destroyed
	}
	return cmp.Or(d.record.Phase, d.proposal.phase)
}

// SetPhase records it. Until the deployment remembers which machines it has, a phase
// would be about nothing, so it is only proposed, and is remembered with them.
func (d *Deployment) SetPhase(phase spec.Phase) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.record.Variables == nil {
		d.proposal.phase = phase
		return nil
	}
	d.record.Phase, d.record.Recovery = phase, spec.Recovery{}
	return d.saveRecord()
}

// Stopped is when it was stopped on purpose, or the zero time.
func (d *Deployment) Stopped() time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.record.Stopped
}

// SetStopped records that time.
func (d *Deployment) SetStopped(at time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.record.Stopped = at.UTC().Truncate(time.Second)
	return d.saveRecord()
}

// Roles says which role each slot has.
func (d *Deployment) Roles() spec.Roles {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.record.Roles)
}

// ProposeRole offers a slot's role. Those that are offered in a run replace all that were recorded.
func (d *Deployment) ProposeRole(slot spec.Slot, alias spec.Alias) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.proposal.roles == nil {
		d.proposal.roles = spec.Roles{}
	}
	d.proposal.roles[slot] = alias
}

// FillIn gives the record a phase and roles where it has none. They are stored with its next write.
func (d *Deployment) FillIn(phase spec.Phase, roles spec.Roles) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.record.Phase = cmp.Or(d.record.Phase, phase)
	if len(d.record.Roles) == 0 {
		d.record.Roles = roles
	}
}
