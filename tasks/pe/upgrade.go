package pe

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
)

var sshRemote = regexp.MustCompile(`^ssh://|^[^/]+@[^/]+:`)

// upgradeSettings is the plan function that describes the nodes, and works out
// what an upgrade's steps are given, or else says why it may not begin.
func (f functions) upgradeSettings(_ context.Context, args []value.Value) (value.Value, error) {
	s, err := readSituation(args)
	if err != nil {
		return nil, err
	}
	to, marked := s.parameters.Text("version"), s.upgradingTo()
	// The nodes that are left out stay classified.
	classification := s.classification(s.options)
	if marked != "" {
		left := s.leftOut()
		if marked != to && len(left.where(s.lags)) > 0 {
			return nil, unhealthy("the upgrade to PE %s left out %s; finish 'pecdm provision' first", marked, left.where(s.lags)[0])
		}
		s.nodes = s.where(func(n *node) bool { return !slices.Contains(left, n) })
	}
	from, err := s.upgradable(to, marked)
	if err != nil {
		return nil, err
	}
	// One that is under way has to be able to end.
	if remembered := f.deployment.Parameters(); marked == "" ||
		!params.Same(optionsOf(remembered).Get(params.PoolOption), s.options.Get(params.PoolOption)) {
		if err := s.refusedPool(remembered, "upgrade", "version="+to); err != nil {
			return nil, err
		}
	}
	all := s.infrastructure()
	due := marked != "" || len(all.where(s.outdated)) > 0
	if disabled := all.where(func(n *node) bool { return n.found.Text("disabled") != "" }); len(disabled) > 0 && due && marked == "" {
		return nil, unhealthy("on %s %s", disabled[0], disabled[0].found.Text("disabled"))
	}
	source, err := s.source(slices.ContainsFunc(s.installers(), s.outdated), f.deployment)
	if err != nil {
		return nil, err
	}
	password, err := f.passwordOf(s.parameters)
	if err != nil {
		return nil, err
	}
	licence, err := s.options.licence()
	if err != nil {
		return nil, err
	}
	conf := func(n *node) value.Value {
		if n.role == database {
			return s.databaseConf(n).Merge(s.lastingConf(n))
		}
		return s.lastingConf(n)
	}
	return value.NewHash().
		Set("nodes", s.each(s.asSurveyed)).
		Set("resumed", value.Boolean(marked != "")).
		Set("migrates_postgresql", value.Boolean(params.MigratesPostgreSQL(from, to))).
		Set("source", source).
		Set("licence", filesParameter(licence)).
		Set("conf", s.installers().byName(conf)).
		Set("bootstrap_keys", s.bootstrapKeys()).
		Set("login", s.options.login(password)).
		Set("topology", classification), nil
}

// outdated reports whether a node has yet to finish getting the version that is wanted.
func (s situation) outdated(n *node) bool {
	return n.found.Text("version") != s.parameters.Text("version") || (n.role == primary || n.role == database) && !n.installed()
}

func unhealthy(format string, args ...any) error {
	return &value.Error{Kind: "pecdm/unhealthy", Msg: fmt.Sprintf(format, args...)}
}

// leftOut are the nodes that an upgrade goes on without, since they or what they
// depend on were lost on the way. Provision builds them or brings them up afterwards.
func (t *topology) leftOut() nodes {
	lost := t.where(func(n *node) bool {
		if n.role == database {
			return n.letter != t.primary.letter && !n.installed() && n.found.Text("upgrading") == ""
		}
		return (n.role == compiler || n.role == replica) && t.joins(n)
	})
	sideLost := len(lost.in(replica, database)) > 0
	return t.where(func(n *node) bool {
		return slices.Contains(lost, n) || sideLost && n.letter == otherLetter(t.primary.letter) && n.role != database
	})
}

// upgradable returns the oldest version that a node has, if all can go from theirs to the one wanted.
func (s situation) upgradable(to, marked string) (from string, err error) {
	all := s.infrastructure()
	if i := slices.IndexFunc(all, func(n *node) bool { return n.found == nil }); i >= 0 {
		return "", unhealthy("%s is not running; 'pecdm provision' starts it", all[i])
	}
	// Until a node has the version that an earlier run was after, another may take its place.
	if marked != "" && marked != to && len(all.where(func(n *node) bool { return n.found.Text("version") == marked })) > 0 {
		return "", unfinishedUpgrade(marked)
	}
	from = to
	for _, n := range all {
		found, installer := n.found.Text("version"), slices.Contains(s.installers(), n)
		if installer && found == "" && marked != "" {
			return "", conflict("%s has lost PE's data in the middle of the upgrade to PE %s, which cannot go on without it; "+
				"'pecdm failover' has a replica take over, and 'pecdm restore' goes back to a backup", n, marked)
		}
		if installer && (found == "" || marked == "" && !n.installed()) || !installer && s.joins(n) {
			return "", unhealthy("%s does not have its role yet; finish 'pecdm provision' first", n)
		}
		found = cmp.Or(found, s.primary.found.Text("version"))
		if err := params.CheckPath(found, to, value.Truthy(s.options.Get("permit_unsafe_versions"))); err != nil {
			return "", badInput(err)
		}
		if params.Older(found, from) {
			from = found
		}
	}
	knowsHosts := s.lastingConf(s.primary).Has(masterSetting + "r10k_known_hosts")
	if params.Crosses(from, to, "2023.3.0") && sshRemote.MatchString(s.options.Plain("r10k_remote")) && !knowsHosts {
		return "", &value.Error{Kind: "pecdm/bad-input", Msg: "from PE 2023.3, " +
			"Code Manager refuses an SSH remote whose host key it does not know; add r10k_known_hosts to " + params.Extra}
	}
	return from, nil
}
