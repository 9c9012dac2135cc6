package cli

import (
	"context"
	"errors"

	"pecdm/cmd/pecdm/internal/graph"
	"pecdm/runner/plan"
)

func (inv *invocation) planGraph(ctx context.Context, words []string) error {
	if len(words) != 1 {
		return errors.New("name one plan, or give its file")
	}
	p, err := inv.namedPlan(ctx, words[0])
	if err != nil {
		return err
	}
	if p.Code != nil {
		return errors.New("a plan in the Puppet language has no steps to draw, since its calls show only as it runs; " +
			"'pecdm plan run' with --dry-run lists them")
	}
	drawn, err := graph.Of(p, inv.manager.Engine.Library)
	if err != nil {
		return err
	}
	if inv.flags.format == "dot" {
		inv.console.Reveal(drawn.DOT())
	} else {
		inv.console.Reveal(drawn.Mermaid())
	}
	inv.printed = true
	return nil
}

func (inv *invocation) planSchema(ctx context.Context, words []string) error {
	if len(words) > 0 {
		return errors.New("'pecdm plan schema' takes no arguments; 'pecdm plan validate' checks a plan")
	}
	e, err := inv.startEngine(ctx)
	if err != nil {
		return err
	}
	schema, err := plan.Schema(e.Language().Steps)
	if err == nil {
		inv.printed = true
		inv.console.Reveal(string(schema))
	}
	return err
}
