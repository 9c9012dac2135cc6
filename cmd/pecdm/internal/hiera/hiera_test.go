package hiera

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"pecdm/runner"
	"pecdm/runner/secret"
	"pecdm/runner/value"
	"pecdm/tasks/project"
	"pecdm/tasks/remote"
	"pecdm/tasks/transport"
)

const data = `
-- bolt-project.yaml --
name: site
-- hiera.yaml --
version: 5
hierarchy:
  - {name: node, paths: ['nodes/%{node}.yaml', 'nodes/%{unset}.yaml', 'nodes/%{::top}.yaml']}
  - {name: roles, mapped_paths: [roles, role, 'roles/%{role}.json'], data_hash: json_data}
  - {name: more, glob: 'more/**/*.yaml'}
  - {name: secrets, path: secrets.eyaml, lookup_key: eyaml_lookup_key}
  - {name: common, path: common.yaml}
-- data/secrets.eyaml --
locked: ENC[PKCS7,abc]
role: plain
-- data/nodes/a.yaml --
lookup_options: {'^deep': {merge: deep}, secret: {convert_to: Sensitive}}
list: [c, [a], '--b']
nothing: ~
deep: {list: [z, '--b', z], gone: '--', inner: {x: 1, keep: ~}, own: [q, q], rows: [{a: 1}, {b: 2}, {c: 3}]}
web::port: 443
web::modules: [ssl]
-- data/nodes/b.yaml --
list: [of another node]
-- data/roles/db.json --
{"list": ["db"], "role": "db", "one": 1.5}
-- data/roles/web.json --
{"list": ["web"], "role": "web"}
-- data/more/a.yaml --
list: a.yaml
-- data/more/a/deeper.yaml --
list: a/deeper.yaml
-- data/more/z.yaml --
list: z.yaml
-- data/more/.hidden.yaml --
list: hidden
-- data/common.yaml --
list: [a, b]
nothing: something
deep: {list: [b, m], gone: here, inner: {x: 2, y: 2, keep: 3}, rows: [{a: 0, z: 0}, {}]}
secret: Quokka-7
a.b: {c.d: [x, y]}
text: "%{node} %{::node} %{scope('roles.1')} %{literal('%')}{ %{lookup('deep.inner.y')} [%{}%{unset}%{lookup('absent')}] %{roles}"
aliased: "%{alias('deep.inner')}"
keyed: {'%{node}': ['%{hiera("role")}']}
-- modules/web/hiera.yaml --
version: 5
defaults: {datadir: values, data_hash: yaml_data}
default_hierarchy: [{name: last, path: last.yaml}]
-- modules/web/values/common.yaml --
lookup_options: {web::modules: {merge: unique}}
web::port: 80
web::modules: [gzip]
-- modules/web/values/last.yaml --
web::user: www
web::modules: [never]
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open gives the data of a project, and the files that have been used so far.
func open(t *testing.T, files string) (Hiera, *[]string) {
	dir := t.TempDir()
	check(t, txtar.Write(txtar.Parse([]byte(files)), dir))
	var used []string
	found, err := project.Open(project.Options{WorkDir: dir, Warn: func(string) {},
		Using: func(path string) { used = append(used, strings.TrimPrefix(path, dir+"/")) }})
	check(t, err)
	return Hiera{Project: found, Secrets: &secret.Redactor{}}, &used
}

func variables() *value.Hash {
	return value.NewHash().Set("node", value.String("a")).Set("roles", value.Strings([]string{"web", "db"})).
		Set("up", value.String("../secrets")).Set("later", value.Unknown{Source: "a step"})
}

func variable(name string) (value.Value, bool) { return variables().Lookup(value.String(name)) }

// ask gives the answer to a lookup as JSON, or its error.
func ask(t *testing.T, h Hiera, arguments string) string {
	args, err := value.ParseJSON([]byte("[" + arguments + "]"))
	check(t, err)
	v, err := h.Lookup(args.(value.Array), variable)
	if err != nil {
		return err.Error()
	}
	return string(value.JSON(v))
}

func lookups() []string {
	return []string{
		`"list"`, `"list", null, "unique", 0`, `"list", null, "deep", 0`, `"role"`, `"role", null, "unique", 0`,
		`"one", null, "unique", 0`, `"nothing"`,
		`"nothing", null, "deep", 0`, `"deep"`, `"deep", null, "hash", 0`, `"deep", null, "first", 0`, `"deep.inner.y"`, `"deep.list.0"`,
		`"deep", {"merge": {"strategy": "deep", "knockout_prefix": "--", "merge_hash_arrays": true}}`,
		`"web::modules", {"merge": {"strategy": "deep", "sort_merged_arrays": true}}`,
		`"deep.list.9", null, null, "none"`, `"'a.b'.'c.d'.1"`, `"text"`, `"aliased"`, `"keyed"`, `["absent", "role"]`,
		`"web::port"`, `"web::modules"`, `"web::user"`, `"lookup_options", null, null, "none"`,
		`{"name": "absent", "default_value": null}`, `"role", {"override": {"role": "mine"}}`, `"keyed", {"override": {"node": "n"}}`,
		`["x", "y"], {"default_values_hash": {"y": 2}, "default_value": 3}`,
	}
}

// Puppet is given the files that ForApply picks, and is the judge of everything after that.
func TestAPlanGetsTheAnswersThatPuppetGives(t *testing.T) {
	if _, err := os.Stat("/opt/puppetlabs/bin/puppet"); err == nil {
		t.Fatal("the Puppet in /opt/puppetlabs would be run in place of the one that is kept offline")
	}
	offline, err := filepath.Abs("../../../../testdata/offline")
	check(t, err)
	t.Setenv("PATH", offline+":"+os.Getenv("PATH"))
	h, _ := open(t, data)
	pool := transport.NewPool(transport.Options{Home: t.TempDir()})
	defer pool.Close()
	machines := &remote.Remote{Pool: pool, Project: h.Project, Secrets: h.Secrets, Hiera: h.ForApply}
	defer machines.Close(t.Context())
	apply := func(code string) *value.Hash {
		actions := machines.Actions()
		action := actions[slices.IndexFunc(actions, func(a runner.Action) bool { return a.Syntax().Kind == "apply" })]
		inputs := value.NewHash().Set("apply", value.String(code)).Set("variables", variables()).Set("noop", value.Boolean(true))
		work, err := action.Prepare(t.Context(), runner.Call{Inputs: inputs, Target: &value.Target{Name: "a", Transport: "local"},
			Say: func(string) {}, Show: func(runner.Activity) {}})
		check(t, err)
		result, err := work.Run(t.Context(), runner.Attempt{})
		check(t, err)
		return result
	}

	code := `notify { "secret ${lookup('secret') =~ Sensitive} ${lookup('secret').unwrap}": }` + "\n"
	for i, arguments := range lookups() {
		inPuppet := strings.NewReplacer(`": `, `" => `, "null", "undef").Replace(arguments)
		code += fmt.Sprintf("with(lookup(%s)) |$v| { notify { inline_template('%d <%%= @v.to_json %%>.'): } }\n", inPuppet, i)
	}
	// A class's own variable has no bearing on a path that names the top scope.
	result := apply(code + "class inner { $top = 'b' lookup('a') |$key| { 1 } } include inner")
	statuses := result.Hash("report").Hash("resource_statuses")
	if !statuses.Has("Notify[secret true [redacted]]") {
		t.Fatalf("the secret is not Sensitive, or not masked: %s", value.JSON(result))
	}
	for i, arguments := range lookups() {
		got := fmt.Sprintf("Notify[%d %s.]", i, ask(t, h, arguments))
		if !statuses.Has(got) {
			t.Errorf("lookup(%s) gives\n%s, and in Puppet\n%s", arguments, got, statuses.Keys()[i+1])
		}
	}
	if said := apply("lookup('locked')").Hash("_error").Text("msg"); !strings.Contains(said, "data/secrets.eyaml has it encrypted") {
		t.Errorf("an encrypted value must be refused, and gave: %s", said)
	}
	if said := apply("$unset = 'b'\nlookup('list')").Hash("_error").Text("msg"); !strings.Contains(said, "hierarchy uses $unset") {
		t.Errorf("a path's variable that the block sets must be refused, and gave: %s", said)
	}
}

func TestOnlyTheFilesThatMatchAreUsedAndInOrder(t *testing.T) {
	h, used := open(t, data)
	picked, err := h.ForApply(variable)
	check(t, err)
	var names []string
	for _, file := range slices.Concat(picked.Levels...) {
		names = append(names, file.Name)
	}
	want := []string{"data/nodes/a.yaml", "data/roles/web.json", "data/roles/db.json",
		"data/more/a/deeper.yaml", "data/more/a.yaml", "data/more/z.yaml", "data/secrets.eyaml", "data/common.yaml"}
	if !slices.Equal(names, want) || !slices.Equal(*used, append([]string{"bolt-project.yaml", "hiera.yaml"}, want...)) {
		t.Errorf("picked %q and used %q, want %q", names, *used, want)
	}
}

type onlyText struct{ value.String }

func (onlyText) Check(v value.Value) error {
	if value.TypeName(v) != "String" {
		return errors.New("expects a String")
	}
	return nil
}

func TestAValueIsCheckedAndKeptSecret(t *testing.T) {
	h, _ := open(t, data)
	for _, args := range []value.Array{{value.String("one"), onlyText{}}, {value.String("absent"), onlyText{}, nil, value.Integer(1)}} {
		if _, err := h.Lookup(args, variable); err == nil || !strings.HasSuffix(err.Error(), " expects a String") {
			t.Errorf("lookup(%s) gives %v", value.Text(args), err)
		}
	}
	if got := ask(t, h, `"secret"`); got != `"Sensitive [value redacted]"` || h.Secrets.Text("Quokka-7") != "[redacted]" {
		t.Errorf("the secret is %s", got)
	}
}

func TestProjects(t *testing.T) {
	const common = "\n-- data/common.yaml --\n"
	config := func(levels string) string { return "-- hiera.yaml --\nversion: 5\nhierarchy: [" + levels + "]\n" }
	eyaml := config("{name: s, lookup_key: eyaml_lookup_key, path: s.eyaml}, {name: c, path: common.yaml}") +
		common + "k: 1\n-- data/s.eyaml --\nlocked: ENC[PKCS7,abc]"
	other := config("{name: c, path: common.yaml}, {name: h, data_hash: hocon_data, path: h.conf}") + common + "k: 1"
	for _, c := range []struct{ files, arguments, want string }{
		{common + "k: 1", `"k"`, `^1$`},
		{common + "k: 1", `"x"`, `did not find a value for the name 'x'`},
		{config("{name: c, path: common.yaml}") + "plan_hierarchy: [{name: p, path: p.yaml}]" + common + "k: 1", `"k"`, `did not find`},
		{"-- bolt-project.yaml --\nhiera-config: etc/h.yaml\n-- etc/h.yaml --\nversion: 5\n-- etc/data/common.yaml --\nk: 2", `"k"`, `^2$`},
		{"-- bolt-project.yaml --\nhiera-config: gone.yaml", `"k"`, `'hiera-config' names gone.yaml, which does not exist`},
		{eyaml, `"k"`, `^1$`},
		{eyaml, `"locked"`, `data/s.eyaml has it encrypted, and the backend eyaml_lookup_key is not supported`},
		{other, `"x"`, `did not find`},
		{other + "\n-- data/h.conf --\n", `"k"`, `^1$`},
		{other + "\n-- data/h.conf --\n", `"x", null, null, 0`, `the level 'h' uses the backend hocon_data`},
		{common + "a: \"%{lookup('b')}\"\nb: \"%{alias('a')}\"", `"a"`, `^data/common.yaml: .* circle: a -> b -> a$`},
		{common + "a: \"x%{alias('b')}\"", `"a"`, `must be the whole of its text`},
		{common + "a: '%{later}'", `"a"`, `depends on a step`},
		{common + "a: text", `"a.b"`, `cannot take 'b' from a value of type String`},
		{common + "a: 1\na: 2", `"a"`, `data/common.yaml:2: duplicate key`},
		{common + "[a]", `"a"`, `must be a map of keys`},
		{common + "a: 1\nlookup_options: {a: {convert_to: Array}}", `"a"`, `convert_to: Array`},
		{config("{name: c, path: '%{up}.yaml'}"), `"k"`, `leads out of its folder`},
		{config("{name: c, glob: '%{unset}/**/*.yaml'}"), `"k"`, `did not find`},
		{config("{name: c, pth: x}"), `"k"`, `^hiera.yaml: level 1 of 'hierarchy': there is no key 'pth'`},
		{"-- hiera.yaml --\n:backends: [yaml]", `"k"`, `only Hiera 5`},
		{"", `"k", null, "deepest"`, `the merge must be first`},
		{"", `"k", {"default": 1}`, `no option 'default'`},
		{"", `"k", "String"`, `expects a type`},
	} {
		h, _ := open(t, c.files)
		if got := ask(t, h, c.arguments); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("lookup(%s) gives %s, want %s, in\n%s", c.arguments, got, c.want, c.files)
		}
	}
}
