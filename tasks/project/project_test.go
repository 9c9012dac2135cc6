package project_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pecdm/runner/value"
	"pecdm/tasks/project"
)

type files = map[string]string

func write(t *testing.T, content files) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range content {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func open(t *testing.T, opts project.Options) *project.Project {
	t.Helper()
	opts.Warn = func(text string) { t.Log(text) }
	p, err := project.Open(opts)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// demo opens a project of that name.
func demo(t *testing.T, content files) *project.Project {
	t.Helper()
	content["bolt-project.yaml"] = "name: demo"
	return open(t, project.Options{WorkDir: write(t, content)})
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q in it", err, want)
	}
}

func TestLocate(t *testing.T) {
	dir := write(t, files{"a/bolt-project.yaml": "", "a/deep/er/x": "", "b/bolt-project.yaml": "", "b/Boltdir/x": "", "c/x": "", "home/.puppetlabs/bolt/x": ""})
	in := func(rel string) string { return filepath.Join(dir, rel) }
	for want, opts := range map[string]project.Options{
		"a":                     {WorkDir: in("a/deep/er")},
		"b/Boltdir":             {WorkDir: in("b")},
		"c":                     {WorkDir: in("a"), Dir: "../c"},
		"a/deep":                {WorkDir: dir, Dir: "c", EnvDir: "a/deep"},
		"home/.puppetlabs/bolt": {WorkDir: in("c"), Home: in("home")},
	} {
		if got := open(t, opts).Dir; got != in(want) {
			t.Errorf("%+v: got %s, want %s", opts, got, want)
		}
	}
}

func TestWorldWritableProjectMustBeNamed(t *testing.T) {
	dir := write(t, files{"bolt-project.yaml": ""})
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	_, err := project.Open(project.Options{WorkDir: dir})
	wantError(t, err, "can be written by anyone")
	open(t, project.Options{WorkDir: dir, EnvDir: dir})
}

func TestFaultySettings(t *testing.T) {
	for text, want := range (files{"name: My-Project": "must start with a lower-case", "modulepath: 3": "'modulepath' must be", "concurrency: ten": "whole number", "- a": "must be a map"}) {
		_, err := project.Open(project.Options{WorkDir: write(t, files{"bolt-project.yaml": text})})
		wantError(t, err, want)
	}
}

func TestModulePrecedence(t *testing.T) {
	builtin := func(name string) project.Module {
		return project.Module{Name: name, Content: fstest.MapFS{"tasks/builtin.sh": {}}}
	}
	opts := project.Options{Builtin: []project.Module{builtin("b"), builtin("c")}, WorkDir: write(t, files{
		"bolt-project.yaml": "name: demo\nmodulepath: [site]", "tasks/init.sh": "", "tasks/notes.md": "", "site/demo/tasks/site.sh": "",
		"site/a/tasks/site.sh": "", ".modules/a/tasks/installed.sh": "", ".modules/b/tasks/installed.sh": "", "other/a/tasks/flag.sh": ""})}
	if got, want := open(t, opts).TaskNames(), []string{"a::site", "b::installed", "c::builtin", "demo"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	opts.Modulepath = []string{"other"}
	if got := open(t, opts).TaskNames()[0]; got != "a::flag" {
		t.Errorf("with a module path given, got %s", got)
	}
}

func TestAModuleThatPecdmsOwnHidesIsNamed(t *testing.T) {
	own := project.Module{Name: "ours", Plans: fstest.MapFS{}, Rules: map[string]func(*value.Hash) error{}}
	plans := project.Plans{Project: open(t, project.Options{Builtin: []project.Module{own},
		WorkDir: write(t, files{"bolt-project.yaml": "name: demo", "modules/ours/plans/deploy.yaml": "steps: []"})})}
	_, err := plans.Plan("ours::deploy", nil)
	wantError(t, err, "modules/ours; give that module another name")
}

func TestPlans(t *testing.T) {
	const empty = "steps: []"
	plans := project.Plans{Project: demo(t, files{"plans/init.yaml": empty, "plans/a/b.yaml": empty, "plans/old.pp": "", "plans/short.yml": empty})}
	for ref, want := range (files{"demo": "demo", "Demo::A::b": "demo::a::b", "plans/a/b.yaml": "demo::a::b"}) {
		if p, err := plans.Plan(ref, nil); err != nil || p.Name != want {
			t.Errorf("%s: got %v and %v, want %s", ref, p, err, want)
		}
	}
	for ref, want := range (files{"demo::old": "plans/old.pp:1: expected 'plan NAME", "demo::short": "rename it", "demo::a::c": "did you mean 'demo::a::b'?", "x.yaml": "no such plan file"}) {
		_, err := plans.Plan(ref, nil)
		wantError(t, err, want)
	}
}

func TestOnlyBuiltinPlansMayOmitOptionalParameters(t *testing.T) {
	const text = "parameters: {a: {type: 'Optional[String]'}}\nsteps: []"
	plans := project.Plans{Project: open(t, project.Options{WorkDir: write(t, files{"bolt-project.yaml": "name: demo", "plans/init.yaml": text}),
		Builtin: []project.Module{{Name: "ours", Plans: fstest.MapFS{"init.yaml": {Data: []byte(text)}}}}})}
	for name, want := range map[string]bool{"demo": true, "ours": false} {
		if p, err := plans.Plan(name, nil); err != nil || p.Parameters[0].Required() != want {
			t.Errorf("%s: got %v and %v, want required to be %t", name, p, err, want)
		}
	}
}

func TestSource(t *testing.T) {
	p := demo(t, files{"files/x": "", "x": "", "scripts/y": "", "plans/z": ""})
	for ref, want := range (files{"demo/x": "files/x", "demo/scripts/y": "scripts/y", "./z": "plans/z", "scripts/y": "scripts/y"}) {
		if file, err := p.Source(ref, filepath.Join(p.Dir, "plans")); err != nil || file.Name != want {
			t.Errorf("%s: got %s and %v, want %s", ref, file.Name, err, want)
		}
	}
	_, err := p.Source("demo/none", p.Dir)
	wantError(t, err, "looked for files/none and none")
}

func task(t *testing.T, metadata string) *project.Task {
	t.Helper()
	found, err := demo(t, files{"tasks/init.json": metadata, "tasks/init.sh": "", "tasks/agent.rb": "", "lib/a/b": ""}).Task("demo::init")
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestFaultyMetadata(t *testing.T) {
	for metadata, want := range (files{
		`[]`:                                       "must be a JSON object",
		`{"input_method": "pipe"}`:                 "'input_method' expects",
		`{"files": ["demo/files/../../x"]}`:        "without '..'",
		`{"implementations": [{}]}`:                "needs the 'name'",
		`{"parameters": {"a": {"type": "Strin"}}}`: "parameter 'a'",
		`{"parameters": {"Big": {}}}`:              "lower-case",
	}) {
		_, err := demo(t, files{"tasks/init.json": metadata, "tasks/init.sh": ""}).Task("demo")
		wantError(t, err, want)
	}
}

func TestSelect(t *testing.T) {
	found := task(t, `{"input_method": "stdin", "implementations": [
		{"name": "agent.rb", "requirements": ["puppet-agent"], "files": ["demo/lib/a/"]},
		{"name": "init.sh", "requirements": ["shell"], "input_method": "environment"}]}`)
	for feature, want := range (files{"puppet-agent": "stdin demo/tasks/agent.rb demo/lib/a demo/lib/a/b", "other": "environment init.sh"}) {
		executable, err := found.Select(&value.Target{Features: []string{feature}})
		got := executable.InputMethod
		for _, file := range executable.Files {
			got += " " + file.Path
		}
		if err != nil || got != want {
			t.Errorf("%s: got %q and %v, want %q", feature, got, err, want)
		}
	}
	_, err := task(t, `{"implementations": [{"name": "agent.rb", "requirements": ["puppet-agent"]}]}`).Select(&value.Target{Name: "web"})
	wantError(t, err, "no implementation for web: agent.rb needs the feature puppet-agent")
}

func TestBind(t *testing.T) {
	found := task(t, `{"parameters": {"n": {"type": "Integer", "default": 1}, "pin": {"type": "Enum[abc]", "sensitive": true},
		"key": {"type": "Optional[Sensitive[String]]"}, "list": {"type": "Optional[Array[Integer]]"}}}`)
	bound, err := found.Bind(value.NewHash().Set("n", nil).Set("pin", value.String("abc")).Set("key", value.String("k")))
	if err != nil || bound.Get("n") != value.Integer(1) || bound.Has("list") ||
		bound.Get("pin") != (value.Sensitive{Secret: value.String("abc")}) || bound.Get("key") != (value.Sensitive{Secret: value.String("k")}) {
		t.Errorf("got %s and %v", value.JSON(bound), err)
	}

	// These are too short for a redactor to mask.
	_, err = found.Bind(value.NewHash().Set("pin", value.String("abz")).Set("key", value.Integer(987)).
		Set("list", value.Array{value.Sensitive{Secret: value.String("qzq")}}))
	for name, secret := range (files{"pin": "abz", "key": "987", "list": "qzq"}) {
		if wantError(t, err, "parameter '"+name+"' expects"); err != nil && strings.Contains(err.Error(), secret) {
			t.Errorf("the error shows %s: %v", name, err)
		}
	}
}
