package document

import (
	"os"
	"path/filepath"
	"strings"
)

// ExpandHome resolves a leading ~, which a shell leaves alone in a parameter or a file.
func ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}
