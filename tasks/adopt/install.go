package adopt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

// The folders in a deployment.
const (
	moduleFolder = "adopted"
	workFolder   = "terraform"
)

// Deployment is the one that takes the machines over.
type Deployment interface {
	machines.Deployment
	Journal() *journal.Journal
}

// IsAdopted reports whether the deployment in dir, with these remembered parameters, runs the original's module.
func IsAdopted(dir string, parameters *value.Hash) bool {
	own, remembered := filepath.Join(dir, moduleFolder), parameters.Text("module_dir")
	// Losing the folder does not make it a deployment of pecdm's own module.
	if remembered == own {
		return true
	}
	// The deployment may have been moved since it remembered the path.
	_, err := os.Lstat(own)
	return !errors.Is(err, fs.ErrNotExist) && filepath.Base(remembered) == moduleFolder
}

// CheckSizes refuses sizes and disks, for which the original's module has no variables.
func CheckSizes(parameters *value.Hash) error {
	var problems []error
	for _, name := range spec.Names(spec.ByRole) {
		if parameters.Hash(name).Len() > 0 {
			problems = append(problems, fmt.Errorf("parameter '%s': an adopted deployment keeps the original's module, "+
				"which cannot take it; remove it, and resize the machines with the cloud's own tools, which pecdm does not undo", name))
		}
	}
	return errors.Join(problems...)
}

// Install puts the module and the state in a locked deployment, and proposes
// what it is to remember. Parameters are the recovered ones, with provision's defaults.
func (r *Recovery) Install(ctx context.Context, d Deployment, parameters *value.Hash) error {
	dir, work := filepath.Join(d.Dir(), moduleFolder), filepath.Join(d.Dir(), workFolder)
	parameters = parameters.Merge(nil).Set("module_dir", value.String(dir))
	err := errors.Join(r.original.module.writeTo(dir), os.MkdirAll(work, 0o700),
		journal.ReplaceFile(filepath.Join(work, stateFile), r.original.rawState))
	if err != nil {
		return err
	}
	// The overlay holds on to some variables, so they are worked out before it is added.
	variables, err := r.checkOut(ctx, d, parameters)
	if err != nil {
		return err
	}
	whole, err := r.overlaid(variables)
	if err == nil {
		err = whole.writeTo(dir)
	}
	if err == nil {
		_, err = r.checkOut(ctx, d, parameters)
	}
	if err != nil {
		return err
	}
	d.Propose(parameters.Without(spec.Names(spec.OneRun)...), nil)
	protected := map[string]string{}
	for _, m := range r.Machines {
		d.ProposeAlias(m.Certname, m.Alias)
		if slices.ContainsFunc(spec.Protected(), func(alias spec.Alias) bool { return alias.String() == m.Alias }) {
			protected[m.Address] = m.Alias
		}
	}
	// The guard knows them from the start, whatever module the first provision is given.
	return d.Journal().Write(journal.Put("terraform/"+workFolder, map[string]map[string]string{"protected": protected}))
}

// Discard removes what an Install that was not remembered has left in the deployment.
func Discard(d Deployment) error {
	problems := []error{d.Journal().Write(journal.Delete("terraform/" + workFolder))}
	for _, name := range []string{moduleFolder, workFolder, "modules"} {
		problems = append(problems, os.RemoveAll(filepath.Join(d.Dir(), name)))
	}
	return errors.Join(problems...)
}

// Check reports what provision would have against the parameters, such as a private key that does not fit.
func (r *Recovery) Check(ctx context.Context, d Deployment, parameters *value.Hash) error {
	parameters = parameters.Merge(nil).Set("module_dir", value.String(r.original.Dir))
	return r.machines(d, parameters).Check(ctx, parameters)
}

// checkOut readies the module exactly as provision does, and returns its variables.
func (r *Recovery) checkOut(ctx context.Context, d Deployment, parameters *value.Hash) (*value.Hash, error) {
	result, err := r.machines(d, parameters).Functions()["pecdm::module"](ctx, []value.Value{parameters})
	if err != nil {
		return nil, err
	}
	chore, ok := result.(*runner.Chore)
	if !ok {
		return nil, fmt.Errorf("pecdm::module gave %s, not a Chore", value.TypeName(result))
	}
	if chore.Do != nil {
		err = chore.Do()
	}
	described, _ := chore.Value.(*value.Hash)
	return described.Hash("vars"), err
}

func (r *Recovery) machines(d Deployment, parameters *value.Hash) *machines.Machines {
	variables := value.NewHash().Set("ssh_public_key", value.String(r.key)).Set("account", value.String(r.Account))
	return &machines.Machines{Deployment: provisioned{Deployment: d, parameters: parameters, variables: variables},
		Warn: func(text string) { r.warn("%s", text) }}
}

// provisioned is the deployment as if it had made the machines, so that it keeps their key and account.
type provisioned struct {
	Deployment
	parameters, variables *value.Hash
}

func (p provisioned) Parameters() *value.Hash { return p.parameters }
func (p provisioned) Variables() *value.Hash  { return p.variables }
