package pe

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
)

// The journal keeps each name that has entered or left dns_alt_names, until the servers' certificates
// have followed. Only those names are added or dropped, so that any others in an adopted PE's stay.
const changedNamePrefix = "pe/changed-name/"

const altNamesSetting = "pe_install::puppet_master_dnsaltnames"

// NoteChangedNames must be called before other parameters are remembered, since what dns_alt_names was is then lost.
func NoteChangedNames(j *journal.Journal, remembered, proposed *value.Hash) error {
	notes := notesOf(j, differingNames(remembered, proposed))
	if notes == nil {
		return nil
	}
	return j.Write(notes...)
}

func differingNames(remembered, wanted *value.Hash) []string {
	if remembered.Get("dns_alt_names") == nil || !wanted.Has("dns_alt_names") {
		return nil
	}
	was, now := params.Texts(remembered.Get("dns_alt_names")), params.Texts(wanted.Get("dns_alt_names"))
	return slices.Concat(namesWithout(was, now), namesWithout(now, was))
}

// notesOf are the journal's entries for those of the names that it lacks.
func notesOf(j *journal.Journal, names []string) []journal.Change {
	var notes []journal.Change
	for _, name := range namesWithout(names, notedNames(j)) {
		notes = append(notes, journal.Put(changedNamePrefix+name, true))
	}
	return notes
}

func notedNames(j *journal.Journal) []string {
	var names []string
	for _, key := range slices.Sorted(slices.Values(j.Keys(changedNamePrefix))) {
		names = append(names, strings.TrimPrefix(key, changedNamePrefix))
	}
	return names
}

// changedNames also has any that the primary lacks, as one may that someone else installed.
func (f functions) changedNames(s situation) []string {
	changed := slices.Concat(notedNames(f.deployment.Journal()), differingNames(f.deployment.Parameters(), s.parameters))
	if s.primary.certificate != nil {
		changed = append(changed, lackingNames(s.primary.certificate, params.Texts(s.parameters.Get("dns_alt_names")))...)
	}
	return changed
}

// beginRenaming takes the machines, the parameters and the survey. It gives whether
// any name has changed, or any node's renewal is unfinished.
func (f functions) beginRenaming(_ context.Context, args []value.Value) (value.Value, error) {
	s, err := readSituation(args)
	if err != nil {
		return nil, err
	}
	changed, j := f.changedNames(s), f.deployment.Journal()
	due := s.primary.certificate != nil && (len(changed) > 0 || slices.ContainsFunc(s.nodes, s.renewing))
	chore := &runner.Chore{Value: value.Boolean(due)}
	if notes := notesOf(j, changed); notes != nil {
		also(chore, "record the names that have changed", func() error { return j.Write(notes...) })
	}
	return chore, nil
}

// renaming is the plan function that works out which nodes provision renews, and with which names. It takes what beginRenaming does.
func (f functions) renaming(_ context.Context, args []value.Value) (value.Value, error) {
	s, err := readSituation(args)
	if err != nil {
		return nil, err
	}
	if unknown, ok := value.Find[value.Unknown](s.altNames()); ok {
		return nil, unknown
	}
	changed, wanted := f.changedNames(s), params.Texts(s.altNames())
	scene := &renewalScene{topology: s.topology, options: s.options, surveyed: args[2], now: time.Now()}
	names := map[*node][]string{}
	var servers nodes
	// A node that is yet to be enrolled gets the names as it joins.
	for _, n := range s.inOrderOfNeed().where(func(n *node) bool { return n.found != nil && n.certified() }) {
		names[n] = n.certificate.DNSNames
		if n.role != agent && n.role != database && len(changed) > 0 {
			names[n], servers = n.namesAfter(changed, wanted), append(servers, n)
		}
		if s.renewing(n) || !hasExactly(n.certificate, names[n]) {
			scene.renewed = append(scene.renewed, n)
		}
	}
	var problems []error
	for _, n := range scene.renewed {
		problems = append(problems, refusedWildcard(n, names[n]))
	}
	describe := func(n *node) value.Value { return scene.describeRenewed(n, names[n]) }
	return value.NewHash().
		Set("primary", scene.describe(s.primary)).
		Set("renewed", scene.renewed.each(describe)).
		Set("servers", servers.each(describe)).
		Set("pe_conf", value.NewHash().Set(altNamesSetting, value.Strings(names[s.primary]))), errors.Join(problems...)
}

// namesAfter are those of its certificate, with each name that has changed added if it is wanted, and dropped if not.
func (n *node) namesAfter(changed, wanted []string) []string {
	names := namesWithout(n.certificate.DNSNames, namesWithout(changed, append(slices.Clone(wanted), n.Name)))
	added := namesWithout(wanted, namesWithout(wanted, changed))
	// TLS clients ignore the subject of a certificate that has any alt name.
	for _, name := range append(added, n.Name) {
		if len(namesWithout([]string{name}, names)) > 0 {
			names = append(names, name)
		}
	}
	return names
}

func (f functions) endRenaming(context.Context, []value.Value) (value.Value, error) {
	chore, j := &runner.Chore{}, f.deployment.Journal()
	if spent := j.Keys(changedNamePrefix); len(spent) > 0 {
		also(chore, "drop the record of the names that had changed", func() error { return j.Write(journal.Delete(spent...)) })
	}
	return chore, nil
}
