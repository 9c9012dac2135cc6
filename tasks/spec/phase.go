package spec

// Phase is how far a deployment has come. It is empty for one that has never had machines.
type Phase string

const (
	// Staged deployments have machines, and nothing installed on the primary.
	Staged Phase = "staged"
	// Adopted deployments were made by the original pecdm, and no run has yet seen what is on them.
	Adopted Phase = "adopted"
	// Installing lasts until a run has seen that the primary has PE or, with edition=open, its CA.
	Installing Phase = "installing"
	Installed  Phase = "installed"
	Upgrading  Phase = "upgrading"
	// Restoring and FailingOver last from the first change until the primary serves again.
	Restoring   Phase = "restoring"
	FailingOver Phase = "failing over"
	Destroyed   Phase = "destroyed"
)

// IsInstalled reports whether the primary is known to hold what only a rebuild can change.
func (p Phase) IsInstalled() bool {
	return p == Installed || p == Upgrading || p == Restoring || p == FailingOver
}
