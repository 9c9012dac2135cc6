package pe

import (
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// ProvenByInstall lists the parameters that are facts about an installed PE.
//
// Deprecated: use spec.Names(spec.Proven).
func ProvenByInstall() []string { return spec.Names(spec.Proven) }

// FixedByPrimary lists the parameters that may hold what only a new primary can be given.
//
// Deprecated: use spec.Names(spec.FixedByPrimary).
func FixedByPrimary() []string { return spec.Names(spec.FixedByPrimary) }

// Sight is the former name of Inspection.
//
// Deprecated: use Inspection.
type Sight = Inspection

// ReadSight is the former name of ReadInspection.
//
// Deprecated: use ReadInspection.
func ReadSight(returned value.Value) (Inspection, error) { return ReadInspection(returned) }
