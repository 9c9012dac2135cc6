package inventory

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
)

// resource is one instance in a Terraform state.
type resource struct {
	// address is type.name, and then .index if there is one.
	address    string
	attributes *value.Hash
}

// terraform lists a target entry for each matching resource.
func (i *Inventory) terraform(ctx context.Context, reference *node) (value.Value, error) {
	kinds, err := option(reference, "resource_type")
	if err != nil {
		return nil, err
	}
	wanted, err := regexp.Compile(kinds)
	if err != nil {
		return nil, reference.wrap("resource_type is not a valid regular expression", err)
	}
	mapping := reference.get("target_mapping")
	if mapping.get("name") == nil && mapping.get("uri") == nil {
		return nil, reference.problem("the terraform plugin needs a 'target_mapping' with a 'name' or a 'uri'")
	}
	resources, err := i.state(ctx, reference)
	if err != nil {
		return nil, err
	}
	entries := value.Array{}
	for _, r := range resources {
		if !wanted.MatchString(r.address) {
			continue
		}
		entry := i.mapResource(mapping, r)
		if value.Text(entry.Get("name"))+value.Text(entry.Get("uri")) == "" {
			return nil, mapping.problem("target_mapping gives %s neither a name nor a uri; check its attributes, or narrow resource_type", r.address)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (i *Inventory) mapResource(mapping *node, r resource) *value.Hash {
	entry := value.Transform(mapping.hash(), func(leaf value.Value) value.Value {
		path, ok := leaf.(value.String)
		if !ok {
			return leaf
		}
		found, exists := r.attribute(string(path))
		if !exists {
			i.warn(mapping.problem("%s has no attribute '%s'; all text in target_mapping names an attribute, so put fixed values in the group", r.address, path))
		}
		return found
	}).(*value.Hash)
	if !entry.Has("resource_id") {
		entry.Set("resource_id", r.attributes.Get("id"))
	}
	return entry
}

func (r resource) attribute(path string) (value.Value, bool) {
	// Old states, and old providers, keep whole paths as keys.
	if r.attributes.Has(path) {
		return r.attributes.Get(path), true
	}
	var v value.Value = r.attributes
	for step := range strings.SplitSeq(path, ".") {
		hash, _ := v.(*value.Hash)
		list, _ := v.(value.Array)
		if index, err := strconv.Atoi(step); err == nil && index >= 0 && index < len(list) {
			v = list[index]
		} else if hash.Has(step) {
			v = hash.Get(step)
		} else {
			return nil, false
		}
	}
	return v, true
}

// stateSource is where the plugin finds a state: in a file, or by asking Terraform in a folder.
type stateSource struct {
	dir, file string
	// settings are for Terraform, and have the keys of a terraform step.
	settings *value.Hash
}

func (i *Inventory) stateSourceOf(reference *node) (stateSource, error) {
	dir, dirErr := option(reference, "dir")
	file, fileErr := reference.get("state").text("state")
	workspace, workspaceErr := reference.get("workspace").text("workspace")
	backend, backendErr := reference.get("backend").text("backend")
	if backend != "" {
		backendErr = isOneOf("local", "remote")("backend", reference.get("backend"))
	}
	source := stateSource{dir: i.absolute(dir, i.opts.ProjectDir), settings: value.NewHash()}
	if err := errors.Join(dirErr, fileErr, workspaceErr, backendErr); err != nil {
		return source, err
	}
	for _, key := range []string{"backend_config", "env_vars"} {
		setting := reference.get(key).value()
		_, isMap := setting.(*value.Hash)
		_, isList := setting.(value.Array)
		switch {
		case setting == nil:
		case backend != "remote":
			return source, reference.get(key).problem("'%s' is for Terraform, which runs only with 'backend: remote'", key)
		case isMap || isList && key == "backend_config":
			source.settings.Set(key, setting)
		default:
			return source, reference.get(key).problem("'%s' must be a map, as in a terraform step", key)
		}
	}

	switch {
	case backend == "remote" && workspace != "":
		source.settings.Set("workspace", value.String(workspace))
	case backend == "remote":
	case file != "" && workspace != "":
		return source, reference.problem("'state' and 'workspace' each name a state; give only one of them")
	case file != "":
		source.file = i.absolute(file, source.dir)
	default:
		folder := tf.Folder{Dir: source.dir, Getenv: func(name string) string {
			text, _ := i.opts.Getenv(name)
			return text
		}}
		workspace, err := folder.Workspace(workspace)
		if err != nil {
			return source, reference.wrap("cannot tell the Terraform workspace", err)
		}
		source.file = folder.Path(tf.LocalBackend{}.StateFile(workspace))
	}
	return source, nil
}

func (i *Inventory) state(ctx context.Context, reference *node) ([]resource, error) {
	source, err := i.stateSourceOf(reference)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(source.file, source.dir)
	key := name + string(value.JSON(source.settings))
	if resources, ok := i.states[key]; ok {
		return resources, nil
	}
	data, err := i.read(ctx, source)
	if errors.Is(err, fs.ErrNotExist) && source.file != "" {
		if _, err := os.Stat(filepath.Dir(source.file)); err != nil {
			i.warn(reference.problem("the terraform plugin finds no targets, since there is no directory %s", filepath.Dir(source.file)))
		}
		return nil, nil
	}
	var resources []resource
	// A workspace that does not exist yet has no state, and has been warned of.
	if err == nil && data != nil {
		resources, err = parseState(name, data)
	}
	if err != nil {
		return nil, reference.wrap("cannot read the Terraform state", err)
	}
	i.states[key] = resources
	return resources, nil
}

func (i *Inventory) read(ctx context.Context, source stateSource) ([]byte, error) {
	switch {
	case source.file != "":
		return readState(source.file)
	case i.opts.PullWorkspace != nil:
		return i.opts.PullWorkspace(ctx, source.dir, source.settings)
	case i.opts.PullState != nil && source.settings.Len() == 0:
		return i.opts.PullState(ctx, source.dir)
	}
	return nil, errors.New("a remote backend needs Terraform, which is not available here")
}

// readState has no limit on size: states are large, and no person writes them.
func readState(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New(path + " is not a regular file")
	}
	return os.ReadFile(path)
}

func parseState(source string, data []byte) ([]resource, error) {
	state, err := tf.ParseState[*value.Hash](data)
	if err != nil {
		// A state saved by a shell's redirection may be UTF-16. The slower reader of
		// documents knows that encoding, and names the line if the JSON is broken.
		parsed, err := document.JSON(source, data)
		if err != nil {
			return nil, err
		}
		state, err = tf.ParseState[*value.Hash](value.JSON(parsed))
		if err != nil {
			return nil, errors.New(source + " holds no Terraform state")
		}
	}
	var resources []resource
	for _, block := range state.Resources {
		for _, instance := range block.Instances {
			if instance.Deposed != "" {
				continue
			}
			address := block.Type + "." + block.Name
			if index, err := value.ParseJSON(instance.Key); err == nil && index != nil {
				address += "." + value.Text(index)
			}
			resources = append(resources, resource{address, instance.Attributes.Merge(instance.FlatAttributes)})
		}
	}
	// States before version 4 list modules instead.
	for _, module := range state.Modules {
		for _, address := range slices.Sorted(maps.Keys(module.Resources)) {
			resources = append(resources, resource{address, module.Resources[address].Primary.Attributes})
		}
	}
	return resources, nil
}
