// Package syntax parses the Puppet language: expressions, plans, functions and EPP templates.
package syntax

import "pecdm/runner/value"

// Kind says what a Node is, and so what its fields hold.
type Kind int

const (
	// Literal is Value.
	Literal Kind = iota
	// Word is a bare word, whose Value is its own text.
	Word
	// Variable is $Name.
	Variable
	// TypeName is the type called Name.
	TypeName
	// Template joins the text of its Args.
	Template
	// Array lists its Args.
	Array
	// Hash has keys and values alternating in Args.
	Hash
	// Unary applies the operator Name (!, - or *) to Args[0].
	Unary
	// Binary applies the operator Name to Args[0] and Args[1].
	Binary
	// Assign binds Args[0], a Variable or an Array of them, to Args[1].
	Assign
	// Index is Args[0][Args[1:]].
	Index
	// Call is Name(Args) and perhaps a Lambda.
	Call
	// Method is Args[0].Name(Args[1:]) and perhaps a Lambda.
	Method
	// If is Args[1] when Args[0] holds, else Args[2].
	If
	// Case tests Args[0]; then Arrays of options and their results alternate.
	Case
	// Selector is a Case for which some option must match.
	Selector
	// Block runs its Args in order, and is the last one's value.
	Block
	// Mapping is a Hash that was written in YAML.
	Mapping
	// Scalar is code from one YAML scalar, Args[0], with variables of its
	// own. Name says what to do if it was not meant as code.
	Scalar
	// Render adds the text of Args[0] to a template's output.
	Render
)

// Node is one expression.
type Node struct {
	Kind   Kind
	Line   int
	Name   string
	Value  value.Value
	Args   []*Node
	Lambda *Lambda
	// Manifest is set for a Call of apply.
	Manifest *Manifest
}

// Manifest is the text of an apply block, and the line on which it starts.
type Manifest struct {
	Source string
	Line   int
}

// Lambda is a block of code with parameters.
type Lambda struct {
	Params []Param
	// Returns is the type of its value, or nil.
	Returns *Node
	Body    *Node
}

// Param is one parameter of a Lambda. Type and Default may be nil.
type Param struct {
	Name          string
	Line          int
	Type, Default *Node
	// TypeText and DefaultText are those two as they were written.
	TypeText, DefaultText string
	// Rest gathers all remaining arguments.
	Rest bool
}

// Walk visits n and everything in it, parents first.
func (n *Node) Walk(visit func(*Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, arg := range n.Args {
		arg.Walk(visit)
	}
	n.Lambda.Walk(visit)
}

// Walk visits everything in l.
func (l *Lambda) Walk(visit func(*Node)) {
	if l == nil {
		return
	}
	for _, param := range l.Params {
		param.Type.Walk(visit)
		param.Default.Walk(visit)
	}
	l.Returns.Walk(visit)
	l.Body.Walk(visit)
}

// IsMatchVariable reports whether name is one of $0, $1 and so on.
func IsMatchVariable(name string) bool { return name != "" && isDigit(name[0]) }

// Default is the value of the keyword default.
type Default struct{}

func (Default) TypeName() string { return "Default" }
func (Default) String() string   { return "default" }

// Error is a mistake in the code, on a line counted from 1.
type Error struct {
	Line int
	Msg  string
}

func (e *Error) Error() string { return e.Msg }
