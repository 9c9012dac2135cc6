package builtin

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pecdm/runner/value"
)

// Lambda is a block of code that a function may run.
type Lambda struct {
	Params int
	Run    func(args ...value.Value) (value.Value, error)
}

func (l *Lambda) test(args ...value.Value) (bool, error) {
	answer, err := l.Run(args...)
	if err != nil {
		return false, err
	}
	return Truth(answer)
}

// Call is one call of a function.
type Call struct {
	*Meter
	Name   string
	Args   value.Array
	Lambda *Lambda
}

type lambdaUse int

const (
	refused lambdaUse = iota
	optional
	required
)

type function struct {
	// takes lists the parameters' types, as in "Array|Hash String? Any*":
	// '?' marks one that may be left out or undef, '*' any number of them.
	takes  string
	lambda lambdaUse
	// deep functions read their arguments to any depth.
	deep bool
	run  func(*Call) (value.Value, error)
}

type table map[string]function

var tables = []table{
	iterationFunctions, controlFunctions, collectionFunctions, lookupFunctions, textFunctions,
	patternFunctions, formatFunctions, numberFunctions, typeFunctions, objectFunctions,
	orderFunctions, removalFunctions, sequenceFunctions, escapeFunctions, pathFunctions, digestFunctions, networkFunctions,
}

func find(name string) (function, bool) {
	name = strings.TrimPrefix(name, "stdlib::")
	for _, functions := range tables {
		if f, ok := functions[name]; ok {
			return f, true
		}
	}
	return function{}, false
}

// Exists reports whether there is a function of this name.
func Exists(name string) bool {
	_, ok := find(name)
	return ok
}

// Names lists the functions.
func Names() []string {
	var names []string
	for _, functions := range tables {
		names = slices.AppendSeq(names, maps.Keys(functions))
	}
	return names
}

// Run calls the function, which must exist.
func (c *Call) Run() (value.Value, error) {
	f, _ := find(c.Name)
	return c.run(f)
}

func (c *Call) run(f function) (value.Value, error) {
	err := present(c.Args...)
	if f.deep {
		err = c.known(c.Args...)
	}
	switch {
	case err != nil:
		return nil, err
	case c.Lambda == nil && f.lambda == required:
		return nil, c.fail("needs a lambda, as in $list.%s |$x| { ... }", c.Name)
	case c.Lambda != nil && f.lambda == refused:
		return nil, c.fail("takes no lambda")
	}
	if err := c.checkArguments(f.takes); err != nil {
		return nil, err
	}
	return f.run(c)
}

func (c *Call) fail(format string, args ...any) error {
	return errors.New(c.Name + " " + fmt.Sprintf(format, args...))
}

func (c *Call) checkArguments(takes string) error {
	i := 0
	for param := range strings.FieldsSeq(takes) {
		kinds := strings.TrimRight(param, "?*")
		wanted := func() string { return strings.ReplaceAll(kinds, "|", " or ") }
		if i == len(c.Args) && kinds == param {
			return c.fail("needs %s as argument %d", wanted(), i+1)
		}
		for more := true; more && i < len(c.Args); more = strings.HasSuffix(param, "*") {
			arg := c.Args[i]
			i++
			if !isOneOf(arg, kinds) && (arg != nil || !strings.HasSuffix(param, "?")) {
				return c.fail("expects %s as argument %d, got %s", wanted(), i, value.TypeName(arg))
			}
		}
	}
	if i < len(c.Args) {
		return c.fail("takes at most %d argument(s), got %d", i, len(c.Args))
	}
	return nil
}

func isOneOf(v value.Value, kinds string) bool {
	for kind := range strings.SplitSeq(kinds, "|") {
		if kind == "Any" || kind == value.TypeName(v) {
			return true
		}
	}
	return false
}

// arg and its typed forms give the zero value for an argument left out.
func (c *Call) arg(i int) value.Value {
	if i < len(c.Args) {
		return c.Args[i]
	}
	return nil
}

func (c *Call) text(i int) string {
	text, _ := c.arg(i).(value.String)
	return string(text)
}

// flag reads an optional Boolean.
func (c *Call) flag(i int) bool { return c.arg(i) == value.Boolean(true) }

func (c *Call) integer(i int) int {
	number, _ := c.arg(i).(value.Integer)
	return int(number)
}

func (c *Call) hash(i int) *value.Hash {
	hash, _ := c.arg(i).(*value.Hash)
	return hash
}

func (c *Call) array(i int) value.Array {
	if set, ok := c.arg(i).(value.ResultSet); ok {
		return resultsOf(set)
	}
	array, _ := c.arg(i).(value.Array)
	return array
}

// madeText and madeItems account for a function's result.
func (c *Call) madeText(text string) (value.Value, error) {
	return value.String(text), c.AllowText(len(text))
}

func (c *Call) madeItems(items value.Array) (value.Value, error) {
	return items, c.AllowItems(len(items))
}
