package terraform

import (
	"cmp"
	"errors"
	"fmt"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/document"
	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
	"pecdm/tasks/terraform/internal/worker"
)

// This file turns a call of one of the tasks of Bolt's terraform module into a terraform step.

// Task is one of those tasks.
type Task struct {
	action Action
	name   string
	mode   worker.Mode
	// workDir is what a relative dir starts from, as in Bolt.
	workDir string
}

// Task finds a task by its name, such as terraform::apply.
func (a Action) Task(name, workDir string) (Task, bool) {
	name = strings.ToLower(name)
	mode, found := map[string]worker.Mode{
		"terraform::initialize": worker.Init, "terraform::output": worker.Output,
		"terraform::apply": worker.Apply, "terraform::refresh": worker.Refresh, "terraform::destroy": worker.Destroy,
	}[name]
	return Task{action: a, name: name, mode: mode, workDir: workDir}, found
}

// Converges reports whether the task can undo another's work, or have its own undone.
func (t Task) Converges() bool { return t.mode == worker.Apply || t.mode == worker.Destroy }

// Validate is given a task step's call. It looks for no files, since Bolt's plans often fetch the folder and write the variables first.
func (t Task) Validate(call runner.Call) error {
	_, missing := Binary()
	return errors.Join(asLack(missing), t.named(t.checkStateOut(call.Inputs.Hash("parameters"))),
		t.named(checkUser(call.Inputs.Text("run_as"))))
}

func (t Task) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("task %s: %w", t.name, err)
}

func (t Task) checkStateOut(parameters *value.Hash) error {
	paths := value.Array{parameters.Get("dir"), parameters.Get("state"), parameters.Get("state_out")}
	if _, unknown := value.Find[value.Unknown](paths); unknown || parameters.Get("state_out") == nil {
		return nil
	}
	dir, state := t.dirIn(parameters), plainText(parameters, "state")
	if state != "" && expand(dir, state) == expand(dir, plainText(parameters, "state_out")) {
		return nil
	}
	return errors.New("'state_out' is refused unless it is the same as 'state': the next run would read the old state, " +
		"and make everything again. Leave it out; 'pecdm state history' lists the copies of the old state")
}

func checkUser(runAs string) error {
	if runAs == "" {
		return nil
	}
	current, err := user.Current()
	if err == nil && current.Username == runAs {
		return nil
	}
	return fmt.Errorf("it cannot run as %s, since Terraform runs as the user who runs pecdm; leave out run_as, --run-as or run-as", runAs)
}

func checkTarget(call runner.Call) error {
	switch {
	case call.Target.Transport != "local":
		return fmt.Errorf("it cannot run on %s, since the saved plan, the guard and the backups are on the machine that runs pecdm; "+
			"run it on localhost", call.Target)
	case len(call.Targets) > 1:
		return errors.New("it runs once, on the machine that runs pecdm; give it localhost as its only target")
	}
	return checkUser(cmp.Or(call.Inputs.Text("run_as"), call.Target.Settings.Text("run-as")))
}

// Prepare is given a task step's call, which has passed Validate and fits the task's metadata.
func (t Task) Prepare(call runner.Call) (runner.Work, error) {
	if err := checkTarget(call); err != nil {
		return nil, t.named(err)
	}
	parameters := call.Inputs.Hash("parameters")
	inputs, err := t.stepInputs(parameters)
	if err != nil {
		return nil, t.named(err)
	}
	call.Inputs, call.Dir = inputs, t.workDir
	w, err := t.action.prepare(call)
	if err != nil {
		return nil, t.named(err)
	}
	w.request.Only = oneOrMany(parameters.Get("target"))
	w.request.StoresDrift = value.Truthy(value.Reveal(parameters.Get("refresh_state")))
	if w.readOnly {
		return &lookingTask{work: w, name: t.name, reinit: value.Truthy(value.Reveal(parameters.Get("reinit")))}, nil
	}
	return &guardedTask{guardedWork: &guardedWork{work: w}, name: t.name}, nil
}

func (t Task) stepInputs(parameters *value.Hash) (*value.Hash, error) {
	given := t.dirIn(parameters)
	dir, err := t.action.dir(runner.Call{Inputs: value.NewHash().Set("dir", value.String(given)), Dir: t.workDir})
	if err != nil {
		return nil, err
	}
	var files []string
	for _, file := range oneOrMany(parameters.Get("var_file")) {
		files = append(files, fromFolder(dir, given, file))
	}
	request := worker.Request{Dir: dir}
	if err := requireFiles("var_file", request, files); err != nil {
		return nil, err
	}
	// What is wrong with the code is for Terraform to say.
	code, _ := tf.ReadCode(dir)
	variables, err := t.variables(parameters, code, request, files)
	if err != nil {
		return nil, err
	}
	inputs := value.NewHash().Set(kind, value.String(t.mode)).Set("dir", value.String(dir)).
		Set("vars", variables).Set("var_files", value.Strings(files))
	if parameters.Get("state") == nil {
		return inputs, nil
	}
	workspace, err := workspaceOf(fromFolder(dir, given, plainText(parameters, "state")), code, request)
	return inputs.Set("workspace", value.String(workspace)), err
}

// workspaceOf is what the deployment knows a state file as. Terraform's own file has one record, whether or not a task names it.
func workspaceOf(state string, code tf.Code, request worker.Request) (string, error) {
	selected, err := folderFor(request).Workspace("")
	switch {
	case err != nil:
		return "", err
	case code.Backend == "" && state == (tf.LocalBackend{}).StateFile(selected):
		return selected, nil
	case selected != tf.DefaultWorkspace:
		return "", fmt.Errorf("'state' cannot be used in the workspace %s, which has a state of its own; "+
			"leave it out, or select the default workspace", selected)
	}
	return tf.FileWorkspace(state), nil
}

// variables reads 'var' as Terraform does the -var arguments that Bolt puts before those for the files.
func (t Task) variables(parameters *value.Hash, code tf.Code, request worker.Request, files []string) (*value.Hash, error) {
	given := parameters.Hash("var")
	if whole, isSecret := parameters.Get("var").(value.Sensitive); isSecret {
		given = value.NewHash()
		revealed, _ := value.Reveal(whole).(*value.Hash)
		for name, v := range revealed.All() {
			given.Set(name, value.Sensitive{Secret: v})
		}
	}
	variables := value.NewHash()
	for name, v := range given.All() {
		read, err := asArgument(v, slices.Contains(code.Compound, name))
		if err != nil {
			return nil, fmt.Errorf("var: '%s' %w; give it as a list or a map, or as HCL such as [\"a\", \"b\"]", name, err)
		}
		variables.Set(name, read)
	}
	for _, file := range files {
		// Terraform says what is wrong with a file, and stops there.
		settings, _ := tf.ReadSettings(folderFor(request).Path(file))
		for _, name := range variables.Keys() {
			if settings[name] != nil {
				t.action.warn(fmt.Sprintf("task %s: %s sets '%s' too, and as in Bolt it wins over 'var'", t.name, file, name))
				variables = variables.Without(name)
			}
		}
	}
	return variables, nil
}

// asArgument leaves lists and maps as they are. All else is text, which is HCL if the variable has a compound type.
func asArgument(v value.Value, compound bool) (value.Value, error) {
	plain := value.Reveal(v)
	switch plain.(type) {
	case value.Array, *value.Hash:
		return v, nil
	}
	_, isSecret := v.(value.Sensitive)
	text, isText := plain.(value.String)
	switch {
	case !compound:
		plain = value.String(value.Text(plain))
	case isText:
		data, err := tf.ReadValue(string(text))
		if err != nil && isSecret {
			return nil, errors.New("is not HCL")
		}
		if err != nil {
			return nil, fmt.Errorf("is not HCL (%w)", err)
		}
		plain = decode(data)
	}
	if isSecret {
		return value.Sensitive{Secret: plain}, nil
	}
	return plain, nil
}

func (t Task) dirIn(parameters *value.Hash) string {
	return expand(t.workDir, plainText(parameters, "dir"))
}

func plainText(parameters *value.Hash, name string) string {
	return value.Text(value.Reveal(parameters.Get(name)))
}

func oneOrMany(v value.Value) []string {
	plain := value.Reveal(v)
	if one, isText := plain.(value.String); isText {
		return []string{string(one)}
	}
	return textsOf(plain)
}

// expand makes a path absolute as Ruby does: it knows ~, and takes ".." by its letters and not through links.
func expand(base, path string) string {
	path = document.ExpandHome(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// fromFolder makes a path relative to dir, so that it holds when the project moves. Given is dir before its links were followed.
func fromFolder(dir, given, path string) string {
	path = expand(given, path)
	relative, _ := filepath.Rel(given, path) // all are absolute
	if !filepath.IsLocal(relative) {
		relative, _ = filepath.Rel(dir, path)
	}
	return relative
}
