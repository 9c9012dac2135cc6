package pe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

// rollOrder is the plan function that gives a roll's nodes in their order, and refuses a deployment
// that is not healthy. It takes the machines, their survey, what pecdm::report makes of them, and the targets.
func (f functions) rollOrder(_ context.Context, args []value.Value) (value.Value, error) {
	if len(args) != 4 {
		return nil, errors.New("expects the machines, their survey, their report and the targets")
	}
	hashes, err := machines.Hashes([]value.Value{args[0], args[2]}, 2)
	if err != nil {
		return nil, err
	}
	t, err := readTopology(hashes[0], args[1])
	if err != nil {
		return nil, err
	}
	wanted := namesIn(args[3])
	order := t.standbyFirst().where(func(n *node) bool { return slices.Contains(wanted, n.Name) })
	if len(order) != len(wanted) {
		return nil, badInput(errors.New("parameter 'targets' has some that are none of the deployment's nodes"))
	}
	order, err = f.resumeRoll(t, order, unwellIn(hashes[1]))
	if err != nil {
		return nil, err
	}
	o := options{params.Options{Hash: f.deployment.Parameters().Hash(params.Extra).Merge(nil)}}
	withNeeds := func(n *node) value.Value { return t.withNeeds(n, o) }
	return order.each(func(n *node) value.Value {
		target := t.withNeeds(n, o)
		target.Vars.Set("relies_on", t.standingIn(n).each(withNeeds)).Set("affects", t.affectedBy(n).each(withNeeds))
		return target
	}), nil
}

// standbyFirst ends each side with its server, so that a bad command meets the nodes that matter least first.
func (t *topology) standbyFirst() nodes {
	var order nodes
	for _, letter := range []string{otherLetter(t.primary.letter), t.primary.letter} {
		for _, role := range []spec.Role{compiler, database, replica, primary} {
			order = append(order, t.in(role).on(letter)...)
		}
	}
	return append(order, t.in(agent)...)
}

// standingIn are the nodes that have to serve while this one is down.
func (t *topology) standingIn(n *node) nodes {
	if n.role == compiler || n.role == agent {
		return nil
	}
	return t.in(primary, replica, database).on(otherLetter(n.letter))
}

// affectedBy are a node and those whose services need it.
func (t *topology) affectedBy(n *node) nodes {
	return t.where(func(other *node) bool {
		return other == n || other.role != agent && slices.Contains(t.databaseHost(other.letter), n)
	})
}

// unwellIn says, by name, what is wrong with each node of a report that is not as it should be.
func unwellIn(reported *value.Hash) *value.Hash {
	unwell := value.NewHash()
	listed, _ := reported.Get("nodes").(value.Array)
	for _, item := range listed {
		n, _ := item.(*value.Hash)
		if health := n.Text("health"); health != "healthy" && health != Fenced {
			line := fmt.Sprintf("%s (%s) is %s: %s", n.Text("name"), n.Text("role"), health, n.Text("reason"))
			unwell.Set(n.Text("name"), value.String(line))
		}
	}
	return unwell
}

// resumeRoll lets only the node at which the last roll left off be unwell, with those that depend on it.
// That node then goes first, and so does one on which the last roll's command may still be running.
func (f functions) resumeRoll(t *topology, order nodes, unwell *value.Hash) (nodes, error) {
	left, err := UnfinishedRound(f.deployment.Journal())
	name := left.Node
	checkpoints, listErr := runner.Checkpoints(f.deployment.Journal())
	if err := errors.Join(err, listErr); err != nil {
		return nil, err
	}
	isLast := func(n *node) bool { return n.Name == name }
	open := slices.ContainsFunc(checkpoints, func(c runner.Checkpoint) bool {
		return c.Plan == "pecdm::roll" && c.Target == name && c.Status == "started"
	})
	last, excused := order.where(isLast), nodes{}
	for _, n := range last {
		excused = t.affectedBy(n)
		// Only the primary can say that the replica replicates.
		if slices.Contains(excused, t.primary) && unwell.Has(t.primary.Name) {
			excused = append(excused, t.in(replica)...)
		}
	}
	var lines []string
	for _, line := range unwell.Without(excused.names()...).All() {
		lines = append(lines, value.Text(line))
	}
	switch {
	case lines != nil:
		mend := runner.Choice{Why: "to mend what can be mended first", First: []string{"provision"}}
		if t.primary.Presence == value.Absent {
			mend = seeingStatus()
		}
		return nil, &runner.Stop{Kind: "pecdm/not-healthy", Choices: []runner.Choice{mend},
			Msg: "a roll begins only on a healthy deployment.\n" + strings.Join(lines, "\n")}
	case open && len(last) == 0 && len(t.where(isLast)) > 0:
		return nil, &runner.Stop{Kind: "pecdm/roll-unfinished", Choices: []runner.Choice{{Why: "once that roll has finished"}},
			Msg: "the last roll may still be at work on " + name + ". Run it again, with its own command, and it finishes"}
	case open || unwell.Len() > 0:
		return append(last, slices.DeleteFunc(order, isLast)...), nil
	}
	return order, nil
}
