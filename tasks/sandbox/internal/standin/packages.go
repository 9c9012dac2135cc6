package standin

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/spf13/pflag"
	"gopkg.in/yaml.v3"

	"pecdm/tasks/quote"
	"pecdm/tasks/sandbox/internal/layout"
)

const (
	hieraFile   = confDir + "/hiera.yaml"
	licenceFile = "/etc/puppetlabs/license.key"
	stockHiera  = "---\nversion: 5\nhierarchy: []\n"
	serverHiera = "---\nversion: 5\nhierarchy:\n  - name: Classifier Configuration Data\n    data_hash: classifier_data\n"
)

// secretFiles are made on the primary, and a replica needs the same ones.
func secretFiles() []string {
	return []string{
		"/etc/puppetlabs/orchestration-services/conf.d/secrets/keys.json",
		"/etc/puppetlabs/orchestration-services/conf.d/secrets/orchestrator-encryption-keys.json",
		"/etc/puppetlabs/console-services/conf.d/secrets/keys.json",
	}
}

func createSecrets() error {
	var errs []error
	if text, _ := os.ReadFile(hieraFile); len(text) == 0 || string(text) == stockHiera {
		errs = append(errs, writeFile(hieraFile, serverHiera, 0o644))
	}
	for _, path := range secretFiles() {
		if !exists(path) {
			errs = append(errs, writeFile(path, fmt.Sprintf("{\"stand-in\": %q}\n", rand.Text()), 0o600))
		}
	}
	return errors.Join(errs...)
}

func linkPrograms(links ...string) error {
	for _, link := range links {
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), renameio.Symlink(layout.Program, link)); err != nil {
			return err
		}
	}
	return nil
}

func installAgentPackage(r release) error {
	if !exists(hieraFile) {
		if err := writeFile(hieraFile, stockHiera, 0o644); err != nil {
			return err
		}
	}
	return errors.Join(
		writeFile(agentReleaseFile, string(r)+"\n", 0o644),
		writeFile("/opt/puppetlabs/puppet/VERSION", r.puppetVersion()+"\n", 0o644),
		installUnits(r, agentUnit, pxpUnit),
		linkPrograms(binDir+"/puppet", "/opt/puppetlabs/puppet/bin/puppet"),
	)
}

func installServerPackages(r release, as role) error {
	programs := []string{binDir + "/puppet-enterprise-uninstaller"}
	if as != databaseRole {
		programs = append(programs, binDir+"/puppetserver", serverDir+"/bin/puppetserver")
	}
	if as != compilerRole {
		programs = append(programs, binDir+"/puppet-infrastructure", binDir+"/puppet-infra")
	}
	if as == primaryRole || as == replicaRole {
		programs = append(programs, binDir+"/puppet-code", binDir+"/puppet-query", binDir+"/puppet-backup")
	}
	if as != compilerRole {
		programs = append(programs, serverDir+"/bin/psql", serverDir+"/bin/pg_dump", serverDir+"/bin/pg_restore")
	}
	errs := []error{linkPrograms(programs...), writeFile(buildFile, string(r)+"\n", 0o644), writeFile(serverDir+"/pe_version", string(r)+"\n", 0o644)}
	for _, user := range strings.Fields("pe-puppet pe-puppetdb pe-postgres pe-console-services pe-orchestration-services") {
		errs = append(errs, addUser(user))
	}
	return errors.Join(errs...)
}

// addUser gives root a further name, since a node has one uid to go round.
func addUser(name string) error {
	return errors.Join(addLine("/etc/passwd", name+":x:0:0:stand-in:"+serverDir+":/sbin/nologin"), addLine("/etc/group", name+":x:0:"))
}

// useradd stands in for the system's, which would hand out a uid that the node does not have.
func useradd(args []string) error {
	flags := pflag.NewFlagSet("useradd", pflag.ContinueOnError)
	flags.BoolP("system", "r", false, "makes no difference to the stand-in")
	flags.BoolP("user-group", "U", false, "makes no difference to the stand-in")
	flags.BoolP("no-create-home", "M", false, "makes no difference to the stand-in")
	flags.StringP("shell", "s", "", "makes no difference to the stand-in")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() != 1 {
		return errors.New("usage: useradd [OPTION...] NAME")
	}
	return addUser(flags.Arg(0))
}

// runuser stands in for the system's, which needs PAM. Every user of a node is root.
func runuser(args []string) error {
	if len(args) < 4 || args[0] != "-u" || args[2] != "--" {
		return errors.New("usage: runuser -u USER -- PROGRAM [ARGUMENT...]")
	}
	if _, err := user.Lookup(args[1]); err != nil {
		return fmt.Errorf("user %s does not exist", args[1])
	}
	if err := os.Setenv("USER", args[1]); err != nil {
		return err
	}
	return syscall.Exec(args[3], args[3:], os.Environ())
}

func addLine(path, line string) error {
	text, err := os.ReadFile(path)
	if err != nil || strings.Contains(string(text), line) {
		return err
	}
	return writeFile(path, string(text)+line+"\n", 0o644)
}

// serveInstallScript names the pool only after a Puppet run has brought it here.
func (h host) serveInstallScript(w http.ResponseWriter, _ *http.Request) error {
	applied, err := appliedCatalog()
	if err != nil {
		return err
	}
	server := quote.All(cmp.Or(applied.Pool, h.name))
	_, err = fmt.Fprintf(w, `#!/bin/bash
# pecdm's stand-in for PE's agent install script. It works only in a sandbox node.
exec %s __sandbox stand-in agent-installer %s %s "$@"
`, layout.Program, installedRelease(), server)
	return err
}

// installAgent is install.bash.
func installAgent(r release, server string, args []string) error {
	flags := pflag.NewFlagSet("install.bash", pflag.ContinueOnError)
	ensure := flags.String("puppet-service-ensure", running, "running or stopped")
	enable := flags.String("puppet-service-enable", "true", "true or false")
	flags.Bool("puppet-service-debug", false, "makes no difference to the stand-in")
	if err := flags.Parse(args); err != nil {
		return err
	}
	conf, err := loadPuppetConfig("agent")
	if err != nil {
		return err
	}
	attributes := map[string]map[string]string{}
	for _, arg := range append([]string{"main:server=" + server, "main:certname=" + conf.get("certname")}, flags.Args()...) {
		section, setting, _ := strings.Cut(arg, ":")
		name, value, assigns := strings.Cut(setting, "=")
		switch {
		case assigns && slices.Contains([]string{"main", "agent", "server", "master", "user"}, section):
			conf.file.Section(section).Key(name).SetValue(value)
		case assigns && (section == "extension_requests" || section == "custom_attributes"):
			if attributes[section] == nil {
				attributes[section] = map[string]string{}
			}
			attributes[section][name] = value
		default:
			return fmt.Errorf("unable to interpret argument %q; expected a flag or <section>:<setting>=<value>", section)
		}
	}
	if err := checkCertname(conf.get("certname")); err != nil {
		return err
	}
	if len(attributes) > 0 {
		text, err := yaml.Marshal(attributes)
		if err := errors.Join(err, writeFile(conf.get("csr_attributes"), "---\n"+string(text), 0o644)); err != nil {
			return err
		}
	}
	if err := errors.Join(installAgentPackage(r), conf.save()); err != nil {
		return err
	}
	fmt.Printf("Installed puppet-agent %s (pecdm stand-in)\n", r.puppetVersion())
	if *ensure == running {
		// The real service asks for a certificate as it starts.
		if err := enrol(conf, 0); err != nil {
			fmt.Println("Notice:", err)
		}
	}
	return serviceResource(agentUnit, []string{"ensure=" + *ensure, "enable=" + *enable})
}
