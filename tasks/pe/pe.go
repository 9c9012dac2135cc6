// Package pe knows Puppet Enterprise, and open-source Puppet: the tasks that
// run on their servers, and the logic that is too rich for a plan.
package pe

import (
	"embed"
	"io/fs"

	"pecdm/runner"
	"pecdm/runner/expr"
	"pecdm/runner/journal"
	"pecdm/tasks/machines"
	"pecdm/tasks/remote"
	"pecdm/tasks/spec"
)

//go:embed module
var module embed.FS

// Module holds the tasks, laid out as a Bolt module.
func Module() fs.FS {
	content, err := fs.Sub(module, "module")
	if err != nil {
		panic(err) // the name is a constant
	}
	return content
}

// Deployment is what outlives a run.
type Deployment interface {
	machines.Deployment
	runner.Vault
	// Journal is a snapshot in a run that may change nothing.
	Journal() *journal.Journal
}

// phaseKeeper is a Deployment that records its phase.
type phaseKeeper interface {
	Phase() spec.Phase
	SetPhase(spec.Phase) error
}

// functions are the plan functions that need a deployment.
type functions struct {
	deployment Deployment
	password   func() (string, error)
}

// Functions returns the plan functions, by name. The password is the console's
// when the operator gives none.
func Functions(deployment Deployment, password func() (string, error)) expr.Functions {
	f := functions{deployment: deployment, password: password}
	return expr.Functions{
		"pecdm::offer":              f.offer,
		"pecdm::with_needs":         f.withNeeds,
		"pecdm::settings":           f.settings,
		"pecdm::open_settings":      f.openSettings,
		"pecdm::upgrade_settings":   f.upgradeSettings,
		"pecdm::begin_install":      f.beginInstall,
		"pecdm::primary_installed":  f.primaryInstalled,
		"pecdm::end_install":        f.endInstall,
		"pecdm::begin_upgrade":      f.beginUpgrade,
		"pecdm::end_upgrade":        f.endUpgrade,
		"pecdm::replica_doubt":      replicaDoubt,
		"pecdm::report":             report,
		"pecdm::note_ca":            f.noteCA,
		"pecdm::backup_source":      backupSource,
		"pecdm::takeover":           f.takeoverSettings,
		"pecdm::begin_failover":     f.beginFailover,
		"pecdm::fenced":             f.fenced,
		"pecdm::swap_sides":         f.swapSides,
		"pecdm::old_primary":        f.oldPrimary,
		"pecdm::unfence":            f.unfence,
		"pecdm::reconnect_settings": f.reconnectSettings,
		"pecdm::restore_settings":   f.restoreSettings,
		"pecdm::begin_restore":      f.beginRestore,
		"pecdm::end_recovery":       f.endRecovery,
		"pecdm::node_renewal":       f.nodeRenewal,
		"pecdm::ca_renewal":         f.caRenewal,
		"pecdm::renewal_outcome":    renewalOutcome,
		"pecdm::begin_renaming":     f.beginRenaming,
		"pecdm::renaming":           f.renaming,
		"pecdm::roll_order":         f.rollOrder,
		"pecdm::begin_turn":         f.beginTurn,
		"pecdm::end_roll":           f.endRoll,
		"pecdm::end_renaming":       f.endRenaming,
	}
}

// Procedures returns the tasks that are written in Go, by name.
func Procedures() map[string]remote.Procedure {
	return map[string]remote.Procedure{
		"pecdm::ca_bundle":           caBundle,
		"pecdm::catch_up_ca":         catchUpCA,
		"pecdm::classify":            classify,
		"pecdm::extend_ca":           extendCA,
		"pecdm::fence":               fence,
		"pecdm::fetch":               fetch,
		"pecdm::hand_over":           handOver,
		"pecdm::has_commit":          hasCommit,
		"pecdm::health":              health,
		"pecdm::ldap":                ldap,
		"pecdm::password":            adminPassword,
		"pecdm::pe_conf":             editPEConf,
		"pecdm::primary_certificate": primaryCertificate,
		"pecdm::reissue_primary":     reissuePrimary,
		"pecdm::renewal_request":     renewalRequest,
		"pecdm::replica_state":       replicaState,
		"pecdm::replication":         replication,
		"pecdm::roles":               roles,
		"pecdm::survey":              survey,
	}
}
