package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/document"
	"pecdm/runner/expr/internal/builtin"
	"pecdm/runner/expr/internal/syntax"
	"pecdm/runner/value"
)

// frame is one evaluation of an expression, or one call of a Definition.
type frame struct {
	// file is empty for code that came from none.
	file string
	// isCode is set for a Definition.
	isCode bool
}

type place struct {
	*frame
	line int
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

// located is an error, the place where it arose, and then each call that led there.
type located struct {
	places []place
	cause  error
}

func (l *located) Unwrap() error { return l.cause }

func (l *located) Error() string {
	places := l.usersPlaces()
	if len(places) == 0 || l.Trace() != "" {
		return l.cause.Error()
	}
	return document.Problem{File: places[0].file, Line: places[0].line, Msg: l.cause.Error()}.Error() + callers(places[1:])
}

// usersPlaces leaves out those in files that nobody can open.
func (l *located) usersPlaces() []place {
	return slices.DeleteFunc(slices.Clone(l.places), func(p place) bool { return strings.HasPrefix(p.file, document.BuiltIn) })
}

// Trace says where a failure came from, if Error does not. That is so for those
// that a plan can catch, since programs go by their very words.
func (l *located) Trace() string {
	places := l.usersPlaces()
	if Catchable(l.cause) == nil || len(places) == 0 || !l.places[0].isCode {
		return ""
	}
	return "at " + places[0].String() + callers(places[1:])
}

// callers leaves out the middle of a long chain.
func callers(calls []place) string {
	const first, last = 8, 4
	var text strings.Builder
	for i, call := range calls {
		switch {
		case i < first || i >= len(calls)-last:
			text.WriteString("\n  called from " + call.String())
		case i == first:
			fmt.Fprintf(&text, "\n  and so on, through %d more calls", len(calls)-first-last)
		}
	}
	return text.String()
}

// Catchable returns the failure inside err if it is one that a plan may catch: not a mistake in the code, and not fail().
func Catchable(err error) *value.Error {
	failure, ok := errors.AsType[*value.Error](err)
	if !ok || failure.Kind == builtin.KindFail {
		return nil
	}
	return failure
}

func (e *evaluator) locate(err error, n *syntax.Node) error { return e.locateAt(err, n.Line) }

// locateAt keeps the innermost place in each frame.
func (e *evaluator) locateAt(err error, line int) error {
	if err == nil {
		return nil
	}
	here := place{e.frame, line}
	inner, isLocated := errors.AsType[*located](err)
	switch {
	case !isLocated && e.frame.file != "":
		return &located{places: []place{here}, cause: err}
	case e.frame.file == "" || inner.places[len(inner.places)-1].frame == e.frame:
		return err
	case !errors.Is(inner, err):
		// Someone has added words, which are to be kept.
		return &located{places: []place{here}, cause: err}
	}
	return &located{places: append(slices.Clip(inner.places), here), cause: inner.cause}
}

// prefixed adds to the words of an error that has no place yet.
func prefixed(prefix string, err error) error {
	if _, isLocated := errors.AsType[*located](err); isLocated {
		return err
	}
	return fmt.Errorf("%s%w", prefix, err)
}

// IsJump reports whether err is a next(), a break() or a return() on its way out of a lambda.
func IsJump(err error) bool { return builtin.IsJump(err) }

// confined keeps a stray next(), break() or return() from ending a loop or a function of the caller's.
func confined(err error) error {
	if builtin.IsJump(err) {
		return errors.New(err.Error())
	}
	return err
}
