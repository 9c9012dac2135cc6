package builtin

import (
	"slices"
	"strings"
)

// unsupported lists functions of Puppet and stdlib that Bolt has, with why they are missing here.
var unsupported = []struct{ names, reason string }{
	{"template inline_template", "ERB templates need Ruby; rewrite the template for epp or inline_epp"},
	{"generate validate_cmd validate_augeas", "it runs a program outside any step; use run_command on localhost"},
	{"pw_hash str2saltedpbkdf2 str2saltedsha512", "password hashes are not built in; use run_command, as with 'openssl passwd -6 -stdin'"},
	{"validate_x509_rsa_key_pair", "certificates are not read here; use run_command with openssl"},
	{"fqdn_rand fqdn_rand_string fqdn_rotate", "a plan has no fqdn fact; use seeded_rand or seeded_rand_string with the target's name"},
	{
		"fact os_version_gte has_interface_with has_ip_address has_ip_network",
		"it reads $facts, which a plan does not have; use facts($target), or call it inside an apply block",
	},
	{
		"include contain require realize create_resources tag tagged hiera_include ensure_packages ensure_resource ensure_resources " +
			"defined_with_params getparam str2resource assert_private deferrable_epp",
		"it works on a catalog; call it inside an apply block",
	},
	{"hiera hiera_array hiera_hash", "it is deprecated; use lookup"},
	{"yaml_data json_data hocon_data eyaml_lookup_key", "it is a Hiera backend; use lookup, or loadyaml or loadjson"},
	{"binary_file", "files are read as text here; use file::read, or upload_file to send the file"},
	{"load_module_metadata", "use loadjson with module_directory and metadata.json"},
	{"has_function", "use defined"},
	{"parsepson", "PSON is obsolete; use parsejson"},
	{"validate_legacy", "it is deprecated; use assert_type"},
	{"deprecation", "use warning"},
	{"annotate import pry", "it works on Puppet's own runtime, which is not here; remove the call"},
}

// Unsupported says why a function that Bolt's Puppet has is missing, and what to do instead.
func Unsupported(name string) (reason string, known bool) {
	name = strings.TrimPrefix(name, "stdlib::")
	for _, group := range unsupported {
		// Every call of a module's function asks, so the list is split only if the name may be in it.
		if strings.Contains(group.names, name) && slices.Contains(strings.Fields(group.names), name) {
			return group.reason, true
		}
	}
	return "", false
}
