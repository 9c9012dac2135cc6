package worker

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"syscall"

	"github.com/hashicorp/terraform-exec/tfexec"

	"pecdm/tasks/internal/tf"
)

// terraform-exec will not give Terraform TF_WORKSPACE or TF_VAR_*, and nothing else does what they do:
// 'workspace select' changes the user's folder under other runs, and -var wins over the folder's own tfvars.
// So terraform-exec is told that pecdm is Terraform, and pecdm puts them back and then becomes it.
const (
	relayTo     = "PECDM_RELAY_TO"
	relayPrefix = "PECDM_RELAYED_"
)

//nolint:gochecknoinits // Only init is sure to run on the first thread, whose signal for a parent's death must pass to Terraform.
func init() {
	binary := os.Getenv(relayTo)
	if binary == "" {
		return
	}
	var environment []string
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, relayTo+"=") {
			environment = append(environment, strings.TrimPrefix(entry, relayPrefix))
		}
	}
	err := syscall.Exec(binary, append([]string{binary}, os.Args[1:]...), environment)
	fmt.Fprintf(os.Stderr, "cannot run %s: %v\n", binary, err)
	os.Exit(1)
}

// Environment is this process's, with a step's env_vars over it.
func Environment(own map[string]string) map[string]string {
	environment := map[string]string{}
	for _, entry := range os.Environ() {
		name, v, _ := strings.Cut(entry, "=")
		environment[name] = v
	}
	maps.Copy(environment, own)
	return environment
}

// Withheld reports whether a variable of this name never reaches Terraform.
func Withheld(name string) bool {
	relayed := name == "TF_WORKSPACE" || strings.HasPrefix(name, "TF_VAR_")
	return !relayed && len(tfexec.ProhibitedEnv(map[string]string{name: ""})) > 0
}

// Open returns a handle whose Terraform inherits no variables, arguments or workspace.
func Open(dir, binary string) (*tfexec.Terraform, error) {
	return open(dir, binary, Environment(nil), nil)
}

func open(dir, binary string, environment, relayed map[string]string) (*tfexec.Terraform, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	environment["CHECKPOINT_DISABLE"], environment["PECDM_EXECUTABLE"] = "1", self
	if len(relayed) > 0 {
		environment[relayTo], binary = binary, self
	}
	for name, v := range relayed {
		environment[relayPrefix+name] = v
	}
	handle, err := tfexec.NewTerraform(dir, binary)
	if err != nil {
		return nil, err
	}
	return handle, errors.Join(handle.SetEnv(tfexec.CleanEnv(environment)), handle.SetWaitDelay(interruptGrace))
}

// folder is the request's, as Terraform will see it.
func (t *terraform) folder() tf.Folder {
	environment := t.environment()
	return tf.Folder{Dir: t.Dir, Getenv: func(name string) string { return environment[name] }}
}

func (t *terraform) environment() map[string]string {
	environment := Environment(t.Env)
	if t.dataDir != "" {
		environment["TF_DATA_DIR"] = t.dataDir
	}
	return environment
}

// open returns a handle on a workspace. The deployment's own module has only the default one, and takes no TF_VAR_*.
func (t *terraform) open(dir, workspace string) (*tfexec.Terraform, error) {
	environment, relayed := t.environment(), map[string]string{}
	if t.OwnFolder() {
		return open(dir, t.Binary, environment, nil)
	}
	for name, v := range environment {
		if strings.HasPrefix(name, "TF_VAR_") {
			relayed[name] = v
		}
	}
	if tf.FileOf(workspace) != "" {
		workspace = tf.DefaultWorkspace
	}
	if workspace != tf.DefaultWorkspace || !t.hosted {
		relayed["TF_WORKSPACE"] = workspace
	}
	return open(dir, t.Binary, environment, relayed)
}
