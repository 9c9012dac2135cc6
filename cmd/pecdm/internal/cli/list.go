package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"pecdm/cmd/pecdm/internal/console"
	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/cmd/pecdm/internal/registry"
	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner/secret"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

const (
	// askLimit is how long one deployment's Terraform may take to tell of its machines.
	askLimit = 2 * time.Minute
	// askAtOnce bounds them, since each cloud provider's process takes much memory.
	askAtOnce = 3
)

// register keeps the user's list of deployments true. A run does not fail for its sake.
func (inv *invocation) register() { register(inv.deployment) }

func register(d *deployment.Deployment) {
	if d == nil {
		return
	}
	entry := registry.Entry{State: d.State(), Name: d.Name, Provider: spec.ShapeOf(d.Parameters()).Provider}
	switch {
	case !d.Locked() || !d.Exists():
	case !d.Destroyed().IsZero() || d.Moved():
		_ = registry.Remove(entry)
	default:
		_ = registry.Add(entry)
	}
}

func (inv *invocation) listDeployments(ctx context.Context, words []string) error {
	if len(words) > 0 {
		return errors.New("'pecdm list' takes no arguments")
	}
	// Those at hand may have been moved or copied here, and so not be on record.
	var here []registry.Entry
	if err := inv.openDeployment(false); inv.deployment == nil {
		return err
	}
	siblings, err := inv.deployment.ListSiblings()
	if err != nil {
		return fmt.Errorf("cannot list the deployments in %s: %w; mend that, or give another --state", inv.deployment.State(), err)
	}
	for _, name := range append(siblings, inv.deployment.Name) {
		here = append(here, registry.Entry{State: inv.deployment.State(), Name: name})
	}
	entries, err := registry.All(here...)
	if err != nil {
		return err
	}
	found := make([]*value.Hash, len(entries))
	var asking errgroup.Group
	asking.SetLimit(askAtOnce)
	for i, entry := range entries {
		asking.Go(func() error {
			found[i] = inv.describeDeployment(ctx, entry)
			return ctx.Err()
		})
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	listed, rows := value.Array{}, [][]string{{"NAME", "PROVIDER", "AGE", "MACHINES", "STATE"}}
	for _, d := range found {
		if d == nil {
			continue
		}
		listed = append(listed, d)
		rows = append(rows, []string{d.Text("name"), cmp.Or(d.Text("provider"), "-"), age(d.Text("created")),
			tallyMachines(d) + tallyStanding(d), d.Text("state")})
		if problem := d.Text("error"); problem != "" {
			inv.console.Warn(fmt.Sprintf("'%s' in %s: %s", d.Text("name"), d.Text("state"), problem))
		}
	}
	if len(listed) == 0 {
		inv.console.Report("You have no deployments. 'pecdm provision provider=local' makes one on this machine.")
	} else {
		inv.console.Table(rows)
	}
	inv.printResult(value.NewHash().Set("deployments", listed))
	return nil
}

// describeDeployment is nil for one that is no more.
func (inv *invocation) describeDeployment(ctx context.Context, entry registry.Entry) *value.Hash {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	other := &invocation{command: inv.command, workDir: inv.workDir, flags: flags{state: entry.State, name: entry.Name}, ctx: ctx,
		keys: &store.Keyring{Passphrase: inv.keys.Passphrase, IdentityFiles: inv.keys.IdentityFiles,
			DefaultFiles: inv.keys.DefaultFiles},
		console: &console.Console{In: inv.console.In, Out: io.Discard, Err: io.Discard, Secrets: &secret.Redactor{},
			Draining: inv.console.Draining}}
	defer other.close(ctx)
	described := texts("name", entry.Name, "state", entry.State, "provider", entry.Provider,
		"created", "", "machines", "", "running", "", "standing", "", "stopped_at", "", "error", "")
	failed := func(err error) *value.Hash {
		first, _, _ := strings.Cut(other.console.Secrets.Text(err.Error()), "\n")
		return described.Set("error", value.String(first))
	}
	if err := other.openDeployment(false); other.deployment != nil && other.deployment.Moved() {
		_ = registry.Remove(entry) // it is left out either way
		return nil
	} else if err != nil {
		return failed(err)
	}
	d := other.deployment
	hasNodes, err := d.HasLocalNodes()
	if err != nil {
		return failed(err)
	}
	switch {
	case !d.Exists() && entry.Provider != "" && entry.Provider != spec.Existing:
		path, _ := entry.Path() // it was read from there
		return failed(fmt.Errorf("it is gone from there, and was never destroyed; "+
			"if it was moved, or its machines are gone too, delete %s", path))
	case !d.Destroyed().IsZero() && hasNodes:
		return failed(errors.New("it is destroyed, but its local nodes are still on this machine; run 'pecdm destroy' here"))
	case !d.Exists() || !d.Destroyed().IsZero():
		_ = registry.Remove(entry) // it is left out either way
		return nil
	}
	shape := spec.ShapeOf(d.Parameters())
	described = described.Merge(texts("provider", shape.Provider, "created", d.Created().Format(time.RFC3339)))
	described.Set("stopped_at", stoppedAt(d))
	if err := d.CheckVariables(); err != nil {
		return failed(err)
	}
	manager, err := other.start(ctx)
	if err != nil {
		return failed(err)
	}
	standing, err := manager.Standing(ctx)
	if err != nil {
		return failed(err)
	}
	described.Set("standing", standingJSON(standing))
	if d.Variables() == nil {
		return described.Set("machines", value.Integer(0)).Set("running", value.Integer(0))
	}
	described.Set("machines", value.Integer(len(d.Aliases())))
	if shape.Existing {
		return described
	}
	found, err := other.findMachines(ctx)
	if err != nil {
		return failed(err)
	}
	presence := map[value.Presence]value.Integer{}
	for _, target := range found.Targets {
		presence[target.Presence]++
	}
	return described.Set("machines", presence[value.Running]+presence[value.Stopped]).Set("running", presence[value.Running])
}

func tallyMachines(d *value.Hash) string {
	switch all, running := d.Get("machines"), d.Get("running"); {
	case all == nil:
		return "unknown"
	case all == value.Integer(0):
		return "none"
	case running == nil:
		return value.Text(all) + ", not asked"
	case running == value.Integer(0) && d.Get("stopped_at") != nil:
		return value.Text(all) + " stopped on purpose"
	default:
		return value.Text(running) + " of " + value.Text(all) + " running"
	}
}

// tallyStanding counts the resources of the user's own terraform steps.
func tallyStanding(d *value.Hash) string {
	count := 0
	workspaces, _ := d.Get("standing").(value.Array)
	for _, item := range workspaces {
		workspace, _ := item.(*value.Hash)
		resources, _ := workspace.Get("resources").(value.Array)
		count += len(resources)
	}
	switch {
	case len(workspaces) == 0:
		return ""
	case count == 0:
		return "; perhaps some in your own Terraform"
	}
	return fmt.Sprintf("; %d in your own Terraform", count)
}

func age(created string) string {
	const day = 24 * time.Hour
	when, err := time.Parse(time.RFC3339, created)
	switch since := time.Since(when); {
	case err != nil:
		return "-"
	case since < time.Hour:
		return fmt.Sprintf("%dm", max(since, 0)/time.Minute)
	case since < 2*day:
		return fmt.Sprintf("%dh", since/time.Hour)
	default:
		return fmt.Sprintf("%dd", since/day)
	}
}
