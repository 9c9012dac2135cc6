// Package xdg finds this user's folder for pecdm. The library adrg/xdg would
// move it on macOS, to ~/Library/Application Support, away from what is stored.
package xdg

import (
	"os"
	"path/filepath"
)

// StateFolder is pecdm's folder under XDG_STATE_HOME, which by default is ~/.local/state.
func StateFolder() (string, error) {
	if chosen := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(chosen) {
		return filepath.Join(chosen, "pecdm"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "pecdm"), err
}
