package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/adopt"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

// Adoption is what Adopt found in a folder of the original pecdm's.
type Adoption struct {
	*adopt.Recovery
	// Dir has the original's Terraform state, and Checkout is where the original was run.
	Dir, Checkout string
	// Missing names, after a dry run, the parameters that the operator has yet to give.
	Missing []string
}

// Adopt takes over a deployment that the original pecdm made. It touches no machine.
func (m *Manager) Adopt(ctx context.Context, dir string, given Given) (Adoption, error) {
	provision, err := m.Job(provisionPlan)
	if err := errors.Join(err, given.Problems); err != nil {
		return Adoption{}, err
	}
	if err := m.requireVacant(); err != nil {
		return Adoption{}, err
	}
	adoption, err := m.recoverFrom(dir, given)
	if err != nil {
		return adoption, err
	}
	// No run follows, so rules that hold only for an install do not apply.
	wanted, err := provision.Plan.Bind(adoption.Parameters.Merge(nil).Set("stage", value.Boolean(true)))
	if err != nil {
		return adoption, err
	}
	wanted = machines.Complete(wanted)
	if err := adoption.Check(ctx, m.deployment, wanted); err != nil {
		return adoption, err
	}
	adoption.Missing, err = m.askWhatStateLacks(ctx, provision.Plan, adoption.Parameters, wanted)
	if err != nil || m.dryRun() {
		return adoption, err
	}
	return adoption, m.takeOver(ctx, adoption.Recovery, wanted)
}

func (m *Manager) requireVacant() error {
	d := m.deployment
	switch {
	case d.Shared():
		return fmt.Errorf("adopt it into a folder, and then share it with 'pecdm state migrate %s'", d.State())
	case d.Exists() && d.Phase() != spec.Destroyed:
		return fmt.Errorf("there is already a deployment '%s' in %s; choose another name with --name", d.Name, d.Dir())
	}
	return nil
}

// recoverFrom reads the original's state. The given parameters are laid over its params.json, unless they are a whole file themselves.
func (m *Manager) recoverFrom(dir string, given Given) (Adoption, error) {
	original, err := adopt.Open(dir, spec.ShapeOf(given.Parameters).Provider)
	if err != nil {
		return Adoption{}, err
	}
	if err := original.CheckDestination(m.deployment.Dir()); err != nil {
		return Adoption{}, err
	}
	parameters := given.Parameters
	if !given.Whole {
		saved, err := original.Params(m.config.Warn)
		if err != nil {
			return Adoption{}, err
		}
		saved = spec.MarkSecrets(saved)
		m.config.Secrets.Learn(saved)
		parameters = saved.Merge(parameters)
	}
	recovery, err := original.Recover(parameters.Without(spec.Names(spec.OneRun)...))
	return Adoption{Recovery: recovery, Dir: original.Dir, Checkout: original.Checkout}, err
}

// askWhatStateLacks insists on what only the operator knows of the PE that is there, since provision
// would fall back on its default version and a new password. A dry run goes on without, and returns their names.
func (m *Manager) askWhatStateLacks(ctx context.Context, provision *plan.Plan, known, wanted *value.Hash) ([]string, error) {
	missing := slices.DeleteFunc(spec.Names(spec.Proven), known.Has)
	if slices.Equal(missing, []string{"console_password"}) {
		typed, err := m.operator.PresentPassword(ctx)
		if err != nil {
			return nil, err
		}
		if typed != "" {
			m.config.Secrets.Add(typed)
			_, err = provision.Bind(wanted.Set("console_password", value.Sensitive{Secret: value.String(typed)}))
			return nil, err
		}
	}
	if len(missing) == 0 {
		return nil, nil
	}
	advice := map[string]string{
		"version":          "the PE that is installed, which is in /opt/puppetlabs/server/pe_build on the primary",
		"console_password": "the present password of the console's admin",
	}
	text := "Terraform's state does not tell all, and pecdm does not guess. Give:"
	for _, name := range missing {
		text += "\n  " + name + "=, " + advice[name]
	}
	text += "\nIf PE is not installed, or you only mean to destroy it, give what a new install should have."
	if !m.dryRun() {
		return nil, errors.New(text)
	}
	m.config.Warn(text)
	return missing, nil
}

// takeOver writes the record last, so that the deployment is whole or not there.
func (m *Manager) takeOver(ctx context.Context, recovery *adopt.Recovery, wanted *value.Hash) error {
	d := m.deployment
	if err := m.lock(ctx); err != nil {
		return err
	}
	if err := m.requireVacant(); err != nil {
		return err
	}
	wasDestroyed := d.Exists()
	err := m.install(ctx, recovery, wanted)
	if err == nil {
		// From now on a change of parameters is shown, and asks.
		inferRecord(d)
		return d.Finish()
	}
	err = errors.Join(err, adopt.Discard(d))
	if wasDestroyed {
		err = errors.Join(err, d.MarkDestroyed())
	}
	return err
}

func (m *Manager) install(ctx context.Context, recovery *adopt.Recovery, wanted *value.Hash) error {
	d := m.deployment
	if d.Exists() {
		if err := d.Begin(); err != nil {
			return err
		}
	}
	if err := errors.Join(recovery.Install(ctx, d, wanted), d.SetPhase(spec.Adopted)); err != nil {
		return err
	}
	return d.Remember()
}
