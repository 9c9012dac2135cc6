package machines

import "pecdm/tasks/spec"

// Absolute makes a path on this machine mean the same from any folder.
//
// Deprecated: use spec.Absolute.
func Absolute(path string) string { return spec.Absolute(path) }

// Transient lists the parameters that are never remembered.
//
// Deprecated: use spec.Names(spec.OneRun).
func Transient() []string { return spec.Names(spec.OneRun) }

// ProtectedAliases lists the machines that hold what cannot be made again.
//
// Deprecated: use spec.Protected.
func ProtectedAliases() []string { return provider{}.protected(nil).Keys() }
