package pe

import (
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
)

// These give commands the parts of tasks/internal/params that are about PE.

// Rules checks PE's parameters beyond their types.
func Rules(parameters *value.Hash) error { return params.CheckInstall(parameters) }

// CheckGiven refuses a version with edition=open.
func CheckGiven(given, wanted *value.Hash) error { return params.CheckGiven(given, wanted) }

// CheckFiles reports installer files that are named, and are not on this machine.
func CheckFiles(parameters *value.Hash) error { return params.CheckFiles(parameters) }

// CheckChange refuses what a rerun could not apply to an installed PE.
func CheckChange(remembered, given *value.Hash) error { return params.CheckChange(remembered, given) }

// CheckCompilers refuses a new count that a standard deployment would ignore.
func CheckCompilers(remembered, given, wanted *value.Hash) error {
	return params.CheckCompilers(remembered, given, wanted)
}

// CheckPassword applies PE's rule for the console's password.
func CheckPassword(password string) error { return params.CheckPassword(password) }

// GeneratePassword makes one that PE accepts.
func GeneratePassword() string { return params.GeneratePassword() }

// Normalise readies the parameters on a command line to be remembered.
func Normalise(given *value.Hash) *value.Hash { return params.Normalise(given) }

// Conceal moves the secrets inside parameters to parameters of their own.
func Conceal(parameters *value.Hash) *value.Hash { return params.Conceal(parameters) }

// WithPoolOf gives parameters the remembered pool address.
func WithPoolOf(remembered, parameters *value.Hash) *value.Hash {
	return params.WithPoolOf(remembered, parameters)
}

// WithRepositoryKey puts the repository's key in place of its file's name.
func WithRepositoryKey(parameters *value.Hash) (*value.Hash, error) {
	return params.WithRepositoryKey(parameters)
}

// ForUpgrade lays what an upgrade is given over what it was begun with, and what is remembered.
func ForUpgrade(remembered, begun, given *value.Hash) *value.Hash {
	return params.ForUpgrade(remembered, begun, given)
}
