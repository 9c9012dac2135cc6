package hiera

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"pecdm/runner/value"
)

// segment is one part of a dotted key, with its dot. A part that holds a dot is quoted.
var segment = regexp.MustCompile(`^\.(?:\s*"([^"]+)"\s*|\s*'([^']+)'\s*|([^'".]+))`)

// splitKey gives the key or variable that a dotted name starts with, and the way into its value.
func splitKey(name string) (root string, rest []value.Value, err error) {
	if !strings.ContainsAny(name, `.'"`) {
		return name, nil, nil
	}
	var parts []value.Value
	for text := "." + name; text != ""; {
		match := segment.FindStringSubmatch(text)
		if match == nil {
			return "", nil, fmt.Errorf(`'%s' is not a key such as a.b or a."b.c"`, name)
		}
		bare := strings.TrimSpace(match[3])
		index, err := strconv.ParseInt(bare, 10, 64)
		if err == nil && len(parts) > 0 {
			parts = append(parts, value.Integer(index))
		} else {
			parts = append(parts, value.String(match[1]+match[2]+bare))
		}
		text = text[len(match[0]):]
	}
	return value.Text(parts[0]), parts[1:], nil
}

func dig(root string, v value.Value, path []value.Value) (value.Value, bool, error) {
	for _, step := range path {
		index, isIndex := step.(value.Integer)
		list, isList := v.(value.Array)
		hash, isHash := v.(*value.Hash)
		unknown, isUnknown := v.(value.Unknown)
		switch {
		case isUnknown:
			return nil, false, unknown
		case isHash:
			var found bool
			v, found = hash.Lookup(step)
			if !found {
				return nil, false, nil
			}
		case v == nil, isList && isIndex && (index < 0 || int(index) >= len(list)):
			return nil, false, nil
		case isList && isIndex:
			v = list[index]
		default:
			return nil, false, fmt.Errorf("cannot take '%s' from a value of type %s in '%s'", value.Text(step), v.TypeName(), root)
		}
	}
	return v, true, nil
}
