package machines

import (
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
)

// These give commands the parts of tasks/internal/params that are about machines.

// Rules checks the machines' parameters beyond their types.
func Rules(parameters *value.Hash) error { return params.CheckMachines(parameters) }

// Complete fills in the provider's defaults, and makes paths mean the same from any folder.
func Complete(parameters *value.Hash) *value.Hash { return params.Complete(parameters) }

// Edition reads parameters, or what pecdm::machines returned.
func Edition(described *value.Hash) string { return params.Edition(described) }

// CheckEdition refuses to change it.
func CheckEdition(remembered, given *value.Hash) error { return params.CheckEdition(remembered, given) }

// CheckFixed refuses to change what says where the machines are.
func CheckFixed(remembered, given *value.Hash) error { return params.CheckFixed(remembered, given) }

// CheckHosts refuses another primary for an installed PE, other than its replica.
func CheckHosts(remembered, given *value.Hash) error { return params.CheckHosts(remembered, given) }
