// Package pattern runs Ruby's regular expressions: on Go's engine, which takes
// linear time, or else on one that backtracks under a time limit.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	maxLength = 16 << 10
	timeLimit = 2 * time.Second
)

// Regexp is a regular expression as a plan value.
type Regexp struct {
	Source string
	engine engine
}

type engine interface {
	// searcher returns a function that finds the first match in text from a
	// byte offset on. A match is a start and an end for each group, or nil.
	searcher(text string) func(from int) ([]int, error)
	group(name string) int
}

func (*Regexp) TypeName() string { return "Regexp" }

func (r *Regexp) String() string { return "/" + r.Source + "/" }

// Compile reads source as Ruby does: ^ and $ match at every line, and the m
// flag lets a dot match a newline.
func Compile(source string) (*Regexp, error) {
	if len(source) > maxLength {
		return nil, fmt.Errorf("a regular expression is longer than the limit of %d KiB", maxLength>>10)
	}
	chosen, err := newLinear(source)
	if errors.Is(err, errNeedsBacktracking) {
		chosen, err = newBacktracking(source)
	}
	if invalid, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("regular expression /%s/: %s", source, invalid.Code)
	}
	if err != nil {
		return nil, fmt.Errorf("regular expression /%s/: %w", source, err)
	}
	return &Regexp{Source: source, engine: chosen}, nil
}

// Group is the number of a named group, or -1.
func (r *Regexp) Group(name string) int { return r.engine.group(name) }

// Find gives the byte offsets of the first match and its groups, or nil.
func (r *Regexp) Find(text string) ([]int, error) {
	found, err := r.engine.searcher(text)(0)
	if err != nil {
		// The engine's own message would quote the text, which may be a secret.
		return nil, r.tooCostly()
	}
	return found, nil
}

// FindAll hands each match to visit, until that returns an error.
func (r *Regexp) FindAll(text string, visit func(match []int) error) error {
	search := r.engine.searcher(text)
	for from := 0; from <= len(text); {
		found, err := search(from)
		if err != nil {
			return r.tooCostly()
		}
		if found == nil {
			return nil
		}
		if err := visit(found); err != nil {
			return err
		}
		from = found[1]
		if found[0] == found[1] {
			_, width := utf8.DecodeRuneInString(text[from:])
			from += max(width, 1)
		}
	}
	return nil
}

func (r *Regexp) tooCostly() error {
	return fmt.Errorf("regular expression %s backtracks beyond the limit of %v or of its memory; "+
		"simplify it, or write it without look-around and back-references", r, timeLimit)
}

// Escape quotes text as Ruby's Regexp.escape does.
func Escape(text string) string {
	return strings.NewReplacer("-", `\-`, "#", `\#`, " ", `\ `, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\f", `\f`, "\v", `\v`).
		Replace(regexp.QuoteMeta(text))
}
