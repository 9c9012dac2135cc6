// Package adopt takes over a deployment that the original pecdm made. It reads
// the parameters back from Terraform's state, and lays files over a copy of the
// original's module so that it keeps the contract of pecdm's own.
package adopt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
)

const (
	stateFile    = "terraform.tfstate"
	moduleSuffix = "_pe_arch"
)

// Original is a deployment of the original pecdm, on disk. It is only ever read.
type Original struct {
	// Checkout holds params.json, and Dir the module and its state.
	Checkout, Dir string

	cloud    cloud
	state    *state
	rawState []byte
	module   module
	// code is that of the root module.
	code tf.Code
}

// Open finds the deployment in the original's checkout, or in one of its
// module folders. Provider may be empty unless there are several.
func Open(dir, provider string) (*Original, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the original's folder: %w", err)
	}
	var live []*Original
	var names []string
	var damaged, empty []error
	for _, o := range candidates(resolved) {
		if provider != "" && provider != o.cloud.name {
			continue
		}
		switch err := o.readState(); {
		case errors.Is(err, fs.ErrNotExist):
		case errors.Is(err, errEmpty):
			empty = append(empty, err)
		case err != nil:
			damaged = append(damaged, err)
		default:
			live, names = append(live, o), append(names, "provider="+o.cloud.name)
		}
	}
	switch {
	case len(live) > 1:
		return nil, fmt.Errorf("%s holds several deployments; choose one with %s", dir, strings.Join(names, " or "))
	case len(damaged) > 0 && len(live) > 0:
		return nil, fmt.Errorf("%w\nTo adopt the other deployment there, give %s", errors.Join(damaged...), names[0])
	case len(damaged) > 0:
		return nil, errors.Join(damaged...)
	case len(live) == 0 && len(empty) > 0:
		return nil, errors.Join(empty...)
	case len(live) == 0:
		return nil, fmt.Errorf("%s holds no .terraform/%s%s/%s; name the folder that the original pecdm was run in", dir, cmp.Or(provider, "PROVIDER"), moduleSuffix, stateFile)
	}
	return live[0], live[0].readModule()
}

func candidates(dir string) []*Original {
	var found []*Original
	for _, c := range clouds() {
		if filepath.Base(dir) != c.name+moduleSuffix {
			found = append(found, &Original{Checkout: dir, Dir: filepath.Join(dir, ".terraform", c.name+moduleSuffix), cloud: c})
			continue
		}
		o := &Original{Checkout: dir, Dir: dir, cloud: c}
		if parent := filepath.Dir(dir); filepath.Base(parent) == ".terraform" {
			o.Checkout = filepath.Dir(parent)
		}
		return []*Original{o}
	}
	return found
}

func (o *Original) statePath() string { return filepath.Join(o.Dir, stateFile) }

func (o *Original) readState() (err error) {
	if o.rawState, err = os.ReadFile(o.statePath()); err != nil {
		return err
	}
	if o.state, err = parseState(o.rawState); err != nil {
		return fmt.Errorf("%s %w", o.statePath(), err)
	}
	return nil
}

// paramsFile is where the original's README has its users keep their parameters.
func (o *Original) paramsFile() string { return filepath.Join(o.Checkout, "params.json") }

// Params reads paramsFile. One that is missing, or is for another provider, gives nothing.
func (o *Original) Params(warn func(string)) (*value.Hash, error) {
	data, err := document.Read(o.paramsFile())
	if errors.Is(err, fs.ErrNotExist) {
		return value.NewHash(), nil
	} else if err != nil {
		return nil, err
	}
	parsed, err := document.JSON(o.paramsFile(), data)
	if err != nil {
		return nil, err
	}
	parameters, ok := parsed.(*value.Hash)
	if !ok {
		return nil, fmt.Errorf("%s must hold a JSON object of parameters, not %s", o.paramsFile(), value.TypeName(parsed))
	}
	if provider := parameters.Text("provider"); provider != "" && provider != o.cloud.name {
		warn(fmt.Sprintf("%s is for provider=%s, and was not used", o.paramsFile(), provider))
		return value.NewHash(), nil
	}
	// The original gave this path to Terraform, which ran in the module's folder.
	if key := parameters.Text("ssh_pub_key_file"); key != "" && !filepath.IsAbs(key) && !strings.HasPrefix(key, "~") {
		parameters.Set("ssh_pub_key_file", value.String(filepath.Join(o.Dir, key)))
	}
	return parameters, nil
}

// CheckDestination refuses a deployment's folder that adopting would harm, or
// that would give the machines a second owner.
func (o *Original) CheckDestination(dir string) error {
	if relative, err := filepath.Rel(o.Checkout, resolve(dir)); err == nil && filepath.IsLocal(relative) {
		return fmt.Errorf("the deployment would be kept in %s, inside the original's folder, which adopt leaves as it is; run it from another folder, or give --state", dir)
	}
	siblings, err := os.ReadDir(filepath.Dir(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot tell whether these machines have been adopted already: %w; make that readable, or give --state", err)
	}
	for _, sibling := range siblings {
		if sibling.Type().IsRegular() {
			continue
		}
		path := filepath.Join(filepath.Dir(dir), sibling.Name(), workFolder, stateFile)
		data, err := os.ReadFile(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return fmt.Errorf("cannot tell whether these machines have been adopted already: %w; make that readable, or give --state", err)
		case sibling.Name() == filepath.Base(dir):
			// The same bytes are what an adopt that was killed leaves.
			if string(data) != string(o.rawState) {
				return fmt.Errorf("%s holds other Terraform state; choose another --name", path)
			}
		default:
			if err := o.checkNotIn(sibling.Name(), path, data); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkNotIn refuses machines that another deployment's state holds, or may hold.
func (o *Original) checkNotIn(deployment, path string, data []byte) error {
	// A first plan that was killed leaves an empty file.
	if len(data) == 0 {
		return nil
	}
	var other struct{ Lineage string }
	if json.Unmarshal(data, &other) != nil || other.Lineage == "" {
		return fmt.Errorf("cannot tell whether these machines have been adopted already: %s is damaged; 'pecdm state restore --name %s' mends it", path, deployment)
	}
	_, err := parseState(data)
	if other.Lineage == o.state.Lineage && !errors.Is(err, errEmpty) {
		return fmt.Errorf("these machines have been adopted already, as deployment '%s'", deployment)
	}
	return nil
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}
