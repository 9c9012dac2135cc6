package pe

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pecdm/runner"
	"pecdm/runner/value"
)

// backupSource is the plan function that says which nodes a backup is taken from, and what its manifest is to say of them.
// It takes the machines, the survey and the scope.
func backupSource(_ context.Context, args []value.Value) (value.Value, error) {
	if len(args) != 3 {
		return nil, errors.New("expects the machines, the results of pecdm::survey, and the scope")
	}
	t, err := surveyed(args[:2])
	if err != nil {
		return nil, err
	}
	holders := nodes{t.primary}
	if t.has(database) && args[2] == value.String("all") {
		holders = append(holders, t.databaseHost(t.primary.letter)...)
	}
	if err := cmp.Or(t.failover(), t.unfitToBackUp(holders, args[1])); err != nil {
		return nil, err
	}
	found := t.primary.found
	edition, version := "enterprise", found.Text("version")
	if t.open {
		edition, version = "open", found.Text("open_version")
	}
	listed := t.each(func(n *node) value.Value {
		return value.NewHash().Set("name", value.String(n.Name)).Set("alias", value.String(n.Label)).Set("group", value.String(n.letter))
	})
	about := value.NewHash().Set("edition", value.String(edition)).Set("version", value.String(version)).
		Set("platform", found.Get("platform")).Set("nodes", listed).
		Set("authority", value.String(cmp.Or(found.Text("served_authority"), found.Text("authority")))).
		Set("revocations", value.String(cmp.Or(found.Text("revocations"), found.Text("revocations_copy"))))
	return value.NewHash().Set("nodes", holders.each(t.asHolder)).Set("about", about), nil
}

// unfitToBackUp keeps an empty or half-made node from giving a backup that would pass for the newest good one.
func (t *topology) unfitToBackUp(holders nodes, survey value.Value) error {
	for _, n := range holders {
		var problem string
		switch {
		case n.Presence == value.Absent:
			problem = "its machine does not exist"
		case n.Presence == value.Stopped:
			problem = "it is stopped"
		case n.found == nil:
			problem = "it does not answer: " + whyUnseen(survey, n)
		case n.found.Text("upgrading") != "":
			return unfinishedUpgrade(n.found.Text("upgrading"))
		case n.certificate == nil || !t.open && !n.installed() || n.role == primary && !n.is("serves"):
			problem = "it is not installed"
		case n.is("unfilled") || n.is("awaits_database"):
			problem = "PuppetDB's database is not ready"
		default:
			continue
		}
		return &runner.Stop{Kind: "pecdm/unhealthy", Msg: fmt.Sprintf("no backup was taken of %s (%s), since %s", n, n.role, problem),
			Choices: []runner.Choice{seeingStatus()}}
	}
	return nil
}

// asHolder is the node's target, with what pecdm::pack is to take from it.
func (t *topology) asHolder(n *node) value.Value {
	holds := string(n.role)
	if t.open {
		holds = "open"
	} else if !t.has(database) {
		holds = "primary_and_database"
	}
	target := *n.Target
	target.Vars = n.Vars.Merge(nil).Set("holds", value.String(holds))
	return &target
}
