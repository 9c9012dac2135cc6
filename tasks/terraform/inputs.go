package terraform

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/worker"
)

// This file turns a step's keys, and the operator's environment, into a worker's request.

var (
	validVariable = regexp.MustCompile(`^[^=\x00]+$`)
	// cliArgs matches the variables that add arguments to the commands that a step stands for.
	cliArgs = regexp.MustCompile(`^TF_CLI_ARGS(_(init|plan|apply|destroy|refresh|show|output|import|taint|` +
		`force_unlock|(state|workspace)\w*))?$`)
	// choosing matches the arguments that choose the state or the variables.
	choosing = regexp.MustCompile(`(?:^|[\s'"])--?(var|var-file|backend|backend-config|state|state-out)(?:$|[\s='"])`)
)

// readInputs reads all but the workspace. It passes over what is not known yet, as a step's inputs may be before the run.
func readInputs(dir string, inputs *value.Hash) (worker.Request, error) {
	request := worker.Request{Dir: dir, Variables: encodeValues(inputs.Hash("vars")), Secrets: secretsIn(inputs)}
	request.VarFiles, request.BackendFiles = textsOf(inputs.Get("var_files")), textsOf(inputs.Get("backend_config"))
	request.Backend = encodeValues(inputs.Hash("backend_config"))
	maps.DeleteFunc(request.Backend, func(_ string, v json.RawMessage) bool { return string(v) == "null" })

	var err error
	request.Env, err = readEnvVars(inputs.Hash("env_vars"))
	return request, errors.Join(err,
		requireFiles("var_files", request, request.VarFiles), requireFiles("backend_config", request, request.BackendFiles))
}

func folderFor(request worker.Request) tf.Folder {
	environment := worker.Environment(request.Env)
	return tf.Folder{Dir: request.Dir, Getenv: func(name string) string { return environment[name] }}
}

func textsOf(list value.Value) []string {
	items, _ := list.(value.Array)
	var texts []string
	for _, item := range items {
		if text, known := item.(value.String); known {
			texts = append(texts, string(text))
		}
	}
	return texts
}

func requireFiles(key string, request worker.Request, files []string) error {
	var problems []error
	for _, file := range files {
		info, err := os.Stat(folderFor(request).Path(file))
		switch {
		case err != nil:
			problems = append(problems, fmt.Errorf("%s: %w; its paths start from the step's dir", key, err))
		case info.IsDir():
			problems = append(problems, fmt.Errorf("%s: %s is a folder; list the files in it", key, file))
		case key == "backend_config" && strings.Contains(file, "="):
			problems = append(problems, fmt.Errorf("%s: Terraform would take %s for a setting, because of its '='; rename it", key, file))
		}
	}
	return errors.Join(problems...)
}

// readEnvVars gives text as it is, and all else as JSON, which is how Terraform reads a TF_VAR_*.
func readEnvVars(variables *value.Hash) (map[string]string, error) {
	env := map[string]string{}
	var problems []error
	for name, v := range variables.All() {
		if _, unknown := value.Find[value.Unknown](v); unknown || v == nil {
			continue
		}
		text, isText := value.Reveal(v).(value.String)
		if !isText {
			text = value.String(value.JSON(value.Reveal(v)))
		}
		switch {
		case !validVariable.MatchString(name) || strings.ContainsRune(string(text), 0):
			problems = append(problems, fmt.Errorf("env_vars: '%s' cannot be set: no name may hold '=', and nothing a NUL character", name))
		case worker.Withheld(name) && !cliArgs.MatchString(name):
			problems = append(problems, fmt.Errorf("env_vars: %s cannot be passed to Terraform, whose output pecdm reads; "+
				"leave it out", name))
		}
		env[name] = string(text)
	}
	return env, errors.Join(problems...)
}

// checkArguments deals with TF_CLI_ARGS*, which cannot be passed on. Without
// one that chooses the state or the variables, Terraform would work on something else.
func (a Action) checkArguments(request worker.Request) error {
	environment := worker.Environment(request.Env)
	keys := map[string]string{"var": "'vars'", "var-file": "'var_files'"}
	var refusals []string
	for _, name := range slices.Sorted(maps.Keys(environment)) {
		if !cliArgs.MatchString(name) || strings.TrimSpace(environment[name]) == "" {
			continue
		}
		chosen := choosing.FindAllStringSubmatch(environment[name], -1)
		if chosen == nil {
			a.warn(name + " is ignored, since pecdm cannot pass it on. " +
				"A terraform step takes 'vars', 'var_files', 'backend_config', 'workspace' and 'env_vars'")
		}
		for _, match := range chosen {
			refusals = append(refusals, fmt.Sprintf("%s has -%s, which pecdm cannot pass on; give the terraform step %s instead",
				name, match[1], cmp.Or(keys[match[1]], "'backend_config'")))
		}
	}
	if refusals == nil {
		return nil
	}
	return &runner.Stop{Kind: "pecdm/terraform-arguments",
		Msg:     strings.Join(slices.Compact(refusals), "\n") + "\nWithout it, Terraform would use another state or other variables.",
		Choices: []runner.Choice{{Why: "once the plan has that key, and the variable is unset"}}}
}

// requestFor is a step's request, but for its key.
func (a Action) requestFor(call runner.Call) (worker.Request, error) {
	dir, err := a.dir(call)
	if err != nil {
		return worker.Request{}, err
	}
	request, wrong := readInputs(dir, call.Inputs)
	request.Mode, request.Folder = worker.Mode(value.Text(call.Inputs.Get(kind))), a.folderOf(dir)
	if request.OwnFolder() {
		request.Workspace = tf.DefaultWorkspace
		return request, errors.Join(wrong, checkOwn(call.Inputs))
	}
	request.Workspace, err = folderFor(request).Workspace(call.Inputs.Text("workspace"))
	return request, errors.Join(wrong, err)
}

// checkOwn refuses what would be ignored for the deployment's own module, which has one state and the variables that pecdm gives it.
func checkOwn(inputs *value.Hash) error {
	for _, key := range []string{"workspace", "backend_config"} {
		if inputs.Get(key) != nil {
			return fmt.Errorf("%s: the deployment's own module takes none; use another --name or --state", key)
		}
	}
	for name := range inputs.Hash("env_vars").All() {
		if name == "TF_WORKSPACE" || strings.HasPrefix(name, "TF_VAR_") || cliArgs.MatchString(name) {
			return fmt.Errorf("env_vars: the deployment's own module takes no %s; leave it out", name)
		}
	}
	return nil
}
