package builtin

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

var patternFunctions = table{
	"split":    {takes: "String|Sensitive String|Regexp|Type", deep: true, run: split},
	"match":    {takes: "String|Array String|Regexp|Type|Array", deep: true, run: match},
	"regsubst": {takes: "String|Array|Sensitive String|Regexp|Type String|Hash|Sensitive String? String?", deep: true, run: regsubst},
	"grep":     sieve(true),
	"reject":   sieve(false),
}

// sieve makes a function that keeps the items that match, or those that do not.
func sieve(matching bool) function {
	return function{takes: "Array String|Regexp", deep: true, run: func(c *Call) (value.Value, error) {
		re, err := c.regexp(c.Args[1])
		if err != nil {
			return nil, err
		}
		return c.keep(func(_, item value.Value) (bool, error) {
			found, err := search(re, item)
			return found.OK == matching, err
		})
	}}
}

// overStrings applies change to a String, to each one in an Array, or to the
// one inside a Sensitive.
func (c *Call) overStrings(v value.Value, change func(string) (value.Value, error)) (value.Value, error) {
	switch v := v.(type) {
	case value.String:
		if err := c.AllowText(len(v)); err != nil {
			return nil, err
		}
		return change(string(v))
	case value.Sensitive:
		changed, err := c.overStrings(v.Secret, change)
		return value.Sensitive{Secret: changed}, err
	case value.Array:
		changed := make(value.Array, len(v))
		for i, item := range v {
			var err error
			if changed[i], err = c.overStrings(item, change); err != nil {
				return nil, err
			}
		}
		return c.madeItems(changed)
	}
	return nil, c.fail("expects a String, got %s", value.TypeName(v))
}

func (c *Call) findAll(re *pattern.Regexp, text string) ([][]int, error) {
	var found [][]int
	err := re.FindAll(text, func(match []int) error {
		found = append(found, match)
		if size := len(found) * len(match) / 2; size > maxItems {
			return c.AllowItems(size)
		}
		return c.charge(len(match) * itemCost)
	})
	return found, err
}

// split keeps captured groups and drops empty pieces at the end, as Ruby does.
func split(c *Call) (value.Value, error) {
	re, err := c.regexp(c.Args[1])
	if err != nil {
		return nil, err
	}
	return c.overStrings(c.Args[0], func(text string) (value.Value, error) {
		found, err := c.findAll(re, text)
		pieces, from := value.Array{}, 0
		for _, span := range found {
			if span[1] == from {
				continue
			}
			pieces, from = append(pieces, value.String(text[from:span[0]])), span[1]
			for _, group := range groups(text, span[2:]) {
				if group != nil {
					pieces = append(pieces, group)
				}
			}
		}
		pieces = append(pieces, value.String(text[from:]))
		for len(pieces) > 0 && pieces[len(pieces)-1] == value.String("") {
			pieces = pieces[:len(pieces)-1]
		}
		return pieces, err
	})
}

// match gives the groups of the first of its patterns that matches.
func match(c *Call) (value.Value, error) {
	var patterns []*pattern.Regexp
	for _, source := range c.lists()[1] {
		if t, ok := source.(*types.Type); ok && len(t.Patterns()) > 0 {
			patterns = append(patterns, t.Patterns()...)
			continue
		}
		re, err := c.regexp(source)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, re)
	}
	return c.overStrings(c.Args[0], func(text string) (value.Value, error) {
		for _, re := range patterns {
			found, err := search(re, value.String(text))
			if err := cmp.Or(err, c.AllowText(len(text))); err != nil {
				return nil, err
			}
			if found.OK {
				return c.madeItems(found.Groups)
			}
		}
		return nil, nil
	})
}

func regsubst(c *Call) (value.Value, error) {
	if hidden, ok := c.Args[2].(value.Sensitive); ok {
		open := *c
		open.Args = slices.Concat(c.Args[:2], value.Array{hidden.Secret}, c.Args[3:])
		if err := open.checkArguments("Any Any String|Hash Any*"); err != nil {
			return nil, err
		}
		changed, err := regsubst(&open)
		return sensitive(changed), err
	}
	flags, source := c.text(3), c.Args[1]
	if strings.Trim(flags, "GEIM") != "" {
		return nil, c.fail("knows only the flags G, E, I and M")
	}
	if modes := strings.NewReplacer("G", "", "E", "x", "I", "i", "M", "m").Replace(flags); modes != "" {
		if _, isText := source.(value.String); !isText {
			return nil, c.fail("takes only the flag G with a /regular expression/; write (?i) inside it")
		}
		source = value.String("(?" + modes + ")" + c.text(1))
	}
	re, err := c.regexp(source)
	if err != nil {
		return nil, err
	}
	return c.overStrings(c.Args[0], func(text string) (value.Value, error) {
		found, err := c.findSome(re, text, strings.Contains(flags, "G"))
		var pieces value.Array
		from := 0
		for i := 0; err == nil && i < len(found); i++ {
			pieces = append(pieces, value.String(text[from:found[i][0]]))
			pieces, from = append(pieces, c.replacement(re, text, found[i])...), found[i][1]
			err = c.charge(stepCost + len(c.text(2))*itemCost)
		}
		if err != nil {
			return nil, err
		}
		changed, err := c.joinText(append(pieces, value.String(text[from:])), "")
		return value.String(changed), err
	})
}

func (c *Call) findSome(re *pattern.Regexp, text string, all bool) ([][]int, error) {
	if all {
		return c.findAll(re, text)
	}
	first, err := re.Find(text)
	if first == nil {
		return nil, err
	}
	return [][]int{first}, nil
}

var groupReference = regexp.MustCompile(`\\(?:[0-9&\\'\x60]|k<\w+>)`)

// replacement lists the pieces that stand in for one match.
func (c *Call) replacement(re *pattern.Regexp, text string, found []int) value.Array {
	matched := groups(text, found)
	if choices := c.hash(2); choices != nil {
		return value.Array{pick(choices, matched[:1])}
	}
	var pieces value.Array
	template, from := c.text(2), 0
	for _, span := range groupReference.FindAllStringIndex(template, -1) {
		piece := matched[0]
		switch reference := template[span[0]+1 : span[1]]; reference[0] {
		case '&':
		case '`':
			piece = value.String(text[:found[0]])
		case '\'':
			piece = value.String(text[found[1]:])
		case '\\':
			piece = value.String(`\`)
		case 'k':
			piece = at(matched, re.Group(strings.Trim(reference[1:], "<>")))
		default:
			piece = at(matched, int(reference[0]-'0'))
		}
		pieces, from = append(pieces, value.String(template[from:span[0]]), piece), span[1]
	}
	return append(pieces, value.String(template[from:]))
}
