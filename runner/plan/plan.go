// Package plan reads plans: those in the Puppet language, and those in Bolt's
// YAML, with the keys that make a step checkable and resumable.
package plan

import (
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/expr"
	"pecdm/runner/value"
)

// The kinds of step that need no Syntax from outside.
const (
	KindPlan    = "plan"
	KindChore   = "chore"
	KindEval    = "eval"
	KindMessage = "message"
	KindVerbose = "verbose"
)

// TargetVariable is bound, in a step's inputs, to each target in turn,
// unless the plan gives that name to something of its own.
const TargetVariable = "target"

// ParametersVariable holds all of a plan's parameters, unless the plan gives that name to something of its own.
const ParametersVariable = "parameters"

// Plan is a parsed plan file.
type Plan struct {
	Name        string
	File        string
	Description string
	// Summary and Docstring are the two parts of the comment above a plan in the Puppet language.
	Summary, Docstring string
	Private            bool
	// Repeat has a run start a new job, unless the last one is unfinished.
	Repeat     bool
	Parameters []*Parameter
	// Code is set for a plan in the Puppet language, which has no Steps and no Return.
	Code  *expr.Definition
	Steps []*Step
	// Return is nil when the plan returns nothing.
	Return *expr.Expr
	// Digest changes whenever the file does, or one that it includes.
	Digest string

	// Dir is the folder that the plan's "./" paths start from.
	Dir string
	// Rules, if set, checks what types cannot, such as how parameters combine.
	// It is given those arguments that fit their types and are known.
	Rules func(arguments *value.Hash) error
}

// Step is one item of a plan's steps.
type Step struct {
	// Name is empty for an unnamed step.
	Name string
	// Label is the name, or "step-N" by position, for people to refer to.
	Label string
	// Key is the name, or else the content and which occurrence of it this is,
	// so that inserting a step disturbs no other's checkpoints.
	Key         string
	Kind        string
	Description string
	// Section is the description of the include that brought it into its plan, or of the outermost of several.
	Section string
	File    string
	Line    int

	// Inputs are the action key and its options.
	Inputs []Field
	// Controls say how the step is run; see ParseControls.
	Controls []Field
	// Each of these is nil when the step does not have the key.
	Targets, When, Check, Repair *expr.Expr

	// Needs are the positions of the steps that must finish first, and Watch
	// of those whose running makes this one run again.
	Needs, Watch []int
	// Unread is set when no other step, and no return, reads its result.
	Unread bool
}

// Field is one key of a step, with the type that its value must have.
type Field struct {
	Key  string
	Expr *expr.Expr
	Type *expr.Type
}

// Problem places a message at the step's line.
func (s *Step) Problem(msg string) document.Problem {
	if strings.HasPrefix(s.File, document.BuiltIn) {
		return document.Problem{Msg: msg}
	}
	return document.Problem{File: s.File, Line: s.Line, Msg: "step '" + s.Label + "': " + msg}
}

// Syntax describes a kind of step.
type Syntax struct {
	// Kind is the step's action key.
	Kind string
	// Keys gives the Puppet type of the action key and of each option.
	Keys map[string]string
	// Required lists the options that must be given.
	Required []string
	// OnTargets is set for kinds that run on machines, and so need targets.
	OnTargets bool
	// WritesHere is set for kinds that may make files on this machine,
	// whatever their targets.
	WritesHere bool
	// Refuses lists the common keys that make no sense for this kind.
	Refuses []string
	// CodeOnly is set for kinds that only a function asks for, and that are no step of a YAML plan.
	CodeOnly bool
}
