package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/pe"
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

// warnOfPassword adds what status has found out about the remembered password.
func (m *Manager) warnOfPassword(result *Result) {
	for _, e := range result.Entries {
		state := runner.State(e.Result.Text("state"))
		switch {
		case e.Object != "pecdm::password" || state == runner.StateOK:
		case state == runner.StateAbsent:
			result.Warnings = append(result.Warnings, fmt.Sprintf("the remembered console password has stopped working: %s. "+
				"Give '%s' the present one, or a new one", e.Result.Text("reason"),
				m.operator.Command("provision "+passwordParameter+"=...")))
		default:
			result.Warnings = append(result.Warnings, "cannot tell whether the remembered console password still works: "+e.Reason)
		}
	}
}
