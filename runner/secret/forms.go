package secret

import (
	"slices"
	"strings"

	"pecdm/runner/value"
)

// shortest keeps a secret such as "1" from masking, and so betraying, half
// of all output. Shorter ones are hidden only while they stay wrapped.
const shortest = 4

// form is one way in which a secret, or a line of one, may be written.
type form struct{ written, source string }

// formsOf lists what to look for. Each line counts by itself, since whatever
// prints a secret may indent it, prefix it, or change its line endings.
func formsOf(secret string) []form {
	sources := []string{secret}
	for line := range strings.FieldsFuncSeq(secret, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(line)
		if line != secret && !trivial(line) {
			sources = append(sources, line)
		}
	}
	var forms []form
	for _, source := range sources {
		forms = append(forms, form{written: source, source: source})
		quoted := string(value.JSON(value.String(source)))
		escaped := quoted[1 : len(quoted)-1]
		if escaped != source {
			forms = append(forms, form{written: escaped, source: source})
		}
	}
	return forms
}

// trivial reports whether a line is only the scaffolding of a file or a script,
// which tells nothing and turns up everywhere.
func trivial(line string) bool {
	const punctuation = " \t{}[](),;:.\"'-=#*/"
	words := []string{"", "true", "false", "null", "then", "else", "done", "esac"}
	return len(line) < shortest || slices.Contains(words, strings.Trim(line, punctuation))
}

// index finds any number of forms in one pass over a text.
type index struct {
	// opens marks the pairs of bytes that start a form, which rules out most places at little cost.
	opens [1 << 16]bool
	// byStart lists the forms under their first bytes.
	byStart map[string][]form
}

func pairAt(text string, at int) uint16 { return uint16(text[at])<<8 | uint16(text[at+1]) }

func (x *index) add(f form) {
	start := f.written[:shortest]
	x.opens[pairAt(start, 0)] = true
	x.byStart[start] = append(x.byStart[start], f)
}

// search reports each occurrence of a form from left to right, including those that overlap.
func (x *index) search(text string, found func(at int, f form)) {
	if x == nil {
		return
	}
	for at := 0; at+shortest <= len(text); at++ {
		if !x.opens[pairAt(text, at)] {
			continue
		}
		for _, f := range x.byStart[text[at:at+shortest]] {
			if strings.HasPrefix(text[at:], f.written) {
				found(at, f)
			}
		}
	}
}
