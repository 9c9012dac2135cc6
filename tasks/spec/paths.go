package spec

import (
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner/value"
)

// Absolute makes a path on this machine mean the same from any folder.
func Absolute(path string) string {
	absolute, err := filepath.Abs(path)
	if err != nil || strings.HasPrefix(path, "~/") {
		return path
	}
	return absolute
}

// WithAbsolutePaths does that to every path among the parameters.
func WithAbsolutePaths(parameters *value.Hash) *value.Hash {
	withAbsolute := func(in *value.Hash, keys []string) *value.Hash {
		in = in.Merge(nil)
		for _, key := range keys {
			if path := in.Text(key); path != "" {
				in.Set(key, value.String(Absolute(path)))
			}
		}
		return in
	}
	parameters = withAbsolute(parameters, Names(Path))
	for _, p := range All() {
		if inner := parameters.Hash(p.Name); inner != nil {
			parameters.Set(p.Name, withAbsolute(inner, slices.Concat(p.Paths, p.Contents)))
		}
	}
	return parameters
}

// SplitPaths takes out the paths that are one user's own. Each goes by its parameter's name, or by NAME.KEY.
func SplitPaths(parameters *value.Hash) (rest *value.Hash, paths map[string]string) {
	rest, paths = parameters.Without(Names(Path)...), map[string]string{}
	for _, p := range All() {
		if path := parameters.Text(p.Name); path != "" && p.Is(Path) {
			paths[p.Name] = path
		}
		for _, key := range p.Paths {
			if inner := rest.Hash(p.Name); inner.Text(key) != "" {
				paths[p.Name+"."+key] = inner.Text(key)
				rest.Set(p.Name, inner.Without(key))
			}
		}
	}
	return rest, paths
}

// JoinPaths undoes SplitPaths. A key is not put back if its parameter has gone since.
func JoinPaths(rest *value.Hash, paths map[string]string) *value.Hash {
	all := rest.Merge(nil)
	for _, p := range All() {
		if path := paths[p.Name]; path != "" {
			all.Set(p.Name, value.String(path))
		}
		for _, key := range p.Paths {
			if path := paths[p.Name+"."+key]; path != "" && all.Has(p.Name) {
				all.Set(p.Name, all.Hash(p.Name).Merge(nil).Set(key, value.String(path)))
			}
		}
	}
	return all
}
