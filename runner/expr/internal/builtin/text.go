package builtin

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"pecdm/runner/value"
)

const whitespace = " \t\n\v\f\r\x00"

var textFunctions = table{
	"upcase":     eachString(func(s string) string { return cases.Upper(language.Und).String(s) }),
	"downcase":   eachString(strings.ToLower),
	"capitalize": eachString(capitalize),
	"camelcase":  eachString(camelcase),
	"strip":      eachString(func(s string) string { return strings.Trim(s, whitespace) }),
	"lstrip":     eachString(func(s string) string { return strings.TrimLeft(s, whitespace) }),
	"rstrip":     eachString(func(s string) string { return strings.TrimRight(s, whitespace) }),
	"chomp":      eachString(chomp),
	"chop":       eachString(chop),
	"prefix":     affix(func(item, text string) string { return text + item }),
	"suffix":     affix(func(item, text string) string { return item + text }),
	"start_with": anyAffix(strings.HasPrefix),
	"end_with":   anyAffix(strings.HasSuffix),
	"swapcase":   eachString(func(s string) string { return strings.Map(swapCase, s) }),
	"dos2unix":   eachString(func(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }),
	"unix2dos":   eachString(func(s string) string { return lineEnd.ReplaceAllString(s, "\r\n") }),
	"squeeze":    {takes: "String|Array String?", deep: true, run: squeeze},
	"scanf":      {takes: "String String", lambda: optional, run: scanf},
	"ensure":     {takes: "Boolean|String String?", run: ensure},
	"versioncmp": {takes: "String String Boolean?", run: func(c *Call) (value.Value, error) {
		if err := c.AllowItems(len(c.text(0)) + len(c.text(1))); err != nil {
			return nil, err
		}
		return value.Integer(compareVersions(c.text(0), c.text(1), value.Truthy(c.arg(2)))), nil
	}},
}

// eachString makes a function that changes a String, or all those in a collection.
func eachString(change func(string) string) function {
	return function{takes: "String|Array|Hash|Integer|Float", deep: true, run: func(c *Call) (value.Value, error) {
		size := 0
		var apply func(value.Value) value.Value
		apply = func(v value.Value) value.Value {
			switch v := v.(type) {
			case value.String:
				size += len(v)
				return value.String(change(string(v)))
			case value.Array:
				size += len(v) * itemWeight
				return collect(v, apply)
			case *value.Hash:
				size += v.Len() * itemWeight
				changed := value.NewHash()
				for key, item := range v.Pairs() {
					changed.Put(apply(key), apply(item))
				}
				return changed
			}
			return v
		}
		changed := apply(c.Args[0])
		return changed, c.AllowText(size)
	}}
}

// affix changes the items of an Array, or the keys of a Hash.
func affix(attach func(item, text string) string) function {
	return function{takes: "Array|Hash String?", deep: true, run: func(c *Call) (value.Value, error) {
		if err := c.AllowText(len(value.Text(c.Args[0])) + (len(c.array(0))+c.hash(0).Len())*len(c.text(1))); err != nil {
			return nil, err
		}
		change := func(item value.Value) value.Value { return value.String(attach(rubyText(item), c.text(1))) }
		if c.hash(0) == nil {
			return collect(c.array(0), change), nil
		}
		changed := value.NewHash()
		for key, item := range c.hash(0).Pairs() {
			changed.Put(change(key), item)
		}
		return changed, nil
	}}
}

func anyAffix(has func(text, part string) bool) function {
	return function{takes: "String String|Array", deep: true, run: func(c *Call) (value.Value, error) {
		fits := func(part value.Value) bool { return has(c.text(0), value.Text(part)) }
		return value.Boolean(slices.ContainsFunc(c.lists()[1], fits)), nil
	}}
}

func capitalize(s string) string {
	_, width := utf8.DecodeRuneInString(s)
	return strings.ToUpper(s[:width]) + strings.ToLower(s[width:])
}

func camelcase(s string) string {
	var out strings.Builder
	for word := range strings.SplitSeq(s, "_") {
		out.WriteString(capitalize(word))
	}
	return out.String()
}

func chomp(s string) string { return strings.TrimSuffix(strings.TrimSuffix(s, "\n"), "\r") }

func chop(s string) string {
	_, width := utf8.DecodeLastRuneInString(s)
	if strings.HasSuffix(s, "\r\n") {
		width = 2
	}
	return s[:len(s)-width]
}

var lineEnd = regexp.MustCompile(`\r*\n`)

func swapCase(r rune) rune {
	if unicode.IsUpper(r) {
		return unicode.ToLower(r)
	}
	return unicode.ToUpper(r)
}

// squeeze shortens each run of one character, or only of those in a set such as 'a-z'.
func squeeze(c *Call) (value.Value, error) {
	set := "(?m:.)"
	if c.text(1) != "" {
		set = "[" + strings.NewReplacer("[", `\[`, "]", `\]`, `\`, `\\`).Replace(c.text(1)) + "]"
	}
	re, err := c.regexp(value.String(set))
	if err != nil {
		return nil, err
	}
	return c.overStrings(c.Args[0], func(text string) (value.Value, error) {
		var kept []rune
		for _, r := range text {
			if len(kept) > 0 && kept[len(kept)-1] == r {
				listed, err := search(re, value.String(r))
				if err := cmp.Or(err, c.Step()); err != nil {
					return nil, err
				}
				if listed.OK {
					continue
				}
			}
			kept = append(kept, r)
		}
		return value.String(kept), nil
	})
}

// ensure words present or absent as a kind of resource wants it.
func ensure(c *Call) (value.Value, error) {
	wanted := c.flag(0) || c.text(0) == "present"
	if isOneOf(c.Args[0], "String") && !wanted && c.text(0) != "absent" {
		return nil, c.fail("needs true, false, 'present' or 'absent' as argument 1")
	}
	words, known := map[string][2]value.String{
		"": {"present", "absent"}, "package": {"installed", "absent"}, "service": {"running", "stopped"}, "file": {"file", "absent"},
		"directory": {"directory", "absent"}, "link": {"link", "absent"}, "mounted": {"mounted", "absent"},
	}[c.text(1)]
	switch {
	case !known:
		return nil, c.fail("knows the kinds directory, file, link, mounted, package and service")
	case wanted:
		return words[0], nil
	}
	return words[1], nil
}

var (
	versionPart   = regexp.MustCompile(`[-.]|\d+|[^-.\d]+`)
	trailingZeros = regexp.MustCompile(`^([^-]*?)(?:\.0+)+(-.*)?$`)
)

func compareVersions(a, b string, ignoreTrailingZeros bool) int {
	if ignoreTrailingZeros {
		a, b = trailingZeros.ReplaceAllString(a, "$1$2"), trailingZeros.ReplaceAllString(b, "$1$2")
	}
	xs, ys := versionPart.FindAllString(a, -1), versionPart.FindAllString(b, -1)
	counts := func(part string) bool { return part[0] >= '1' && part[0] <= '9' }
	for i := range min(len(xs), len(ys)) {
		switch x, y := xs[i], ys[i]; {
		case x == y:
		case x == "-", x == "." && y != "-":
			return -1
		case y == "-", y == ".":
			return 1
		case counts(x) && counts(y):
			return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
		default:
			return cmp.Compare(strings.ToUpper(x), strings.ToUpper(y))
		}
	}
	return cmp.Compare(a, b)
}
