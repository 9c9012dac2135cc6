package pe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/suggest"
	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/spec"
)

// renewalScene is a deployment as a renewal finds it. Any node but the primary may be down or expired.
type renewalScene struct {
	*topology
	options  options
	surveyed value.Value
	now      time.Time
	// busy is set if an upgrade, a restore or a failover is waiting for this renewal.
	busy bool
	// extending is set if the CA's certificates and lists are about to be replaced on every node.
	extending bool
	// renewed are the nodes whose own certificates are about to be.
	renewed nodes
}

// readScene takes the machines and the survey, and reports what rules out any renewal.
func (f functions) readScene(built, surveyed value.Value) (*renewalScene, error) {
	hashes, err := machines.Hashes([]value.Value{built}, 1)
	if err != nil {
		return nil, err
	}
	t, err := readTopology(hashes[0], surveyed)
	if err != nil {
		return nil, err
	}
	s := &renewalScene{topology: t, options: optionsOf(f.deployment.Parameters()), surveyed: surveyed, now: time.Now()}
	t.formerNames = f.otherPrimaries(t)
	// An upgrade, a restore or a failover cannot be finished while something has expired, so that renewal comes first.
	busy := f.unfinishedWork()
	if to := t.where(func(n *node) bool { return !t.lags(n) }).upgradingTo(); busy == nil && to != "" {
		busy = unfinishedUpgrade(to)
	}
	if busy != nil && !slices.ContainsFunc(s.nodes, s.isOverdue) {
		return nil, busy
	}
	s.busy = busy != nil
	return s, cmp.Or(t.failover(), s.unenrolled(t.primary).stop())
}

// isOverdue reports whether something that a node holds has expired, or is half renewed.
func (s *renewalScene) isOverdue(n *node) bool {
	_, expired := firstExpired(credentialsOf(n.found), s.now)
	return expired || s.renewing(n)
}

// unfinishedWork says which command comes first, unless the deployment is simply installed.
func (f functions) unfinishedWork() error {
	keeper, ok := f.deployment.(phaseKeeper)
	if !ok {
		return nil
	}
	phase := keeper.Phase()
	stop := &runner.Stop{Kind: "pecdm/conflict", Msg: fmt.Sprintf("the deployment is %s, and nothing is renewed meanwhile", phase)}
	switch phase {
	case spec.Installed:
		return nil
	case spec.Upgrading:
		text, _ := f.deployment.Lookup(begunEntry)
		parsed, _ := value.ParseJSON([]byte(text)) // an upgrade keeps its parameters before it changes anything
		begun, _ := parsed.(*value.Hash)
		return unfinishedUpgrade(cmp.Or(begun.Text("version"), f.deployment.Parameters().Text("version")))
	case spec.Restoring:
		stop.Kind, stop.Choices = "pecdm/restore-unfinished", []runner.Choice{instead("to finish it", "restore")}
	case spec.FailingOver:
		stop.Kind, stop.Choices = "pecdm/failover-unfinished", []runner.Choice{instead("to finish it", "failover")}
	default:
		stop.Msg = "no provision has yet seen a CA on the primary, so there is nothing to renew"
		stop.Choices = []runner.Choice{instead("to install it, or to find the one that is there", "provision")}
	}
	return stop
}

// nodeRenewal is the plan function that works out what the renewal of one node is
// given, or else says why it may not begin. It takes the machines, the survey and the node's name.
func (f functions) nodeRenewal(_ context.Context, args []value.Value) (value.Value, error) {
	if len(args) != 3 {
		return nil, errors.New("expects the machines, the results of pecdm::survey and a node's name")
	}
	s, err := f.readScene(args[0], args[1])
	if err != nil {
		return nil, err
	}
	n, err := s.called(value.Text(args[2]))
	if err != nil {
		return nil, err
	}
	s.renewed = nodes{n}
	if err := s.inTheWayOf(n).stop(); err != nil {
		return nil, err
	}
	if err := refusedWildcard(n, n.certificate.DNSNames); err != nil {
		return nil, err
	}
	return value.NewHash().
		Set("primary", s.describe(s.primary)).
		Set("node", s.describeRenewed(n, n.certificate.DNSNames)).
		Set("may_save", value.Boolean(s.maySave())).
		Set("left", s.leftAfter(n).data(true)), nil
}

func (s *renewalScene) called(name string) (*node, error) {
	known := []string{"ca"}
	for _, n := range s.nodes {
		if slices.Contains(n.Names(), name) {
			return n, nil
		}
		known = append(known, n.Names()...)
	}
	return nil, badInput(fmt.Errorf("there is no node '%s'%s", name, suggest.Hint(name, known)))
}

// refusedWildcard keeps a certificate from being revoked for one that the CA would then not sign.
func refusedWildcard(n *node, names []string) error {
	i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, "*") })
	if i < 0 || n.role == primary {
		return nil
	}
	return badInput(fmt.Errorf("the certificate of %s (%s) would have the name %s, and Puppet's CA signs no request with a wildcard; "+
		"list the names themselves in 'dns_alt_names'", n, n.role, names[i]))
}

// caRenewal is nodeRenewal for the CA. In place of a name it takes what pecdm::ca_bundle found.
func (f functions) caRenewal(_ context.Context, args []value.Value) (value.Value, error) {
	if len(args) != 3 {
		return nil, errors.New("expects the machines, and the results of pecdm::survey and pecdm::ca_bundle")
	}
	s, err := f.readScene(args[0], args[1])
	if err != nil {
		return nil, err
	}
	results, _ := args[2].(value.ResultSet)
	bundle := resultOf(results, s.primary.Target)
	switch {
	case bundle == nil:
		return nil, errors.New("expects the primary's result of pecdm::ca_bundle")
	case !bundle.OK():
		return nil, bundle.Err()
	case bundle.Value.Has("obstacle"):
		return nil, &runner.Stop{Kind: "pecdm/conflict", Msg: bundle.Value.Text("obstacle"),
			Choices: []runner.Choice{instead("to see how the nodes stand, once you have", "status")}}
	}
	s.extending = true
	// An expired CA gives out no list, and the one that PE gives out leaves out the agents.
	lists := revocationLists(bundle.Value.Text("revocations"))
	for _, n := range s.where(func(n *node) bool { return n.certificate != nil }) {
		n.revoked = revokedIn(lists, n.certificate)
		if record := recordOf(s.primary.found, n.Name); record.covers(n.certificate) {
			n.revoked = record.stopped(lists)
		}
	}
	if err := s.unenrolled(s.primary).stop(); err != nil {
		return nil, err
	}

	reached := s.where(func(n *node) bool { return s.unenrolled(n) == nil })
	unreached := s.where(func(n *node) bool { return n.found == nil && n.Presence != value.Absent })
	outside := s.where(func(n *node) bool { return !slices.Contains(reached, n) && !slices.Contains(unreached, n) })
	var left hindrances
	for _, n := range s.inOrderOfNeed() {
		if !slices.Contains(outside, n) {
			left = append(left, s.unwell(n)...)
		}
	}
	return value.NewHash().
		Set("primary", s.describe(s.primary)).
		Set("nodes", reached.each(s.describe)).
		Set("outside", outside.each(func(n *node) value.Value { return value.String(s.unenrolled(n)[0].problem) })).
		Set("may_save", value.Boolean(s.maySave())).
		Set("all_reached", value.Boolean(len(unreached) == 0)).
		Set("left", left.data(len(unreached) == 0)), nil
}

// maySave reports whether the primary will be fit for a backup after this renewal.
func (s *renewalScene) maySave() bool { return !s.busy && s.canWork(s.primary) }

// describe is withNeeds, with what plans/renew.yaml explains.
func (s *renewalScene) describe(n *node) value.Value {
	target := s.withNeeds(n, s.options)
	caUnits := []string{postgreSQL, puppetServer}
	if s.open {
		caUnits = []string{"puppetserver"}
	}
	target.Vars.Set("holder_units", value.Strings(n.holderUnits())).Set("ca_units", value.Strings(caUnits))
	// The operation that is waiting starts and verifies the nodes itself.
	target.Facts.
		Set("joining", value.Boolean(s.busy || n.unfinished())).
		Set("can_work", value.Boolean(!s.busy && s.canWork(n))).
		Set("gets_catalog", value.Boolean(!s.busy && s.getsCatalog(n)))
	return target
}

// describeRenewed adds what a new certificate with those names is made from.
func (s *renewalScene) describeRenewed(n *node, names []string) value.Value {
	record, superseded := recordOf(s.primary.found, n.Name), ""
	if record.issued != nil && record.reusable(n.certificate, names, s.now) == nil {
		superseded = certificatesPEM(record.issued)
	}
	target, _ := s.describe(n).(*value.Target)
	target.Vars.
		Set("certificate", value.String(certificatesPEM(n.certificate))).
		Set("names", value.Strings(names)).
		Set("superseded", value.String(superseded))
	return target
}
