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
)

// hindrance is what is wrong with a node, and the pecdm command that deals with it.
type hindrance struct {
	// kind is that of the stop.
	kind, problem string
	why           string
	command       []string
	// final is set if the renewal would still be refused after that command, or has no more to do.
	final bool
}

// hindrances are in the order in which to deal with them.
type hindrances []hindrance

// stop is nil if there are none. It offers the command for the first.
func (all hindrances) stop() error {
	if len(all) == 0 {
		return nil
	}
	var problems []string
	for _, h := range all {
		problems = append(problems, h.problem)
	}
	first := all[0]
	choice := runner.Choice{Why: first.why, First: first.command, Last: first.final}
	return &runner.Stop{Kind: first.kind, Msg: strings.Join(problems, "\n"), Choices: []runner.Choice{choice}}
}

// data lets a plan carry them to its last step. If the renewal will have ended by then, a rerun would renew again, and is not offered.
func (all hindrances) data(ended bool) value.Array {
	listed := value.Array{}
	for _, h := range all {
		if ended && h.command == nil {
			h.command = []string{"provision"}
		}
		listed = append(listed, value.NewHash().Set("kind", value.String(h.kind)).Set("problem", value.String(h.problem)).
			Set("why", value.String(h.why)).Set("command", value.Strings(h.command)).Set("final", value.Boolean(ended)))
	}
	return listed
}

// renewalOutcome is the plan function that ends a renewal with a stop if it has left anything to do.
// It takes a sentence on what has been done, the list of what is left, and the nodes' health, which a dry run does not know.
func renewalOutcome(_ context.Context, args []value.Value) (value.Value, error) {
	if len(args) != 3 {
		return nil, errors.New("expects what has been done, what is left, and the results of pecdm::health")
	}
	if unknown, ok := args[2].(value.Unknown); ok {
		return nil, unknown
	}
	listed, _ := args[1].(value.Array)
	var left hindrances
	for _, item := range listed {
		h, _ := item.(*value.Hash)
		next := hindrance{kind: h.Text("kind"), problem: h.Text("problem"), why: h.Text("why"), final: value.Truthy(h.Get("final"))}
		if command := params.Texts(h.Get("command")); len(command) > 0 {
			next.command = command
		}
		left = append(left, next)
	}
	if left != nil {
		left[0].problem = value.Text(args[0]) + ", but:\n" + left[0].problem
	}
	return nil, left.stop()
}

// unfinished reports whether provision has yet to give it all of its role.
func (n *node) unfinished() bool {
	return n.is("joining") || n.is("requested") || n.role != agent && n.role != database && !n.is("serves")
}

// unenrolled reports a node that cannot be asked, or that has no certificate which the CA honours.
func (s *renewalScene) unenrolled(n *node) hindrances {
	h := hindrance{kind: "pecdm/conflict", why: "to see what provision would do about that",
		command: []string{"provision", "--dry-run"}, final: true}
	authority := certificates(s.primary.found.Text("authority") + s.primary.found.Text("served_authority"))
	switch {
	case n.Presence == value.Absent:
		h.problem = "does not exist"
	case n.Presence == value.Stopped:
		h = hindrance{kind: "pecdm/unreachable", problem: "is stopped", why: "to start it", command: []string{"provision"}}
	case n.found == nil:
		h = hindrance{kind: "pecdm/unreachable", problem: "could not be reached: " + whyUnseen(s.surveyed, n), why: "once it answers"}
	case n.certificate == nil || !n.is("has_key") || n.certificate.Subject.CommonName != n.Name:
		h.problem = "has no certificate and key under that name"
	case !issuedBy(n.certificate, authority):
		h.problem = "has a certificate from a CA that the primary does not have"
	case n.revoked:
		h.kind, h.problem = "pecdm/revoked", "has a certificate that the CA has revoked, and renewing that would let it back in"
	default:
		return nil
	}
	h.problem = fmt.Sprintf("%s (%s) %s", n, n.role, h.problem)
	return hindrances{h}
}

// unwell reports what would keep a node from working even after this renewal, whatever the other nodes do.
func (s *renewalScene) unwell(n *node) hindrances {
	if found := s.unenrolled(n); found != nil {
		return found
	}
	renewed := slices.Contains(s.renewed, n)
	lasting := slices.DeleteFunc(credentialsOf(n.found), func(c credential) bool {
		if c.kind == ownCertificate {
			return renewed
		}
		// Any other node's renewal also brings it the CA's certificates and lists.
		return s.extending || renewed && n.role != primary
	})
	switch expired, isExpired := firstExpired(lasting, s.now); {
	case isExpired:
		why, command := n.renewalOf(expired.kind)
		return hindrances{{kind: "pecdm/expired", problem: n.expiredOn(expired), why: why, command: command}}
	case !renewed && s.renewing(n):
		problem := fmt.Sprintf("the renewal of %s (%s) is unfinished", n, n.role)
		return hindrances{{kind: "pecdm/conflict", problem: problem, why: "to finish that", command: []string{"renew", n.Label}}}
	case !s.busy && s.strayed(n):
		problem := fmt.Sprintf("%s (%s) has yet to be reconnected to this primary", n, n.role)
		return hindrances{{kind: "pecdm/conflict", problem: problem, why: "to do that", command: []string{"provision"}}}
	case n.unfinished():
		problem := fmt.Sprintf("%s (%s) does not have its role yet", n, n.role)
		return hindrances{{kind: "pecdm/conflict", problem: problem, why: "to give it that", command: []string{"provision"}}}
	}
	return nil
}

// databaseOf is the other node, if any, on which a server's PuppetDB keeps its data.
func (s *renewalScene) databaseOf(n *node) nodes {
	if s.open || n.role == agent || n.role == database {
		return nil
	}
	return s.databaseHost(n.letter).where(func(host *node) bool { return host != n })
}

func (s *renewalScene) allUnwell(some nodes) hindrances {
	var found hindrances
	for _, n := range some {
		found = append(found, s.unwell(n)...)
	}
	return found
}

// inTheWayOf reports what has to be dealt with before a node's renewal.
func (s *renewalScene) inTheWayOf(n *node) hindrances {
	if found := s.unenrolled(n); found != nil {
		return found
	}
	// The primary's database may have expired too, and cannot be renewed before it.
	needed := nodes{s.primary}
	if n.role != primary {
		needed = append(needed, s.databaseOf(n).where(func(host *node) bool { return host != s.primary })...)
	}
	return s.allUnwell(needed)
}

// leftAfter reports what keeps a node from being verified once it has been renewed.
func (s *renewalScene) leftAfter(n *node) hindrances {
	return s.allUnwell(append(nodes{n}, s.databaseOf(n)...))
}

// canWork reports whether all of its services can be expected to run after this renewal.
func (s *renewalScene) canWork(n *node) bool {
	// No node is verified against a CA that cannot be asked.
	return s.leftAfter(n) == nil && s.unwell(s.primary) == nil
}

// getsCatalog reports whether a Puppet run there can be expected to succeed after this renewal.
func (s *renewalScene) getsCatalog(n *node) bool {
	servers := nodes{s.primary}
	if n.role == agent {
		servers = s.in(primary, compiler)
	}
	allServe := len(servers.where(s.canWork)) == len(servers)
	return allServe && s.canWork(n) && n.found.Text("disabled") == ""
}
