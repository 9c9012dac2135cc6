package pattern

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	flagGroup   = regexp.MustCompile(`^\(\?([imx]*)(-[imx]+)?([:)])`)
	lookAround  = regexp.MustCompile(`^\(\?(<?[=!]|>|\()`)
	posixClass  = regexp.MustCompile(`^\[:\^?[a-z]+:\]`)
	property    = regexp.MustCompile(`^\\p\{(?i:(alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|word|xdigit))\}`)
	codePoint   = regexp.MustCompile(`^\\u(?:([0-9a-fA-F]{4})|\{([0-9a-fA-F]+)\})`)
	upperBounds = regexp.MustCompile(`^\{,[0-9]+\}`)
	longEscape  = regexp.MustCompile(`^\\(?:[pP]\{[^}]*\}|x[0-9a-fA-F]{2}|k<\w+>|(?s:.))`)
)

// translator rewrites Ruby's syntax into what both engines read.
type translator struct {
	rest string
	out  []byte
	// lineStart and textEnd stand for ^ and \Z, which the engines write differently.
	lineStart, textEnd string
	classDepth         int
	extended           bool
	// atom is where in out the last thing that can be repeated starts.
	atom       int
	open       []openGroup
	backtracks bool
	err        error
}

type openGroup struct {
	start    int
	extended bool
}

func translate(source, lineStart, textEnd string) *translator {
	t := &translator{rest: source, lineStart: lineStart, textEnd: textEnd}
	for t.rest != "" && t.err == nil {
		if t.classDepth > 0 {
			t.inClass()
		} else {
			t.outsideClass()
		}
	}
	return t
}

func (t *translator) outsideClass() {
	switch c := t.rest[0]; {
	case t.extended && c == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case t.extended && strings.IndexByte(" \t\r\n", c) >= 0:
		t.replace(1, "")
	case strings.HasPrefix(t.rest, "(?#"):
		_, t.rest, _ = strings.Cut(t.rest, ")")
	case c == '(':
		t.group()
	case c == ')' && len(t.open) > 0:
		closed := t.open[len(t.open)-1]
		t.open, t.atom, t.extended = t.open[:len(t.open)-1], closed.start, closed.extended
		t.keep(1)
	case c == '{' && upperBounds.MatchString(t.rest):
		t.replace(1, "{0")
	case strings.IndexByte("*+?", c) >= 0 && strings.HasPrefix(t.rest[1:], "+"):
		// A possessive repeat is an atomic group.
		t.out, t.backtracks = slices.Insert(t.out, t.atom, []byte("(?>")...), true
		t.replace(2, t.rest[:1]+")")
	default:
		t.atom = len(t.out)
		t.single()
	}
}

func (t *translator) single() {
	switch c := t.rest[0]; {
	case c == '\\' && len(t.rest) > 1:
		t.escape()
	case c == '^':
		t.replace(1, t.lineStart)
	case c == '[':
		t.classDepth = 1
		t.keep(len(t.rest) - len(strings.TrimPrefix(strings.TrimPrefix(t.rest[1:], "^"), "]")))
	default:
		_, width := utf8.DecodeRuneInString(t.rest)
		t.keep(width)
	}
}

func (t *translator) inClass() {
	switch c := t.rest[0]; {
	case c == '\\' && len(t.rest) > 1:
		t.escape()
	case posixClass.MatchString(t.rest):
		class := posixClass.FindString(t.rest)
		t.replace(len(class), beyondASCII(class))
	case strings.HasPrefix(t.rest, "&&["), strings.HasPrefix(t.rest, "[^"):
		t.err = errors.New("a class that intersects or negates another is not supported; use a look-ahead, as in (?![aeiou])[a-z]")
	case c == '[' && strings.Count(t.rest, "]") > strings.Count(t.rest, "["):
		t.classDepth++
		t.replace(1, "")
	case c == ']' && t.classDepth > 1:
		t.classDepth--
		t.replace(1, "")
	case c == ']':
		t.classDepth--
		t.keep(1)
	default:
		t.keep(1)
	}
}

// beyondASCII gives a class such as [:alpha:] the members of every script, which it has in Ruby.
func beyondASCII(class string) string {
	const visible = `\p{L}\p{M}\p{N}\p{P}\p{S}`
	return map[string]string{
		"[:alpha:]": `\p{L}\p{M}`, "[:alnum:]": `\p{L}\p{M}\p{Nd}`, "[:word:]": `\p{L}\p{M}\p{Nd}\p{Pc}`,
		"[:upper:]": `\p{Lu}`, "[:lower:]": `\p{Ll}`, "[:digit:]": `\p{Nd}`, "[:punct:]": `\p{P}`,
		"[:space:]": `\p{Z}`, "[:blank:]": `\p{Zs}`, "[:cntrl:]": `\p{Cc}`, "[:graph:]": visible, "[:print:]": visible + `\p{Zs}`,
	}[class] + class
}

func (t *translator) keep(width int) { t.replace(width, t.rest[:width]) }

func (t *translator) replace(width int, with string) {
	t.out = append(t.out, with...)
	t.rest = t.rest[width:]
}

func (t *translator) class(width int, members string) {
	if t.classDepth == 0 {
		members = "[" + members + "]"
	}
	t.replace(width, members)
}

func (t *translator) escape() {
	switch c := t.rest[1]; {
	case c == 'h':
		t.class(2, "[:xdigit:]")
	case c == 'H':
		t.class(2, "[:^xdigit:]")
	case c == 'e':
		t.replace(2, `\x1b`)
	case c == 'Z':
		t.replace(2, t.textEnd)
	case c == 'R':
		t.replace(2, `(?:\r\n|[\n\r])`)
	case c == 'K', c == 'g', c == 'X':
		t.err = errors.New(t.rest[:2] + " is not supported")
	case property.MatchString(t.rest):
		parts := property.FindStringSubmatch(t.rest)
		t.class(len(parts[0]), beyondASCII("[:"+strings.ToLower(parts[1])+":]"))
	case codePoint.MatchString(t.rest):
		parts := codePoint.FindStringSubmatch(t.rest)
		t.replace(len(parts[0]), `\x{`+parts[1]+parts[2]+`}`)
	default:
		if t.classDepth == 0 && strings.IndexByte("kG123456789", c) >= 0 {
			t.backtracks = true
		}
		t.keep(len(longEscape.FindString(t.rest)))
	}
}

func (t *translator) group() {
	t.backtracks = t.backtracks || lookAround.MatchString(t.rest)
	parts := flagGroup.FindStringSubmatch(t.rest)
	if parts == nil || parts[3] == ":" {
		t.open = append(t.open, openGroup{start: len(t.out), extended: t.extended})
	}
	if parts == nil {
		t.keep(1)
		return
	}
	t.extended = (t.extended || strings.Contains(parts[1], "x")) && !strings.Contains(parts[2], "x")
	flags := strings.TrimSuffix(strings.NewReplacer("m", "s", "x", "").Replace(parts[1]+parts[2]), "-")
	if flags == "" && parts[3] == ")" {
		t.replace(len(parts[0]), "")
	} else {
		t.replace(len(parts[0]), "(?"+flags+parts[3])
	}
}
