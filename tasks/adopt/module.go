package adopt

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
)

//go:embed overlay
var overlays embed.FS

// module is a Terraform module's files, by path.
type module map[string][]byte

// readModule reads the original's module, and checks that the overlay fits it.
func (o *Original) readModule() error {
	o.module = module{}
	err := o.module.add(os.DirFS(o.Dir), ".")
	if err == nil {
		o.code, err = o.module.code(".")
	}
	if err != nil {
		return fmt.Errorf("cannot read the original's module in %s: %w", o.Dir, err)
	}
	if o.code.BackendFile != "" {
		return fmt.Errorf("the module in %s has a backend, so the %s there may be out of date; "+
			"remove the backend and run 'terraform init -migrate-state' there first", o.Dir, stateFile)
	}
	lacking, err := o.module.lacking(o.cloud)
	if err != nil {
		return fmt.Errorf("cannot read the original's module in %s: %w", o.Dir, err)
	}
	if len(lacking) > 0 {
		return fmt.Errorf("the module in %s is not a version that pecdm can adopt: it has no %s", o.Dir, strings.Join(lacking, ", "))
	}
	return nil
}

// lacking lists the blocks that the cloud's overlay overrides and that the module does not have.
func (m module) lacking(c cloud) ([]string, error) {
	overlay, err := overlayFor(c)
	if err != nil {
		return nil, err
	}
	var lacking []string
	for name, data := range overlay {
		if !strings.HasSuffix(name, "_override.tf") {
			continue
		}
		var overridden tf.Code
		if err := overridden.Add(name, data); err != nil {
			return nil, err
		}
		present, err := m.code(path.Dir(name))
		if err != nil {
			return nil, err
		}
		for _, block := range overridden.Blocks {
			if !slices.Contains(present.Blocks, block) {
				lacking = append(lacking, block)
			}
		}
	}
	slices.Sort(lacking)
	return lacking, nil
}

// add takes in the files below dir, less git's and Terraform's own.
func (m module) add(fsys fs.FS, dir string) error {
	sub, err := fs.Sub(fsys, dir)
	if err != nil {
		return err
	}
	return fs.WalkDir(sub, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		foreign := entry.Name() == ".git" || entry.Name() == ".terraform" || strings.Contains(entry.Name(), ".tfstate")
		if foreign && entry.IsDir() {
			return fs.SkipDir
		} else if !foreign && !entry.IsDir() {
			m[name], err = fs.ReadFile(sub, name)
		}
		return err
	})
}

func overlayFor(c cloud) (module, error) {
	m := module{}
	return m, errors.Join(m.add(overlays, "overlay/common"), m.add(overlays, "overlay/"+c.name))
}

// code parses the files of one folder.
func (m module) code(dir string) (tf.Code, error) {
	var code tf.Code
	for _, name := range slices.Sorted(maps.Keys(m)) {
		if path.Dir(name) != dir {
			continue
		}
		if err := code.Add(name, m[name]); err != nil {
			return tf.Code{}, err
		}
	}
	return code, nil
}

func (o *Original) declares(variable string) bool {
	return slices.Contains(o.code.Blocks, "variable "+variable)
}

// contractVariables are those that pecdm passes and that the original's module may or may not have.
func contractVariables() []string {
	return []string{"project", "region", "architecture", "replica", "compiler_count", "node_count", "cluster_profile", "instance_image", "image_plan",
		"subnet", "subnet_project", "disable_lb", "lb_ip_mode", "firewall_allow", "domain_name"}
}

// overlaid gives the original's module with pecdm's files, for the variables that it is adopted with.
func (r *Recovery) overlaid(variables *value.Hash) (module, error) {
	o := r.original
	overlay, err := overlayFor(o.cloud)
	if err != nil {
		return nil, err
	}
	fixed := append([]string{"ssh_public_key", "subnet", "subnet_project", "domain_name", "cluster_profile", "lb_ip_mode", "disable_lb"}, o.cloud.fixed...)
	var generated strings.Builder
	generated.WriteString("# Written by pecdm adopt: the variables that this version of the module lacks.\n\n")
	if !o.declares("destroy") {
		generated.WriteString("variable \"destroy\" {\n  default = false\n}\n\n")
	}
	for _, name := range contractVariables() {
		if !o.declares(name) {
			// A change would have no effect, and so is refused.
			fixed = append(fixed, name)
			fmt.Fprintf(&generated, "variable %q {\n  default = null\n}\n\n", name)
		}
	}
	slices.Sort(fixed)
	adopted := value.NewHash()
	generated.WriteString("locals {\n  pecdm_wanted = {\n")
	for _, name := range slices.Compact(fixed) {
		adopted.Set(name, variables.Get(name))
		fmt.Fprintf(&generated, "    %[1]s = var.%[1]s\n", name)
	}
	generated.WriteString("  }\n}\n")
	// Left out, it is false in the modules that have it.
	if o.declares("disable_lb") {
		adopted.Set("disable_lb", value.Boolean(value.Truthy(variables.Get("disable_lb"))))
	}

	whole := maps.Clone(o.module)
	maps.Copy(whole, overlay)
	whole["pecdm_variables.tf"] = []byte(generated.String())
	whole["pecdm_key.pub"] = []byte(r.keyText)
	whole["pecdm.json"] = value.JSON(r.settings.Merge(nil).Set("fixed", adopted))
	return whole, nil
}

func (m module) writeTo(dir string) error {
	problems := []error{os.RemoveAll(dir)}
	for name, data := range m {
		target := filepath.Join(dir, name)
		problems = append(problems, os.MkdirAll(filepath.Dir(target), 0o700), journal.ReplaceFile(target, data))
	}
	return errors.Join(problems...)
}
