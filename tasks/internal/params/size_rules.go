package params

import (
	"regexp"
	"slices"

	"pecdm/runner/suggest"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// sizeLimits are what a cloud takes as a machine's type, and as the gigabytes of its system disk.
type sizeLimits struct {
	typeShape           *regexp.Regexp
	example             string
	leastDisk, mostDisk value.Integer
}

func sizeLimitsOf(cloud string) sizeLimits {
	return map[string]sizeLimits{
		"aws":    {regexp.MustCompile(`^[a-z][a-z0-9-]*\.[a-z0-9-]+$`), "m6i.xlarge", 8, 65536},
		"google": {regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)+$`), "n2-standard-4", 10, 65536},
		"azure":  {regexp.MustCompile(`^(?i)standard_[a-z][a-z0-9_-]*$`), "Standard_D4s_v5", 30, 4095},
	}[cloud]
}

// sizeRoles checks the keys of sizes and disks.
func (r *rules) sizeRoles() {
	var roles []string
	for _, role := range spec.AllRoles() {
		roles = append(roles, string(role))
	}
	for _, name := range spec.Names(spec.ByRole) {
		for key := range r.Hash.Hash(name).All() {
			if !slices.Contains(roles, key) {
				r.refuse("parameter '%s': there is no role '%s'%s", name, key, suggest.Hint(key, roles))
			}
		}
	}
}

// sizes checks the values of sizes and disks against what the cloud can make.
func (r *rules) sizes(chosen provider) {
	limits := sizeLimitsOf(chosen.name)
	for role, v := range r.Hash.Hash("sizes").All() {
		if text, known := v.(value.String); known && !limits.typeShape.MatchString(string(text)) {
			r.refuse("parameter 'sizes': '%s' for %s is not a machine type of %s, such as %s", text, role, chosen.name, limits.example)
		}
	}
	for role, v := range r.Hash.Hash("disks").All() {
		if size, known := v.(value.Integer); known && (size < limits.leastDisk || size > limits.mostDisk) {
			r.refuse("parameter 'disks': %d for %s is out of range; on %s give from %d to %d gigabytes",
				size, role, chosen.name, limits.leastDisk, limits.mostDisk)
		}
	}
}
