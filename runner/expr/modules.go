package expr

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"pecdm/runner/document"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/expr/internal/types"
)

// Source finds the Puppet code in modules. An error that is fs.ErrNotExist means that nothing has the name.
type Source interface {
	// TypeAlias is as ParseType wants it.
	TypeAlias(name string) (text string, found bool)
	Function(name string) (file, text string, err error)
	Template(name string) (file, text string, err error)
}

// Modules reads each function, type and template of a Source once. It is safe
// for concurrent use. A nil *Modules has only the types that are built in.
type Modules struct {
	source Source
	// These map a name to a func that returns what was read, and an error.
	functions, templates, types sync.Map
}

// NewModules reads nothing yet.
func NewModules(source Source) *Modules { return &Modules{source: source} }

// once calls read only the first time that it is given the key.
func once[T any](known *sync.Map, key string, read func() (T, error)) (T, error) {
	get, found := known.Load(key)
	if !found {
		get, _ = known.LoadOrStore(key, sync.OnceValues(read))
	}
	return get.(func() (T, error))()
}

// parseType reads a type, or the name of one.
func (m *Modules) parseType(text string) (*types.Type, error) {
	if m == nil {
		return types.Parse(text, nil)
	}
	return once(&m.types, text, func() (*types.Type, error) { return types.Parse(text, m.source.TypeAlias) })
}

// function is nil, with no error, if no module has one of that name.
func (m *Modules) function(name string) (*Definition, error) {
	if m == nil {
		return nil, nil
	}
	return once(&m.functions, name, func() (*Definition, error) {
		file, text, err := m.source.Function(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		d, err := parseDefinition("function", file, text)
		if err == nil && !strings.EqualFold(d.Name, name) {
			return nil, d.problem(d.Line, "the file for function %s defines %s instead", name, d.Name)
		}
		return d, err
	})
}

func (m *Modules) template(name string) (*Definition, error) {
	if m == nil {
		return nil, fmt.Errorf("there is no template '%s'", name)
	}
	return once(&m.templates, name, func() (*Definition, error) {
		file, text, err := m.source.Template(name)
		if err != nil {
			return nil, err
		}
		return parseTemplate(file, text)
	})
}

func parseTemplate(file, text string) (*Definition, error) {
	code, mistake := syntax.ParseTemplate(text)
	if mistake != nil {
		return nil, document.Problem{File: file, Line: mistake.Line, Msg: mistake.Msg}
	}
	return &Definition{Name: file, file: file, Line: 1, code: code}, nil
}
