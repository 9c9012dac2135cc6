package pe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

// recoveryKeeper is a Deployment that records failovers and restores.
type recoveryKeeper interface {
	phaseKeeper
	Recovery() spec.Recovery
	BeginRecovery(phase spec.Phase, recovery spec.Recovery, primaries ...string) error
	SwapSides(fenced *spec.Fenced) error
	Unfence() error
	FormerPrimaries() []string
}

// keeper is nil for a deployment that records no phase.
func (f functions) keeper() recoveryKeeper {
	keeper, _ := f.deployment.(recoveryKeeper)
	return keeper
}

// takeover is a failover, at whichever point a run finds it.
type takeover struct {
	// old is the primary that gives way, and next the one that takes over. Old is nil if nothing more is to be done about it.
	old, next *node
	recovery  spec.Recovery
	// recorded is set once the deployment has next as its primary.
	recorded bool
}

func (o takeover) promoted() bool { return o.next.liveRole() == primary }

// needsFence is false for an old primary that someone has made the replica of the new one.
func (o takeover) needsFence() bool { return !o.recorded && o.old.liveRole() != replica }

// oldName comes from the replica if the machine is gone, since on AWS its name went with it.
func (o takeover) oldName() string {
	if o.old.Name == o.old.Label {
		return cmp.Or(o.recovery.Predecessor, o.next.found.Text("server"))
	}
	return o.old.Name
}

// takeover says why there can be no failover, if so. With fenced, the operator vouches that the old primary is off.
func (t *topology) takeover(recovery spec.Recovery, fenced bool) (takeover, error) {
	o := takeover{old: t.primary, recovery: recovery}
	if recovery.Successor == t.primary.Name || t.former != nil {
		o.old, o.next, o.recorded = t.former, t.primary, true
		if t.primary.is("serves") {
			return o, nil
		}
	}
	if o.recorded || !t.has(replica) {
		return o, &runner.Stop{Kind: KindNoReplica, Msg: "this deployment has no replica that could take over"}
	}
	o.next = t.in(replica)[0]
	if err := t.unfitToTakeOver(o); err != nil {
		return o, err
	}
	outOfReach := o.old.assumed() && o.old.Presence == value.Running && o.old.Vars.Text("provider") != "local"
	if outOfReach && !fenced && !recovery.Fenced {
		return o, &runner.Stop{Kind: "pecdm/not-fenced",
			Msg: fmt.Sprintf("the primary %s does not answer, so pecdm cannot stop it, and it may still be running. "+
				"Two primaries would sign different certificates with the same serial numbers", o.old),
			Choices: []runner.Choice{{Why: "once you have switched it off yourself, and it will stay off", Args: []string{"fenced=true"}}}}
	}
	return o, nil
}

// KindNoReplica is the kind of the stop for a failover with no replica, or with one that cannot take over.
const KindNoReplica = "pecdm/no-replica"

func (t *topology) unfitToTakeOver(o takeover) error {
	n := o.next
	stop := func(why string, choices ...runner.Choice) error {
		if o.recovery.Successor != "" && o.old.Presence != value.Absent {
			choices = append(choices, instead("to call the failover off, and go back to the old primary", "failover", "cancel=true"))
		}
		return &runner.Stop{Kind: KindNoReplica, Msg: fmt.Sprintf("the replica %s cannot take over: %s", n, why), Choices: choices}
	}
	switch {
	case n.Presence == value.Absent:
		return stop("its machine does not exist")
	case n.Presence == value.Stopped:
		return stop("it is stopped", failingOver(n.Target))
	case n.found == nil:
		return stop("it does not answer", runner.Choice{Why: "once it does"})
	case o.promoted():
		return nil
	case !n.is("serves") || !n.holdsRole():
		return stop("it has not been set up as a replica, or has lost its certificate")
	case t.lostDatabaseOf(n) != nil:
		return stop("its database node " + t.lostDatabaseOf(n).Label + " does not exist")
	}
	var renewal []runner.Choice
	if o.old.is("serving") {
		renewal = []runner.Choice{{Why: "to renew it first", First: []string{"renew", n.Label}}}
	}
	_, expired := firstExpired(credentialsOf(n.found), time.Now())
	switch {
	case expired:
		return stop("its certificate, or what it has of the CA, has expired", renewal...)
	case t.renewing(n):
		return stop("the renewal of its certificate is unfinished", renewal...)
	case revokedIn(revocationLists(t.known+t.knownOfCA()), n.certificate):
		return stop("the CA has revoked its certificate")
	}
	return nil
}

// lostDatabaseOf is a server's database node if that is gone. Only a primary can give a new one its certificate.
func (t *topology) lostDatabaseOf(server *node) *node {
	if host := t.databaseOf(server); host != nil && host.Presence == value.Absent {
		return host
	}
	return nil
}

// stakes are what the operator is asked about.
func (o takeover) stakes() []string {
	var lines []string
	switch {
	case !o.needsFence():
		lines = append(lines, o.oldName()+" has been made the replica, and stays so")
	case o.old.Presence == value.Running && o.old.found == nil && o.old.Vars.Text("provider") != "local":
		lines = append(lines, o.oldName()+" is taken to be off, on your word")
	case o.old.Presence == value.Running:
		lines = append(lines, o.oldName()+" will be stopped, and is never the primary again unless it is rebuilt")
	default:
		lines = append(lines, o.oldName()+" is not running, and has to stay off")
	}
	if o.promoted() {
		return append(lines, o.next.Name+" has been promoted already, which is recorded")
	}
	return append(lines, o.next.Name+" is promoted, which cannot be undone; what had not yet reached it from the primary is lost")
}

// readTakeover takes the machines, the survey and the parameter 'fenced'.
func (f functions) readTakeover(args []value.Value) (*topology, takeover, error) {
	if len(args) != 3 || f.keeper() == nil {
		return nil, takeover{}, errors.New("expects the machines, the results of pecdm::survey, and whether the old primary is fenced")
	}
	t, err := surveyed(args[:2])
	if err != nil {
		return nil, takeover{}, err
	}
	t.known, _ = f.deployment.Lookup(knownEntry)
	o, err := t.takeover(f.keeper().Recovery(), value.Truthy(args[2]))
	return t, o, err
}

// surveyed is readTopology for a plan function that has been given the machines and the survey.
func surveyed(args []value.Value) (*topology, error) {
	if len(args) != 2 {
		return nil, errors.New("expects the machines and the results of pecdm::survey")
	}
	hashes, err := machines.Hashes(args[:1], 1)
	if err != nil {
		return nil, err
	}
	return readTopology(hashes[0], args[1])
}

// takeoverSettings is the plan function that says what a failover has left to do.
func (f functions) takeoverSettings(_ context.Context, args []value.Value) (value.Value, error) {
	t, o, err := f.readTakeover(args)
	if err != nil {
		return nil, err
	}
	options := optionsOf(f.deployment.Parameters())
	var toFence, toPromote nodes
	// One that was off when the failover began may have been started since.
	if o.needsFence() && (!o.recovery.Fenced || o.old.found != nil) && o.old.Presence == value.Running {
		toFence = nodes{o.old}
	}
	if !o.promoted() {
		toPromote = nodes{o.next}
	}
	describe := func(n *node) value.Value {
		target := t.withNeeds(n, options)
		target.Facts.Set("answers", value.Boolean(n.found != nil)).Set("promoting", value.Boolean(n.is("promoting"))).
			Set("serving", value.Boolean(n.is("serving")))
		return target
	}
	toStop := toFence
	if o.needsFence() && !o.promoted() && o.old.Presence == value.Running {
		toStop = nodes{o.old}
	}
	return value.NewHash().Set("to_fence", toFence.each(describe)).Set("to_stop", toStop.each(describe)).
		Set("to_promote", toPromote.each(describe)).Set("begun", value.Boolean(o.recovery.Successor != "")), nil
}

// beginFailover is the chore that records a failover before the old primary is touched, and what its CA has revoked.
func (f functions) beginFailover(_ context.Context, args []value.Value) (value.Value, error) {
	t, o, err := f.readTakeover(args)
	if err != nil || o.recorded {
		return &runner.Chore{}, err
	}
	chore := f.noting(t.knownOfCA())
	if o.recovery.Successor != o.next.Name {
		recovery := spec.Recovery{Began: time.Now().UTC(), Predecessor: o.oldName(), Successor: o.next.Name}
		also(chore, "record that the deployment is failing over", func() error {
			return f.keeper().BeginRecovery(spec.FailingOver, recovery, o.oldName(), o.next.Name)
		})
		rehearsed(chore)
	}
	return chore, nil
}

// fenced is the chore that records that the old primary cannot serve, so that a rerun need not reach it.
func (f functions) fenced(context.Context, []value.Value) (value.Value, error) {
	if f.keeper() == nil || f.keeper().Recovery().Successor == "" || f.keeper().Recovery().Fenced {
		return &runner.Chore{}, nil
	}
	recovery := f.keeper().Recovery()
	recovery.Fenced = true
	return &runner.Chore{What: "record that the old primary is fenced",
		Do: func() error { return f.keeper().BeginRecovery(spec.FailingOver, recovery) }}, nil
}

// swapSides is the chore that records the new roles.
func (f functions) swapSides(_ context.Context, args []value.Value) (value.Value, error) {
	_, o, err := f.readTakeover(args)
	if err != nil || o.recorded {
		return &runner.Chore{}, err
	}
	var fenced *spec.Fenced
	members := []journal.Change{journal.Delete(memberPrefix + o.next.Name)}
	if o.needsFence() {
		fenced = &spec.Fenced{Name: o.oldName(), ID: o.old.ID, At: time.Now().UTC()}
		members = append(members, journal.Put(memberPrefix+o.oldName(), primary), journal.Put(vacantKey, fenced.At.Format(time.RFC3339)))
	}
	swap := func() error {
		if err := f.deployment.Journal().Write(members...); err != nil {
			return err
		}
		return f.keeper().SwapSides(fenced)
	}
	// Later lines name the machines by their new aliases, so this one is shown.
	what := "swap the aliases, so that 'primary' means " + o.next.Name + " from here on"
	return rehearsed(&runner.Chore{What: what, Do: swap}), nil
}

// rehearsed has a dry run do a chore too. Its deployment keeps the writes in memory, and the steps that follow are shown as they would be.
func rehearsed(chore *runner.Chore) *runner.Chore {
	chore.Preview = func() (value.Value, error) { return nil, chore.Do() }
	return chore
}

// reconnectSettings is settings for the plan pecdm::reconnect. It leaves out the nodes that cannot be worked on, and names them.
func (f functions) reconnectSettings(_ context.Context, args []value.Value) (value.Value, error) {
	t, err := surveyed(args)
	if err != nil || f.keeper() == nil {
		return nil, cmp.Or(err, errors.ErrUnsupported)
	}
	parameters := f.deployment.Parameters()
	s := situation{topology: t, parameters: parameters, options: optionsOf(parameters)}
	s.pool = cmp.Or(s.options.Get(params.PoolOption), s.pool)
	// An upgrade that lost its primary has left some nodes ahead of the new one, which cannot give them a catalog.
	isReady := func(n *node) bool {
		sameVersion := n.role == agent || n.found.Text("version") == t.primary.found.Text("version")
		return n.role == primary || n.found != nil && n.certified() && sameVersion
	}
	former, err := formerNodes(f.deployment.Journal(), t.nodes)
	if err != nil {
		return nil, err
	}
	settings := f.repointing(t)
	return settings.
		Set("nodes", t.where(isReady).each(s.asSurveyed)).
		Set("topology", s.classification(s.options)).
		Set("former", value.Strings(former.in(primary).names())).
		Set("ca", f.catchingUp(t, "", f.keeper().Recovery().Began)).
		Set("puppet_timeout", cmp.Or(parameters.Get("puppet_timeout"), value.Value(value.Integer(1200)))), nil
}

// repointing tells the topology of former primaries, and begins settings with what install/repoint.steps.yaml is given.
func (f functions) repointing(t *topology) *value.Hash {
	t.formerNames = f.otherPrimaries(t)
	return value.NewHash().Set("former_primaries", value.Strings(t.formerNames)).Set("roles_conf", t.installers().byName(t.rolesConf))
}

func (f functions) otherPrimaries(t *topology) []string {
	if f.keeper() == nil {
		return nil
	}
	return slices.DeleteFunc(f.keeper().FormerPrimaries(), func(name string) bool { return name == t.primary.Name })
}

// endRecovery is the chore that ends a failover or a restore. It is given whether an upgrade is unfinished on the primary.
func (f functions) endRecovery(_ context.Context, args []value.Value) (value.Value, error) {
	if slices.ContainsFunc(args, value.Truthy) {
		return f.advance(spec.Upgrading, spec.FailingOver), nil
	}
	return f.advance(spec.Installed, spec.FailingOver, spec.Restoring), nil
}

// unfence is the chore that lets a former primary join as the replica, once PE has been removed from it.
func (f functions) unfence(context.Context, []value.Value) (value.Value, error) {
	if f.keeper() == nil {
		return &runner.Chore{}, nil
	}
	return &runner.Chore{What: "record that the former primary is empty", Do: f.keeper().Unfence}, nil
}

// oldPrimary is the plan function that gives the primary to go back to, if a failover can still be called off.
func (f functions) oldPrimary(_ context.Context, args []value.Value) (value.Value, error) {
	t, err := surveyed(args)
	if err != nil {
		return nil, err
	}
	finish := instead("to finish the failover", "failover")
	stop := func(why string, choices ...runner.Choice) (value.Value, error) {
		return nil, &runner.Stop{Kind: "pecdm/conflict", Msg: "the failover cannot be called off: " + why, Choices: choices}
	}
	if f.keeper() == nil || f.keeper().Recovery().Successor == t.primary.Name || !t.has(replica) {
		return stop("the replica has been promoted", finish)
	}
	switch n := t.in(replica)[0]; {
	case n.assumed():
		return stop("the replica cannot be asked whether it has been promoted", runner.Choice{Why: "once it answers, or has been deleted"})
	case n.liveRole() == primary || n.is("promoting"):
		return stop("the replica's promotion has begun", finish,
			runner.Choice{Why: "if that cannot be finished, once you have deleted the replica"})
	case t.primary.Presence == value.Stopped:
		return stop("the old primary is stopped", machines.Starting(t.primary.Target, "to start it"))
	case !t.primary.is("serves"):
		return stop("the old primary is lost, or does not answer", finish)
	}
	return situation{topology: t, options: optionsOf(f.deployment.Parameters())}.asSurveyed(t.primary), nil
}
