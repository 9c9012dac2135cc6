package plan

import (
	"cmp"
	"strings"
)

// doc is the comment above a plan, read as Puppet Strings does.
type doc struct {
	text, summary string
	parameters    map[string]string
	private       bool
}

func (d doc) description() string { return cmp.Or(d.summary, d.text) }

// tag is a line that starts with @, and the indented lines that go on from it.
type tag struct {
	name  string
	lines []string
}

func readDoc(comment string) doc {
	var text []string
	var tags []*tag
	var open *tag
	for line := range strings.SplitSeq(comment, "\n") {
		switch {
		case strings.HasPrefix(line, "@"):
			name, rest, _ := strings.Cut(line[1:], " ")
			open = &tag{name: name, lines: []string{rest}}
			tags = append(tags, open)
		case open != nil && (line == "" || line[0] == ' ' || line[0] == '\t'):
			open.lines = append(open.lines, strings.TrimSpace(line))
		default:
			open, text = nil, append(text, line)
		}
	}
	d := doc{text: strings.TrimSpace(strings.Join(text, "\n")), parameters: map[string]string{}}
	for _, t := range tags {
		body := strings.TrimSpace(strings.Join(t.lines, "\n"))
		switch t.name {
		case "summary":
			d.summary = body
		case "api":
			d.private = d.private || body == "private"
		case "private":
			d.private = d.private || body == "true"
		case "param":
			name, description := splitParam(body)
			d.parameters[name] = description
		}
	}
	return d
}

// splitParam reads "[Type] name text" or "name [Type] text", in which the type may be left out.
func splitParam(body string) (name, description string) {
	body = withoutType(body)
	end := strings.IndexAny(body+" ", " \t\n")
	return strings.TrimPrefix(body[:end], "$"), withoutType(strings.TrimSpace(body[end:]))
}

func withoutType(text string) string {
	if !strings.HasPrefix(text, "[") {
		return text
	}
	depth := 0
	for i, c := range text {
		switch c {
		case '[':
			depth++
		case ']':
			depth--
		}
		if depth == 0 {
			return strings.TrimSpace(text[i+1:])
		}
	}
	return text
}
