package inventory_test

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pecdm/runner/value"
	"pecdm/tasks/inventory"
)

func environment(variables map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		text, set := variables[name]
		return text, set
	}
}

func TestEnvVar(t *testing.T) {
	inv := load(t, inventory.Options{
		Getenv: environment(map[string]string{"HOME": "/home/me", "HOSTS": `["a", {"uri": "b"}]`, "PORT": "2200", "WHICH": "PORT", "BAD": "{hunter2"}),
		Text: `
config: {ssh: {user: top}}
groups:
  - name: good
    targets: [{_plugin: env_var, var: HOSTS, json: true}, c]
    config:
      ssh:
        user: {_plugin: env_var, var: UNSET, optional: true}
        private-key: {_plugin: env_var, var: UNSET, default: ~/id}
        port: {_plugin: env_var, var: {_plugin: env_var, var: WHICH}, json: true}
targets:
  - {name: unset, vars: {x: {_plugin: env_var, var: UNSET}}}
  - {name: mistyped, config: {ssh: {port: {_plugin: env_var, var: PORT}}}}
  - {name: malformed, vars: {_plugin: env_var, var: BAD, json: true}}
  - {name: foreign, vars: {x: {_plugin: pkcs7}}}`,
	})
	targets, err := inv.Resolve(t.Context(), value.String("good"))
	if err != nil || names(targets) != "b a c" {
		t.Fatalf("got %v, %v", targets, err)
	}
	wantJSON(t, targets[0].Settings, `{"user":"top","private-key":"/home/me/id","port":2200,"host":"b"}`)
	for name, want := range map[value.String]string{
		"unset":     ":12: environment variable UNSET is not set",
		"mistyped":  "'json: true'",
		"malformed": ":14: environment variable BAD:1: expected a key",
		"foreign":   ":15: plugin 'pkcs7' is not supported",
	} {
		_, err := inv.Resolve(t.Context(), name)
		wantError(t, err, want)
	}
}

func TestPromptAsksOnceAndOnlyWhenNeeded(t *testing.T) {
	const text = `
targets:
  - plain
  - {uri: a, config: {ssh: {password: &ask {_plugin: prompt, message: Password}}}}
  - {uri: b, config: {ssh: {password: *ask}}}`
	var asked, secrets []string
	inv := load(t, inventory.Options{
		Text:   text,
		Prompt: func(message string) (string, error) { asked = append(asked, message); return "typed", nil },
		Secret: func(secret string) { secrets = append(secrets, secret) },
	})
	if one(t, inv, value.String("plain")); len(asked) > 0 {
		t.Fatalf("asked %v for a target that needs nothing", asked)
	}
	var group sync.WaitGroup
	for _, name := range []value.String{"a", "b", "a", "b"} {
		group.Go(func() {
			if got, err := inv.Resolve(t.Context(), name); err != nil || got[0].Settings.Text("password") != "typed" {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
	group.Wait()
	if !slices.Equal(asked, []string{"Password"}) || !slices.Contains(secrets, "typed") {
		t.Errorf("asked %v, told %v", asked, secrets)
	}
	_, err := load(t, inventory.Options{Text: text}).Resolve(t.Context(), value.String("a"))
	wantError(t, err, "without a terminal")
}

const state = `{"version": 4, "resources": [
  {"type": "vm", "name": "web", "instances": [
    {"index_key": 0, "attributes": {"id": "i-0", "tags": {"Name": "web0"}, "nic": [{"ip": "10.0.0.1"}]}},
    {"index_key": 0, "deposed": "x", "attributes": {"id": "old", "tags": {"Name": "old"}, "nic": [{"ip": "10.0.0.9"}]}},
    {"index_key": 1, "attributes": {"id": "i-1", "tags": {"Name": "web1"}, "nic": [{"ip": "10.0.0.2"}]}}]},
  {"type": "disk", "name": "data", "instances": [{"attributes": {"id": "d-0"}}]}]}`

const oldState = `{"version": 3, "modules": [{"resources": {"vm.web": {"primary": {"attributes": {"id": "i-3", "nic.0.ip": "10.0.0.3"}}}}}]}`

func TestTerraform(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "infra/terraform.tfstate", state)
	write(t, dir, "infra/old.tfstate", oldState)
	write(t, dir, "infra/torn.tfstate", state[:40])
	write(t, dir, "infra/utf16.tfstate", "\xff\xfe"+strings.Join(strings.Split(oldState, ""), "\x00")+"\x00")
	write(t, dir, "infra/other.json", `{"format_version": "1.0"}`)
	find := func(options string) (string, error) {
		var found []string
		inv, err := inventory.Load(t.Context(), inventory.Options{
			ProjectDir: dir,
			Text:       "targets: {_plugin: terraform, dir: infra, " + options + "}",
			Warn:       func(warning string) { found = append(found, warning) },
			PullState: func(_ context.Context, in string) ([]byte, error) {
				if in != filepath.Join(dir, "infra") {
					t.Errorf("pulled in %s", in)
				}
				return []byte(oldState), nil
			},
		})
		if err != nil {
			return "", err
		}
		targets, err := inv.Resolve(t.Context(), value.String("all"))
		for _, target := range targets {
			if written := strings.Contains(options, " id: "); target.Discovered == written {
				t.Errorf("%s: Discovered is %v", options, target.Discovered)
			}
			found = append(found, target.Name+"/"+target.ID+"/"+target.Settings.Text("host"))
		}
		return strings.Join(found, " "), err
	}
	for options, want := range map[string]string{
		`resource_type: vm.web, target_mapping: {name: tags.Name, config: {ssh: {host: nic.0.ip, port: 22}}}`: "web0/i-0/10.0.0.1 web1/i-1/10.0.0.2",
		`resource_type: web\.1, target_mapping: {uri: nic.0.ip, id: tags.Name}`:                               "10.0.0.2/web1/10.0.0.2",
		`resource_type: vm, target_mapping: {uri: nic.0.ip}, state: old.tfstate`:                              "10.0.0.3/i-3/10.0.0.3",
		`resource_type: vm, target_mapping: {uri: nic.0.ip}, state: utf16.tfstate`:                            "10.0.0.3/i-3/10.0.0.3",
		`resource_type: vm, target_mapping: {uri: nic.0.ip}, backend: remote`:                                 "10.0.0.3/i-3/10.0.0.3",
		`resource_type: vm, target_mapping: {uri: nic.0.ip}, state: missing.tfstate`:                          "",
		`resource_type: disk, target_mapping: {name: id, uri: ip}`: "BOLT_INVENTORY:1: disk.data has no attribute 'ip'; " +
			"all text in target_mapping names an attribute, so put fixed values in the group d-0/d-0/",
	} {
		if got, err := find(options); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", options, got, err, want)
		}
	}
	for options, want := range map[string]string{
		`target_mapping: {uri: ip}`:                                         "needs 'resource_type'",
		`resource_type: vm`:                                                 "a 'name' or a 'uri'",
		`resource_type: (, target_mapping: {uri: ip}`:                       "regular expression",
		`resource_type: ., target_mapping: {uri: nic.0.ip}`:                 "gives disk.data neither a name nor a uri",
		`resource_type: vm, target_mapping: {uri: ip}, backend: s3`:         "choose from local, remote",
		`resource_type: vm, target_mapping: {uri: ip}, state: torn.tfstate`: "torn.tfstate:2: the JSON stops short",
		`resource_type: vm, target_mapping: {uri: ip}, state: other.json`:   "holds no Terraform state",
	} {
		_, err := find(options)
		wantError(t, err, want)
	}
}

func TestAStaticTargetThatTerraformListsToo(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "infra/terraform.tfstate", state)
	write(t, dir, "infra/torn.tfstate", state[:40])
	for _, c := range []struct {
		static, options, host, tier, warning string
		pulls                                int
	}{
		{static: "web0", host: "10.0.0.1", tier: "front"},
		{static: "{name: web0, uri: old}", host: "10.0.0.1", tier: "front"},
		{static: "web0", options: "backend: remote", host: "10.0.0.1", tier: "front", pulls: 1},
		{static: "{name: web0}", options: "backend: remote", host: "10.0.0.1", tier: "front", pulls: 1},
		{static: "{name: web0, uri: own}", options: "backend: remote", host: "10.0.0.1", tier: "front", pulls: 1},
		{static: "{name: web0, uri: own}", options: "state: torn.tfstate", host: "own", warning: "the JSON stops short"},
	} {
		pulls, warned := 0, ""
		target := one(t, load(t, inventory.Options{
			ProjectDir: dir,
			Text: `groups:
  - name: web
    vars: {tier: front}
    targets: {_plugin: terraform, dir: infra, resource_type: vm, target_mapping: {name: tags.Name, uri: nic.0.ip}, ` + c.options + `}
  - {name: static, targets: [` + c.static + `]}`,
			Warn: func(warning string) { warned += warning },
			PullState: func(context.Context, string) ([]byte, error) {
				pulls++
				return []byte(state), nil
			},
		}), value.String("static"))
		isWarned := strings.Contains(warned, c.warning) && (warned == "") == (c.warning == "")
		if target.Settings.Text("host") != c.host || target.Vars.Text("tier") != c.tier || pulls != c.pulls || !isWarned {
			t.Errorf("%+v: got %s and %s, after %d pulls and %q", c, value.JSON(target.Settings), value.JSON(target.Vars), pulls, warned)
		}
	}
}

func TestAPluginThatWasInterruptedRunsAgain(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	inv := load(t, inventory.Options{
		Text: "targets: [{_plugin: prompt, message: a}, {_plugin: prompt, message: b}]",
		Prompt: func(message string) (string, error) {
			if message == "b" {
				cancel()
			}
			return message, nil
		},
	})
	_, err := inv.Resolve(ctx, value.String("all"))
	wantError(t, err, "canceled")
	if got, err := inv.Resolve(t.Context(), value.String("all")); err != nil || names(got) != "a b" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAChangedTargetTakesALaterPluginsData(t *testing.T) {
	view := load(t, inventory.Options{
		Text:   "{targets: [{name: a, uri: h}], groups: [{name: g, vars: {tier: front}, targets: {_plugin: prompt, message: m}}]}",
		Prompt: func(string) (string, error) { return "a", nil },
	}).With(&inventory.Changes{})
	before, err := view.Resolve(t.Context(), value.String("a"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := view.SetVar(t.Context(), before[0], "own", value.Integer(1)); err != nil {
		t.Fatal(err)
	}
	after, err := view.Resolve(t.Context(), value.String("g"))
	if err != nil {
		t.Fatal(err)
	}
	wantJSON(t, after[0].Vars, `{"tier":"front","own":1}`)
}
