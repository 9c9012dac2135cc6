package remote

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"pecdm/runner"
	"pecdm/runner/secret"
	"pecdm/runner/value"
	"pecdm/tasks/project"
	"pecdm/tasks/sshtest"
	"pecdm/tasks/transport"
)

const puppetProject = `
-- bolt-project.yaml --
name: site
-- hiera.yaml --
version: 5
-- data/other_node.yaml --
site::password: of another node
-- manifests/note.pp --
class site::note(String $path, String $greeting) {
  file { $path: content => "${greeting} ${template('web/port.erb')}", noop => false }
  exec { "/bin/touch ${path}.refreshed": refreshonly => true, subscribe => File[$path], noop => false }
}
-- manifests/broken.pp --
class site::broken {
  fail("on\npurpose")
}
-- functions/certname.pp --
function site::certname(TargetSpec $spec) {
  $target = get_target($spec)
  case $target { Target: { pick($target.vars['certname'], $target.name) } }
}
-- modules/web/hiera.yaml --
version: 5
-- modules/web/data/common.yaml --
web::colour: green
-- modules/web/files/logo --
a logo
-- modules/web/templates/port.erb --
<%= @port %>
-- modules/web/templates/hello.epp --
<%- | $who | -%>
hello <%= $who %>
-- modules/private/files/key --
stays here
-- modules/private/lib/facter/rack.rb --
Facter.add(:rack) { setcode { 'r7' } }
-- modules/private/facts.d/room.txt --
room=cellar
`

// site is a project, and one target to apply it to.
type site struct {
	*Remote
	t      *testing.T
	target *value.Target
	said   []string
}

func (s *site) Resolve(context.Context, value.Value) ([]*value.Target, error) { return nil, nil }
func (s *site) Progress(_, _, text string)                                    { s.said = append(s.said, text) }
func (s *site) Finished(runner.Entry)                                         {}
func (s *site) Message(value.Value, bool)                                     {}

func offlinePuppet(t *testing.T) string {
	if _, err := os.Stat("/opt/puppetlabs/bin/puppet"); err == nil {
		t.Fatal("the Puppet in /opt/puppetlabs would be run in place of the one that is kept offline")
	}
	dir, err := filepath.Abs("../../testdata/offline")
	check(t, err)
	return dir
}

func newSite(t *testing.T, target *value.Target) *site {
	dir := t.TempDir()
	check(t, txtar.Write(txtar.Parse([]byte(puppetProject)), dir))
	found, err := project.Open(project.Options{WorkDir: dir})
	check(t, err)
	pool := transport.NewPool(transport.Options{Home: t.TempDir()})
	s := &site{Remote: &Remote{Pool: pool, Project: found, Secrets: &secret.Redactor{}}, t: t, target: target}
	t.Cleanup(func() {
		s.Close(context.Background())
		pool.Close()
	})
	return s
}

func localSite(t *testing.T) *site {
	t.Setenv("PATH", offlinePuppet(t)+":"+os.Getenv("PATH"))
	t.Setenv("HOME", t.TempDir())
	return newSite(t, &value.Target{Name: "Web1.example.com", Transport: "local"})
}

func (s *site) run(kind string, inputs *value.Hash) *value.Hash {
	s.t.Helper()
	env := runner.Environment{Actions: map[string]runner.Action{}, Machines: s, Secrets: s.Secrets, Hold: s.Hold, Tidy: s.Tidy}
	for _, action := range s.Actions() {
		env.Actions[action.Syntax().Kind] = action
	}
	step := runner.AdHoc{Kind: kind, Inputs: inputs, Targets: []*value.Target{s.target}, Observer: s}
	results, err := runner.RunAdHoc(s.t.Context(), env, step)
	if len(results) != 1 {
		s.t.Fatalf("got %d results: %v", len(results), err)
	}
	return results[0].Value
}

func (s *site) apply(code string, variables *value.Hash, noop bool) *value.Hash {
	s.t.Helper()
	return s.run(kindApply, textHash(kindApply, code, "file", "plans/deploy.pp").Set("line", value.Integer(10)).
		Set("variables", variables).Set("noop", value.Boolean(noop)))
}

func expectText(t *testing.T, v value.Value, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(value.JSON(v)) {
			t.Errorf("no match for %s in %s", pattern, value.JSON(v))
		}
	}
}

func expectFile(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	if err != nil || string(got) != want {
		t.Errorf("%s has\n%s(%v), want\n%s", filepath.Base(path), got, err, want)
	}
}

func expectNoFile(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path); err == nil {
		t.Errorf("%s exists", path)
	}
}

// code is a value such as a type, which travels as its source.
type code string

func (code) TypeName() string { return "Type" }
func (c code) Source() string { return string(c) }

func TestABlockGetsThePlansValuesAndTheProjectsModules(t *testing.T) {
	s, dir := localSite(t), t.TempDir()
	s.target.Vars = textHash("site", "berlin", "tier", "of the target", "role", "of the vars")
	s.target.Facts = textHash("role", "proxy").Set("os", textHash("name", "Plan9"))
	login := textHash("host", "db", "user", "ann", "password", "pw-1", "sudo-password", "pw-2").
		Set("private-key", textHash("key-data", "pw-3"))
	db := &value.Target{Name: "ssh://ann:pw-1@db", SafeName: "ssh://ann@db", URI: "ssh://ann:pw-1@db", Transport: "ssh",
		Aliases: []string{"d"}, Settings: login, Config: value.NewHash().Set("ssh", login), Vars: textHash("certname", "db.example.com")}
	failed := &value.Error{Kind: "my/kind", Msg: "no"}
	variables := textHash("dir", dir, "tier", "of the plan", "text", `'} ${x} é \`+"\xff", "name", "mine", "hostname", "mine too").
		Set("unused", value.String("pw-4")).
		Set("secret", value.Sensitive{Secret: value.String("Quokka-7")}).Set("db", db).Set("failed", failed).Set("nothing", nil).
		Set("mixed", value.NewHash().Put(value.Integer(1), value.Array{value.Float(2), nil, value.String("array")})).
		Set("pattern", code("/^a+$/")).Set("type", code("Array[Target]")).
		Set("set", value.ResultSet{{Target: db, Action: "task", Value: textHash("_output", "hi")},
			{Target: s.target, Value: withError(nil, failed)}})
	truths := []string{
		`$site == 'berlin' and $tier == 'of the plan' and $role == 'proxy'`,
		`$name == 'mine' and $hostname == 'mine too' and $facts['networking']['hostname'] != 'mine too' and $path == 'my own'`,
		`$facts['os']['name'] == 'Plan9' and $facts['os']['family'] == 'Debian' and $facts['rack'] == 'r7' and $facts['room'] == 'cellar'`,
		`$trusted['certname'] == 'Web1.example.com' and $trusted['domain'] == 'example.com' and $facts['bolt']`,
		`$undefined == undef and $nothing == undef and getvar(['un', 'used'].join) == undef`,
		`$secret =~ Sensitive[String] and $secret.unwrap.length == 8`,
		`$mixed[1] =~ Tuple[Float, Undef, Enum['array']] and 'aa' =~ $pattern and [$db] =~ $type`,
		`$db.site::certname() == 'db.example.com' and site::certname('Web1.example.com') == 'Web1.example.com'`,
		`"${db}" == 'ssh://ann@db' and $db.user == 'ann' and $db.port == undef and get_targets(['d', $db]) == [$db]`,
		`"${[$db.name, $db.uri, $db.config, $db.transport_config]}" !~ /pw-/`,
		`$set =~ ResultSet and $set.count == 2 and !$set.ok and $set.ok_set.targets == [$db] and $set[0]['_output'] == 'hi'`,
		`$set.map |$r| { $r.status } == ['success', 'failure'] and $set.error_set.first.error.kind == 'my/kind'`,
		`$set.filter_set |$r| { $r.ok }.names == ['ssh://ann@db'] and $set.find('ssh://ann@db').message == 'hi' and $set.first =~ Result`,
		`String($db) == "Target({'name' => 'ssh://ann@db'})"`,
		`$failed =~ Error['my/kind'] and $failed.msg == 'no'`,
		`epp('web/hello.epp', who => 'you') == "hello you\n" and file('web/logo') == "a logo\n" and lookup('web::colour') == 'green'`,
		`!find_file(['priv', 'ate/key'].join) and lookup('site::password', undef, undef, 'none') == 'none'`,
		`inline_template('<%= Dir.glob(Puppet[:statedir] + "/../modules/site/*").map { |f| File.basename(f) }.sort.join(" ") %>') == $sent`,
		`inline_template('<%= File.stat(File.dirname(Puppet[:statedir])).mode & 0o77 %>') == '0'`,
	}
	block := `$path = 'my own'
		$sent = 'functions manifests'
		class inner { file { "${dir}/text": content => Binary($text, '%r') } }
		define copy { file { "${dir}/${title}": source => 'puppet:///modules/web/logo' } }
		include inner
		copy { 'logo': }
		file { 'secret': path => Deferred('join', [[$dir, 'secret'], '/']), content => $secret }
		file_line { 'of the machine': path => "${dir}/lines", line => 'one' }
		notify { "told ${secret.unwrap}": }
	`
	for i, truth := range truths {
		block += fmt.Sprintf("unless %s { fail('truth %d') }\n", truth, i)
	}
	check(t, os.WriteFile(dir+"/lines", nil, 0o600))
	result := s.apply(block, variables, false)
	expectText(t, result, `"_output":"changed: 5, failed: 0, unchanged: 0 skipped: 0, noop: 0"`, `"status":"changed"`,
		`\["total","Total",5\]`, `Notify\[told \[redacted\]\]`)
	if strings.Contains(string(value.JSON(result)), "Quokka") {
		t.Error("the result has the secret")
	}
	expectText(t, value.Strings(s.said), `warning: \$role is the target's fact`, `Unknown variable: 'undefined'.*plans/deploy.pp`)
	for name, want := range map[string]string{"text": variables.Text("text"), "logo": "a logo\n", "secret": "Quokka-7", "lines": "one\n"} {
		expectFile(t, filepath.Join(dir, name), want)
	}
}

func TestBlocksFailAsInBolt(t *testing.T) {
	s := localSite(t)
	expectText(t, s.apply("\n\nnotify { 'a' }}", nil, false),
		`"kind":"bolt/apply-error"`, `Apply failed to compile for Web1.example.com: .*Syntax error.*file: plans/deploy.pp, line: 12`)
	expectText(t, s.apply("include site::broken", nil, true), `on\\npurpose \(file: site/manifests/broken.pp, line: 2`)
	expectText(t, s.apply("exec { '/bin/false': }", nil, false),
		`"kind":"bolt/resource-failure"`, `Resources failed to apply for Web1.example.com: '/bin/false' returned 1`, `"status":"failed"`)
}

// This is the resources step, with the agent's modules and none of the project's.
func TestResourcesAreAppliedAndThenVerified(t *testing.T) {
	s, path := localSite(t), t.TempDir()+"/conf"
	file := textHash("file", path).Set("parameters", textHash("content", `it's ${x}`))
	inputs := value.NewHash().Set(kindResources, value.Array{file})
	expectText(t, s.run(kindResources, inputs), `"_output":"changed: 1, failed: 0, unchanged: 0, skipped: 0, noop: 0"`)
	expectFile(t, path, `it's ${x}`)
	expectText(t, s.run(kindResources, inputs), `"reason":"its resources are in sync"`)
}

func TestAnOrdinaryUserAppliesOverSSHWhateverTheAgentIsSetTo(t *testing.T) {
	server := sshtest.New(t, sshtest.Options{NoexecTmp: true, Config: []string{"SetEnv PATH=/srv/testdata/offline:/usr/bin:/bin"}})
	for _, program := range []string{"testdata/offline/puppet", ".ci/offline"} {
		content, err := os.ReadFile(filepath.Join(offlinePuppet(t), "../..", program))
		check(t, err)
		check(t, os.MkdirAll(filepath.Dir(server.Path("/srv/"+program)), 0o755))
		check(t, os.WriteFile(server.Path("/srv/"+program), content, 0o755))
	}
	s := newSite(t, newRun(t, server, "user", sshtest.Plain).target)
	agent := `mkdir -p ~/.puppet/etc && ` +
		`printf '[main]\nnoop=true\nenvironment=gone\nnode_terminus=exec\nstrict=error\n' >~/.puppet/etc/puppet.conf`
	found := s.run("command", textHash("command", agent+" && puppet config print noop --environment production && command -v puppet"))
	if found.Text("stdout") != "true\n/srv/testdata/offline/puppet\n" {
		t.Fatalf("Puppet would not be offline, or would not read those settings: %s", value.JSON(found))
	}
	expectText(t, s.run(kindApplyPrep, value.NewHash()), `"rack":"r7"`, `"room":"cellar"`, `"clientversion":"\d`, `"user":"plain"`)

	s.Hiera = func(func(string) (value.Value, bool)) (project.Hierarchy, error) {
		return project.Hierarchy{Levels: [][]project.DataFile{{{Values: textHash("site::note::greeting", "from %{town}")}}}}, nil
	}
	block, home := "class { 'site::note': path => '/home/plain/note' }", server.Path("/home/plain")
	variables := textHash("town", "Berlin").Set("port", value.Integer(80))
	expectText(t, s.apply(block, variables, true), `"status":"unchanged"`, `noop: [12]"`)
	expectNoFile(t, home+"/note")
	expectNoFile(t, home+"/note.refreshed")
	expectText(t, s.apply(block, variables, false), `"status":"changed"`)
	expectFile(t, home+"/note", "from Berlin 80\n")
	expectFile(t, home+"/note.refreshed", "")
	expectText(t, s.apply(block, variables, false), `"status":"unchanged"`, `its resources are in sync`)

	// A fact whose program cannot run is not left out in silence.
	withProgram := newSite(t, s.target)
	check(t, os.WriteFile(withProgram.Project.Dir+"/modules/private/facts.d/row", []byte("#!/bin/sh\necho row=3\n"), 0o755))
	expectText(t, withProgram.run(kindApplyPrep, value.NewHash()), `cannot run private/facts.d/row, .* set the target's 'tmpdir'`)

	// Nothing is left of the modules, and nothing of the agent's has been made.
	for _, root := range []string{home, server.Path("/tmp")} {
		check(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".files") || strings.Contains(path, ".puppet/cache") {
				t.Errorf("left behind: %s", path)
			}
			return err
		}))
	}
}

func TestATargetWithoutPuppetSaysWhatToDo(t *testing.T) {
	bin := t.TempDir()
	programs, err := filepath.Glob("/usr/bin/*")
	check(t, err)
	for _, program := range programs {
		if filepath.Base(program) != "puppet" {
			check(t, os.Symlink(program, filepath.Join(bin, filepath.Base(program))))
		}
	}
	s := localSite(t)
	t.Setenv("PATH", bin)
	expectText(t, s.run(kindApplyPrep, value.NewHash()), `"kind":"pecdm/no-puppet"`, `install the agent`)
	expectText(t, s.apply("", nil, false), `"kind":"bolt/apply-error"`, `Puppet is not installed on Web1`)
}

func TestABlocksFingerprintHasItsModulesAndNotItsPlace(t *testing.T) {
	fingerprint := func(line int, edited string) string {
		s := newSite(t, &value.Target{Name: "a", Transport: "local"})
		check(t, os.WriteFile(filepath.Join(s.Project.Dir, edited), []byte("edited"), 0o644))
		inputs := textHash(kindApply, "file('web/logo')").Set("line", value.Integer(line))
		work, err := apply{s.Remote}.Prepare(t.Context(), runner.Call{Inputs: inputs, Target: s.target})
		check(t, err)
		var written strings.Builder
		check(t, work.Fingerprint(&written))
		return written.String()
	}
	first := fingerprint(1, "README")
	if fingerprint(7, "modules/private/files/key") != first || fingerprint(1, "modules/web/files/logo") == first {
		t.Error("the fingerprint must change with a module that is sent, and with nothing else")
	}
}
