package pe

import (
	"context"
	"net/http"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/remote"
)

// severalDirectories is the first version that PEADM uses the commands for,
// which name a connection, in place of the one connection's settings.
const severalDirectories = "2023.8.0"

// ldap is the task pecdm::ldap. A connection is known by its display name.
func ldap(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	// Asked for rather than given, so that an upgrade does not make this step stale.
	found, err := run(ctx, "pecdm::evidence", value.NewHash())
	if err != nil {
		return nil, err
	}
	wanted, several := parameters.Hash("config"), !params.Older(found.Text("version"), severalDirectories)
	listing := "/rbac-api/v1/ds"
	if several {
		listing = "/rbac-api/v2/ldap"
	}
	a, err := ask(ctx, run, http.MethodGet, listing, nil)
	checking := parameters.Text("action") == "check"
	switch {
	case checking && notInstalled(err) != nil:
		return notInstalled(err), nil
	case err != nil:
		return nil, err
	case a.status != http.StatusOK:
		return nil, a.refusal("list its directory connections")
	}
	live := connection(a.body, wanted.Text("display_name"))
	if checking {
		// PE does not give the password back, and may leave out what is not set.
		differs := func(key string) bool {
			setting := value.Reveal(wanted.Get(key))
			unset := !value.Truthy(setting) || setting == value.String("")
			return key != "password" && !params.Same(live.Get(key), setting) && (live.Has(key) || !unset)
		}
		if live == nil || slices.ContainsFunc(wanted.Keys(), differs) {
			return finding("absent", "the console is not connected to the directory as wanted"), nil
		}
		return finding("ok", "the console has the directory "+wanted.Text("display_name")), nil
	}
	method, path := http.MethodPut, listing
	if several && live != nil {
		method, path, wanted = http.MethodPost, "/rbac-api/v1/command/ldap/update", wanted.Merge(nil).Set("id", live.Get("id"))
		// An update resets what it leaves out, and PEADM's settings have no place for the directory's CA.
		if chain := live.Get("cert_chain"); chain != nil && !wanted.Has("cert_chain") {
			wanted.Set("cert_chain", chain)
		}
	} else if several {
		method, path = http.MethodPost, "/rbac-api/v1/command/ldap/create"
	}
	a, err = ask(ctx, run, method, path, wanted)
	if err == nil && a.status >= http.StatusMultipleChoices {
		err = a.refusal("connect to the directory")
	}
	return value.NewHash(), err
}

func connection(listing value.Value, name string) (found *value.Hash) {
	value.Walk(listing, func(part value.Value) {
		if candidate, ok := part.(*value.Hash); ok && candidate.Text("display_name") == name {
			found = candidate
		}
	})
	return found
}
