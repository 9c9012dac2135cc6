package pattern

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

var errNeedsBacktracking = errors.New("needs an engine that backtracks")

type linear struct {
	first *regexp.Regexp
	// later takes one character before the match, since Go's engine cannot
	// start in the middle of a text and still see what comes before.
	later func() (*regexp.Regexp, error)
	// afterLastLine matches "\n" if Ruby finds an empty match after a final
	// newline. Go's ^ holds there, and Ruby's does not.
	afterLastLine func() (*regexp.Regexp, error)
}

func newLinear(source string) (engine, error) {
	plain := translate(source, "^", `(?:\n?\z)`)
	switch {
	case plain.err != nil:
		return nil, plain.err
	case plain.backtracks:
		return nil, errNeedsBacktracking
	}
	first, err := regexp.Compile("(?m)" + string(plain.out))
	if invalid, ok := errors.AsType[*syntax.Error](err); ok && invalid.Code == syntax.ErrInvalidRepeatSize {
		return nil, errNeedsBacktracking
	}
	return &linear{
		first: first,
		later: sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile("(?m)(?s:.)(" + string(plain.out) + ")") }),
		afterLastLine: sync.OnceValues(func() (*regexp.Regexp, error) {
			return regexp.Compile(`(?m)\n(?:` + string(translate(source, `\A`, `\z`).out) + ")")
		}),
	}, err
}

func (l *linear) group(name string) int { return l.first.SubexpIndex(name) }

func (l *linear) searcher(text string) func(int) ([]int, error) {
	return func(from int) ([]int, error) {
		found, err := l.search(text, from)
		if found == nil || found[0] < len(text) || !strings.HasSuffix(text, "\n") {
			return found, err
		}
		check, err := l.afterLastLine()
		if err != nil || !check.MatchString("\n") {
			return nil, err
		}
		return found, nil
	}
}

func (l *linear) search(text string, from int) ([]int, error) {
	if from == 0 {
		return l.first.FindStringSubmatchIndex(text), nil
	}
	later, err := l.later()
	if err != nil {
		return nil, err
	}
	_, width := utf8.DecodeLastRuneInString(text[:from])
	found := later.FindStringSubmatchIndex(text[from-width:])
	if found == nil {
		return nil, nil
	}
	for i := range found {
		if found[i] >= 0 {
			found[i] += from - width
		}
	}
	return found[2:], nil
}

type backtracking struct{ *regexp2.Regexp }

func newBacktracking(source string) (engine, error) {
	translated := translate(source, `(?:^(?!(?<=\n)\z))`, `(?=\n?\z)`)
	compiled, err := regexp2.Compile(string(translated.out), regexp2.RE2|regexp2.Multiline, regexp2.OptionMaintainCaptureOrder())
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = timeLimit
	return backtracking{compiled}, nil
}

func (b backtracking) group(name string) int { return b.GroupNumberFromName(name) }

// searcher shares one time limit among all the searches of a text.
func (b backtracking) searcher(text string) func(int) ([]int, error) {
	runes := []rune(text)
	offsets := make([]int, 0, len(runes)+1)
	for offset := range text {
		offsets = append(offsets, offset)
	}
	offsets = append(offsets, len(text))
	start, spent := 0, time.Duration(0)
	return func(from int) ([]int, error) {
		if spent > timeLimit {
			return nil, errors.New("out of time")
		}
		for offsets[start] < from {
			start++
		}
		began := time.Now()
		match, err := b.FindRunesMatchStartingAt(runes, start)
		spent += time.Since(began)
		if match == nil {
			return nil, err
		}
		var found []int
		for _, group := range match.Groups() {
			if len(group.Captures) == 0 {
				found = append(found, -1, -1)
			} else {
				found = append(found, offsets[group.RuneIndex], offsets[group.RuneIndex+group.RuneLength])
			}
		}
		return found, nil
	}
}
