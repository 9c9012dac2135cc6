package pe

import (
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
)

// delta is what to post to a live group so that it has what is wanted. It is
// empty if it has. The classifier merges all of it but the rule.
func (g group) delta(live *value.Hash) *value.Hash {
	delta := value.NewHash()
	if rule := g.rule(live.Get("rule")); rule != nil {
		delta.Set("rule", rule)
	}
	for _, part := range []struct {
		key    string
		wanted *value.Hash
	}{{"classes", g.classes}, {"config_data", g.data}, {"variables", g.variables}} {
		if lacking := lacks(live.Hash(part.key), part.wanted); lacking.Len() > 0 {
			delta.Set(part.key, lacking)
		}
	}
	return delta
}

// lacks returns the parts of wanted that live does not have.
func lacks(live, wanted *value.Hash) *value.Hash {
	lacking := value.NewHash()
	for key, v := range wanted.All() {
		if nested, isMap := v.(*value.Hash); isMap && (live.Has(key) || nested.Len() > 0) {
			if inner := lacks(live.Hash(key), nested); inner.Len() > 0 {
				lacking.Set(key, inner)
			}
		} else if !params.Same(live.Get(key), v) {
			lacking.Set(key, v)
		}
	}
	return lacking
}

// rule returns the rule to set, or nil if the live one will do. A rule is
// replaced whole, so the user's pins have to be carried over.
func (g group) rule(live value.Value) value.Value {
	alternatives := alternativesOf(live)
	isWanted := func(c value.Value) bool {
		return slices.ContainsFunc(g.clauses, func(wanted value.Value) bool { return params.Same(bare(wanted), bare(c)) })
	}
	kept := slices.DeleteFunc(slices.Clone(alternatives), func(c value.Value) bool {
		// PE's own clause for compilers is the one that the leading clause widens.
		superseded := g.leading && params.Same(bare(c), extension("pp_auth_role", "pe_compiler"))
		return isWanted(c) || superseded || g.exclusive && !isPin(c)
	})
	complete := !slices.ContainsFunc(g.clauses, func(wanted value.Value) bool {
		return !slices.ContainsFunc(alternatives, func(c value.Value) bool { return params.Same(bare(wanted), bare(c)) })
	})
	if complete && len(kept)+len(g.clauses) == len(alternatives) && (!g.leading || isWanted(alternatives[0])) {
		return nil
	}
	merged := slices.Concat(g.clauses, kept)
	if len(merged) == 1 && !g.leading {
		return merged[0]
	}
	return clause("or", merged...)
}

func alternativesOf(rule value.Value) []value.Value {
	list, _ := rule.(value.Array)
	switch {
	case len(list) == 0:
		return nil
	case list[0] == value.String("or"):
		return list[1:]
	}
	return []value.Value{rule}
}

// bare strips an "and" of one operand, which the console adds when it saves a rule.
func bare(c value.Value) value.Value {
	if list, _ := c.(value.Array); len(list) == 2 && list[0] == value.String("and") {
		return bare(list[1])
	}
	return c
}

func isPin(c value.Value) bool {
	list, _ := c.(value.Array)
	return len(list) == 3 && list[0] == value.String("=") && list[1] == value.String("name")
}
