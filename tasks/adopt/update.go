package adopt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"pecdm/runner/journal"
)

// UpdateOverlay lays this pecdm's files over the module of a deployment that was adopted earlier.
// Those that hold what was recovered from the original's state stay as they are.
func UpdateOverlay(deploymentDir, provider string) error {
	dir, c := filepath.Join(deploymentDir, moduleFolder), cloud{name: provider}
	present := module{}
	if err := present.add(os.DirFS(dir), "."); err != nil {
		return fmt.Errorf("cannot read the adopted module in %s: %w", dir, err)
	}
	// The overlay's own blocks must not count as the original's.
	for name := range present {
		if strings.HasSuffix(name, "_override.tf") {
			delete(present, name)
		}
	}
	lacking, err := present.lacking(c)
	if err != nil {
		return fmt.Errorf("cannot read the adopted module in %s: %w", dir, err)
	}
	if len(lacking) > 0 {
		return fmt.Errorf("parameter 'update_module': the module in %s has no %s; leave the parameter out", dir, strings.Join(lacking, ", "))
	}
	overlay, err := overlayFor(c)
	for name, data := range overlay {
		err = errors.Join(err, journal.ReplaceFile(filepath.Join(dir, name), data))
	}
	return err
}
