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
	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/machines"
	"pecdm/tasks/remote"
	"pecdm/tasks/spec"
)

// chosenBackup is what pecdm::checked_backup gave: the manifests that the data and the CA come from, and what others know of the CA.
type chosenBackup struct{ *value.Hash }

func (b chosenBackup) data() *value.Hash { return b.Hash.Hash("data") }
func (b chosenBackup) ca() *value.Hash   { return b.Hash.Hash("ca") }

// nodes are those that the backup's deployment had.
func (b chosenBackup) nodes() nodes {
	var all nodes
	listed, _ := b.data().Get("nodes").(value.Array)
	for _, item := range listed {
		entry, _ := item.(*value.Hash)
		role, _, _ := strings.Cut(entry.Text("alias"), "-")
		all = append(all, &node{Target: &value.Target{Name: entry.Text("name")}, role: spec.Role(role), letter: entry.Text("group")})
	}
	return all
}

// hasSomething reports whether a restore would overwrite anything on the node.
func (n *node) hasSomething() bool {
	return n.found != nil && (n.certificate != nil || n.is("serves") || !n.open && n.found.Text("installation") != "absent")
}

// mustBeCleared reports whether a restore removes Puppet from a node. PE's own nodes can only serve a primary of
// their own version, and a replica only one whose databases it has a copy of.
func (b chosenBackup) mustBeCleared(n *node) bool {
	version := n.found.Text("version")
	unfit := version != b.data().Text("version") || n.role == replica && b.data().Text("scope") == "ca"
	return n.role == primary || !n.open && n.role != agent && version != "" && unfit
}

// refuseBackup reports what rules out restoring this backup among these nodes. Allowed are the aliases that may be overwritten.
func (t *topology) refuseBackup(b chosenBackup, allowed []string, restoreID string) error {
	if err := t.failover(); err != nil {
		return err
	}
	authority := certificates(b.ca().Text("authority"))
	var unallowed []string
	for _, n := range t.where((*node).hasSomething) {
		switch {
		case restoreID != "" && n.found.Text("restored") != "" && strings.HasPrefix(n.found.Text("restored"), restoreID):
		case n.role != primary && n.certificate != nil && !issuedBy(n.certificate, authority):
			return &value.Error{Kind: KindForeignBackup, Msg: fmt.Sprintf("the backup %s has another CA than the one that signed "+
				"the certificate of %s (%s). Choose a backup of this deployment, or restore this one into a new deployment with --name",
				b.ca().Text("location"), n, n.role)}
		case n.role != compiler && b.mustBeCleared(n) && !slices.Contains(allowed, n.Label):
			unallowed = append(unallowed, n.Label)
		}
	}
	if unallowed == nil {
		return nil
	}
	choice := runner.Choice{Why: "to go ahead, losing what is on " + strings.Join(unallowed, " and ")}
	for _, alias := range unallowed {
		choice.Args = append(choice.Args, "--allow-replace", alias)
	}
	msg := "the restore would remove Puppet, with its data, from " + strings.Join(unallowed, " and ") +
		", and put the backup " + b.data().Text("location") + " in its place"
	if b.data().Text("scope") == "ca" {
		msg += ", which has only the CA"
	} else if unallowed[len(unallowed)-1] != string(primary) {
		msg += ". PE's own nodes have to be built anew if they do not have the backup's version, " + b.data().Text("version")
	}
	return &runner.Stop{Kind: "pecdm/protected", Msg: msg, Choices: []runner.Choice{choice}}
}

// KindForeignBackup is the kind of the error for a backup that is not of this deployment's Puppet.
const KindForeignBackup = "pecdm/foreign-backup"

// restoreID tells the restore that is under way from any other. It is empty unless that is of this backup.
func restoreID(recovery spec.Recovery, b chosenBackup) string {
	if recovery.Data != b.data().Text("location") || recovery.CA != b.ca().Text("location") {
		return ""
	}
	return recovery.Began.Format(time.RFC3339Nano)
}

// restoreSettings is settings for a restore. It is also given the backup, and the aliases that may be overwritten.
func (f functions) restoreSettings(_ context.Context, args []value.Value) (value.Value, error) {
	if len(args) != 5 || f.keeper() == nil {
		return nil, errors.New("expects the machines, the parameters, the results of pecdm::survey, the backup, and what may be replaced")
	}
	s, err := situationOf(args[:3])
	if err != nil {
		return nil, err
	}
	hashes, err := machines.Hashes(args[3:4], 1)
	if err != nil {
		return nil, err
	}
	b, recovery := chosenBackup{hashes[0]}, f.keeper().Recovery()
	id := restoreID(recovery, b)
	if err := cmp.Or(s.enterpriseNode(), s.unfit(), s.refuseBackup(b, params.Texts(args[4]), id)); err != nil {
		return nil, err
	}
	if s.primary.assumed() && s.primary.Presence == value.Running {
		return nil, unhealthy("the primary %s does not answer: %s", s.primary, whyUnseen(args[2], s.primary))
	}
	if id == "" {
		recovery = spec.Recovery{Began: time.Now().UTC(), Data: b.data().Text("location"), CA: b.ca().Text("location")}
		id = restoreID(recovery, b)
	}
	catchingUp := f.catchingUp(s.topology, b.Text("known"), recovery.Began)
	restored := s.primary.found.Text("restored") == id+" done"
	toPrepare := s.toPrepare(b, id)
	s.assignLetters(cmp.Or(b.nodes().in(primary)[0].letter, "A"))

	var settings *value.Hash
	if s.open {
		settings, err = f.openInstallSettings(s)
	} else {
		settings, err = f.installSettings(s)
	}
	if err != nil {
		return nil, err
	}
	return settings.Set("id", value.String(id)).Set("to_prepare", toPrepare).Set("restored", value.Boolean(restored)).
		Set("ca", catchingUp), nil
}

// toPrepare lists the nodes that this restore has yet to prepare. From here on it takes those that will be cleared as empty.
func (t *topology) toPrepare(b chosenBackup, id string) value.Array {
	due := t.infrastructure().where(func(n *node) bool {
		return (n.role == primary || !t.open && n.hasSomething()) && !strings.HasPrefix(n.found.Text("restored"), id)
	})
	return due.each(func(n *node) value.Value {
		target, cleared := *n.Target, b.mustBeCleared(n)
		target.Facts = value.NewHash().Set("cleared", value.Boolean(cleared)).Set("stale", value.Boolean(!cleared && n.role == replica))
		if cleared && n.found != nil {
			n.found = value.NewHash().Set("installation", value.String("absent")).Set("platform", n.found.Get("platform"))
			n.certificate, n.revoked = nil, false
		}
		return &target
	})
}

// beginRestore is the chore that records a restore, before anything is removed. It takes the settings and the backup.
// The nodes that the backup knows, and the deployment does not have, are noted for the install to let go of.
func (f functions) beginRestore(_ context.Context, args []value.Value) (value.Value, error) {
	hashes, err := machines.Hashes(args, 2)
	if err != nil {
		return nil, err
	}
	settings, b := hashes[0], chosenBackup{hashes[1]}
	chore := f.noting(settings.Hash("ca").Text("known"))
	if begun := f.keeper().Recovery(); restoreID(begun, b) == settings.Text("id") && !begun.Early {
		return chore, nil
	}
	began, err := time.Parse(time.RFC3339Nano, settings.Text("id"))
	if err != nil {
		return nil, err
	}
	recovery := spec.Recovery{Began: began, Data: b.data().Text("location"), CA: b.ca().Text("location")}
	var present []string
	primaries := b.nodes().in(primary).names()
	for _, target := range machines.Targets(settings) {
		present = append(present, target.Name)
		if roleOf(target) == primary {
			primaries = append(primaries, target.Name)
		}
	}
	records := []journal.Change{journal.Put(mayForgetKey, true)}
	for _, n := range b.nodes() {
		// Another deployment's agents keep their certificates, and can be pointed at this one.
		theirs := n.role == agent && b.data().Text("deployment_id") != f.deployment.ID()
		if !theirs && !slices.Contains(present, n.Name) {
			records = append(records, journal.Put(memberPrefix+n.Name, n.role))
		}
	}
	also(chore, "record that the deployment is restoring", func() error {
		if err := f.deployment.Journal().Write(records...); err != nil {
			return err
		}
		return f.keeper().BeginRecovery(spec.Restoring, recovery, primaries...)
	})
	return chore, nil
}

// primaryCertificate is the task pecdm::primary_certificate.
func primaryCertificate(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	found, err := run(ctx, "pecdm::evidence", value.NewHash())
	if err != nil {
		return nil, err
	}
	var problem string
	switch held := certificate(found.Text("certificate")); {
	case held == nil || found.Text("certname") != parameters.Text("certname") || !value.Truthy(found.Get("has_key")):
		problem = "it has no certificate for its name"
	case value.Truthy(found.Get("generating")):
		problem = "its services have not been given its new certificate"
	case revokedIn(revocationLists(found.Text("revocations_copy")), held):
		problem = "its certificate has been revoked since the backup"
	case time.Now().After(held.NotAfter):
		problem = "its certificate has expired since the backup"
	default:
		return finding("ok", "its certificate is good"), nil
	}
	if parameters.Text("action") == "check" {
		return finding("absent", problem), nil
	}
	return run(ctx, "pecdm::generate", parameters.Without("action"))
}
