package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/pe"
	"pecdm/tasks/spec"
)

const passwordParameter = "console_password"

// consolePassword is the one to use when none was given: the one remembered, else one that the operator types, else a new one.
func (m *Manager) consolePassword(ctx context.Context) (string, error) {
	if remembered := m.deployment.Parameters().Get(passwordParameter); remembered != nil {
		return value.Text(value.Reveal(remembered)), nil
	}
	if m.password != "" {
		return m.password, nil
	}
	password, err := m.operator.NewPassword(ctx, pe.CheckPassword)
	if err != nil {
		return "", err
	}
	if password == "" {
		password = pe.GeneratePassword()
	}
	m.config.Secrets.Add(password)
	m.password = password
	return password, nil
}

// isNewPassword reports whether a run is to set this password in PE. On a PE that someone else installed, a
// password is only a guess at the present one until a provision has finished, and must not replace that.
func (m *Manager) isNewPassword(password value.Value) bool {
	now := pictureOf(m.deployment)
	remembered := now.parameters.Get(passwordParameter)
	ours := now.finished || now.phase.IsInstalled() && !now.Existing && !now.adopted
	return ours && !m.restoring && password != nil && remembered != nil && !same(password, remembered)
}

// rememberPassword does not wait for the end of the run, since the old password no longer works whatever fails later.
func (m *Manager) rememberPassword() error {
	return m.remember(slices.DeleteFunc(m.heldBack(), func(name string) bool { return name == passwordParameter })...)
}

// tryPassword logs in with the remembered password, on a primary that this run has found healthy. It returns why PE
// refuses that, and warns if it cannot tell. Unless it insists, it does not try one that has been refused before.
func (m *Manager) tryPassword(ctx context.Context, result *Result, action string) (refusal string) {
	password := m.deployment.Parameters().Get(passwordParameter)
	primary := machines.Select(m.Engine.Module.Latest(), string(spec.Primary))
	if password == nil || primary == nil || len(result.Nodes) == 0 || !primaryOf(result.Nodes).Healthy() {
		return ""
	}
	arguments := value.NewHash().Set("targets", primary[0]).Set("password", password).Set("action", value.String(action))
	report, err := m.query(ctx, m.Engine, dryRunOf("pecdm::try_password", arguments))
	var found *value.Hash
	if err == nil {
		found, _ = report.Value.(*value.Hash)
		err = errors.New(found.Text("reason"))
	}
	switch found.Text("state") {
	case "accepted":
	case "refused":
		return found.Text("reason")
	default:
		result.Warnings = append(result.Warnings, "cannot tell whether the remembered console password still works: "+err.Error())
	}
	return ""
}

// warnOfPassword is for status.
func (m *Manager) warnOfPassword(ctx context.Context, result *Result) {
	if refusal := m.tryPassword(ctx, result, "try"); refusal != "" {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the remembered console password has stopped working: %s. "+
			"Give '%s' the present one, or a new one", refusal, m.operator.Command("provision "+passwordParameter+"=...")))
	}
}

// checkGivenPassword ends a provision that was given the remembered password again. If PE has another by
// now, someone has changed it on purpose, and an old file of parameters must not undo that unasked.
func (m *Manager) checkGivenPassword(ctx context.Context, before picture, result *Result) error {
	given := m.Engine.Module.Given.Get(passwordParameter)
	if given == nil || !before.finished || !same(given, before.parameters.Get(passwordParameter)) {
		return nil
	}
	refusal := m.tryPassword(ctx, result, "insist")
	if refusal == "" {
		return nil
	}
	return &value.Error{Kind: "pecdm/password-refused", Msg: "all else is done, but the console_password that was given no longer works (" +
		refusal + "), and was not set back. Give the present one, or a new one"}
}
