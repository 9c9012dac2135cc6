package pe

import (
	"cmp"
	"crypto/x509"
	"slices"
	"time"

	"pecdm/runner/value"
)

// recordsDir, on the primary, has two files for each renewal that has begun and not ended. NAME.old has what
// the node held, and NAME.new what it has been issued since. They tell a certificate that a renewal
// has revoked from one that the operator has, and so are not kept on the node, which could forge them.
const recordsDir = "/var/lib/pecdm/renewing"

// resumeWithin is how long after its start a certificate still counts as new. A renewal that is resumed later issues another.
const resumeWithin = 30 * 24 * time.Hour

// renewalRecord is what those files say of one node.
type renewalRecord struct {
	old []*x509.Certificate
	// issued is nil until the CA has signed.
	issued *x509.Certificate
}

// recordOf takes the primary's survey.
func recordOf(found *value.Hash, certname string) renewalRecord {
	record := renewalRecord{old: named(found.Text("renewing"), certname)}
	if issued := named(found.Text("renewed"), certname); len(issued) > 0 {
		record.issued = issued[0]
	}
	return record
}

func named(bundle, certname string) []*x509.Certificate {
	return slices.DeleteFunc(certificates(bundle), func(c *x509.Certificate) bool { return c.Subject.CommonName != certname })
}

// covers is false for a record that is left from an earlier machine, or from before the node was enrolled again.
func (r renewalRecord) covers(held *x509.Certificate) bool {
	return held != nil && (held.Equal(r.issued) || slices.ContainsFunc(r.old, held.Equal))
}

// reusable is the new certificate that a renewal which is resumed goes on with, or nil if one has to be issued.
func (r renewalRecord) reusable(held *x509.Certificate, names []string, now time.Time) *x509.Certificate {
	if r.issued == nil || !r.covers(held) {
		return nil
	}
	recent := now.Before(r.issued.NotBefore.Add(resumeWithin)) && now.Before(r.issued.NotAfter)
	if !recent || !sameKey(r.issued, held) || !hasExactly(r.issued, names) {
		return nil
	}
	return r.issued
}

// renewing reports whether a node's renewal is unfinished, and the operator has not revoked what it has issued.
func (t *topology) renewing(n *node) bool {
	record := recordOf(t.primary.found, n.Name)
	if !record.covers(n.certificate) {
		return false
	}
	return !record.stopped(revocationLists(cmp.Or(t.primary.found.Text("revocations"), t.primary.found.Text("revocations_copy"))))
}

// stopped reports whether the operator has revoked the new certificate.
func (r renewalRecord) stopped(lists []*x509.RevocationList) bool {
	return r.issued != nil && revokedIn(lists, r.issued)
}
