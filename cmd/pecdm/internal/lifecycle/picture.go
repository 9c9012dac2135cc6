package lifecycle

import (
	"fmt"
	"path"
	"time"

	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/adopt"
	"pecdm/tasks/spec"
)

// picture is a deployment as it is on record. It takes no connection to make.
type picture struct {
	phase spec.Phase
	// parameters are those remembered, and Shape is what they come to.
	parameters *value.Hash
	spec.Shape
	// hasMachines is set from just before the first one is made.
	hasMachines bool
	// finished is set once a provision has gone all the way.
	finished bool
	// adopted is set if it runs the original pecdm's Terraform module.
	adopted bool
}

func pictureOf(d *deployment.Deployment) picture {
	parameters := d.Parameters()
	return picture{
		phase:       d.Phase(),
		parameters:  parameters,
		Shape:       spec.ShapeOf(parameters),
		hasMachines: d.Variables() != nil,
		finished:    d.Finished(),
		adopted:     adopt.IsAdopted(d.Dir(), parameters),
	}
}

// hasFacts reports whether the remembered version and password may be those of a PE that is there.
func (p picture) hasFacts() bool { return p.finished || p.phase.IsInstalled() }

// requireMachines is the picture of a deployment that has some.
func (m *Manager) requireMachines() (picture, error) {
	d, now := m.deployment, pictureOf(m.deployment)
	refusal := &value.Error{Kind: "pecdm/no-deployment"}
	switch {
	case now.phase == spec.Destroyed:
		refusal.Msg = fmt.Sprintf("deployment '%s' was destroyed at %s", d.Name, d.Destroyed().Format(time.RFC3339))
	case !now.hasMachines:
		refusal.Msg = fmt.Sprintf("deployment '%s' has no machines; 'pecdm provision' makes them", d.Name)
	default:
		return now, d.Begin()
	}
	return now, refusal
}

// replacing is told before Terraform replaces a protected machine. A new primary has nothing on it.
func (m *Manager) replacing(alias string) error {
	if alias != string(spec.Primary) || m.restoring {
		return nil
	}
	return m.deployment.SetPhase(spec.Staged)
}

// inferRecord works out the phase and the roles of a deployment that was made before those were recorded.
func inferRecord(d *deployment.Deployment) {
	now := pictureOf(d)
	if !now.hasMachines {
		return
	}
	roles := spec.Roles{}
	for name, text := range d.Aliases() {
		var alias spec.Alias
		switch {
		case alias.UnmarshalText([]byte(text)) != nil:
		case now.Existing:
			roles[spec.Slot(name)] = alias
		default:
			roles[alias.FirstSlot()] = alias
		}
	}
	d.FillIn(inferPhase(d, now), roles)
}

func inferPhase(d *deployment.Deployment, now picture) spec.Phase {
	if now.phase != "" {
		return now.phase
	}
	began := releaseBeganInstall(d)
	switch {
	case began && runner.HasProtectedOn(d.Journal(), string(spec.Primary)):
		return spec.Installed
	case began:
		return spec.Installing
	case now.adopted:
		return spec.Adopted
	case now.finished:
		// Its journal has been lost.
		return spec.Installed
	}
	return spec.Staged
}

// releaseBeganInstall reports whether the journal shows an earlier release's install of the primary. The
// names are those that its plans had, and a second step tells them from a user's own of the same name.
func releaseBeganInstall(d *deployment.Deployment) bool {
	// What cannot be read is for the run to report.
	checkpoints, _ := runner.Checkpoints(d.Journal())
	steps := map[string]bool{}
	for _, c := range checkpoints {
		steps[c.Step] = true
	}
	for step := range steps {
		has := func(name string) bool { return steps[path.Join(path.Dir(step), name)] }
		if has("install") && (has("configure") || has("adopt")) || has("ca") && has("packages") {
			return true
		}
	}
	return false
}
