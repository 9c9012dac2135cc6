package machines

import (
	"context"

	"pecdm/runner/value"
	"pecdm/tasks/terraform"
)

// Vet is terraform.Action's. It keeps a plan from starting a primary that may have been
// superseded (fence.go), and from taking both sides of a deployment down at once (sides.go).
func (m *Machines) Vet(ctx context.Context, dir string, planned *value.Hash) (terraform.Verdict, error) {
	applying, ours := m.applicationIn(dir)
	if !ours {
		return terraform.Verdict{}, nil
	}
	access, err := m.access(applying.provider, applying.parameters)
	if err != nil {
		return terraform.Verdict{}, err
	}
	verdict := terraform.Verdict{Instead: m.keepingSizes(applying.sizing, planned)}
	// A former primary is no replica to ask, and no side to keep up.
	if m.fenced() != nil && (m.RebuildsReplica || m.keepsFormer(applying, planned)) {
		return verdict, nil
	}
	verdict.First, err = m.fence(ctx, applying, planned, access)
	if err == nil && verdict.First == nil {
		verdict.First, err = m.oneSideAtATime(ctx, applying, planned, access)
	}
	return verdict, err
}
