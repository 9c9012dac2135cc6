package pe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

const (
	primarySetting          = "puppet_enterprise::puppet_master_host"
	databaseSetting         = "puppet_enterprise::database_host"
	puppetDBDatabaseSetting = "puppet_enterprise::puppetdb_database_host"
	masterSetting           = profile + "master::"
	// bootstrapKey lets PE's nodes into the database before PuppetDB knows of them.
	bootstrapKey = profile + "database::puppetdb_hosts"
)

// situation is what the settings of an install or an upgrade are worked out from.
type situation struct {
	*topology
	built, parameters *value.Hash
	options           options
	// restoring is set during a restore, and formerDatabases are database nodes that the deployment has had under other names.
	restoring       bool
	formerDatabases []string
	// vacantSince is what vacantKey holds.
	vacantSince string
}

// readSituation takes the machines, PE's parameters and the survey, and reports what rules out any change.
func readSituation(args []value.Value) (situation, error) {
	s, err := situationOf(args)
	if err != nil {
		return s, err
	}
	return s, cmp.Or(s.enterpriseNode(), s.unfit(), s.wrongRole(), s.expired(time.Now()))
}

func situationOf(args []value.Value) (s situation, err error) {
	if len(args) != 3 {
		return s, errors.New("expects the machines, the parameters and the results of pecdm::survey")
	}
	hashes, err := machines.Hashes(args[:2], 2)
	if err != nil {
		return s, err
	}
	s.built, s.parameters = hashes[0], Conceal(spec.Only(spec.ForInstall|spec.ForInstallOpen|spec.ForUpgrade, hashes[1]))
	if unknown, ok := value.Find[value.Unknown](s.parameters); ok {
		return s, unknown
	}
	s.options = optionsOf(s.parameters)
	s.topology, err = readTopology(s.built, args[2])
	if err != nil {
		return s, err
	}
	s.pool = cmp.Or(s.options.Get(params.PoolOption), s.pool)
	return s, nil
}

// offer is the plan function that offers an install's parameters to be remembered before
// anything can fail, so that a plain provision can go on where a user's own plan stopped.
func (f functions) offer(_ context.Context, args []value.Value) (value.Value, error) {
	hashes, err := machines.Hashes(args, 1)
	if err != nil {
		return nil, err
	}
	proposed := Conceal(spec.Only(spec.ForInstall|spec.ForInstallOpen, hashes[0]))
	if _, unknown := value.Find[value.Unknown](proposed); unknown {
		return nil, nil
	}
	// A password that is not given stays as it is.
	if proposed.Get("console_password") == nil {
		proposed = proposed.Without("console_password")
	}
	if f.isInstalled() {
		proposed = WithPoolOf(f.deployment.Parameters(), proposed)
	}
	f.deployment.Propose(proposed, nil)
	return nil, nil
}

// checkInstall reports what an install cannot do to the nodes as they are.
func (f functions) checkInstall(s situation) error {
	remembered := f.deployment.Parameters()
	err := cmp.Or(
		s.otherVersion(s.parameters.Text("version")),
		s.refusedPool(remembered, "provision"),
		s.misnamed(params.Texts(s.parameters.Get("dns_alt_names"))))
	if err != nil || s.primary.found == nil || !s.primary.installed() || !f.installedBefore() || f.isRestoring() {
		return err
	}
	// A user's own plan gets this far with any change.
	if err := params.CheckPrimaryChange(remembered, s.parameters); err != nil {
		return badInput(err)
	}
	return nil
}

// settings is the plan function that describes the nodes, and works out what the install's steps are given.
func (f functions) settings(_ context.Context, args []value.Value) (value.Value, error) {
	s, err := readSituation(args)
	if err != nil {
		return nil, err
	}
	if err := f.checkInstall(s); err != nil {
		return nil, err
	}
	settings, err := f.installSettings(s)
	if err != nil {
		return nil, err
	}
	return settings, nil
}

func (f functions) installSettings(s situation) (*value.Hash, error) {
	password, err := f.passwordOf(s.parameters)
	if err != nil {
		return nil, err
	}
	source, err := s.source(slices.ContainsFunc(s.installers(), func(n *node) bool { return !n.installed() }), f.deployment)
	if err != nil {
		return nil, err
	}
	deployKey, keyErr := s.options.deployKey()
	licence, licenceErr := s.options.licence()
	former, formerErr := formerNodes(f.deployment.Journal(), s.nodes)
	if err := errors.Join(keyErr, licenceErr, formerErr); err != nil {
		return nil, err
	}
	f.deployment.Propose(s.parameters.Merge(nil).Set("console_password", password), nil)
	s.restoring, s.formerDatabases = f.isRestoring(), former.in(database).names()
	s.vacantSince, err = journal.Get[string](f.deployment.Journal(), vacantKey)
	if err != nil {
		return nil, err
	}

	lostReplicas := slices.Concat(former.in(replica), s.in(replica).where((*node).needsRequest))
	codeManager := s.has(compiler) || s.has(replica) || s.options.Has("r10k_remote") ||
		value.Truthy(s.options.Get("code_manager_auto_configure"))
	settings := f.repointing(s.topology)
	return settings.
		Set("nodes", s.each(s.asSurveyed)).
		Set("source", source).
		Set("alt_names", s.altNames()).
		Set("pe_conf", s.installers().byName(func(n *node) value.Value { return secretJSON(s.peConf(n, password)) })).
		Set("lasting_conf", s.installers().byName(func(n *node) value.Value { return s.lastingConf(n) })).
		Set("bootstrap_keys", s.bootstrapKeys()).
		Set("files", filesParameter(slices.Concat(deployKey, licence))).
		Set("suite_licence", value.Boolean(slices.ContainsFunc(licence, serverFile.isSuiteLicence))).
		Set("login", s.options.login(password)).
		Set("needs_code_manager", value.Boolean(codeManager)).
		Set("lost_replicas", value.Strings(lostReplicas.names())).
		Set("restoring", value.Boolean(s.restoring)).
		Set("may_forget", value.Boolean(len(f.deployment.Journal().Keys(mayForgetKey)) > 0)).
		Set("topology", s.classification(s.options)).
		Set("ldap", s.options.Get("ldap_config")).
		Set("environment", s.options.Get("deploy_environment")).
		Set("former", value.Strings(former.names())), nil
}

// passwordOf is the console's password: the one given, or else the deployment's.
func (f functions) passwordOf(parameters *value.Hash) (value.Value, error) {
	if given := parameters.Get("console_password"); given != nil {
		return given, nil
	}
	text, err := f.password()
	return value.Sensitive{Secret: value.String(text)}, err
}

func extensionsOf(n *node) value.Value {
	oid, text := n.roleExtension()
	return value.Strings([]string{oid + "=" + text, groupOID + "=" + n.letter})
}

// secretJSON encodes a document that holds a secret. As JSON, which is valid
// HOCON, text is data whatever it holds.
func secretJSON(document *value.Hash) value.Value {
	if unknown, ok := value.Find[value.Unknown](document); ok {
		return unknown
	}
	return value.Sensitive{Secret: value.String(value.JSON(value.Reveal(document)))}
}

// altNames are those in the certificates of all that serve catalogs.
func (s situation) altNames() value.Array {
	names := value.Array{value.String("puppet")}
	given, _ := s.parameters.Get("dns_alt_names").(value.Array)
	internal := value.Array{s.options.Get("internal_compiler_a_pool_address"), s.options.Get("internal_compiler_b_pool_address")}
	for _, name := range slices.Concat(value.Array{s.pool}, given, internal) {
		if name != nil && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// databaseConf is what a database node's installer has to be told.
func (t *topology) databaseConf(n *node) *value.Hash {
	return value.NewHash().
		Set(primarySetting, value.String(t.primary.Name)).
		Set(databaseSetting, value.String(n.Name)).
		Set(bootstrapKey, t.databaseClients())
}

func (t *topology) databaseClients() value.Array {
	return value.Strings(slices.Concat(t.in(compiler), t.in(primary, replica)).names())
}

// peConf is the installer's configuration. The user's own settings win.
func (s situation) peConf(n *node, password value.Value) *value.Hash {
	if n.role == database {
		return value.NewHash().Set("console_admin_password", value.String("not used")).Merge(s.databaseConf(n)).Merge(s.lastingConf(n))
	}
	conf := value.NewHash().
		Set("console_admin_password", password).
		Set(primarySetting, value.String(n.Name)).
		Set("pe_install::puppet_master_dnsaltnames", s.altNames()).
		// On unless refused, as with the original pecdm, so that compilers and a replica can follow.
		Set(masterSetting+"code_manager_auto_configure",
			cmp.Or(s.options.Get("code_manager_auto_configure"), value.Value(value.Boolean(true)))).
		Set(bootstrapKey, s.databaseClients())
	if s.has(database) {
		conf.Set(puppetDBDatabaseSetting, value.String(s.databaseHost(n.letter).name()))
	}
	if s.options.Has("r10k_remote") {
		conf.Set(masterSetting+"r10k_remote", s.options.Get("r10k_remote"))
	}
	if s.options.HasFile("r10k_private_key") {
		conf.Set(masterSetting+"r10k_private_key", value.String(r10kKeyFile))
	}
	return conf.Merge(s.lastingConf(n))
}

// lastingConf is the part of pe.conf that is kept as given after the install too.
func (s situation) lastingConf(n *node) *value.Hash {
	conf := value.NewHash()
	if n.role == primary && s.options.Has("r10k_known_hosts") {
		conf.Set(masterSetting+"r10k_known_hosts", s.options.Get("r10k_known_hosts"))
	}
	return conf.Merge(s.options.Hash.Hash("pe_conf_data"))
}

// bootstrapKeys leave pe.conf once PuppetDB knows the nodes, or they would hide later ones.
func (s situation) bootstrapKeys() value.Array {
	if s.options.Hash.Hash("pe_conf_data").Has(bootstrapKey) {
		return value.Array{}
	}
	return value.Array{value.String(bootstrapKey)}
}
