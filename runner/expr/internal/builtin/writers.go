package builtin

import (
	"regexp"
	"slices"
	"strings"

	"pecdm/runner/value"
)

// jsonLayout holds the options of Ruby's pretty_generate.
type jsonLayout struct {
	indent, space, spaceBefore, objectBreak, arrayBreak string
	out                                                 strings.Builder
}

func prettyJSON(c *Call, data value.Value) (string, error) {
	options, err := c.options(2, map[string]string{
		"indent": "String", "space": "String", "space_before": "String", "object_nl": "String", "array_nl": "String",
		"allow_nan": "Boolean", "max_nesting": "Integer",
	})
	if err != nil {
		return "", err
	}
	if c.flag(1) && isOneOf(data, "Array|Hash") {
		data, err = deleteUndefValues(&Call{Meter: c.Meter, Name: c.Name, Args: value.Array{data}})
		if err != nil {
			return "", err
		}
	}
	option := func(name, otherwise string) string {
		if options.Get(name) == nil {
			return otherwise
		}
		return options.Text(name)
	}
	layout := jsonLayout{
		indent: option("indent", "  "), space: option("space", " "), spaceBefore: option("space_before", ""),
		objectBreak: option("object_nl", "\n"), arrayBreak: option("array_nl", "\n"),
	}
	layout.write(data, 0)
	return layout.out.String() + "\n", nil
}

// write stops once the text is too long for madeText, since indenting a deep value multiplies its size.
func (l *jsonLayout) write(v value.Value, depth int) {
	items, _ := v.(value.Array)
	brackets, lineBreak := "[]", l.arrayBreak
	hash, isHash := v.(*value.Hash)
	if isHash {
		items, brackets, lineBreak = valuesOf(hash), "{}", l.objectBreak
	}
	if len(items) == 0 {
		l.out.Write(value.JSON(v))
		return
	}
	keys := hash.Keys()
	l.out.WriteString(brackets[:1])
	for i, item := range items {
		if i > 0 {
			l.out.WriteByte(',')
		}
		l.newLine(lineBreak, depth+1)
		if l.out.Len() > maxText {
			return
		}
		if isHash {
			l.out.WriteString(string(value.JSON(value.String(keys[i]))) + l.spaceBefore + ":" + l.space)
		}
		l.write(item, depth+1)
	}
	l.newLine(lineBreak, depth)
	l.out.WriteString(brackets[1:])
}

func (l *jsonLayout) newLine(lineBreak string, depth int) {
	for i := 0; i <= depth && l.out.Len() <= maxText; i++ {
		if i == 0 {
			l.out.WriteString(lineBreak)
		} else {
			l.out.WriteString(l.indent)
		}
	}
}

// tomlWriter lays a document out as stdlib's does: keys sorted, and plain values before tables.
type tomlWriter struct {
	*Call
	out strings.Builder
}

func toTOML(c *Call, data value.Value) (string, error) {
	w := tomlWriter{Call: c}
	err := w.table(data.(*value.Hash), "", false)
	return w.out.String(), err
}

var bareTOMLKey = regexp.MustCompile(`^[\w-]+$`)

func tomlQuote(text string) string { return string(value.JSON(value.String(text))) }

func tomlKey(key string) string {
	if bareTOMLKey.MatchString(key) {
		return key
	}
	return tomlQuote(key)
}

func (w *tomlWriter) table(hash *value.Hash, path string, listed bool) error {
	var plain, tables, tableLists []string
	for _, key := range slices.Sorted(slices.Values(hash.Keys())) {
		list, _ := hash.Get(key).(value.Array)
		switch {
		case hash.Hash(key) != nil:
			tables = append(tables, key)
		case len(list) > 0 && !slices.ContainsFunc(list, func(item value.Value) bool { return !isOneOf(item, "Hash") }):
			tableLists = append(tableLists, key)
		default:
			plain = append(plain, key)
		}
	}
	if listed {
		w.out.WriteString("[[" + path + "]]\n")
	} else if path != "" && (len(plain) > 0 || hash.Len() == 0) {
		w.out.WriteString("[" + path + "]\n")
	}
	if w.out.Len() > maxText {
		return w.AllowText(w.out.Len())
	}
	for _, key := range plain {
		text, err := w.inline(hash.Get(key))
		if err != nil {
			return err
		}
		w.out.WriteString(tomlKey(key) + " = " + text + "\n")
	}
	for _, key := range slices.Concat(tables, tableLists) {
		for _, item := range lists(value.Array{hash.Get(key)})[0] {
			if err := w.table(item.(*value.Hash), strings.TrimPrefix(path+"."+tomlKey(key), "."), hash.Hash(key) == nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *tomlWriter) inline(v value.Value) (string, error) {
	switch v := v.(type) {
	case nil, *value.Hash:
		return "", w.fail("cannot write undef, a key that is not a String, or a Hash in an Array of other values")
	case value.Integer, value.Float, value.Boolean:
		return value.Text(v), nil
	case value.Array:
		parts := make([]string, len(v))
		for i, item := range v {
			text, err := w.inline(item)
			if err != nil {
				return "", err
			}
			parts[i] = text
		}
		return "[" + strings.Join(parts, ", ") + "]", nil
	}
	return tomlQuote(value.Text(v)), nil
}
