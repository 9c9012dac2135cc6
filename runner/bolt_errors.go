package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pecdm/runner/expr"
	"pecdm/runner/value"
)

// Plans that were written for Bolt catch its errors by their kinds, and some read their words.
const (
	kindRunFailure      = "bolt/run-failure"
	kindApplyFailure    = "bolt/apply-failure"
	kindParallelFailure = "bolt/parallel-failure"
	kindInvalid         = "bolt/validation-error"
)

// isCallsFailure reports whether an error only sums up failures that the report has already.
func isCallsFailure(failure *value.Error) bool {
	return slices.Contains([]string{kindRunFailure, kindApplyFailure, kindParallelFailure}, failure.Kind)
}

func (a action) failureKind() string {
	if a.kind == kindApply {
		return kindApplyFailure
	}
	return kindRunFailure
}

// inBoltsWords gives a call's results, and its error if it has failed and is not to catch that.
func (a action) inBoltsWords(ended ending) ending {
	results, hasResults := ended.value.(value.ResultSet)
	if failure, ok := errors.AsType[*value.Error](ended.err); ok && failure.Kind == kindRunFailure {
		results, hasResults = failure.Details.Get("result_set").(value.ResultSet)
	}
	if !hasResults {
		return ended
	}
	for _, result := range results {
		switch a.kind {
		case kindWrite:
			result.Action = kindUpload
		case kindWait:
			result.Action, result.Object, result.Value = a.call.Name, "wait until available", result.Value.Without("reason")
		}
	}
	failed := results.Failures()
	if len(failed) == 0 || a.options.CatchErrors {
		return ended
	}
	object := failed[0].Object
	details := value.NewHash().Set("action", value.String(a.call.Name)).Set("object", value.String(object)).Set("result_set", results)
	failure := &value.Error{Kind: a.failureKind(), Details: details}
	switch a.kind {
	case kindApply:
		var causes []string
		for _, result := range failed {
			causes = append(causes, result.Err().Msg)
		}
		failure.Msg = strings.Join(causes, "\n")
	case kindWait, kindApplyPrep:
		failure.Msg = a.call.Name + failedOn(len(failed))
	default:
		failure.Msg = a.call.Name + " '" + object + "'" + failedOn(len(failed))
	}
	ended.value, ended.err = nil, failure
	return ended
}

func failedOn(count int) string {
	if count == 1 {
		return " failed on 1 target"
	}
	return fmt.Sprintf(" failed on %d targets", count)
}

func parallelFailure(results, failedIndices value.Array) *value.Error {
	details := value.NewHash().Set("action", value.String("parallelize")).Set("failed_indices", failedIndices).Set("results", results)
	return &value.Error{Kind: kindParallelFailure, Msg: "parallel block" + failedOn(len(failedIndices)), Details: details}
}

// asBolts makes an error one that code can catch, unless it is about the run and not the call.
func asBolts(err error, kind string) error {
	if err == nil || halts(err) || isUnknown(err) || errors.Is(err, context.Canceled) {
		return err
	}
	return value.AsError(err, kind)
}

// inventoryFailure is asBolts for an error in finding or changing those targets.
func inventoryFailure(err error, targets value.Value) error {
	if err != nil && strings.ContainsAny(value.Text(targets), "*?") {
		return asBolts(err, "bolt.inventory/wildcard-error")
	}
	return asBolts(err, "bolt.inventory/validation-error")
}

// withBoltsErrors lets code catch the errors of the functions that work on the inventory.
func withBoltsErrors(functions expr.Functions) expr.Functions {
	all := maps.Clone(functions)
	for _, name := range append(targetChangers(), "get_target", "get_targets", "Target.new", "resolve_references") {
		plain := functions[name]
		if plain == nil {
			continue
		}
		all[name] = func(ctx context.Context, args []value.Value) (value.Value, error) {
			v, err := plain(ctx, args)
			if name == "resolve_references" || len(args) == 0 {
				return v, asBolts(err, kindInvalid)
			}
			return v, inventoryFailure(err, args[0])
		}
	}
	return all
}

func targetChangers() []string {
	return []string{"set_var", "set_feature", "set_config", "add_facts", "add_to_group", "remove_from_group"}
}
