package params

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/go-version"
)

var versionShape = regexp.MustCompile(`^(\d{4}\.\d{1,4}\.\d{1,4})(-[A-Za-z0-9.-]+)?$`)

// Older compares versions without their suffixes. One that cannot be read is older than none.
func Older(a, b string) bool {
	a, _, _ = strings.Cut(a, "-")
	b, _, _ = strings.Cut(b, "-")
	first, errA := version.NewVersion(a)
	second, errB := version.NewVersion(b)
	return errA == nil && errB == nil && first.LessThan(second)
}

func Crosses(from, to, boundary string) bool { return Older(from, boundary) && !Older(to, boundary) }

// MigratesPostgreSQL reports whether an upgrade copies the databases to a new major version: 14, or 17.
func MigratesPostgreSQL(from, to string) bool {
	return Crosses(from, to, "2021.6.0") || Crosses(from, to, "2025.11.0")
}

func checkVersion(text string, permitUnsafe bool) error {
	if !versionShape.MatchString(text) {
		return fmt.Errorf("parameter 'version' must be a whole PE version such as 2023.8.10, not '%s'", text)
	}
	if !permitUnsafe && (Older(text, "2019.7.0") || !Older(text, "2027.0.0")) {
		return fmt.Errorf("parameter 'version': PE %s is not supported; "+
			"choose one from 2019.7 to 2026, or set permit_unsafe_versions in %s", text, Extra)
	}
	return nil
}

// CheckPath holds an upgrade to Puppet's paths, which skip no long-term line.
func CheckPath(from, to string, permitUnsafe bool) error {
	if Older(to, from) {
		return fmt.Errorf("PE %s is installed, and there is no way down to %s", from, to)
	}
	for _, line := range []struct{ gate, named, next string }{
		{"2019.8.12", "2019.8.12", "2020.0.0"},
		{"2021.7.0", "the latest 2021.7", "2022.0.0"},
		{"2023.8.0", "the latest 2023.8", "2024.0.0"},
	} {
		if !permitUnsafe && Older(from, line.gate) && !Older(to, line.next) {
			return fmt.Errorf("PE %s cannot be upgraded straight to %s; upgrade to %s first", from, to, line.named)
		}
	}
	return nil
}
