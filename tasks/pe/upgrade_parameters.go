package pe

import (
	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

const (
	// begunEntry holds, among the deployment's secrets, the parameters of an unfinished upgrade.
	begunEntry   = "unfinished upgrade"
	sourceOption = "pe_installer_source"
)

// UpgradeEnded drops the parameters that an upgrade kept for whoever would resume it.
func UpgradeEnded(vault runner.Vault) error {
	if begun, _ := vault.Lookup(begunEntry); begun == "" {
		return nil
	}
	return vault.Store(begunEntry, "")
}

// BegunUpgrade gives the parameters of an unfinished upgrade to that version, or nil.
func BegunUpgrade(vault runner.Vault, version string) *value.Hash {
	text, _ := vault.Lookup(begunEntry)
	parsed, _ := value.ParseJSON([]byte(text)) // none is no upgrade
	begun, _ := parsed.(*value.Hash)
	if begun == nil || begun.Text("version") != version {
		return nil
	}
	return spec.MarkSecrets(begun)
}

// ForUpgrade lays what an upgrade is given over what it was begun with, if it was,
// and what is remembered. A tarball that was named for the old version is dropped.
func ForUpgrade(remembered, begun, given *value.Hash) *value.Hash {
	base := remembered.Merge(begun)
	options := optionsOf(base).Hash
	if begun == nil || given.Has("installer_tarball") || optionsOf(given).Has(sourceOption) {
		options = options.Without(sourceOption)
	}
	if begun == nil || optionsOf(given).Has(sourceOption) {
		base.Set("installer_tarball", nil)
	}
	return Conceal(base.Merge(given).Set(extraParameter, overlay(options, optionsOf(given).Hash)).Set(secretsParameter, nil))
}
