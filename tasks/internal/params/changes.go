package params

import (
	"errors"
	"fmt"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// CheckChange refuses what a rerun could not apply to an installed PE, before any machine is touched.
func CheckChange(remembered, given *value.Hash) error {
	var problems []error
	refuse := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }
	changed := func(name string) bool { return !Same(remembered.Get(name), given.Get(name)) }
	was, now := spec.ShapeOf(remembered), spec.ShapeOf(given)
	if was.Databases != now.Databases {
		name := "architecture"
		if now.Existing {
			name = "primary_postgresql_host"
		}
		refuse("parameter '%s': PuppetDB's data would have to move between the primary and a database node, "+
			"which needs a rebuild; make another deployment with --name", name)
	}
	if was.Replica && !now.Replica && now.Compilers > 1 && !now.Existing {
		refuse("parameter 'replica': every second compiler may be using the replica's database; " +
			"lower compiler_count to 1 with it, and raise that again afterwards")
	}
	if changed("domain_name") {
		refuse("parameter 'domain_name' is in every certname, and cannot change without a rebuild; make another deployment with --name")
	}
	const namesPool = "parameter '%s' decides the pool's name, which is in the compilers' certificates; " +
		"it can change only while there are no compilers"
	switch {
	case was.Compilers == 0 || now.Compilers == 0 || now.Sandbox:
	case value.Truthy(remembered.Get("disable_lb")) != value.Truthy(given.Get("disable_lb")):
		refuse(namesPool, "disable_lb")
	case remembered.Has("lb_ip_mode") && changed("lb_ip_mode"):
		refuse(namesPool, "lb_ip_mode")
	}
	return errors.Join(append(problems, CheckPrimaryChange(remembered, given))...)
}

// CheckCompilers refuses a new count that a standard deployment would ignore. A
// first parameter file may have one, as the original pecdm allowed.
func CheckCompilers(remembered, given, wanted *value.Hash) error {
	count, _ := given.Get("compiler_count").(value.Integer)
	standard := remembered.Text("architecture") == "standard" && wanted.Text("architecture") == "standard" && !spec.ShapeOf(wanted).Existing
	if standard && count > 0 && !Same(remembered.Get("compiler_count"), count) {
		return fmt.Errorf("parameter 'compiler_count': architecture=standard has no compilers; "+
			"to add them, give architecture=large compiler_count=%d", count)
	}
	return nil
}

// CheckPrimaryChange refuses what only a new primary could be given.
func CheckPrimaryChange(remembered, given *value.Hash) error {
	return checkOptionChange(OptionsOf(remembered), OptionsOf(given))
}

func checkOptionChange(was, now Options) error {
	var problems []error
	refuse := func(name, why string) {
		problems = append(problems, fmt.Errorf("parameter '%s': '%s' %s", Extra, name, why))
	}
	const inConsole = "is read only by the installer, and cannot change once PE is installed; " +
		"keep it as it was, and change it in the console's group PE Master"
	if was.Plain("r10k_remote") != now.Plain("r10k_remote") {
		refuse("r10k_remote", inConsole)
	}
	if off := value.Boolean(false); (was.Get("code_manager_auto_configure") == off) != (now.Get("code_manager_auto_configure") == off) {
		refuse("code_manager_auto_configure", inConsole)
	}
	if was.HasFile("r10k_private_key") != now.HasFile("r10k_private_key") {
		refuse("r10k_private_key", "can be given another content, but cannot be added or taken away once PE is installed")
	}
	const stays = "would stay in PE although it is no longer given; keep it, with the value that it should have"
	for _, name := range []string{"ldap_config", "r10k_known_hosts"} {
		if was.Has(name) && !now.Has(name) {
			refuse(name, stays)
		}
	}
	if was.HasFile("license_key") && !now.HasFile("license_key") {
		refuse("license_key", stays)
	}
	for name := range was.Hash.Hash("pe_conf_data").All() {
		if !now.Hash.Hash("pe_conf_data").Has(name) {
			refuse(name, "in 'pe_conf_data' "+stays)
		}
	}
	return errors.Join(problems...)
}

// CheckHosts refuses another primary for an installed PE, other than its replica after a promotion.
func CheckHosts(remembered, given *value.Hash) error {
	name := func(parameters *value.Hash, parameter string) string {
		return parseHost(parameters.Text(parameter)).Name
	}
	was, now := name(remembered, "primary_host"), name(given, "primary_host")
	if was == "" || now == was || now == name(remembered, "replica_host") {
		return nil
	}
	return fmt.Errorf("parameter 'primary_host': this deployment's primary is %s, and only its replica can take that place; "+
		"make another deployment with --name", was)
}

// CheckFixed refuses to change what says where the machines are: Terraform
// would look elsewhere, see nothing, and empty its state.
func CheckFixed(remembered, given *value.Hash) error {
	names := spec.Names(spec.Fixed)
	if chosen := providerOf(remembered); chosen.cloud && (given.Get("provider") == nil || given.Text("provider") == chosen.name) {
		names = append(names, spec.Names(spec.FixedInCloud)...)
	}
	var problems []error
	// The image follows from the edition. Machines of the user's own are bound only by an install.
	if provider := remembered.Text("provider"); provider != "" && provider != spec.Existing {
		problems = append(problems, CheckEdition(remembered, given))
	}
	for _, name := range names {
		if was, now := remembered.Text(name), given.Text(name); was != "" && now != "" && was != now {
			problems = append(problems, fmt.Errorf("this deployment's %s is %s, and cannot become %s while its machines may exist; "+
				"destroy it first, or make another with --name", name, was, now))
		}
	}
	return errors.Join(problems...)
}

// CheckEdition refuses to change it.
func CheckEdition(remembered, given *value.Hash) error {
	if was, now := Edition(remembered), given.Text("edition"); now != "" && now != was {
		return fmt.Errorf("this deployment's edition is %s, and cannot become %s on the same machines; "+
			"destroy it first, or make another with --name", was, now)
	}
	return nil
}
