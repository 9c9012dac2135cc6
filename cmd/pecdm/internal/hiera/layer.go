package hiera

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"pecdm/runner/value"
	"pecdm/tasks/project"
)

// layer is the files that one hierarchy matches, by level.
type layer struct{ levels [][]project.DataFile }

func (s *search) globalLayer() (layer, error) {
	config, err := s.project.HieraConfig()
	if err != nil || config == "" {
		return layer{}, err
	}
	return s.layer(config, "hierarchy")
}

// layersFor gives the layers that may have a key, and the default_hierarchy of the key's module.
func (s *search) layersFor(key string) (layers []layer, last layer, err error) {
	global, err := s.globalLayer()
	if err != nil {
		return nil, last, err
	}
	module, _, qualified := strings.Cut(key, "::")
	config := s.project.ModuleHieraConfig(module)
	if !qualified || config == "" {
		return []layer{global}, last, nil
	}
	own, err := s.layer(config, "hierarchy")
	if err != nil {
		return nil, last, err
	}
	last, err = s.layer(config, "default_hierarchy")
	return []layer{global, own}, last, err
}

func (s *search) layer(config, key string) (layer, error) {
	id := [2]string{config, key}
	if known, ok := s.layers[id]; ok {
		return known, nil
	}
	file, err := s.project.DataFile(config, false)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case absent && !s.inPlan:
		return layer{}, nil
	case absent:
		// As in Bolt, a plan then reads data/common.yaml, and an apply block nothing.
		file.Values = value.NewHash().Set("version", value.Integer(5))
	case err != nil:
		return layer{}, err
	}
	if s.inPlan && key == "hierarchy" && file.Values.Get("plan_hierarchy") != nil {
		key = "plan_hierarchy"
	}
	levels, err := readLevels(file.Values, key)
	if err != nil {
		return layer{}, inFile(file.Name, err)
	}
	var matched layer
	for _, l := range levels {
		// Paths see the variables alone, and not what lookup() was given in their place.
		paths, err := (&search{variable: s.variable}).paths(l, filepath.Dir(config))
		if err != nil {
			return layer{}, inFile(file.Name, fmt.Errorf("level '%s': %w", l.name, err))
		}
		files, err := s.read(l, paths)
		if err != nil {
			return layer{}, err
		}
		if len(files) > 0 {
			matched.levels = append(matched.levels, files)
		}
	}
	if s.layers == nil {
		s.layers = map[[2]string]layer{}
	}
	s.layers[id] = matched
	return matched, nil
}

// paths lists where a level's files would be.
func (s *search) paths(l level, base string) ([]string, error) {
	datadir, err := s.path(base, l.datadir)
	if err != nil || datadir == "" {
		return nil, err
	}
	if l.locator == "mapped_paths" {
		return s.mappedPaths(datadir, l.locations[0], l.locations[1], l.locations[2])
	}
	var paths []string
	for _, location := range l.locations {
		path, err := s.path(datadir, location)
		if err != nil {
			return nil, err
		}
		if path == "" || !strings.HasPrefix(l.locator, "glob") {
			paths = append(paths, path)
			continue
		}
		matches, err := glob(datadir, path)
		if err != nil {
			return nil, fmt.Errorf("cannot match '%s': %w", location, err)
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

// path fills in a path, and gives it from base. Facts come from the target, and the files that match are
// sent there, so no variable may lead out of the folder. It is empty if a variable that it starts with is.
func (s *search) path(base, written string) (string, error) {
	v, err := s.interpolateText(written, false)
	if err != nil {
		return "", err
	}
	path := value.Text(v)
	switch {
	case filepath.IsAbs(written):
		base = "/"
	case filepath.IsAbs(path):
		start, _, _ := strings.Cut(written, "/")
		if first, _ := s.interpolateText(start, false); value.Text(first) == "" {
			return "", nil
		}
	}
	if strings.Count(path, "..") > strings.Count(written, "..") || filepath.IsAbs(path) != filepath.IsAbs(written) {
		return "", fmt.Errorf("a variable in '%s' leads out of its folder; write '..' and a leading '/' in hiera.yaml itself", written)
	}
	return filepath.Join(base, path), nil
}

// glob takes no character of the datadir's own name for a wildcard.
func glob(datadir, pattern string) ([]string, error) {
	relative, err := filepath.Rel(datadir, pattern)
	for err == nil && strings.HasPrefix(relative, "../") {
		datadir = filepath.Dir(datadir)
		relative = strings.TrimPrefix(relative, "../")
	}
	if err != nil || !exists(datadir) {
		return nil, err
	}
	matches, err := doublestar.Glob(os.DirFS(datadir), relative, doublestar.WithFilesOnly(), doublestar.WithNoHidden(),
		doublestar.WithFailOnIOErrors())
	if !strings.Contains(relative, "{") {
		// Ruby takes a folder's files and folders together, by name, and alternatives as they are written.
		slices.SortFunc(matches, func(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) })
	}
	for i, match := range matches {
		matches[i] = filepath.Join(datadir, match)
	}
	return matches, err
}

func (s *search) mappedPaths(datadir, source, name, template string) ([]string, error) {
	v, err := s.scope(source)
	if err != nil || v == nil || v == value.String("") {
		return nil, err
	}
	items, isList := v.(value.Array)
	if _, isText := v.(value.String); isText {
		items = value.Array{v}
	} else if !isList {
		return nil, fmt.Errorf("mapped_paths needs a list in '%s', not %s", source, v.TypeName())
	}
	var paths []string
	for _, item := range items {
		path, err := (&search{variable: s.variable, overrides: value.NewHash().Set(name, item)}).path(datadir, template)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// read gives those of a level's files that exist. What another backend would have to read is a refusal, for the lookup that gets so far.
func (s *search) read(l level, paths []string) ([]project.DataFile, error) {
	refusal := fmt.Sprintf("the level '%s' uses the backend %s, and only yaml_data and json_data are supported", l.name, l.function)
	supported := l.function == "yaml_data" || l.function == "json_data"
	if l.locator == "" || strings.HasPrefix(l.locator, "uri") {
		if supported {
			refusal = fmt.Sprintf("the level '%s' needs a path or a glob", l.name)
		}
		return []project.DataFile{{Name: l.name, Refusal: refusal}}, nil
	}
	var files []project.DataFile
	for _, path := range paths {
		if !exists(path) {
			continue
		}
		if !supported && l.function != "eyaml_lookup_key" {
			files = append(files, project.DataFile{Name: path, Refusal: refusal})
			continue
		}
		file, err := s.project.DataFile(path, l.function == "json_data")
		if err != nil {
			return nil, err
		}
		if !supported {
			file = withoutEncrypted(file)
		}
		files = append(files, file)
	}
	return files, nil
}

// withoutEncrypted keeps what an eyaml file has in plain text, since the rest of it is YAML.
func withoutEncrypted(file project.DataFile) project.DataFile {
	for key, v := range file.Values.All() {
		if strings.Contains(string(value.JSON(v)), "ENC[") {
			file.Encrypted = append(file.Encrypted, key)
			file.Refusal = file.Name + " has it encrypted, and the backend eyaml_lookup_key is not supported; " +
				"pass the secret as a Sensitive parameter"
		}
	}
	file.Values = file.Values.Without(file.Encrypted...)
	return file
}

// exists takes a file that cannot be looked at for one that is there, so that reading it says why.
func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}
