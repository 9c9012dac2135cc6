package pe

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"pecdm/runner/value"
	"pecdm/tasks/remote"
)

// authority is the CA, as its files on the primary have it. What Puppet has no command for, such
// as signing a revocation list anew, is done here, with keys that are held only in memory.
type authority struct {
	// dir is Puppet's cadir, and sslDir the primary's own ssldir.
	dir, sslDir string
	// inDatabase is set if PE keeps the CA in a database. The files are then stale or absent, and nothing below is read.
	inDatabase bool
	// chain has the signing CA first, and then any that it rests on.
	chain []*x509.Certificate
	lists []*x509.RevocationList
	// serial is the next certificate's, or 0 if the file is missing.
	serial *big.Int
	// keys are PEM.
	keys []string
}

// readAuthority needs no service to run.
func readAuthority(ctx context.Context, run remote.TaskRunner) (*authority, error) {
	found, err := run(ctx, "pecdm::ca_files", value.NewHash())
	if err != nil {
		return nil, err
	}
	a := &authority{dir: found.Text("dir"), sslDir: found.Text("ssl_dir"), inDatabase: value.Truthy(found.Get("in_database"))}
	if a.inDatabase {
		return a, nil
	}
	a.chain, a.lists, a.serial = certificates(found.Text("certificates")), revocationLists(found.Text("revocations")), new(big.Int)
	if a.chain == nil || a.lists == nil {
		return nil, taskError("the CA's certificate or its revocation list in %s cannot be read", a.dir)
	}
	if text := found.Text("serial"); text != "" {
		if _, isNumber := a.serial.SetString(text, 16); !isNumber {
			return nil, taskError("%s/serial does not hold a number", a.dir)
		}
	}
	keys, _ := value.Reveal(found.Get("_sensitive")).(value.Array)
	for _, encoded := range keys {
		key, _ := base64.StdEncoding.DecodeString(value.Text(encoded)) // what is no key matches no certificate
		a.keys = append(a.keys, string(key))
	}
	return a, nil
}

func taskError(format string, args ...any) error {
	return &value.Error{Kind: "pecdm/task-error", Msg: fmt.Sprintf(format, args...)}
}

// keyOf is nil for a CA whose key is not on the primary, such as an external root.
func (a *authority) keyOf(ca *x509.Certificate) crypto.Signer {
	for _, key := range a.keys {
		if pair, err := tls.X509KeyPair([]byte(certificatesPEM(ca)), []byte(key)); err == nil {
			signer, _ := pair.PrivateKey.(crypto.Signer)
			return signer
		}
	}
	return nil
}

// listOf is the revocation list that a CA of the chain has signed, or nil.
func (a *authority) listOf(ca *x509.Certificate) *x509.RevocationList {
	for _, list := range a.lists {
		if signedBy(list, ca) {
			return list
		}
	}
	return nil
}

func signedBy(list *x509.RevocationList, ca *x509.Certificate) bool {
	return bytes.Equal(list.RawIssuer, ca.RawSubject) &&
		ca.CheckSignature(list.SignatureAlgorithm, list.RawTBSRevocationList, list.Signature) == nil
}

// signList replaces a CA's list, in memory, with one that keeps all of its revocations and gains those
// of the others. It lasts as long as the CA, and its number is the highest, so that nodes prefer it.
func (a *authority) signList(ca *x509.Certificate, others ...*x509.RevocationList) error {
	key, old := a.keyOf(ca), a.listOf(ca)
	if key == nil || old == nil {
		return taskError("%s lacks the key or the revocation list of the CA '%s'", a.dir, ca.Subject.CommonName)
	}
	// A node whose clock is behind must not take the list for one that is not yet valid.
	next := &x509.RevocationList{Number: new(big.Int), ThisUpdate: time.Now().AddDate(0, 0, -1), NextUpdate: ca.NotAfter}
	if next.NextUpdate.Before(next.ThisUpdate) {
		next.ThisUpdate = ca.NotBefore
	}
	revoked := map[string]bool{}
	for _, list := range append([]*x509.RevocationList{old}, others...) {
		if list.Number != nil && list.Number.Cmp(next.Number) >= 0 {
			next.Number.Add(list.Number, big.NewInt(1))
		}
		for _, entry := range list.RevokedCertificateEntries {
			if serial := entry.SerialNumber.String(); !revoked[serial] {
				revoked[serial] = true
				next.RevokedCertificateEntries = append(next.RevokedCertificateEntries, entry)
			}
		}
	}
	der, err := x509.CreateRevocationList(rand.Reader, next, ca, key)
	if err == nil {
		a.lists[slices.Index(a.lists, old)], err = x509.ParseRevocationList(der)
	}
	if err != nil {
		return taskError("cannot sign the revocation list of the CA '%s': %v", ca.Subject.CommonName, err)
	}
	return nil
}

func certificatesPEM(all ...*x509.Certificate) string {
	var text strings.Builder
	for _, c := range all {
		text.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}))
	}
	return text.String()
}

func listsPEM(all ...*x509.RevocationList) string {
	var text strings.Builder
	for _, list := range all {
		text.Write(pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: list.Raw}))
	}
	return text.String()
}

// writePublic puts files that hold no secret on a node, each all at once. One that is there keeps its owner and mode.
func writePublic(ctx context.Context, run remote.TaskRunner, contents map[string]string) error {
	var files []serverFile
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		files = append(files, serverFile{path, "644", []byte(contents[path])})
	}
	_, err := run(ctx, "pecdm::files", value.NewHash().Set("files", filesParameter(files)))
	return err
}
