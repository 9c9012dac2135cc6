package project

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

const puppetModules = `
-- bolt-project.yaml --
name: site
-- hiera.yaml --
version: 5
hierarchy: [{name: a, path: '%{::in_path}.yaml'}, {name: b, mapped_paths: [mapped.list, one, x.yaml]}]
-- data/node.yaml --
key: '%{in_data}'
-- manifests/app.pp --
# This is not like unrelated::thing.
class site::app { include web }
-- modules/web/manifests/init.pp --
class web { file { '/etc/unrelated/x': content => template('web/a.erb'), source => "puppet:///modules/assets/${ in_string }" } }
-- modules/web/templates/a.erb --
<%= @in_erb %> <%= scope['::in_scope'] %> <%= scope.lookupvar(:in_symbol) %>
-- modules/assets/files/big --
-- modules/unrelated/manifests/init.pp --
class unrelated { notice($of_unrelated) }
-- modules/unrelated/lib/facter/a.rb --
`

func puppetProject(t *testing.T) *Project {
	dir := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(puppetModules)), dir); err != nil {
		t.Fatal(err)
	}
	p, err := Open(Options{WorkDir: dir})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestMentionedFollowsModulesTemplatesAndHiera(t *testing.T) {
	p := puppetProject(t)
	got, err := p.Mentioned("include site::app\nnotice($own, getvar('asked.for'))")
	for _, name := range strings.Fields("own asked in_string in_erb in_scope in_symbol in_path in_data mapped") {
		if !slices.Contains(got, name) {
			t.Errorf("%s is not among %q (%v)", name, got, err)
		}
	}
	if slices.Contains(got, "of_unrelated") {
		t.Error("a module that nothing names was read")
	}
	for _, code := range []string{"include $class", "lookup('classes').include", `class { "${x}": }`} {
		if got, err := p.Mentioned(code); !slices.Contains(got, "of_unrelated") {
			t.Errorf("%s may mean any module, but mentions only %q (%v)", code, got, err)
		}
	}
}

func TestOnlyNeededModulesAreSentWhole(t *testing.T) {
	p := puppetProject(t)
	variables := map[string][]string{"class": {"site::app"}, "in_erb": {"<%= $nested %>"}, "nested": nil, "other": {"unrelated"}}
	modules, read, err := p.Needs("include $class", variables, nil)
	if err != nil || strings.Join(modules, " ") != "assets site web" || strings.Join(read, " ") != "class in_erb nested" {
		t.Fatalf("needs %q and %q (%v)", modules, read, err)
	}
	archive, err := p.Archive(modules)
	if err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		t.Fatal(err)
	}
	var files []string
	reader := tar.NewReader(unzipped)
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		if header.Typeflag == tar.TypeReg {
			files = append(files, header.Name)
		}
	}
	want := "assets/files/big site/manifests/app.pp unrelated/lib/facter/a.rb web/manifests/init.pp web/templates/a.erb"
	if got := strings.Join(files, " "); got != want {
		t.Errorf("sent %s, want %s", got, want)
	}
}
