package machines

import (
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/spec"
)

// variables leaves out what is not set, so that a module older than a
// parameter still works for those who do not use it.
func (m *Machines) variables(chosen provider, parameters *value.Hash) (*value.Hash, error) {
	publicKey, err := m.publicKey(chosen, parameters)
	if err != nil {
		return nil, err
	}
	variables := value.NewHash().Set("deployment_id", value.String(m.Deployment.ID())).Set("ssh_public_key", value.String(publicKey))
	set := func(name string, v value.Value) {
		if v != nil {
			variables.Set(name, v)
		}
	}
	for _, p := range spec.All() {
		if p.Variable != "" && (chosen.cloud || p.Is(spec.Local)) {
			set(p.Variable, parameters.Get(p.Name))
		}
	}
	if IsOpen(parameters) {
		set("edition", parameters.Get("edition"))
	}
	// A cloud's parameters can be tried out on local, which has no use for the rest.
	if !chosen.cloud && parameters.Get("module_dir") == nil {
		return variables, nil
	}
	image, plan := params.ImageOf(variables.Get("instance_image"))
	set("instance_image", image)
	set("image_plan", plan)
	if subnet, ok := variables.Get("subnet").(value.String); ok {
		set("subnet", value.Array{subnet})
	}
	set("account", m.Deployment.Variables().Get("account"))
	return variables.Merge(parameters.Hash("extra_terraform_vars")), nil
}
