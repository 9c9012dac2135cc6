package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/cmd/pecdm/internal/inert"
	"pecdm/cmd/pecdm/internal/outline"
	"pecdm/cmd/pecdm/internal/runlog"
	"pecdm/runner"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
	"pecdm/tasks/quote"
)

// observer shows a run and, if it holds the deployment, keeps its log.
func (inv *invocation) observer(parts outline.Outline) runner.Observer {
	progress := inv.console.Follow(parts, inv.flags.dryRun)
	if inv.log == nil && inv.deployment.Locked() {
		// A reader that goes away, as head does, is no reason to leave the work half done.
		inv.console.OutliveReaders()
		inv.register()
		// What stands in the way of a log will stop the journal too, which says so better.
		inv.log, _ = runlog.Create(inv.deployment.Dir(), inv.console.Secrets.Text("pecdm "+quote.Words(inv.typed...)))
	}
	if inv.log != nil {
		progress.Log = inv.log.Write
	}
	inv.progress = progress
	return progress
}

func (inv *invocation) logs(ctx context.Context, words []string) error {
	if len(words) > 1 {
		return errors.New("name one step, as STEP[/STEP][@NODE], or none for the whole of the last run")
	}
	if err := inv.requireDeployment(false); err != nil {
		return err
	}
	logs := runlog.List(inv.deployment.Dir())
	if len(logs) == 0 {
		return fmt.Errorf("deployment '%s' has no run's log on this machine; a destroy or a migration removes them", inv.deployment.Name)
	}
	log, wanted := logs[len(logs)-1], func(console.Line) bool { return true }
	if len(words) == 1 {
		wanted = inv.linesOf(words[0])
		if !inv.flags.follow {
			var err error
			log, err = lastToRun(ctx, logs, words[0], wanted)
			if err != nil {
				return err
			}
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	result, lines := value.NewHash(), value.Array{}
	err := log.Read(ctx, inv.flags.follow, inv.console.Draining, func(h runlog.Header) {
		inv.console.Print("# %s: %s", h.Time.Local().Format(time.DateTime), inert.Apart(h.Command))
		result.Set("command", value.String(h.Command))
	}, func(l console.Line) {
		if !wanted(l) {
			return
		}
		lines = append(lines, texts("time", l.Time.Format(time.RFC3339), "step", l.Step, "node", l.Node, "outcome", string(l.Outcome),
			"text", l.Text, "output", l.Output))
		if len(words) == 0 && !inv.flags.verbose && l.Outcome != runner.Failed && l.Outcome != "" {
			l.Output = ""
		}
		// An older pecdm logged control sequences, and one may split a secret that is not known now.
		inv.console.Print("%s", inert.Apart(l.Stamped()))
		if inv.console.Unwritten() != nil {
			stop()
		}
	})
	if inv.console.Unwritten() != nil {
		// That is what ended the reading, and it is reported last.
		return nil
	}
	if err == nil {
		inv.printResult(result.Set("lines", lines))
	}
	return err
}

// texts makes a Hash of keys and their texts, which alternate. Empty text is undef.
func texts(pairs ...string) *value.Hash {
	hash := value.NewHash()
	for pair := range slices.Chunk(pairs, 2) {
		hash.Set(pair[0], nil)
		if pair[1] != "" {
			hash.Set(pair[0], value.String(pair[1]))
		}
	}
	return hash
}

func (inv *invocation) linesOf(selector string) func(console.Line) bool {
	aliases := inv.deployment.Aliases()
	return func(l console.Line) bool {
		names := []string{l.Node}
		for name, alias := range aliases {
			if alias == l.Node {
				names = append(names, name)
			}
		}
		return runner.Selects(selector, l.Step, names...)
	}
}

// lastToRun finds the last run that did more about a step than find it done, or else the last to name it.
func lastToRun(ctx context.Context, logs []runlog.Log, selector string, wanted func(console.Line) bool) (runlog.Log, error) {
	var named runlog.Log
	steps := map[string]bool{}
	for _, log := range slices.Backward(logs) {
		worked := false
		err := log.Read(ctx, false, nil, func(runlog.Header) {}, func(l console.Line) {
			steps[l.Step] = true
			if wanted(l) {
				named, worked = cmp.Or(named, log), worked || l.Outcome != runner.Verified && l.Outcome != runner.Skipped
			}
		})
		if err != nil || worked {
			return log, err
		}
	}
	if named == "" {
		return "", fmt.Errorf("no run's log has the step '%s'%s", selector, suggest.Hint(selector, slices.Sorted(maps.Keys(steps))))
	}
	return named, nil
}
