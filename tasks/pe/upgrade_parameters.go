package pe

import (
	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

const (
	// begunEntry holds, among the deployment's secrets, the parameters of an unfinished upgrade.
	begunEntry = "unfinished upgrade"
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
