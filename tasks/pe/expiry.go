package pe

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// expiryNotice is how long before its end a certificate or a revocation list is warned of.
const expiryNotice = 60 * 24 * time.Hour

// credential is something that a node needs for TLS, and that is good only until a date.
type credential struct {
	kind credentialKind
	ends time.Time
}

// credentialKind names it, as a message about the node would.
type credentialKind string

const (
	ownCertificate  credentialKind = "its certificate"
	caCertificate   credentialKind = "the CA's certificate"
	revocationList  credentialKind = "the CA's revocation list"
	revocationsCopy credentialKind = "its copy of the revocation list"
)

// credentialsOf reads what a node holds and, on the primary, what its CA gives out.
func credentialsOf(found *value.Hash) []credential {
	own := certificate(found.Text("certificate"))
	if own == nil {
		return nil
	}
	all := []credential{{ownCertificate, own.NotAfter}}
	for _, bundle := range []string{"authority", "served_authority"} {
		for _, ca := range chainOf(own, certificates(found.Text(bundle))) {
			all = append(all, credential{caCertificate, ca.NotAfter})
		}
	}
	served := revocationLists(found.Text("revocations"))
	for _, list := range served {
		all = append(all, credential{revocationList, list.NextUpdate})
	}
	for _, list := range revocationLists(found.Text("revocations_copy")) {
		if !slices.ContainsFunc(served, func(other *x509.RevocationList) bool { return other.NextUpdate.Equal(list.NextUpdate) }) {
			all = append(all, credential{revocationsCopy, list.NextUpdate})
		}
	}
	// A revocation list need not have an end.
	return slices.Compact(slices.DeleteFunc(all, func(c credential) bool { return c.ends.IsZero() }))
}

// firstExpired prefers the CA and its list to the node's own certificate, which cannot be renewed without them.
func firstExpired(all []credential, now time.Time) (expired credential, found bool) {
	for _, c := range all {
		urgent := c.kind == caCertificate || expired.kind == ownCertificate
		if now.After(c.ends) && (!found || urgent) {
			expired, found = c, true
		}
	}
	return expired, found
}

func (c credential) expiredAt() string {
	return fmt.Sprintf("%s expired at %s", c.kind, c.ends.UTC().Format(time.RFC3339))
}

// expiryWarnings names those of a node's that are still good, and end soon.
func expiryWarnings(all []credential, certname string, r spec.Role, now time.Time) []string {
	var warnings []string
	for _, c := range all {
		left := c.ends.Sub(now)
		warning := fmt.Sprintf("%s expires on %s, in %s; %s",
			c.kind, c.ends.UTC().Format(time.DateOnly), inDays(left), c.remedy(certname, r))
		if left >= 0 && left <= expiryNotice && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func inDays(d time.Duration) string {
	days := d.Round(24*time.Hour) / (24 * time.Hour)
	if days < 2 {
		return "a day or so"
	}
	return fmt.Sprintf("%d days", days)
}

// expired stops a run for a node that TLS no longer works for. Its services
// would look as if they were starting, and be waited for and restarted in vain.
func (t *topology) expired(now time.Time) error {
	var problems []string
	var choices []runner.Choice
	// One that is not certified is about to be given all of them anew.
	for _, n := range t.inOrderOfNeed().where((*node).certified) {
		c, found := firstExpired(credentialsOf(n.found), now)
		if !found {
			continue
		}
		problems = append(problems, n.expiredOn(c))
		// Each renewal needs those before it, so only the first is offered. The rerun offers the next.
		if choices == nil {
			why, command := n.renewalOf(c.kind)
			choices = []runner.Choice{{Why: why, First: command}}
		}
	}
	if problems == nil {
		return nil
	}
	return &runner.Stop{Kind: "pecdm/expired", Msg: strings.Join(problems, "\n"), Choices: choices}
}

// inOrderOfNeed puts each node after those that its renewal needs.
func (t *topology) inOrderOfNeed() nodes {
	return slices.Concat(t.in(primary), t.in(database), t.in(replica), t.in(compiler), t.in(agent))
}

func (n *node) expiredOn(c credential) string {
	return fmt.Sprintf("on %s (%s) %s", n, n.role, c.expiredAt())
}

// renewalOf gives the pecdm command that renews one of its credentials, and what taking that means.
func (n *node) renewalOf(kind credentialKind) (why string, command []string) {
	if kind.isTheCAs(n.role) {
		return "to extend the CA, and give every node its new certificate and revocation list", []string{"renew", "ca"}
	}
	return "to renew " + n.Label, []string{"renew", n.Label}
}

// isTheCAs reports whether it takes the CA's extension to renew it. A node's own renewal also brings it the CA's current list.
func (kind credentialKind) isTheCAs(r spec.Role) bool {
	return kind == caCertificate || kind == revocationList || kind == revocationsCopy && r == primary
}

// remedy names the command that renews it on a node of that certname and role.
func (c credential) remedy(certname string, r spec.Role) string {
	if c.kind.isTheCAs(r) {
		return "run 'pecdm renew ca'"
	}
	return "run 'pecdm renew " + certname + "'"
}
