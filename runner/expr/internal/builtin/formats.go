package builtin

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/expr/internal/hocon"
	"pecdm/runner/expr/internal/psych"
	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/value"
)

var formatFunctions = table{
	"sprintf":        {takes: "String Any*", deep: true, run: sprintf},
	"strftime":       {takes: "Timestamp|Timespan|String String? String?", run: strftime},
	"to_json":        writer("Any", func(_ *Call, data value.Value) (string, error) { return string(value.JSON(data)), nil }),
	"to_json_pretty": writer("Any Boolean? Hash?", prettyJSON),
	"to_yaml":        writer("Any Hash?", toYAML),
	"to_toml":        writer("Hash", toTOML),
	"to_ruby":        literalWriter(notation{undef: "nil", yes: "true", no: "false", arrow: " => "}),
	"to_python":      literalWriter(notation{undef: "None", yes: "True", no: "False", arrow: ": "}),
	"parsehocon":     parser(func(data []byte) (value.Value, error) { return hocon.Parse(string(data)) }),
	"parsejson":      parser(func(data []byte) (value.Value, error) { return document.JSON("the text given to parsejson", data) }),
	"parseyaml":      parser(func(data []byte) (value.Value, error) { return document.YAMLValue("the text given to parseyaml", data) }),
	"base64":         {takes: "String String String?", run: base64Text},
}

// writer makes a function that writes its first argument in a format. If that
// holds a secret, so does the text, which is then a Sensitive.
func writer(takes string, write func(c *Call, data value.Value) (string, error)) function {
	return function{takes: takes, deep: true, run: func(c *Call) (value.Value, error) {
		opened, hadSecret := openSecrets(c.Args[0])
		text, err := write(c, value.Plain(opened))
		if err != nil {
			return nil, err
		}
		made, err := c.madeText(text)
		if hadSecret {
			made = sensitive(made)
		}
		return made, err
	}}
}

func literalWriter(n notation) function {
	return writer("Any", func(_ *Call, data value.Value) (string, error) { return n.write(data), nil })
}

// options checks the Hash at position i against kinds, which gives the type of each option.
func (c *Call) options(i int, kinds map[string]string) (*value.Hash, error) {
	for name, given := range c.hash(i).All() {
		kind, known := kinds[name]
		if !known {
			return nil, c.fail("has no option '%s'; it has %s", name, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
		}
		if given != nil && !isOneOf(given, kind) {
			return nil, c.fail("expects %s for the option '%s', got %s", kind, name, given.TypeName())
		}
	}
	return c.hash(i), nil
}

func toYAML(c *Call, data value.Value) (string, error) {
	options, err := c.options(1, map[string]string{"indentation": "Integer", "line_width": "Integer"})
	if err != nil {
		return "", err
	}
	indentation, _ := options.Get("indentation").(value.Integer)
	width, _ := options.Get("line_width").(value.Integer)
	// What is cut off at the limit is too long for madeText.
	return psych.Dump(data, psych.Options{Indentation: int(indentation), LineWidth: int(width), Limit: maxText}), nil
}

func strftime(c *Call) (value.Value, error) {
	var text string
	err := c.AllowItems(len(c.text(1)))
	if err != nil {
		return nil, err
	}
	if c.arg(1) == nil && rich.IsTime(c.Args[0]) {
		return nil, c.fail("needs a format as argument 2")
	}
	switch v := c.Args[0].(type) {
	case rich.Timestamp:
		text, err = v.Format(c.text(1), c.text(2))
	case rich.Timespan:
		text, err = v.Format(c.text(1))
	default:
		err = c.fail("with only a format reads the clock, which cannot be done here; give it a Timestamp first")
	}
	return value.String(text), cmp.Or(err, c.AllowText(len(text)))
}

// parser makes a function whose second argument stands in for malformed text.
func parser(parse func([]byte) (value.Value, error)) function {
	return function{takes: "String Any?", run: func(c *Call) (value.Value, error) {
		if err := c.charge(len(c.text(0)) * itemCost); err != nil {
			return nil, err
		}
		parsed, err := parse([]byte(c.text(0)))
		if (err != nil || parsed == nil) && len(c.Args) == 2 {
			parsed, err = c.Args[1], nil
		}
		if err != nil {
			return nil, err
		}
		return parsed, c.Bounded(parsed)
	}}
}

func base64Text(c *Call) (value.Value, error) {
	const lineLength = 60
	method, encoding := cmp.Or(c.text(2), "default"), base64.StdEncoding
	if method == "urlsafe" {
		encoding = base64.URLEncoding
	} else if method != "default" && method != "strict" {
		return nil, c.fail("knows the methods default, strict and urlsafe")
	}
	switch c.text(0) {
	case "decode":
		decoded, err := encoding.DecodeString(c.text(1))
		if err != nil {
			return nil, c.fail("cannot decode its text: %v", err)
		}
		return c.madeText(string(decoded))
	case "encode":
		encoded := encoding.EncodeToString([]byte(c.text(1)))
		var lines strings.Builder
		for method == "default" && encoded != "" {
			width := min(len(encoded), lineLength)
			lines.WriteString(encoded[:width] + "\n")
			encoded = encoded[width:]
		}
		return c.madeText(lines.String() + encoded)
	}
	return nil, c.fail("needs 'encode' or 'decode' as argument 1")
}
