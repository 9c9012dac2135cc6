// Package hocon reads HOCON, the format of Puppet Enterprise's pe.conf. It
// reads neither other files nor the environment.
package hocon

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pecdm/runner/value"
)

const maxDepth = 100

// Parse reads a document, and fills in its substitutions. Its errors name a
// line, and never quote a value, which may be a password.
func Parse(text string) (value.Value, error) {
	p := parser{text: text, rest: strings.TrimPrefix(text, "\ufeff")}
	p.skip(blankLines)
	var root node
	if p.accept("{") {
		root = p.object(nil, "}", 0)
	} else {
		root = p.object(nil, "", 0)
	}
	p.skip(blankLines)
	if p.rest != "" {
		p.fail("text follows the closing brace")
	}
	if p.err != nil {
		return nil, p.err
	}
	return resolve(root)
}

var (
	blankLines   = regexp.MustCompile(`^(?:\s+|(?:#|//)[^\n]*)*`)
	restOfLine   = regexp.MustCompile(`^[ \t\r]*(?:(?:#|//)[^\n]*)?`)
	spaces       = regexp.MustCompile(`^[ \t\r]*`)
	quoted       = regexp.MustCompile(`^"(?:[^"\\\n]|\\.)*"`)
	tripleQuoted = regexp.MustCompile(`^(?s)""".*?"{3,}`)
	unquoted     = regexp.MustCompile("^(?:-?[\\d.]+[eE]\\+\\d+|[^\\s$\"{}\\[\\]:=,+#`^?!@*&\\\\]+)")
	include      = regexp.MustCompile(`^include\s+(?:"|\w+\()`)
)

type parser struct {
	text, rest string
	err        error
}

// fail keeps the first problem, and drops the rest of the text so that parsing ends.
func (p *parser) fail(problem string) {
	if p.err == nil {
		line := 1 + strings.Count(p.text[:len(p.text)-len(p.rest)], "\n")
		p.err = fmt.Errorf("line %d of the HOCON text: %s", line, problem)
	}
	p.rest = ""
}

func (p *parser) skip(form *regexp.Regexp) string {
	taken := form.FindString(p.rest)
	p.rest = p.rest[len(taken):]
	return taken
}

func (p *parser) accept(token string) bool {
	rest, found := strings.CutPrefix(p.rest, token)
	p.rest = rest
	return found
}

// items reads entries up to closer, with commas or line ends between them. No closer means the end of the text.
func (p *parser) items(closer string, depth int, item func()) {
	if depth > maxDepth {
		p.fail(fmt.Sprintf("it is nested deeper than the limit of %d", maxDepth))
	}
	for p.skip(blankLines); p.rest != "" && (closer == "" || !strings.HasPrefix(p.rest, closer)); p.skip(blankLines) {
		item()
		p.skip(restOfLine)
		if p.rest != "" && !strings.ContainsAny(p.rest[:1], ",\n"+closer) {
			p.fail("expected a comma or a new line; a value with special characters needs double quotes")
		}
		p.skip(blankLines)
		p.accept(",")
	}
	if !p.accept(closer) {
		p.fail("'" + closer + "' is missing")
	}
}

func (p *parser) object(at []string, closer string, depth int) node {
	made := &object{fields: map[string]node{}}
	p.items(closer, depth, func() {
		if include.MatchString(p.rest) {
			p.fail("include is not supported; join the texts first")
		}
		key := p.path()
		path := slices.Concat(at, key)
		p.skip(blankLines)
		appends := p.accept("+=")
		if !appends && !p.accept("=") && !p.accept(":") && !strings.HasPrefix(p.rest, "{") {
			p.fail("expected ':', '=' or '{' after a key")
		}
		p.skip(blankLines)
		item := p.value(path, depth+len(key))
		if appends {
			item = concatenation{&substitution{path: path, field: path, optional: true}, list{item}}
		}
		made.set(key, item)
	})
	return made
}

// word reads a string in quotes or without, and reports which.
func (p *parser) word() (text string, isQuoted, ok bool) {
	if found := p.skip(tripleQuoted); found != "" {
		return found[3 : len(found)-3], true, true
	}
	if found := p.skip(quoted); found != "" {
		if err := json.Unmarshal([]byte(found), &text); err != nil {
			p.fail("a string has a malformed escape")
		}
		return text, true, true
	}
	text, _, _ = strings.Cut(unquoted.FindString(p.rest), "//")
	p.rest = p.rest[len(text):]
	return text, false, text != ""
}

// path reads a key, in which a dot outside quotes leads into an object.
func (p *parser) path() []string {
	path, gap := []string{""}, ""
	for words := 0; ; words++ {
		text, isQuoted, ok := p.word()
		if !ok {
			if words == 0 || len(path) > maxDepth {
				p.fail(fmt.Sprintf("expected a key of at most %d parts", maxDepth))
				return []string{""}
			}
			return path
		}
		parts := []string{text}
		if !isQuoted {
			parts = strings.Split(text, ".")
		}
		path[len(path)-1] += gap + parts[0]
		path, gap = append(path, parts[1:]...), p.skip(spaces)
	}
}

// value reads all the parts that stand side by side on a line.
func (p *parser) value(at []string, depth int) node {
	var parts concatenation
	for gap := ""; ; gap = p.skip(spaces) {
		part := p.part(at, depth)
		if part == nil {
			break
		}
		if gap != "" {
			parts = append(parts, blank(gap))
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		p.fail("expected a value")
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return parts
}

func (p *parser) part(at []string, depth int) node {
	switch {
	case p.accept("{"):
		return p.object(at, "}", depth+1)
	case p.accept("["):
		items := list{}
		p.items("]", depth+1, func() { items = append(items, p.value(at, depth+1)) })
		return items
	case p.accept("${"):
		optional := p.accept("?")
		p.skip(spaces)
		path := p.path()
		if !p.accept("}") {
			p.fail("a substitution lacks its '}'")
		}
		return &substitution{path: path, field: at, optional: optional}
	}
	text, isQuoted, ok := p.word()
	if !ok {
		return nil
	}
	if typed, err := value.ParseJSON([]byte(text)); err == nil && !isQuoted {
		// Puppet's reader makes an Integer of any whole number.
		if number, ok := typed.(value.Float); ok && number == value.Float(int64(number)) {
			typed = value.Integer(number)
		}
		return scalar{text, typed}
	}
	return scalar{text, value.String(text)}
}
