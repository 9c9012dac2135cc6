package builtin

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

// style is one of the formats of String(value, format), such as '%#x'.
type style struct {
	// flags holds the width and the precision too, and bracket the flag that chooses a collection's delimiters.
	flags, bracket, verb string
	// separator goes between items, and arrow between a key and its value.
	separator, arrow string
	// inner gives the formats of the items, by type.
	inner *value.Hash
}

var styleForm = regexp.MustCompile(`^%([-+ 0#]*)([\[{(<|]?)([-+ 0#]*\d{0,4}(?:\.\d{1,4})?)([a-zA-Z])$`)

func (s style) alternative() bool { return strings.Contains(s.flags, "#") }

// parseStyle reads a format, or a Hash that has one and a collection's separators.
func parseStyle(v value.Value) (style, error) {
	s := style{separator: ", ", arrow: " => "}
	if hash, ok := v.(*value.Hash); ok {
		if extra := hash.Without("format", "separator", "separator2", "string_formats").Keys(); len(extra) > 0 {
			return s, fmt.Errorf("a format has no key '%s'; it has format, separator, separator2 and string_formats", extra[0])
		}
		s.separator = value.Text(cmp.Or[value.Value](hash.Get("separator"), value.String(s.separator)))
		s.arrow = value.Text(cmp.Or[value.Value](hash.Get("separator2"), value.String(s.arrow)))
		v, s.inner = hash.Get("format"), hash.Hash("string_formats")
	}
	parts := styleForm.FindStringSubmatch(value.Text(v))
	if parts == nil {
		return s, fmt.Errorf("%.40q is not a format such as '%%05d' or '%%p'; sprintf takes one with other text around it", value.Text(v))
	}
	s.flags, s.bracket, s.verb = parts[1]+parts[3], parts[2], parts[4]
	return s, nil
}

func toString(c *Call) (value.Value, error) {
	formats := c.hash(1)
	if format, ok := c.arg(1).(value.String); ok {
		if !styleForm.MatchString(string(format)) {
			return c.format(string(format), c.Args[:1])
		}
		own, err := types.Named(c.kindOfFirst())
		if err != nil {
			return nil, err
		}
		formats = value.NewHash().Put(own, format)
	}
	text, err := stringifier{c.Meter, formats}.write(c.Args[0], formats, 0)
	return value.String(text), err
}

// kindOfFirst names the type that a lone format is for: a collection shares it with those of its kind inside.
func (c *Call) kindOfFirst() string {
	if isOneOf(c.Args[0], "Array|Hash") {
		return c.Args[0].TypeName()
	}
	return "Any"
}

// stringifier holds the formats by type that apply to collections at any depth.
type stringifier struct {
	*Meter
	formats *value.Hash
}

// styleFor takes the format of the narrowest type that v is of.
func styleFor(v value.Value, formats *value.Hash, nested bool) (style, error) {
	var narrowest *types.Type
	var format value.Value = value.String("%s")
	if nested {
		format = value.String("%p")
	} else if isOneOf(v, "Float|Binary") {
		format = map[string]value.String{"Float": "%f", "Binary": "%B"}[v.TypeName()]
	}
	for key, candidate := range formats.Pairs() {
		t, ok := key.(*types.Type)
		if !ok {
			return style{}, fmt.Errorf("the keys of a Hash of formats are types, not %s", value.TypeName(key))
		}
		applies, err := t.Test(v)
		if err == nil && applies && narrowest != nil {
			applies, err = narrowest.Covers(t)
		}
		if err != nil {
			return style{}, err
		}
		if applies {
			narrowest, format = t, candidate
		}
	}
	return parseStyle(format)
}

func (w stringifier) write(v value.Value, formats *value.Hash, depth int) (string, error) {
	if isOneOf(v, "Array|Hash") {
		formats = w.formats
	}
	s, err := styleFor(v, formats, depth > 0)
	if err != nil {
		return "", err
	}
	var text string
	if isOneOf(v, "Array|Hash") {
		text, err = w.collection(v, s, depth)
	} else {
		text, err = s.scalar(v)
	}
	return text, cmp.Or(err, w.AllowItems(formats.Len()+1), w.AllowText(len(text)))
}

func (w stringifier) collection(v value.Value, s style, depth int) (string, error) {
	hash, isHash := v.(*value.Hash)
	brackets, verbs := "[]", "asp"
	if isHash && s.verb != "a" {
		brackets, verbs = "{}", "hsp"
	}
	if !strings.Contains(verbs, s.verb) {
		return "", s.misfit(v)
	}
	brackets = cmp.Or(map[string]string{"[": "[]", "{": "{}", "(": "()", "<": "<>", "|": "||"}[s.bracket], brackets)
	opener, closer := brackets[:1], brackets[1:]
	if s.bracket == "" && strings.Contains(s.flags, " ") {
		opener, closer = "", ""
	}
	items := asList(v)
	if verbs == "hsp" {
		items = valuesOf(hash)
	}
	keys := keysOf(hash)
	parts := make(value.Array, len(items))
	for i, item := range items {
		text, err := w.write(item, s.inner, depth+1)
		if err == nil && verbs == "hsp" {
			var key string
			key, err = w.write(keys[i], s.inner, depth+1)
			text = key + s.arrow + text
		}
		if err != nil {
			return "", err
		}
		parts[i] = value.String(text)
	}
	if s.alternative() && verbs == "hsp" {
		margin := "\n" + strings.Repeat("  ", depth)
		opener, s.separator, closer = opener+margin+"  ", strings.TrimRight(s.separator, " ")+margin+"  ", margin+closer
	}
	if verbs == "asp" {
		parts, s.separator = s.laidOut(items, parts, depth), ""
	}
	text, err := w.joinText(parts, s.separator)
	return opener + text + closer, err
}

// laidOut puts separators between the parts of an Array. A new line starts before an
// indented Hash, and with the flag # also around any collection.
func (s style) laidOut(items, parts value.Array, depth int) value.Array {
	var pieces value.Array
	for i, part := range parts {
		gap := s.separator
		if i == 0 {
			gap = ""
		}
		besideCollection := i > 0 && (isOneOf(items[i], "Array|Hash") || isOneOf(items[i-1], "Array|Hash"))
		if (s.alternative() && besideCollection) || strings.HasPrefix(value.Text(part), "{\n") {
			gap = strings.TrimRight(gap, " ") + "\n" + strings.Repeat("  ", depth+1)
		}
		pieces = append(pieces, value.String(gap), part)
	}
	return pieces
}

func (s style) misfit(v value.Value) error {
	return fmt.Errorf("the format %%%s does not apply to %s", s.verb, value.TypeName(v))
}

func (s style) scalar(v value.Value) (string, error) {
	isNumeric := strings.Contains("dxXobBeEfgG", s.verb)
	switch {
	case isNumeric && isOneOf(v, "Integer|Float|Boolean"), s.verb == "c" && isOneOf(v, "Integer"):
		return formatOne(s.flags, s.verb, v)
	case isNumeric && v == nil:
		return pad(s.flags, "NaN"), nil
	}
	word, ok := s.words(v)[s.verb]
	if !ok && isNumeric && isOneOf(v, "String") {
		return formatOne(s.flags, s.verb, v)
	}
	if !ok {
		return "", s.misfit(v)
	}
	return pad(s.flags, word), nil
}

// words gives the text of v for each verb that applies to it.
func (s style) words(v value.Value) map[string]string {
	choose := func(usual, alternative string) string {
		if s.alternative() {
			return alternative
		}
		return usual
	}
	text := value.Text(v)
	switch v := v.(type) {
	case nil:
		return map[string]string{
			"s": choose("", `""`), "p": choose("undef", `"undef"`), "n": choose("nil", "null"), "u": choose("undef", "undefined"),
			"v": "n/a", "V": "N/A",
		}
	case value.Boolean:
		answer := map[value.Boolean]string{true: "yes", false: "no"}[v]
		truth, yes := choose(text, text[:1]), choose(answer, answer[:1])
		return map[string]string{"s": text, "p": text, "t": truth, "T": capitalize(truth), "y": yes, "Y": capitalize(yes)}
	case value.String:
		if s.verb == "s" || s.verb == "p" {
			return map[string]string{"s": text, "p": puppetQuote(text, s.alternative())}
		}
		return s.recased(text)
	case value.Integer, value.Float:
		return map[string]string{"s": choose(text, `"`+text+`"`), "p": text}
	case *pattern.Regexp:
		return map[string]string{"s": choose(v.Source, puppetQuote(v.Source, false)), "p": text}
	case rich.Binary:
		return map[string]string{
			"s": string(v), "p": `Binary("` + text + `")`, "B": text, "b": text + "\n", "u": base64.URLEncoding.EncodeToString([]byte(v)),
			"t": "Binary", "T": "BINARY",
		}
	case rich.URI:
		return map[string]string{"s": text, "p": v.Source()}
	}
	return map[string]string{"s": text, "p": text}
}

func (s style) recased(text string) map[string]string {
	segments := strings.Split(text, "::")
	for i, segment := range segments {
		segments[i] = capitalize(segment)
	}
	words := map[string]string{
		"c": capitalize(text), "C": strings.Join(segments, "::"), "u": strings.ToUpper(text), "d": strings.ToLower(text),
		"t": strings.Trim(text, whitespace),
	}
	if word, ok := words[s.verb]; ok && s.alternative() {
		words[s.verb] = puppetQuote(word, false)
	}
	return words
}

var (
	controlCharacter = regexp.MustCompile(`[\x00-\x1f]`)
	quoteOrEscape    = regexp.MustCompile(`\\.|'`)
)

// puppetQuote uses double quotes only when asked to, or for a control character.
func puppetQuote(text string, double bool) string {
	if !double && !controlCharacter.MatchString(text) {
		return "'" + quoteOrEscape.ReplaceAllStringFunc(text, func(found string) string {
			if found == "'" {
				return `\'`
			}
			return found
		}) + "'"
	}
	text = strings.NewReplacer("\t", `\t`, "\n", `\n`, "\r", `\r`, `"`, `\"`, `$`, `\$`, `\`, `\\`).Replace(text)
	return `"` + controlCharacter.ReplaceAllStringFunc(text, func(c string) string { return fmt.Sprintf(`\u{%X}`, c[0]) }) + `"`
}
