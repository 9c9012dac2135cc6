package project

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner/value"
)

// Mentioned lists the top-scope variables that Puppet code may read: itself, through the modules that it
// needs, or through Hiera. It goes by the text alone, so it lists too many rather than too few.
func (p *Project) Mentioned(code string) ([]string, error) {
	found := p.scan(code, "")
	if err := p.follow(&found); err != nil {
		return nil, err
	}
	if found.computed {
		// Only the values can tell which module is meant.
		for _, name := range p.puppetModules() {
			found.modules[name] = true
		}
		if err := p.follow(&found); err != nil {
			return nil, err
		}
	}
	inHiera, err := p.cache.mentions.get(hieraFile, p.scanHiera)
	if err != nil {
		return nil, err
	}
	maps.Copy(found.variables, inHiera.variables)
	return slices.Sorted(maps.Keys(found.variables)), nil
}

// Needs is Mentioned for when the values are known, each given as its texts. It lists the modules that the
// code needs and those of the variables that it may read. Data holds the texts of the target's Hiera data.
func (p *Project) Needs(code string, variables map[string][]string, data []string) (modules, read []string, err error) {
	found := p.scan(code, "")
	for texts := data; ; {
		for _, text := range texts {
			// A text may be a template, or a module's name as it would be quoted in code.
			found.add(p.scan("'"+text+"'", ""))
		}
		if err := p.follow(&found); err != nil {
			return nil, nil, err
		}
		texts = nil
		for name, more := range variables {
			if found.variables[name] && !slices.Contains(read, name) {
				read = append(read, name)
				texts = append(texts, more...)
			}
		}
		if len(texts) == 0 {
			slices.Sort(read)
			return slices.Sorted(maps.Keys(found.modules)), read, nil
		}
	}
}

// follow adds what the modules mention, and those that they name.
func (p *Project) follow(found *mentions) error {
	for followed := 0; followed < len(found.modules); {
		names := slices.Sorted(maps.Keys(found.modules))
		followed = len(names)
		for _, name := range names {
			more, err := p.cache.mentions.get(name, func() (mentions, error) { return p.scanModule(p.modules[name]) })
			if err != nil {
				return fmt.Errorf("cannot read the module %s: %w", name, err)
			}
			found.add(more)
		}
	}
	return nil
}

func (p *Project) scanModule(m *Module) (mentions, error) {
	found := newMentions()
	data, err := p.dataParts(m)
	if err != nil {
		return found, err
	}
	parts := append(data, "manifests", "functions", "types", "templates", "files", "lib/puppet/functions", "lib/puppet/parser/functions")
	entries, err := p.trees(m, parts, func(f File) File { return f })
	if err != nil {
		return found, err
	}
	for _, entry := range entries {
		extension := path.Ext(entry.Path)
		isTemplate := extension == ".epp" || extension == ".erb"
		if entry.Info.IsDir() || strings.HasPrefix(entry.Path, m.Name+"/files/") && !isTemplate {
			continue
		}
		text, err := fs.ReadFile(entry.fsys, entry.path)
		if err != nil {
			return found, err
		}
		if strings.HasPrefix(entry.Path, m.Name+"/templates/") {
			extension = ""
		}
		found.add(p.scan(string(text), extension))
	}
	if config := p.ModuleHieraConfig(m.Name); config != "" {
		err = p.scanMappedPaths(config, found)
	}
	return found, err
}

// scanHiera finds the variables that the project's Hiera uses, for any target.
func (p *Project) scanHiera() (mentions, error) {
	found := newMentions()
	config, err := p.HieraConfig()
	if err != nil || config == "" || !p.osFile(config).exists() {
		return found, err
	}
	dirs, err := p.dataDirs(config)
	if err != nil {
		return found, err
	}
	for _, root := range append(dirs, config) {
		if err := p.scanData(root, found); err != nil {
			return found, fmt.Errorf("cannot read Hiera's data: %w", err)
		}
	}
	return found, p.scanMappedPaths(config, found)
}

func (p *Project) scanData(root string, found mentions) error {
	info, err := os.Stat(root)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular():
		text, err := os.ReadFile(root)
		found.addMatches(interpolation, string(text))
		return err
	case !info.IsDir():
		return nil
	}
	children, err := os.ReadDir(root)
	for _, child := range children {
		// The datadir may be the project's own folder, with its history and its state.
		if !strings.HasPrefix(child.Name(), ".") {
			err = errors.Join(err, p.scanData(filepath.Join(root, child.Name()), found))
		}
	}
	return err
}

// scanMappedPaths finds the one kind of variable that a hiera.yaml names without %{}.
func (p *Project) scanMappedPaths(config string, found mentions) error {
	file, err := p.DataFile(config, false)
	value.Walk(file.Values, func(part value.Value) {
		level, _ := part.(*value.Hash)
		if mapped, _ := level.Get("mapped_paths").(value.Array); len(mapped) > 0 {
			found.addMatches(interpolation, "%{"+value.Text(mapped[0])+"}")
		}
	})
	return err
}
