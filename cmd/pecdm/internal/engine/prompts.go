package engine

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"pecdm/runner/expr"
	"pecdm/runner/value"
)

// ask puts one question at a time, however many blocks run side by side.
func (e *Engine) ask(ctx context.Context, question string, secret bool) (string, error) {
	e.asking.Lock()
	defer e.asking.Unlock()
	return e.config.Ask(ctx, question, secret)
}

func noTerminal(question string) error {
	return &value.Error{Kind: "bolt/no-tty-error",
		Msg: fmt.Sprintf("cannot ask '%s' without a terminal; run the plan on one, or give the prompt a 'default'", question)}
}

// quoteOptions reads a bare default among the options, which is a keyword, as the text that was meant.
func quoteOptions(call *expr.Call, position int) {
	options, isMap := call.Arg(position).(*value.Hash)
	if !isMap {
		return
	}
	quoted := value.NewHash()
	for key, v := range options.All() {
		quoted.Set(key, v)
	}
	call.Args[position] = quoted
}

func (e *Engine) prompt(ctx context.Context, call *expr.Call, _ string) (value.Value, error) {
	quoteOptions(call, 1)
	err := call.Expect("String", "Optional[Struct[{Optional['sensitive'] => Optional[Boolean], Optional['default'] => Optional[String]}]]")
	if err != nil {
		return nil, err
	}
	question := value.Text(call.Args[0])
	options, _ := call.Arg(1).(*value.Hash)
	secret, answer := value.Truthy(options.Get("sensitive")), options.Get("default")
	if e.config.Ask == nil && answer == nil {
		return nil, noTerminal(question)
	}
	if answer != nil && !secret {
		question += " [" + value.Text(answer) + "]"
	}
	if e.config.Ask != nil {
		typed, err := e.ask(ctx, question, secret)
		if err != nil {
			return nil, err
		}
		if typed != "" || answer == nil {
			answer = value.String(typed)
		}
	}
	if secret {
		return value.Sensitive{Secret: answer}, nil
	}
	return answer, nil
}

func (e *Engine) promptMenu(ctx context.Context, call *expr.Call, _ string) (value.Value, error) {
	quoteOptions(call, 2)
	err := call.Expect("String", "Variant[Array[Any, 1], Hash[String, Any, 1]]", "Optional[Struct[{Optional['default'] => Any}]]")
	if err != nil {
		return nil, err
	}
	menu := menuOf(call.Args[1])
	options, _ := call.Arg(2).(*value.Hash)
	var lines strings.Builder
	usual := ""
	for key, item := range menu.All() {
		fmt.Fprintf(&lines, "(%s) %s\n", key, value.Text(item))
		if options.Has("default") && value.Text(item) == value.Text(options.Get("default")) {
			usual = key
		}
	}
	question := value.Text(call.Args[0])
	switch {
	case options.Has("default") && usual == "":
		return nil, errors.New("the 'default' of prompt::menu must be one of its choices")
	case e.config.Ask == nil && usual == "":
		return nil, noTerminal(question)
	case e.config.Ask == nil:
		return menu.Get(usual), nil
	case usual != "":
		question += " [" + usual + "]"
	}
	// The end of the input reads as an empty answer, for ever.
	const tries = 10
	lead := lines.String()
	for range tries {
		typed, err := e.ask(ctx, lead+question, false)
		switch {
		case err != nil:
			return nil, err
		case menu.Has(typed):
			return menu.Get(typed), nil
		case typed == "" && usual != "":
			return menu.Get(usual), nil
		}
		lead = "That is not one of the choices. "
	}
	return nil, fmt.Errorf("'%s' got none of its choices in %d tries", value.Text(call.Args[0]), tries)
}

// menuOf numbers the choices of a list.
func menuOf(choices value.Value) *value.Hash {
	list, isList := choices.(value.Array)
	if !isList {
		return choices.(*value.Hash)
	}
	menu := value.NewHash()
	for i, item := range list {
		menu.Set(strconv.Itoa(i+1), item)
	}
	return menu
}
