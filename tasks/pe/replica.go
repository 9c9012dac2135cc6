package pe

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/remote"
)

func (c *classifier) pinned(group string) []string {
	var names []string
	for _, alternative := range alternativesOf(c.groups[group].Get("rule")) {
		if list, _ := alternative.(value.Array); isPin(alternative) {
			names = append(names, value.Text(list[2]))
		}
	}
	return names
}

// listed reads a class parameter that is a list of names, from wherever in the group it is set.
func (c *classifier) listed(group, class, parameter string) []string {
	live := c.groups[group]
	return slices.Concat(params.Texts(live.Hash("classes").Hash(class).Get(parameter)),
		params.Texts(live.Hash("config_data").Hash(class).Get(parameter)))
}

func (c *classifier) enabledReplicas() []string {
	return c.listed("PE Infrastructure", "puppet_enterprise", "ha_enabled_replicas")
}

// replicas are all that PE has any record of.
func (c *classifier) replicas() []string {
	all := slices.Concat(c.pinned("PE HA Replica"), c.listed("PE HA Master", profile+"master", "provisioned_replicas"), c.enabledReplicas())
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// roles is the task pecdm::roles. It says whether PE has been classified for
// compilers, and which replicas it has to forget.
func roles(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	c, resumed := classifier{run: run}, value.Truthy(parameters.Get("resumed"))
	if err := c.load(ctx); err != nil && resumed && ctx.Err() == nil {
		return value.NewHash().Set("reason", value.String("the console cannot be asked yet, "+
			"and no node says that it has been promoted")), nil
	} else if err != nil {
		return nil, err
	}
	live := c.pinned("PE Certificate Authority")
	if len(live) == 0 {
		return nil, conflict("the node group PE Certificate Authority has no node pinned, so PE does not say which is its primary; " +
			"pin the primary there in the console")
	}
	if !slices.Contains(live, parameters.Text("primary")) {
		return nil, promoted(parameters.Text("primary"), primary, slices.Contains(live, parameters.Text("replica")))
	}
	var obsolete []string
	for _, name := range c.replicas() {
		switch lost := slices.Contains(params.Texts(parameters.Get("lost")), name); {
		case resumed:
		case lost && !value.Truthy(parameters.Get("may_forget")):
			return nil, &runner.Stop{Kind: "pecdm/protected",
				Msg: "PE has the replica " + name + " on record, and that machine is gone or has lost its certificate. " +
					"PE has to forget it first, which cannot be undone",
				Choices: []runner.Choice{{Why: "to have PE forget it", Args: []string{"--allow-replace", "replica"}}}}
		case lost:
			obsolete = append(obsolete, name)
		case name != parameters.Text("replica"):
			return nil, conflict("PE has the replica %[1]s, which is not this deployment's; "+
				"with provider=existing give it as replica_host, "+
				"or else run 'puppet infrastructure forget %[1]s' on the primary", name)
		}
	}
	return value.NewHash().Set("classified", value.Boolean(c.groups["PE Primary A"] != nil)).Set("obsolete", value.Strings(obsolete)).
		Set("reason", value.String("PE has the primary that the deployment has")), nil
}

// replicaState is the task pecdm::replica_state.
func replicaState(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	c := classifier{run: run}
	required := value.Truthy(parameters.Get("required"))
	if err := c.load(ctx); notInstalled(err) != nil && !required {
		return notInstalled(err), nil
	} else if err != nil {
		return nil, err
	}
	wanted := parameters.Text("wanted")
	for _, name := range params.Texts(parameters.Get("names")) {
		known := slices.Contains(c.replicas(), name)
		// Never "partial": running the commands again is how half-done work is finished.
		if wanted == "forgotten" && known || wanted == "enabled" && !slices.Contains(c.enabledReplicas(), name) {
			if required {
				return nil, unhealthy("PE does not have %s as an enabled replica; finish 'pecdm provision' first, or restore a backup", name)
			}
			return finding("absent", name+" is not "+wanted), nil
		}
	}
	return finding("ok", "the replica is "+wanted), nil
}

// replication is the task pecdm::replication.
func replication(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	// A replica that has just been started needs a moment to be heard from.
	const tries, pause = 3, time.Second
	name := parameters.Text("replica")
	if units := params.Texts(parameters.Get("units")); len(units) > 0 {
		found, err := run(ctx, "pecdm::condition", value.NewHash().Set("installer", value.Boolean(false)).Set("units", value.Strings(units)))
		if err != nil || found.Text("state") != "ok" {
			return value.NewHash().Set("reason", value.String("the primary cannot tell: "+found.Text("reason"))), err
		}
	}
	for try := 1; ; try++ {
		result, err := run(ctx, "pecdm::infrastructure_status", value.NewHash())
		if err != nil {
			return nil, err
		}
		parsed, _ := value.ParseJSON([]byte(result.Text("_output")))
		rows, ok := parsed.(value.Array)
		if !ok {
			return nil, &value.Error{Kind: "pecdm/task-error",
				Msg: fmt.Sprintf("'puppet infrastructure status' did not print a list: %.200s", result.Text("_output"))}
		}
		problems := replicationProblems(rows, name)
		if problems == nil {
			return value.NewHash().Set("reason", value.String(name+" is replicating")), nil
		} else if try == tries {
			reason := "not replicating: " + strings.Join(problems, "; ") + "\nIf that lasts while its services run, " +
				"'puppet infrastructure reinitialize replica' on it copies its databases anew; pecdm never does that by itself."
			failure := &value.Error{Kind: "pecdm/not-replicating", Msg: name + " is " + reason}
			return value.NewHash().Set("reason", value.String(reason)), failure
		}
		if err := runner.Pause(ctx, nil, pause); err != nil {
			return nil, err
		}
	}
}

// replicationProblems reads both ends, since a service says "running" whether or not it replicates.
// A replica without a subscription raises no alert either, so one of its databases has to say that it has one.
func replicationProblems(rows value.Array, replica string) []string {
	var problems []string
	listed, subscribed := false, false
	for _, item := range rows {
		row, _ := item.(*value.Hash)
		own, link := row.Text("server") == replica, row.Hash("status").Hash("replication")
		status := link.Text("status")
		// PE's libraries say "running" on a replica and "active" on its source, and pglogical itself "replicating".
		flows := slices.Contains([]string{"running", "active", "replicating"}, status)
		listed, subscribed = listed || own, subscribed || own && flows
		switch alerts := replicationAlerts(row, own); {
		case own && row.Text("state") != "running":
			problems = append(problems, fmt.Sprintf("its %s is %s", row.Text("type"), row.Text("state")))
		case alerts != nil:
			problems = append(problems, alerts...)
		case own && link.Text("mode") == "replica" && status == "none":
			problems = append(problems, fmt.Sprintf("its %s has no subscription", row.Text("type")))
		case !flows && status != "" && status != "none":
			problems = append(problems, fmt.Sprintf("replication of %s is %s", row.Text("type"), status))
		}
	}
	switch {
	case !listed:
		return []string{"PE does not list it"}
	case !subscribed && problems == nil:
		return []string{"none of its services says that it replicates"}
	}
	return slices.Compact(slices.Sorted(slices.Values(problems)))
}

// replicationAlerts are all of a replica's errors, and those of other servers that are about a replica.
func replicationAlerts(row *value.Hash, ofReplica bool) []string {
	var messages []string
	alerts, _ := row.Get("alerts").(value.Array)
	for _, item := range alerts {
		alert, _ := item.(*value.Hash)
		if alert.Text("severity") == "error" && (ofReplica || strings.Contains(strings.ToLower(alert.Text("message")), "replica")) {
			messages = append(messages, alert.Text("message"))
		}
	}
	return messages
}
