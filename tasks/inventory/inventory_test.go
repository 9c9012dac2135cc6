package inventory_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pecdm/runner/value"
	"pecdm/tasks/inventory"
)

const site = `
version: 2
config:
  ssh: &ssh {user: top, port: 22, interpreters: {rb: /bin/ruby}}
vars: {tier: none, deep: {a: 1}}
facts: {os: {family: any, bits: 64}}
features: [base]
groups:
  - name: web
    config: {ssh: {user: web, private-key: keys/id}}
    vars: {tier: front, deep: {b: 2}}
    facts: {os: {family: debian}}
    targets:
      - {name: web1, uri: 10.0.0.1, alias: [w1, first], id: i-1}
      - {name: web2, uri: 'admin:p%40ss@10.0.0.2:2222', config: {ssh: {user: own, port: 1}}}
    groups:
      - {name: canary, targets: [w1], vars: {tier: canary}, features: [new, base]}
  - name: db
    config: {ssh: {<<: *ssh, user: db, tmpdir: /var/tmp}}
    vars: {tier: back}
    targets: [web1, db1.example.com, localhost]
  - {name: none, targets: []}
`

func load(t *testing.T, opts inventory.Options) *inventory.Inventory {
	t.Helper()
	inv, err := inventory.Load(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

func one(t *testing.T, inv *inventory.Inventory, spec value.Value) *value.Target {
	t.Helper()
	targets, err := inv.Resolve(t.Context(), spec)
	if err != nil || len(targets) != 1 {
		t.Fatalf("%v: got %v, %v", spec, targets, err)
	}
	return targets[0]
}

func names(targets []*value.Target) string {
	var all []string
	for _, target := range targets {
		all = append(all, target.String())
	}
	return strings.Join(all, " ")
}

func wantJSON(t *testing.T, got value.Value, want string) {
	t.Helper()
	if text := string(value.JSON(got)); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWords(t *testing.T) {
	inv := load(t, inventory.Options{Text: site})
	for words, want := range map[string]string{
		"all":                   "web1 web2 db1.example.com localhost",
		"db, w1\nweb2,,first":   "web1 db1.example.com localhost web2",
		"none":                  "",
		"WEB?":                  "web1 web2",
		"can*":                  "web1",
		"f[h-j]rst web[!1]":     "web1 web2",
		"other u:p*@[::1]:22":   "other u@[::1]:22",
		"local://me ssh://h:22": "local://me ssh://h:22",
	} {
		if got, err := inv.Resolve(t.Context(), value.String(words)); err != nil || names(got) != want {
			t.Errorf("%q: got %q, %v; want %q", words, names(got), err, want)
		}
	}
	for words, want := range map[string]string{
		"":                  "empty",
		"x*":                "matches 'x*'",
		"non?":              "groups that have no targets",
		"web{1,2}":          "only in --targets",
		"u:hunter2@h:99999": "'u@h:99999' is not a valid URI",
		"-flag":             "not a valid URI",
		"shh://host":        "did you mean 'ssh'?",
	} {
		_, err := inv.Resolve(t.Context(), value.String(words))
		wantError(t, err, want)
	}
}

func TestNoBreakSpacesAreNamed(t *testing.T) {
	for _, text := range []string{
		"targets:\n- web\u00a0", "targets:\n- {name: a, uri: web\u00a0}", "targets:\n- name:\u00a0a\n  uri: web",
		"config:\n  ssh:\n    user: bob\u00a0", "config:\n  ssh:\n    port: 22\u00a0",
	} {
		_, err := inventory.Load(t.Context(), inventory.Options{Text: text})
		wantError(t, err, "no-break space")
	}
}

func TestExpand(t *testing.T) {
	inv := load(t, inventory.Options{Text: site})
	got, err := inv.Expand(t.Context(), []string{"WEB{2,9},db", "w[1,2] other\n{local,x}host"})
	if want := []string{"web2", "db", "web1", "other", "localhost"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for word, want := range map[string]string{"x{1,2}": "matches 'x{1,2}'", "x*": "matches 'x*'", "web{1": "malformed"} {
		_, err := inv.Expand(t.Context(), []string{word})
		wantError(t, err, want)
	}
}

func TestSpecs(t *testing.T) {
	inv := load(t, inventory.Options{Text: site})
	own := &value.Target{Name: "web2"}
	got, err := inv.Resolve(t.Context(), value.Array{value.Array{own}, value.String("web")})
	if err != nil || names(got) != "web2 web1" || got[0] != own {
		t.Errorf("got %v, %v", got, err)
	}
	entry := value.NewHash().Set("name", value.String("new")).Set("uri", value.String("10.1.1.1")).Set("id", value.Integer(7)).
		Set("config", value.NewHash().Set("ssh", value.NewHash().Set("password", value.Sensitive{Secret: value.String("pw")})))
	made := one(t, inv, entry)
	wantJSON(t, value.Array{value.String(made.ID), made.Settings.Without("interpreters")}, `["7",{"user":"top","port":22,"password":"pw","host":"10.1.1.1"}]`)

	_, err = inv.Resolve(t.Context(), value.Array{value.NewHash().Set("uri", value.Unknown{Source: "infra"})})
	if _, ok := errors.AsType[value.Unknown](err); !ok {
		t.Errorf("got %v", err)
	}
	_, err = inv.Resolve(t.Context(), nil)
	wantError(t, err, "not Undef")
	_, err = inv.Resolve(t.Context(), value.ResultSet{})
	wantError(t, err, ".targets")
}

func TestPrecedence(t *testing.T) {
	dir := t.TempDir()
	var secrets []string
	inv := load(t, inventory.Options{
		Text: site, ProjectDir: "/project",
		Flags: value.NewHash().Set("user", value.String("flag")).Set("run-as", value.String("flag")),
		DefaultsFiles: []string{
			write(t, dir, "user.yaml", "inventory-config: {ssh: {run-as: user, tty: true}}"),
			filepath.Join(dir, "missing.yaml"),
			write(t, dir, "system.yaml", "inventory-config: {ssh: {tty: false, cleanup: false}}"),
		},
		Secret: func(secret string) { secrets = append(secrets, secret) },
	})
	web1 := one(t, inv, value.String("w1"))
	wantJSON(t, web1.Settings, `{"tty":true,"cleanup":false,"run-as":"flag","user":"web","port":22,"interpreters":{".rb":"/bin/ruby"},`+
		`"tmpdir":"/var/tmp","private-key":"/project/keys/id","host":"10.0.0.1"}`)
	wantJSON(t, value.Array{web1.Vars, web1.Facts, value.Strings(web1.Features), value.Strings(web1.Aliases), value.String(web1.ID)},
		`[{"tier":"canary","deep":{"b":2}},{"os":{"family":"debian","bits":64}},["base","new"],["w1","first"],"i-1"]`)

	web2 := one(t, inv, value.String("web2")).Settings
	wantJSON(t, value.Array{web2.Get("user"), web2.Get("password"), web2.Get("port")}, `["admin","p@ss",2222]`)
	if !slices.Contains(secrets, "p@ss") {
		t.Errorf("secrets told: %v", secrets)
	}
	local := one(t, inv, value.String("localhost"))
	wantJSON(t, value.Array{value.String(local.Transport), local.Settings, value.Strings(local.Features)}, `["local",{"run-as":"flag","host":"localhost"},["base"]]`)
	if got := one(t, inv, value.String("stranger")).Settings.Text("user"); got != "top" {
		t.Errorf("a target outside the inventory has user %q", got)
	}
}

func TestTransports(t *testing.T) {
	inv := load(t, inventory.Options{Text: `
config: {transport: winrm, winrm: {ssl: false}}
targets: [windows, 'ssh://linux', {name: localhost, config: {transport: ssh}}]`})
	for _, name := range []value.String{"ssh://linux", "localhost"} {
		if got := one(t, inv, name).Transport; got != "ssh" {
			t.Errorf("%s uses %s", name, got)
		}
	}
	if got := one(t, inv, value.String("windows")); got.Transport != "winrm" || got.Settings.Get("ssl") != value.Boolean(false) {
		t.Errorf("windows has the transport %s, with %s", got.Transport, value.JSON(got.Settings))
	}
}

func TestSources(t *testing.T) {
	dir := t.TempDir()
	all := func(opts inventory.Options) string {
		targets, err := load(t, opts).Resolve(t.Context(), value.String("all"))
		if err != nil {
			t.Fatal(err)
		}
		return names(targets)
	}
	got := []string{all(inventory.Options{ProjectDir: dir})}
	write(t, dir, "inventory.yaml", "\ufefftargets:\r\n  - project")
	file := write(t, dir, "other.yaml", "targets: [file]")
	got = append(got,
		all(inventory.Options{ProjectDir: dir}),
		all(inventory.Options{ProjectDir: dir, File: file}),
		all(inventory.Options{ProjectDir: dir, File: file, Text: "targets: [text]"}))
	if !slices.Equal(got, []string{"", "project", "file", "text"}) {
		t.Errorf("got %q", got)
	}
	_, err := inventory.Load(t.Context(), inventory.Options{File: filepath.Join(dir, "missing.yaml")})
	wantError(t, err, "missing.yaml: no such file")
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"- a":                                                  ":1: an inventory must be a map, not a list",
		"version: 1":                                           ":1: only inventory version 2",
		"groups:\n- name: a\n  nodes: [b]":                     ":3: 'nodes' belongs to inventory version 1",
		"groups:\n  web: {}":                                   ":2: groups must be a list, not a map",
		"groups:\n- web":                                       ":2: a group must be a map",
		"groups:\n- targets: [a]":                              ":2: a group needs a name",
		"groups:\n- name: a b":                                 ":2: group name 'a b'",
		"groups:\n- name: a\n- name: a":                        ":3: there is already a group called 'a'",
		"groups:\n- name: a\n  targets: [a]":                   ":3: target 'a' has the name of a group",
		"targets:\n- {alias: a}":                               ":2: a target needs a name or a uri",
		"targets:\n- 12":                                       ":2: a target must be text, not a number; put it in quotes",
		"targets:\n- name: zoë":                                ":2: target name \"zo\\u00eb\" must be printable ASCII",
		"targets:\n- u:hunter2@h:x":                            ":2: target 'u@h:x' is not a valid URI",
		"targets:\n- {name: a, alias: all}":                    ":2: alias 'all' is also the name of a group",
		"targets:\n- name: a\n- {uri: b, alias: a}":            ":3: alias 'a' is also the name of a target",
		"targets:\n- {uri: a, alias: x}\n- {uri: b, alias: x}": ":3: alias 'x' already belongs",
		"vars: [a]":                                            ":1: vars must be a map",
		"features: a":                                          ":1: features must be a list",
		"config:\n  transport: shh":                            ":2: unknown transport 'shh'; did you mean 'ssh'?",
		"config:\n  ssh:\n    port: '22'":                      ":3: port must be a whole number from 1 to 65535; write it without quotes",
		"config:\n  ssh:\n    password: 1234":                  ":3: password must be text",
		"config:\n  ssh:\n    password: [hunter2]":             ":3: password must be text",
		"config:\n  ssh:\n    host-key-check: never":           ":3: host-key-check must be true or false",
		"config:\n  ssh:\n    private-key: {a: b}":             ":3: private-key must be a path",
		"config:\n  local:\n    run-as-command: sudo":          ":3: run-as-command must be a list",
		"_plugin: puppetdb":                                    ":1: plugin 'puppetdb' is not supported",
	} {
		_, err := inventory.Load(t.Context(), inventory.Options{Text: text})
		wantError(t, err, "BOLT_INVENTORY"+want)
	}
}

func TestUnknownKeysWarnOnce(t *testing.T) {
	var warnings []string
	inv := load(t, inventory.Options{
		Text: "gruops: []\ntargets:\n- {uri: a, alais: b}\nconfig:\n  user: me\n  ssh: {usr: me}",
		Warn: func(warning string) { warnings = append(warnings, warning) },
	})
	wantJSON(t, one(t, inv, value.String("a")).Settings, `{"host":"a"}`)
	slices.Sort(warnings)
	want := []string{
		"BOLT_INVENTORY:1: unknown key 'gruops' in the inventory is ignored; did you mean 'groups'?",
		"BOLT_INVENTORY:3: unknown key 'alais' in target 'a' is ignored; did you mean 'alias'?",
		"BOLT_INVENTORY:5: 'user' is ignored here; it belongs under a transport, as in config.ssh.user",
		"BOLT_INVENTORY:6: unknown key 'usr' in config.ssh is ignored; did you mean 'user'?",
	}
	if !slices.Equal(warnings, want) {
		t.Errorf("got %q", warnings)
	}
}

func TestAPasswordThatIsItsUsersNameIsNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		`{targets: [a], config: {ssh: {user: vagrant, password: vagrant, sudo-password: other}}}`:   "other",
		`{targets: [{uri: a, config: {ssh: {user: vagrant}}}], config: {ssh: {password: vagrant}}}`: "",
		`{targets: [{name: a, uri: 'vagrant:vagrant@a'}]}`:                                          "",
		`{targets: [a], config: {ssh: {password: flagged}}}`:                                        "",
		`{targets: [{name: a, uri: 'root:deploy@a'}, 'deploy@b']}`:                                  "deploy",
		`{targets: [a, {uri: b, config: {ssh: {password: unchosen}}}]}`:                             "unchosen",
	} {
		var told []string
		one(t, load(t, inventory.Options{Text: text, Flags: value.NewHash().Set("user", value.String("flagged")),
			Secret: func(secret string) { told = append(told, secret) }}), value.String("a"))
		if got := strings.Join(slices.Compact(told), " "); got != want {
			t.Errorf("%s: told %q, want %q", text, got, want)
		}
	}
}
