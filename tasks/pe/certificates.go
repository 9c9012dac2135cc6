package pe

import (
	"bytes"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"slices"
	"strings"
)

// certificates reads a PEM bundle, and leaves out what it cannot.
func certificates(bundle string) []*x509.Certificate {
	var all []*x509.Certificate
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		if parsed, err := x509.ParseCertificate(block.Bytes); err == nil {
			all = append(all, parsed)
		}
	}
	return all
}

// certificate is the first of a bundle, or nil.
func certificate(bundle string) *x509.Certificate {
	if all := certificates(bundle); all != nil {
		return all[0]
	}
	return nil
}

// revocationLists reads a PEM bundle, and leaves out what it cannot.
func revocationLists(bundle string) []*x509.RevocationList {
	var all []*x509.RevocationList
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		if parsed, err := x509.ParseRevocationList(block.Bytes); err == nil {
			all = append(all, parsed)
		}
	}
	return all
}

func revokedIn(lists []*x509.RevocationList, c *x509.Certificate) bool {
	return slices.ContainsFunc(lists, func(list *x509.RevocationList) bool {
		return list.Issuer.String() == c.Issuer.String() &&
			slices.ContainsFunc(list.RevokedCertificateEntries, func(e x509.RevocationListEntry) bool { return e.SerialNumber.Cmp(c.SerialNumber) == 0 })
	})
}

// extensionOf returns the text of an extension, or "" if there is none.
func extensionOf(c *x509.Certificate, oid string) string {
	if c == nil {
		return ""
	}
	for _, e := range c.Extensions {
		if e.Id.String() != oid {
			continue
		}
		var text string
		if _, err := asn1.Unmarshal(e.Value, &text); err != nil {
			return string(e.Value) // old agents sent it bare
		}
		return text
	}
	return ""
}

// lackingNames lists those of names that the certificate is not good for.
func lackingNames(c *x509.Certificate, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		is := func(held string) bool { return strings.EqualFold(held, name) }
		return is(c.Subject.CommonName) || slices.ContainsFunc(c.DNSNames, is) || c.VerifyHostname(name) == nil
	})
}

func issuedBy(c *x509.Certificate, authority []*x509.Certificate) bool {
	return issuerOf(c, authority) != nil
}

// issuerOf is nil if none of them signed it. A CA that has been extended may
// be there twice, and then the later one counts.
func issuerOf(c *x509.Certificate, authority []*x509.Certificate) *x509.Certificate {
	var issuer *x509.Certificate
	for _, ca := range authority {
		signed := ca.CheckSignature(c.SignatureAlgorithm, c.RawTBSCertificate, c.Signature) == nil
		if signed && (issuer == nil || ca.NotAfter.After(issuer.NotAfter)) {
			issuer = ca
		}
	}
	return issuer
}

// chainOf lists the CAs that c rests on, its issuer first. A bundle may hold others, which do not matter.
func chainOf(c *x509.Certificate, authority []*x509.Certificate) []*x509.Certificate {
	var chain []*x509.Certificate
	for {
		c = issuerOf(c, authority)
		if c == nil || slices.Contains(chain, c) {
			return chain
		}
		chain = append(chain, c)
	}
}

func sameKey(a, b *x509.Certificate) bool {
	return bytes.Equal(a.RawSubjectPublicKeyInfo, b.RawSubjectPublicKeyInfo)
}

// namesWithout compares as DNS does, without regard to case.
func namesWithout(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(unwanted, func(other string) bool { return strings.EqualFold(other, name) })
	})
}

// hasExactly reports whether those are a certificate's DNS names. Its certname does not count, since the CA may add that.
func hasExactly(c *x509.Certificate, names []string) bool {
	own := []string{c.Subject.CommonName}
	return len(namesWithout(names, slices.Concat(c.DNSNames, own))) == 0 && len(namesWithout(c.DNSNames, slices.Concat(names, own))) == 0
}
