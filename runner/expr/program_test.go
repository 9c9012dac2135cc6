package expr_test

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"pecdm/runner/expr"
	"pecdm/runner/value"
)

// files is an expr.Source.
type files map[string]string

func (f files) find(file string) (string, string, error) {
	text, found := f[file]
	if !found {
		return "", "", fs.ErrNotExist
	}
	return file, text, nil
}

func (f files) Function(name string) (string, string, error) { return f.find("functions/" + name) }
func (f files) Template(name string) (string, string, error) { return f.find("templates/" + name) }

func (f files) TypeAlias(name string) (string, bool) {
	text, found := f["types/"+strings.ToLower(name)]
	return text, found
}

// asserter is a host with which plans test the language:
//
//	same(GOT, WANT)
//	fails(TEXT) || { ... }
//	stops() || { ... }   a dry run cannot get past the block
//	later()              a result that a dry run does not have
//	apply(...) { ... }   gives the text of its block
type asserter struct {
	*testing.T
	assertions *int
}

func (asserter) Names() []string { return []string{"same", "fails", "stops", "later", "apply"} }
func (a asserter) Provides(name string) bool {
	return strings.Contains(" same fails stops later apply ", " "+name+" ")
}
func (asserter) Acts(name string) bool                                    { return name == "later" }
func (asserter) Random(context.Context, *expr.Call) (int64, error)        { return 1, nil }
func (asserter) Current(_ context.Context, t *value.Target) *value.Target { return t }

func (asserter) Conceal(value.Sensitive) {}

func (asserter) Clock(context.Context, *expr.Call) (time.Time, error) {
	return time.Unix(86400, 0), nil
}

func (a asserter) Call(_ context.Context, call *expr.Call) (value.Value, error) {
	switch call.Name {
	case "later":
		return value.Unknown{Source: "later"}, nil
	case "apply":
		return value.String(call.Manifest), nil
	}
	*a.assertions++
	if call.Name == "same" {
		if got, want := value.JSON(call.Arg(0)), value.JSON(call.Arg(1)); string(got) != string(want) {
			a.Errorf("line %d: got %s, want %s", call.Line, got, want)
		}
		return nil, nil
	}
	_, err := call.Run()
	_, stopped := errors.AsType[value.Unknown](err)
	if err == nil || stopped != (call.Name == "stops") || !strings.Contains(err.Error(), value.Text(call.Arg(0))) {
		a.Errorf("line %d: got the error %v, want one with %q", call.Line, err, value.Text(call.Arg(0)))
	}
	return nil, nil
}

// Each archive starts with a plan, and has the functions, types and templates that it uses.
func TestLanguage(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("there are no tests of the language")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			source := files{}
			for _, file := range archive.Files {
				source[file.Name] = string(file.Data)
			}
			d, err := expr.ParsePlan("plan", string(archive.Comment))
			if err != nil {
				t.Fatal(err)
			}
			host := asserter{t, new(int)}
			_, err = d.Run(t.Context(), expr.Env{Modules: expr.NewModules(source), Host: host}, nil)
			if err != nil || *host.assertions == 0 {
				t.Fatalf("after %d assertions: %v", *host.assertions, err)
			}
		})
	}
}
