package machines

import (
	"strings"
	"testing"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

func parse(t *testing.T, text string) *value.Hash {
	t.Helper()
	parsed, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return parsed.(*value.Hash)
}

func TestSizesAndSidesFollowTheRoles(t *testing.T) {
	parameters := parse(t, `{"architecture": "xlarge", "replica": true, "sizes": {"primary": "big"}, "disks": {"replica": 70}}`)
	roles := failedOver{}.Roles()
	s := sizing{wanted: parameters, roles: roles, taken: measures()}
	if got := string(value.JSON(s.variables(nil))); got != `{"slot_sizes":{"server[1]":"big"},"slot_disks":{"server[0]":70}}` {
		t.Error(got)
	}

	outputs := parse(t, `{"nodes": [{"role": "primary", "id": "a"}, {"role": "replica", "id": "b"},
		{"role": "database", "index": 0, "id": "c"}, {"role": "database", "index": 1, "id": "d"}]}`)
	a := application{parameters: parameters, provider: provider{roles: roles}}
	if got := a.sideOf(spec.Replica, nil, outputs, nil).labels(); got != "replica and database-0" {
		t.Errorf("the replica's side is %s", got)
	}
}

// Each case is one server, which the module's defaults would make a "new" with 50 GB.
func TestWhatAMachineKeeps(t *testing.T) {
	const standard, large = `{"architecture": "standard"}`, `{"architecture": "large"}`
	const entries = `{"sizes": {"primary": "noted"}, "disks": {"primary": 200}}`
	const noted = `{"slot_sizes": {"server[0]": "noted"}, "slot_disks": {"server[0]": 200}}`
	for _, c := range []struct {
		name, remembered, wanted, last, action string
		found                                  size
		want                                   string
	}{
		{"newer defaults", large, large, `{}`, "update", size{"old", 30}, `"old" 30`},
		{"resized by hand", large, large, `{}`, "update", size{"manual", 90}, `"old" 90`},
		{"large to standard", large, standard, `{}`, "update", size{"old", 185}, `"old" 185`},
		{"standard to large", standard, large, noted, "update", size{"old", 30}, `"new" 50`},
		{"another profile", `{"cluster_profile": "production"}`, standard, noted, "update", size{"old", 185}, `"new" 185`},
		{"user is development", `{"cluster_profile": "user"}`, standard, `{}`, "update", size{"old", 30}, `"old" 30`},
		{"an unfinished resize", large, large, noted, "update", size{"old", 30}, `"noted" 200`},
		{"entries taken out", entries, standard, noted, "update", size{"old", 30}, `"new" 50`},
		{"replaced", large, large, noted, "replace", size{"old", 30}, `null null`},
		{"lost", large, large, noted, "create", size{}, `null null`},
	} {
		s := sizing{remembered: parse(t, c.remembered), wanted: parse(t, c.wanted), taken: measures()}
		server := plannedMachine{alias: "primary", planned: size{"new", 50}, found: c.found, stored: size{"old", 30},
			change: value.NewHash().Set("action", value.String(c.action))}
		amended, _ := s.amend(s.variables(parse(t, c.last)), []plannedMachine{server})
		var got []string
		for _, what := range measures() {
			got = append(got, string(value.JSON(amended.Hash(what.variable).Get("server[0]"))))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
		// A module that ignores its variables must not have pecdm plan for ever.
		if _, again := s.amend(amended, []plannedMachine{server}); again {
			t.Errorf("%s: it would be planned a third time", c.name)
		}
	}
}

// Keeping a machine's size needs no further question only if nothing else would restart it.
func TestOnlyResized(t *testing.T) {
	const resize = `{"name": "instance_type", "new": "big"}, {"name": "public_ip", "unknown": true}, {"name": "tags.Owner", "new": "a"}`
	for more, want := range map[string]bool{
		"":                                    true,
		`, {"name": "user_data", "new": "x"}`: false,
		`, {"name": "user_data", "unknown": true}`:         false,
		`, {"name": "os_disk[0].disk_size_gb", "new": 90}`: false,
	} {
		server := plannedMachine{planned: size{kind: "big"}, change: parse(t, `{"attributes": [`+resize+more+`]}`)}
		if got := server.onlyResized(); got != want {
			t.Errorf("with %q: got %v", more, got)
		}
	}
}
