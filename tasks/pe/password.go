package pe

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/remote"
)

// adminPassword is the task pecdm::password. It sets the password of the console's admin, or says whether PE has it.
func adminPassword(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	password, action := parameters.Get("password"), parameters.Text("action")
	if action != "set" {
		return tryPassword(ctx, run, password, action)
	}
	refusal, err := resetPassword(ctx, run, password)
	if err != nil {
		return nil, err
	}
	// PE also refuses to set the password that it already has, so the login decides.
	found, err := tryPassword(ctx, run, password, "insist")
	if err != nil || found.Text("state") == "accepted" {
		return found, err
	}
	msg := "PE has taken the new password, but no login shows that: " + found.Text("reason")
	if refusal != "" {
		msg = fmt.Sprintf("PE refuses the new password, so give another console_password. The old one is still the one remembered.\n"+
			"PE says: %.500s\nIt is not known to be the present one either: %s", refusal, found.Text("reason"))
	}
	return nil, &value.Error{Kind: "pecdm/password-refused", Msg: msg}
}

func findAdmin(ctx context.Context, run remote.TaskRunner) (*value.Hash, error) {
	a, err := ask(ctx, run, "GET", "/rbac-api/v1/users", nil)
	if err != nil {
		return nil, err
	}
	users, _ := a.body.(value.Array)
	for _, item := range users {
		user, _ := item.(*value.Hash)
		// A directory may have an admin of its own.
		if user.Text("login") == "admin" && !value.Truthy(user.Get("is_remote")) {
			return user, nil
		}
	}
	return nil, a.refusal("list its users")
}

// tryPassword never leaves the account locked. The task pecdm::login limits pecdm's own
// failed logins, but they may come on top of other people's.
func tryPassword(ctx context.Context, run remote.TaskRunner, password value.Value, action string) (*value.Hash, error) {
	admin, err := findAdmin(ctx, run)
	if err != nil {
		return nil, err
	}
	if value.Truthy(admin.Get("is_revoked")) {
		return finding("refused", "the account admin is locked or revoked"), nil
	}
	login := value.NewHash().Set("login", value.String("admin")).Set("password", password).Set("lifetime", value.String("1m"))
	found, err := run(ctx, "pecdm::login", value.NewHash().Set("login", secretJSON(login)).Set("action", value.String(action)))
	if err != nil || !value.Truthy(found.Get("failed")) {
		return finding(found.Text("state"), found.Text("reason")), err
	}
	admin, err = findAdmin(ctx, run)
	if err == nil && value.Truthy(admin.Get("is_revoked")) {
		var a answer
		a, err = ask(ctx, run, "PUT", "/rbac-api/v1/users/"+admin.Text("id"), admin.Set("is_revoked", value.Boolean(false)))
		if err == nil && a.status != 200 {
			err = a.refusal("unlock the account admin, which this failed login has locked")
		}
	}
	return finding(found.Text("state"), found.Text("reason")), err
}

// resetPassword needs no old password, and keeps the new one off every command line, unlike PE's own command for that.
// It returns PE's reason if that will not have the password.
func resetPassword(ctx context.Context, run remote.TaskRunner, password value.Value) (refusal string, err error) {
	admin, err := findAdmin(ctx, run)
	if err != nil {
		return "", err
	}
	a, err := ask(ctx, run, "POST", "/rbac-api/v1/users/"+admin.Text("id")+"/password/reset", nil)
	if err != nil {
		return "", err
	}
	// Older versions answer 201.
	if a.status != 200 && a.status != 201 {
		return "", a.refusal("give out a token for resetting admin's password")
	}
	token := value.Sensitive{Secret: value.String(strings.Trim(a.text, "\" \r\n"))}
	a, err = ask(ctx, run, "POST", "/rbac-api/v1/auth/reset", value.NewHash().Set("token", token).Set("password", password))
	if err != nil {
		return "", err
	}
	if a.status != 200 {
		body, _ := a.body.(*value.Hash)
		return cmp.Or(body.Text("msg"), fmt.Sprint(a.status, " ", a.text)), nil
	}
	_, err = run(ctx, "pecdm::login", value.NewHash().Set("action", value.String("forget")))
	return "", err
}
