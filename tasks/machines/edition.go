package machines

import (
	"context"
	"errors"
	"fmt"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// IsOpen reports whether that edition is open-source Puppet.
func IsOpen(described *value.Hash) bool { return spec.ShapeOf(described).Open }

// ofEdition is the plan function that returns the machines, if they are for that edition.
func ofEdition(_ context.Context, args []value.Value) (value.Value, error) {
	if len(args) != 2 {
		return nil, errors.New("expects the machines and an edition")
	}
	hashes, err := Hashes(args[:1], 1)
	if err != nil {
		return nil, err
	}
	if has, wanted := Edition(hashes[0]), value.Text(args[1]); has != wanted {
		return nil, fmt.Errorf("this plan is for edition=%s, and these machines are for edition=%s; "+
			"pecdm::install is for PE, and pecdm::install_open for open-source Puppet", wanted, has)
	}
	return args[0], nil
}

// ofTheirEdition adds the edition to the machines. Open-source Puppet has no console, and is never a stand-in.
func ofTheirEdition(built, parameters *value.Hash) *value.Hash {
	if IsOpen(parameters) {
		built.Set("console_url", nil).Set("stand_in", value.Boolean(false))
	}
	return built.Set("edition", value.String(Edition(parameters)))
}
