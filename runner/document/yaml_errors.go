package document

import (
	"regexp"
	"sort"
	"strconv"
	"strings"
)

const (
	noBreakSpace      = "\u00a0"
	noBreakSpaceCause = "this line has a no-break space, as text copied from a web page may; use ordinary spaces"
	fenceCause        = "this line is a Markdown code fence; remove it, and the one that closes it"
	// maxSearched is the largest text that is parsed again to find a line.
	maxSearched = 1 << 20
)

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

func syntaxProblem(name, text string, err error) Problem {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // no number means the first line
	lines := strings.SplitAfter(strings.TrimSuffix(text, "\n"), "\n")
	if strings.HasPrefix(parts[2], "exceeded max depth") {
		return tooDeep(name, max(line, 1))
	}
	if len(text) <= maxSearched {
		line = faultyLine(lines, line)
	}
	line = min(max(line, 1), len(lines))
	// A line that a no-break space turned into text breaks the one below it.
	if line > 1 && misplacedNoBreakSpace(strings.TrimPrefix(strings.TrimLeft(lines[line-2], " "), "- ")) {
		line--
	}
	return Problem{name, line, syntaxCause(parts[2], lines[line-1])}
}

// misplacedNoBreakSpace reports whether unquoted text has one where YAML's
// structure needs a space.
func misplacedNoBreakSpace(text string) bool {
	key, rest, _ := strings.Cut(text, ":")
	return strings.HasPrefix(strings.TrimPrefix(text, "-"), noBreakSpace) ||
		(strings.HasPrefix(rest, noBreakSpace) && !strings.ContainsAny(key, " "+noBreakSpace))
}

// faultyLine finds the shortest start of the file that fails as the whole
// does, since yaml.v3 names only the line where the enclosing block began.
func faultyLine(lines []string, reported int) int {
	failure := func(count int) string {
		// With a blank line first, the message always names the enclosing block.
		_, _, err := parseYAML("\n" + strings.Join(lines[:count], "") + "\n")
		if err == nil {
			return ""
		}
		return err.Error()
	}
	whole := failure(len(lines))
	if whole == "" || strings.Contains(whole, "expected node content") {
		return reported + 1
	}
	return sort.Search(len(lines), func(count int) bool { return failure(count) == whole })
}

func syntaxCause(msg, line string) string {
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t-"))]
	has := func(part string) bool { return strings.Contains(msg, part) }
	switch {
	case strings.Contains(indent, "\t"), has("tab character"):
		return "this line is indented with a tab; YAML needs spaces"
	case strings.Contains(line, noBreakSpace):
		return noBreakSpaceCause
	case strings.HasPrefix(line, "<<<<<<<"), strings.HasPrefix(line, "======="), strings.HasPrefix(line, ">>>>>>>"):
		return "this is a merge conflict marker; resolve the conflict"
	case strings.HasPrefix(line, "```"):
		return fenceCause
	case has("unknown anchor"):
		return "a value that starts with '*' is an alias, and no anchor has this name; if it is text, put it in single quotes"
	case has("mapping values are not allowed"):
		return "unexpected ':'; check this line's indentation and the line above, or put a value that holds ': ' in single quotes"
	case has("could not find expected ':'"):
		return "expected 'key: value', with a space after the colon"
	case has("expected key"), has("expected '-' indicator"):
		return "this line does not fit the lines above; check its indentation, and that no text follows a closing quote or bracket"
	case has("expected ',' or ']'"):
		return "a [...] list lacks a ',' or its closing ']'; inside one, quote values that hold brackets, braces or '?'"
	case has("expected ',' or '}'"):
		return "a {...} map lacks a ',' or its closing '}'; inside one, quote values that hold brackets, braces or '?'"
	case has("expected node content"):
		return "a value is missing here, or a '[' or '{' above is never closed"
	case has("unexpected end of stream"), has("unexpected document indicator"):
		return "a quote opened here is never closed"
	case has("unknown escape character"), has("expected hexdecimal number"):
		return "unknown escape in double quotes; double the backslash, or use single quotes"
	case has("cannot start any token"), has("alphabetic or numeric character"):
		return "a value that starts with one of @ ` % * & must be put in single quotes"
	}
	return "invalid YAML: " + msg
}
