package builtin

import "strings"

// Signatures gives each function's arguments as the manual writes them, by the function's name.
func Signatures() map[string]string {
	all := map[string]string{}
	for _, functions := range tables {
		for name, f := range functions {
			all[name] = f.signature()
		}
	}
	return all
}

func (f function) signature() string {
	var arguments []string
	for param := range strings.FieldsSeq(strings.ReplaceAll(f.takes, iterable, "Iterable")) {
		kinds := strings.TrimRight(param, "?*")
		switch {
		case strings.HasSuffix(param, "?"):
			arguments = append(arguments, "["+kinds+"]")
		case strings.HasSuffix(param, "*"):
			arguments = append(arguments, kinds+"...")
		default:
			arguments = append(arguments, kinds)
		}
	}
	block := map[lambdaUse]string{optional: " [BLOCK]", required: " BLOCK"}[f.lambda]
	return "(" + strings.Join(arguments, ", ") + ")" + block
}
