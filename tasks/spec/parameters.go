package spec

import "pecdm/runner/value"

// The topics by which help groups the parameters.
const (
	aboutBasics    = "What most deployments need"
	aboutPuppet    = "Puppet, backups and your own steps"
	aboutCloud     = "Machines in a cloud"
	aboutExisting  = "Machines that you already have"
	aboutSSH       = "Logging in"
	aboutDownloads = "Where the software comes from"
	aboutTerraform = "The Terraform module"
	aboutOriginal  = "Only for files written for the original pecdm"
)

// Topics lists them in order of need.
func Topics() []string {
	return []string{aboutBasics, aboutPuppet, aboutCloud, aboutExisting, aboutSSH, aboutDownloads, aboutTerraform, aboutOriginal}
}

// All is the table of parameters, in the order in which help lists those of a topic. A new
// parameter is declared here and nowhere else: the built-in plans take theirs from it.
func All() []Parameter {
	const noEffect = "Has no effect. Accepted so that files written for the original pecdm work."
	return []Parameter{{
		Name: "provider", Topic: aboutBasics, Type: "Enum[local, aws, google, azure, existing]",
		Description: "Where the machines are made. local is a sandbox on this machine, with a stand-in for PE; existing makes " +
			"none.",
		Traits: ForMachines | Fixed,
	}, {
		Name: "edition", Topic: aboutPuppet, Type: "Enum[enterprise, open]", Default: value.String("enterprise"),
		Description: "open is open-source Puppet, which needs no licence.",
		Traits:      ForMachines,
	}, {
		Name: "architecture", Topic: aboutBasics, Type: "Enum[standard, large, xlarge]", Default: value.String("standard"),
		Description: "large adds compilers, and xlarge database nodes as well.",
		Traits:      ForMachines | MakesMachines | Local, Variable: "architecture",
	}, {
		Name: "replica", Topic: aboutBasics, Type: "Boolean", Default: value.Boolean(false),
		Description: "Add a replica for disaster recovery and, on xlarge, its database node.",
		Traits:      ForMachines | MakesMachines | PEOnly | Local, Variable: "replica",
	}, {
		Name: "compiler_count", Topic: aboutBasics, Type: "Integer[0, 100]", Default: value.Integer(1),
		Description: "How many compilers large and xlarge have.",
		Traits:      ForMachines | MakesMachines | Local, Variable: "compiler_count",
	}, {
		Name: "node_count", Topic: aboutPuppet, Type: "Optional[Integer[0, 100]]",
		Description: "How many agent nodes to add.",
		Traits:      ForMachines | MakesMachines | Local, Variable: "node_count",
	}, {
		Name: "primary_host", Topic: aboutExisting, Type: "Optional[String[1]]",
		Description: "With provider=existing, the primary, as [USER@]CERTNAME[:PORT]. Your SSH configuration may give it " +
			"another address.",
		Traits: ForMachines, Host: Alias{Role: Primary},
	}, {
		Name: "replica_host", Topic: aboutExisting, Type: "Optional[String[1]]",
		Description: "With provider=existing, the replica.",
		Traits:      ForMachines | PEOnly, Host: Alias{Role: Replica},
	}, {
		Name: "primary_postgresql_host", Topic: aboutExisting, Type: "Optional[String[1]]",
		Description: "With provider=existing, the node for the primary's PuppetDB database.",
		Traits:      ForMachines | PEOnly, Host: Alias{Role: Database},
	}, {
		Name: "replica_postgresql_host", Topic: aboutExisting, Type: "Optional[String[1]]",
		Description: "With provider=existing, the node for the replica's PuppetDB database.",
		Traits:      ForMachines | PEOnly, Host: Alias{Role: Database, Index: 1},
	}, {
		Name: "compiler_hosts", Topic: aboutExisting, Type: "Optional[Variant[String[1], Array[String[1]]]]",
		Description: "With provider=existing, the compilers.",
		Traits:      ForMachines, Host: Alias{Role: Compiler},
	}, {
		Name: "cluster_profile", Topic: aboutCloud, Type: "Enum[development, production, user]", Default: value.String("development"),
		Description: "The machines' sizes. user is the same as development.",
		Traits:      ForMachines | MakesMachines, Variable: "cluster_profile",
	}, {
		Name: "sizes", Topic: aboutCloud, Type: "Optional[Hash[String[1], String[1]]]",
		Description: "Machine types in place of the profile's, by role: primary, replica, database, compiler or agent.",
		Traits:      ForMachines | MakesMachines | ByRole,
	}, {
		Name: "disks", Topic: aboutCloud, Type: "Optional[Hash[String[1], Integer[1]]]",
		Description: "Disks in gigabytes in place of the profile's, by the same roles. A disk can only grow.",
		Traits:      ForMachines | MakesMachines | ByRole,
	}, {
		Name: "project", Topic: aboutCloud, Type: "Optional[String[1]]",
		Description: "The Google Cloud project, the start of the Azure resource group's name, or a tag on AWS (pecdm).",
		Traits:      ForMachines | MakesMachines | FixedInCloud, Variable: "project",
	}, {
		Name: "cloud_region", Topic: aboutCloud, Type: "Optional[String[1]]",
		Description: "By default us-west-2 on AWS, us-west1 on Google Cloud and westus2 on Azure.",
		Traits:      ForMachines | MakesMachines | FixedInCloud, Variable: "region",
	}, {
		Name: "instance_image", Topic: aboutCloud,
		Type: "Optional[Variant[String[1], Struct[{instance_image => String[1], Optional[image_plan] => " +
			"Optional[String]}]]]",
		Description: "The machines' image, in the cloud's own format. By default AlmaLinux 8, and Debian 12 with edition=open.",
		Traits:      ForMachines | MakesMachines, Variable: "instance_image",
	}, {
		Name: "subnet", Topic: aboutCloud, Type: "Optional[Variant[String[1], Array[String[1]]]]",
		Description: "An existing subnet, or on AWS several, in place of a new network.",
		Traits:      ForMachines | MakesMachines, Variable: "subnet",
	}, {
		Name: "subnet_project", Topic: aboutCloud, Type: "Optional[String[1]]",
		Description: "The Google Cloud project that shares the subnet.",
		Traits:      ForMachines | MakesMachines, Variable: "subnet_project",
	}, {
		Name: "firewall_allow", Topic: aboutBasics, Type: "Array[String[1]]", Default: value.Array{},
		Description: "The IPv4 ranges that may reach SSH and PE's ports.",
		Traits:      ForMachines | MakesMachines, Variable: "firewall_allow",
	}, {
		Name: "disable_lb", Topic: aboutCloud, Type: "Optional[Boolean]",
		Description: "Make no load balancer for the compilers.",
		Traits:      ForMachines | MakesMachines, Variable: "disable_lb",
	}, {
		Name: "lb_ip_mode", Topic: aboutCloud, Type: "Enum[private, public]", Default: value.String("private"),
		Description: "The kind of the load balancer's address.",
		Traits:      ForMachines | MakesMachines, Variable: "lb_ip_mode",
	}, {
		Name: "domain_name", Topic: aboutCloud, Type: "Optional[String[1]]",
		Description: "Name the nodes in this domain. You make the DNS records.",
		Traits:      ForMachines | MakesMachines, Variable: "domain_name",
	}, {
		Name: "ssh_ip_mode", Topic: aboutSSH, Type: "Enum[private, public]", Default: value.String("public"),
		Description: "Which of the machines' addresses to reach them at.",
		Traits:      ForMachines | MakesMachines, Variable: "ssh_ip_mode",
	}, {
		Name: "ssh_user", Topic: aboutSSH, Type: "Optional[String[1]]",
		Description: "The login name. Required on Google Cloud and Azure; on AWS ec2-user, or admin with edition=open.",
		Traits:      ForMachines | Local, Variable: "ssh_user",
	}, {
		Name: "ssh_pub_key_file", Topic: aboutSSH, Type: "Optional[String[1]]",
		Description: "The key that the machines accept. In a cloud, by default ~/.ssh/id_rsa.pub or else " +
			"~/.ssh/id_ed25519.pub.",
		Traits: ForMachines | Path | MakesMachines,
	}, {
		Name: "ssh_private_key_file", Topic: aboutSSH, Type: "Optional[String[1]]",
		Description: "The key to log in with. By default the one beside the public key, or one in the agent.",
		Traits:      ForMachines | Path,
	}, {
		Name: "ssh_authorized_keys", Topic: aboutSSH, Type: "Optional[Array[String[1]]]",
		Description: "More public keys that may log in to the nodes, each a line as in a .pub file. One that is no longer " +
			"listed is removed.",
		Traits: ForMachines,
	}, {
		Name: "ssh_timeout", Topic: aboutSSH, Type: `Optional[Variant[Integer[0], Pattern[/\A\d+[smh]\z/]]]`,
		Description: "How long a machine may take to answer SSH, in seconds or as in 90s, 5m or 1h. By default 5m, and 15s on local.",
		Traits:      ForMachines,
	}, {
		Name: "bastion", Topic: aboutSSH, Type: "Optional[String[1]]",
		Description: "Reach the machines through this host, as [USER@]HOST[:PORT].",
		Traits:      ForMachines,
	}, {
		Name: "extra_terraform_vars", Topic: aboutTerraform, Type: "Hash[String[1], Variant[Data, Sensitive]]", Default: value.NewHash(),
		Description: "More of the module's variables, such as tags.",
		Traits:      ForMachines | SecretEntries | MakesMachines,
	}, {
		Name: "module_dir", Topic: aboutTerraform, Type: "Optional[String[1]]",
		Description: "A Terraform module of your own, with the same variables and outputs.",
		Traits:      ForMachines | Path | Module | MakesMachines,
	}, {
		Name: "update_module", Topic: aboutTerraform, Type: "Boolean", Default: value.Boolean(false),
		Description: "Move to this pecdm's Terraform module from the one that the deployment was made with. Never remembered.",
		Traits:      ForMachines | OneRun | MakesMachines,
	}, {
		Name: "write_inventory", Topic: aboutSSH, Type: "Boolean", Default: value.Boolean(true),
		Description: "Write a Bolt inventory of the machines.",
		Traits:      ForMachines,
	}, {
		Name: "windows_node_count", Topic: aboutOriginal, Type: "Optional[Integer[0]]",
		Description: "Refused above 0, since Windows agents are not supported.",
		Traits:      ForMachines,
	}, {
		Name: "version", Topic: aboutBasics, Type: "String[1]", Default: value.String("2023.8.10"),
		Description: "The PE version.",
		Traits:      ForInstall | ForUpgrade | InPEADM | Proven,
	}, {
		Name: "console_password", Topic: aboutBasics, Type: "Optional[Sensitive[String[1]]]",
		Description: "The password of the console's admin. Without it pecdm asks, or with no terminal makes one. " +
			"Provision sets a new one in PE.",
		Traits: ForInstall | ForUpgrade | PEOnly | InPEADM | Proven,
	}, {
		Name: "dns_alt_names", Topic: aboutPuppet, Type: "Array[String[1]]", Default: value.Array{},
		Description: "More names for the servers' certificates.",
		Traits:      ForInstall | ForInstallOpen | InPEADM,
	}, {
		Name: "mirror", Topic: aboutDownloads, Type: `Optional[Struct[{Optional[url] => String[1], Optional[key_url] => String[1], ` +
			`Optional[key_file] => String[1], Optional[fingerprint] => Pattern[/\A\h{40}\z/]}]]`,
		Description: "Where to get the installer and its signing key in place of Puppet's sites, and which key must have " +
			"signed it.",
		Traits:  ForInstall | ForUpgrade | PEOnly,
		Secrets: "mirror_credentials", Paths: []string{"key_file"},
	}, {
		Name: "mirror_credentials", Topic: aboutDownloads, Type: "Optional[Sensitive[Hash[Enum[url, key_url], String[1]]]]",
		Description: "A map from url and key_url to the mirror's USER:PASSWORD for each. pecdm moves them here itself.",
		Traits:      ForInstall | ForUpgrade,
	}, {
		Name: "repository", Topic: aboutDownloads,
		Type: "Optional[Struct[{url => String[1], suite => String[1], Optional[component] => String[1], " +
			"Optional[key_file] => String[1], Optional[key] => String[1]}]]",
		Description: "With edition=open, an apt repository to install from beside the distribution's, and its signing key as a" +
			" file on this machine or as text.",
		Traits: ForInstallOpen, Contents: []string{"key_file"},
	}, {
		Name: "download_mode", Topic: aboutDownloads, Type: "Enum[direct, bolthost]", Default: value.String("direct"),
		Description: "Whether nodes download the installer themselves, or this machine does and uploads it.",
		Traits:      ForInstall | ForUpgrade | PEOnly | InPEADM,
	}, {
		Name: "installer_tarball", Topic: aboutDownloads, Type: "Optional[String[1]]",
		Description: "The installer as a file on this machine, with its .asc signature beside it.",
		Traits:      ForInstall | ForUpgrade | Path | PEOnly,
	}, {
		Name: "extra_peadm_params", Topic: aboutPuppet, Type: "Hash[String[1], Any]", Default: value.NewHash(),
		Description: "PEADM's options, such as pe_conf_data, r10k_remote, license_key_file and ldap_config.",
		Traits:      ForInstall | ForUpgrade | PEOnly | FixedByPrimary,
		Secrets:     "peadm_secrets", Paths: []string{"stagingdir"}, Contents: []string{"r10k_private_key_file", "license_key_file"},
	}, {
		Name: "peadm_secrets", Topic: aboutPuppet, Type: "Optional[Sensitive[Hash]]",
		Description: "The secret parts of extra_peadm_params, in the same shape. pecdm moves them here itself.",
		Traits:      ForInstall | ForUpgrade | FixedByPrimary,
	}, {
		Name: "puppet_timeout", Topic: aboutPuppet, Type: "Integer[1, 3600]", Default: value.Integer(1200),
		Description: "How many seconds a Puppet run may take, and how long another one is waited for.",
		Traits:      ForInstall | ForInstallOpen | ForUpgrade,
	}, {
		Name: "backup_to", Topic: aboutPuppet, Type: "Optional[String[1]]",
		Description: "A folder or s3://BUCKET/PREFIX for backups. With it, provision saves the CA whenever that has changed, " +
			"and upgrade takes a backup first.",
		Traits: ForUpgrade,
	}, {
		Name: "before_install", Topic: aboutPuppet, Type: "Optional[String[1]]",
		Description: "A plan of your own, by name or file, that is called with the nodes as its targets once they are made. " +
			"Its steps are checkpointed for each machine.",
		Traits: Hook,
	}, {
		Name: "after_install", Topic: aboutPuppet, Type: "Optional[String[1]]",
		Description: "The same, once Puppet is installed and every node is healthy.",
		Traits:      Hook,
	}, {
		Name: "stage", Topic: aboutPuppet, Type: "Boolean", Default: value.Boolean(false),
		Description: "Make the machines and leave PE for a later run. Never remembered.",
		Traits:      OneRun,
	}, {
		Name: "windows_instance_image", Topic: aboutOriginal, Type: "Optional[Variant[String[1], Hash]]",
		Description: noEffect,
	}, {
		Name: "windows_user", Topic: aboutOriginal, Type: "Optional[String[1]]",
		Description: noEffect,
	}, {
		Name: "windows_password", Topic: aboutOriginal, Type: "Optional[Sensitive[String[1]]]",
		Description: noEffect,
	}, {
		Name: "native_ssh", Topic: aboutOriginal, Type: "Optional[Boolean]",
		Description: noEffect,
	}}
}
