package pe

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// expiredCA has an intermediate and a root, in that order. Each has revoked the serial number 7.
func expiredCA() *caFiles {
	ca, ended := &authority{dir: "/ca"}, time.Now().AddDate(0, 0, -1)
	var parent *x509.Certificate
	var parentKey *ecdsa.PrivateKey
	for i, name := range []string{"root", "intermediate"} {
		key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
		template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, SerialNumber: big.NewInt(int64(i + 1)),
			NotAfter: ended, BasicConstraintsValid: true, IsCA: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign}
		if parent == nil {
			parent, parentKey = template, key
		}
		signed := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey))))
		list := &x509.RevocationList{Number: big.NewInt(1), NextUpdate: ended,
			RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: big.NewInt(7), RevocationTime: ended}}}
		ca.chain = slices.Insert(ca.chain, 0, signed)
		list = must(x509.ParseRevocationList(must(x509.CreateRevocationList(rand.Reader, list, signed, key))))
		ca.lists = slices.Insert(ca.lists, 0, list)
		block := &pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))}
		ca.keys = append(ca.keys, string(pem.EncodeToMemory(block)))
		parent, parentKey = signed, key
	}
	return &caFiles{authority: ca, infrastructure: slices.Clone(ca.lists)}
}

func TestAnExtendedCAIsTheSameCA(t *testing.T) {
	old := expiredCA()
	extended := old.copyInMemory()
	expect(t, "extending", extended.extend(time.Now()), "")
	roots := x509.NewCertPool()
	roots.AddCert(extended.chain[1])
	_, err := extended.chain[0].Verify(x509.VerifyOptions{Roots: roots, CurrentTime: time.Now().AddDate(14, 0, 0)})
	expect(t, "the chain, in 14 years", err, "")
	for i, ca := range extended.chain {
		was := old.chain[i]
		if !sameKey(ca, was) || !slices.Equal(ca.RawSubject, was.RawSubject) || !slices.Equal(ca.SubjectKeyId, was.SubjectKeyId) {
			t.Errorf("%s is another CA now", was.Subject)
		}
	}
	for _, list := range slices.Concat(extended.lists, extended.infrastructure) {
		if len(list.RevokedCertificateEntries) != 1 || list.NextUpdate.Before(time.Now().AddDate(14, 0, 0)) {
			t.Errorf("the list of %s ends at %s, with %v", list.Issuer, list.NextUpdate, list.RevokedCertificateEntries)
		}
	}
}

func TestACAUnderAnExternalRootIsNotExtended(t *testing.T) {
	ca := expiredCA()
	ca.keys = ca.keys[1:]
	expect(t, "extending", ca.extend(time.Now()), "'intermediate' is signed by 'root', an external CA")
}

func TestOnlyNamesThatHaveChangedAreAddedOrDropped(t *testing.T) {
	for _, c := range []struct{ changed, wanted, want string }{
		{"new", "puppet old lacking new", "n puppet own old new"},
		{"OLD", "puppet", "n puppet own"},
		{"puppet n", "puppet", "n puppet own old"},
	} {
		n := &node{Target: &value.Target{Name: "n"}, certificate: &x509.Certificate{DNSNames: strings.Fields("n puppet own old")}}
		if got := strings.Join(n.namesAfter(strings.Fields(c.changed), strings.Fields(c.wanted)), " "); got != c.want {
			t.Errorf("%v: got %q", c, got)
		}
	}
}

// inPhase is a deployment of which only the phase may be asked.
type inPhase struct {
	Deployment
	phaseKeeper
	phase spec.Phase
}

func (d inPhase) Phase() spec.Phase          { return d.phase }
func (inPhase) Parameters() *value.Hash      { return nil }
func (inPhase) Lookup(string) (string, bool) { return `{"version": "2025.6.0"}`, true }

func TestARenewalSaysWhichCommandComesFirst(t *testing.T) {
	for phase, want := range map[spec.Phase]string{
		spec.Installed: "", spec.Staged: "provision", spec.Adopted: "provision", spec.Installing: "provision",
		spec.Upgrading: "upgrade version=2025.6.0", spec.Restoring: "restore", spec.FailingOver: "failover",
	} {
		got := ""
		if stop, stopped := errors.AsType[*runner.Stop](functions{deployment: inPhase{phase: phase}}.unfinishedWork()); stopped {
			got = strings.Join(stop.Choices[0].First, " ")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", phase, got, want)
		}
	}
}
