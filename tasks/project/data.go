package project

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/value"
)

const hieraFile = "hiera.yaml"

// Hierarchy is the Hiera data that applies to one target.
type Hierarchy struct {
	// Levels has the files that each level matched, in the order in which they are searched.
	Levels [][]DataFile
	// Unset has the variables that the levels' paths use, as they are written there, but which had no value.
	Unset []string
}

// DataFile is one file of Hiera data.
type DataFile struct {
	Name   string
	Values *value.Hash
	// Refusal says why a lookup must fail here: any lookup, or if Encrypted is not nil, one of those keys.
	Refusal   string
	Encrypted []string
}

// HieraConfig is the path of the project's hiera.yaml, which need not exist unless the
// setting 'hiera-config' names it. It is empty when there is no project.
func (p *Project) HieraConfig() (string, error) {
	if p.Dir == "" {
		return "", nil
	}
	if p.hieraConfig == nil {
		return filepath.Join(p.Dir, hieraFile), nil
	}
	path := absolute(p.Dir, value.Text(p.hieraConfig))
	if !p.osFile(path).exists() {
		return "", fmt.Errorf("%s: 'hiera-config' names %s, which does not exist", p.show(filepath.Join(p.Dir, configFile)), p.show(path))
	}
	return path, nil
}

// useHiera notes that a plan may need any of the project's data. A file that was left out would read as one that does not match.
func (p *Project) useHiera(plan File) {
	if p.using == nil || plan.builtin {
		return
	}
	// What is wrong with either is for a lookup to report.
	config, _ := p.HieraConfig()
	if config == "" {
		return
	}
	dirs, _ := p.dataDirs(config)
	for _, dir := range dirs {
		p.use(p.osFile(dir))
	}
}

// ModuleHieraConfig is the path of a module's own hiera.yaml, or is empty. The project's is never a
// module's, as its data is that of every node.
func (p *Project) ModuleHieraConfig(name string) string {
	m := p.modules[name]
	if m == nil || m.dir == "" || m.dir == p.Dir {
		return ""
	}
	path := filepath.Join(m.dir, hieraFile)
	projects, _ := p.HieraConfig() // a setting that is wrong is reported where it is needed
	if path == projects || !p.osFile(path).exists() {
		return ""
	}
	return path
}

// DataFile reads a map from a YAML or JSON file, once in a run. The error for a missing file is fs.ErrNotExist.
func (p *Project) DataFile(path string, isJSON bool) (DataFile, error) {
	file := p.osFile(path)
	if !file.exists() {
		return DataFile{}, missing(file.Name + " does not exist")
	}
	values, err := p.cache.data.get(fmt.Sprint(path, " ", isJSON), func() (*value.Hash, error) { return readData(p.use(file), isJSON) })
	return DataFile{Name: file.Name, Values: values}, err
}

func readData(file File, isJSON bool) (*value.Hash, error) {
	data, err := file.read()
	if err != nil {
		return nil, err
	}
	parse := document.YAMLValue
	if isJSON {
		parse = document.JSON
	}
	v, err := parse(file.Name, data)
	if err != nil {
		return nil, err
	}
	values, isMap := v.(*value.Hash)
	if v != nil && !isMap {
		return nil, document.Problem{File: file.Name, Msg: "must be a map of keys and their values, not " + v.TypeName()}
	}
	return values, nil
}

// dataDirs lists the folders that a hiera.yaml may take files from, whatever the variables are.
func (p *Project) dataDirs(config string) ([]string, error) {
	file, err := p.DataFile(config, false)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var written []string
	if !file.Values.Hash("defaults").Has("datadir") {
		written = append(written, "data")
	}
	value.Walk(file.Values, func(part value.Value) {
		if settings, ok := part.(*value.Hash); ok && settings.Has("datadir") {
			written = append(written, settings.Text("datadir"))
		}
	})
	var dirs []string
	for _, dir := range written {
		if fixed, _, varies := strings.Cut(dir, "%{"); varies {
			dir, _ = filepath.Split(fixed)
		}
		dirs = append(dirs, absolute(filepath.Dir(config), dir))
	}
	slices.Sort(dirs)
	return slices.Compact(dirs), nil
}
