package pe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
)

// This file keeps the record of a roll's round. The engine's checkpoints say which of its steps are done.

const rollingKey = "pe/rolling"

// Round is a roll that is unfinished. It is empty if there is none.
type Round struct {
	// Began also tells it from every other round.
	Began time.Time `json:"began"`
	// Node is the one that it has come to last, and Due are those that it has yet to finish with.
	Node string   `json:"node"`
	Due  []string `json:"due"`
}

// UnfinishedRound reads it.
func UnfinishedRound(j *journal.Journal) (Round, error) { return journal.Get[Round](j, rollingKey) }

// RestartRound has nothing that an unfinished round has done count any more. It still knows where that left off.
func RestartRound(j *journal.Journal) error {
	round, err := UnfinishedRound(j)
	if err != nil || round.Node == "" {
		return err
	}
	return j.Write(journal.Put(rollingKey, Round{Began: time.Now().UTC(), Node: round.Node}))
}

// beginTurn is the chore that takes a node and the roll's order. It gives the round's name.
func (f functions) beginTurn(_ context.Context, args []value.Value) (value.Value, error) {
	j := f.deployment.Journal()
	round, err := UnfinishedRound(j)
	node, _ := value.Find[*value.Target](value.Array(args))
	if err != nil || len(args) != 2 || node == nil {
		return nil, cmp.Or(err, errors.New("expects a node, and all of the roll's in their order"))
	}
	order := namesIn(args[1])
	round.Node, round.Due = node.Name, append(without(round.Due, order), order[max(0, slices.Index(order, node.Name)):]...)
	if round.Began.IsZero() {
		round.Began = time.Now().UTC()
	}
	return &runner.Chore{What: "record that the roll is at " + node.Label, Value: value.String(round.Began.Format(time.RFC3339Nano)),
		Do: func() error { return j.Write(journal.Put(rollingKey, round)) }}, nil
}

// endRoll is the chore that takes all the nodes, and those that a roll has finished with. An earlier one may have left others.
func (f functions) endRoll(_ context.Context, args []value.Value) (value.Value, error) {
	j := f.deployment.Journal()
	round, err := UnfinishedRound(j)
	if err != nil || len(args) != 2 {
		return nil, cmp.Or(err, errors.New("expects all the nodes, and those of the roll"))
	}
	all := namesIn(args[0])
	round.Due = slices.DeleteFunc(without(round.Due, namesIn(args[1])), func(name string) bool { return !slices.Contains(all, name) })
	if len(round.Due) == 0 {
		return &runner.Chore{What: "record that the round has ended", Do: func() error { return j.Write(journal.Delete(rollingKey)) }}, nil
	}
	round.Node = round.Due[0]
	return &runner.Chore{What: "record that an earlier roll is still unfinished at " + round.Node,
		Do: func() error { return j.Write(journal.Put(rollingKey, round)) }}, nil
}

func namesIn(targets value.Value) []string {
	var names []string
	for _, target := range machines.Targets(value.NewHash().Set("nodes", targets)) {
		names = append(names, target.Name)
	}
	return names
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
