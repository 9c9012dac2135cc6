package params

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pecdm/runner/suggest"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

var (
	webAddress  = regexp.MustCompile(`^https?://[^\s"',\[\]\\]+$`)
	lifetime    = regexp.MustCompile(`^(\d{1,9})([smhdy]?)$`)
	environment = regexp.MustCompile(`^\w+$`)
	remoteDir   = regexp.MustCompile(`^/[^\n]*$`)
	anyText     = regexp.MustCompile(`\S`)
	agentStates = regexp.MustCompile(`^(running|stopped)$`)
)

// shape is what an option has to be. No message shows a value, which may be secret.
type shape struct {
	described string
	fits      func(value.Value) bool
}

func matching(described string, pattern *regexp.Regexp) shape {
	return shape{described, func(v value.Value) bool {
		text, ok := v.(value.String)
		return ok && pattern.MatchString(string(text))
	}}
}

func ofType[T value.Value](described string) shape {
	return shape{described, func(v value.Value) bool {
		_, ok := v.(T)
		return ok
	}}
}

// optionShapes lists the keys that extra_peadm_params may have.
func optionShapes() map[string]shape {
	text, host, flag := matching("text", anyText), matching("a DNS name", dnsName), ofType[value.Boolean]("true or false")
	return map[string]shape{
		"pe_conf_data":                     ofType[*value.Hash]("a map"),
		"pe_installer_source":              matching("an http or https URL", webAddress),
		"code_manager_auto_configure":      flag,
		"r10k_remote":                      text,
		"r10k_private_key_file":            text,
		"r10k_private_key_content":         text,
		"r10k_known_hosts":                 {"a list of maps, each with a name, a type and a key", isKnownHosts},
		"deploy_environment":               matching("an environment's name, of letters, digits and underscores", environment),
		"license_key_file":                 text,
		"license_key_content":              text,
		"ldap_config":                      {"a map with at least display_name, hostname, port and base_dn", isDirectory},
		"compiler_pool_address":            host,
		"internal_compiler_a_pool_address": host,
		"internal_compiler_b_pool_address": host,
		"stagingdir":                       text,
		"uploaddir":                        matching("an absolute path", remoteDir),
		"final_agent_state":                matching("running or stopped", agentStates),
		"token_lifetime":                   {"a time from 2h to 10y, such as 30d", isLifetime},
		"permit_unsafe_versions":           flag,
	}
}

func isKnownHosts(v value.Value) bool {
	hosts, ok := v.(value.Array)
	return ok && !slices.ContainsFunc(hosts, func(item value.Value) bool {
		host, _ := item.(*value.Hash)
		return host.Text("name") == "" || host.Text("type") == "" || host.Text("key") == ""
	})
}

func isDirectory(v value.Value) bool {
	config, _ := v.(*value.Hash)
	_, hasPort := config.Get("port").(value.Integer)
	return hasPort && config.Text("display_name") != "" && config.Text("hostname") != "" && config.Has("base_dn")
}

// isLifetime leaves room for the hour that a replica's provisioning needs a token for.
func isLifetime(v value.Value) bool {
	text, _ := v.(value.String)
	match := lifetime.FindStringSubmatch(string(text))
	if match == nil {
		return false
	}
	const day = 24 * time.Hour
	count, _ := strconv.ParseFloat(match[1], 64) // the pattern has seen to it
	units := map[string]time.Duration{"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "y": 365 * day}
	hours := count * units[match[2]].Hours()
	return hours >= 2 && hours <= (3650*day).Hours()
}

// ownSettings are those of pe.conf that follow from the parameter beside them.
func ownSettings() [][2]string {
	return [][2]string{
		{"console_admin_password", "console_password"},
		{"pe_install::puppet_master_dnsaltnames", "dns_alt_names"},
		{"puppet_enterprise::puppet_master_host", "provider"},
		{"puppet_enterprise::puppetdb_database_host", "architecture"},
		{"puppet_enterprise::database_host", "architecture"},
	}
}

// checkOptions reports what is wrong with extra_peadm_params.
func checkOptions(parameters *value.Hash) error {
	var problems []error
	refuse := func(format string, args ...any) {
		problems = append(problems, fmt.Errorf("parameter '"+Extra+"': "+format, args...))
	}
	o, shapes := OptionsOf(parameters), optionShapes()
	for name, v := range o.All() {
		switch wanted, known := shapes[name]; {
		case known && !wanted.fits(value.Reveal(v)):
			refuse("'%s' must be %s", name, wanted.described)
		case known:
		case slices.Contains(spec.Names(spec.InPEADM), name):
			refuse("give '%s' as a parameter of its own", name)
		case name == "legacy_compilers" || name == "cloud_database_host":
			refuse("'%s' is not supported; remove it", name)
		case strings.HasSuffix(name, "_host") || name == "compiler_hosts":
			refuse("'%s' follows from the machines; for machines of your own, give it as a parameter, with provider=existing", name)
		default:
			refuse("there is no key '%s'%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(shapes))))
		}
	}
	for _, setting := range ownSettings() {
		if o.Hash.Hash("pe_conf_data").Has(setting[0]) {
			refuse("in 'pe_conf_data', '%s' follows from the parameter '%s'; remove it", setting[0], setting[1])
		}
	}
	for _, name := range []string{"r10k_private_key", "license_key"} {
		if o.Has(name+"_file") && o.Has(name+"_content") {
			refuse("give '%[1]s_file' or '%[1]s_content', not both", name)
		}
	}
	if o.Has("deploy_environment") && !o.Has("r10k_remote") &&
		!o.Hash.Hash("pe_conf_data").Has("puppet_enterprise::profile::master::r10k_remote") {
		refuse("'deploy_environment' needs 'r10k_remote'")
	}
	made := spec.ShapeOf(parameters)
	if o.Get("code_manager_auto_configure") == value.Boolean(false) && (o.Has("r10k_remote") || made.Replica || made.Compilers > 0) {
		refuse("compilers, a replica and 'r10k_remote' need Code Manager, so 'code_manager_auto_configure' cannot be false")
	}
	if o.Has("pe_installer_source") && parameters.Get("installer_tarball") != nil {
		refuse("give 'pe_installer_source' or the parameter 'installer_tarball', not both")
	}
	if problems == nil {
		_, keyErr := o.Content("r10k_private_key")
		_, licenceErr := o.Content("license_key")
		return errors.Join(keyErr, licenceErr)
	}
	return errors.Join(problems...)
}
