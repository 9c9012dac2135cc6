package pe

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/remote"
)

// The primary cannot ask its own CA: the API takes no request from a certificate that has expired or has just
// been revoked, and does not grant the extension that lets the primary in. So it is signed here, with the server stopped.

const (
	altNamesOID = "2.5.29.17"
	// nodeYears is how long Puppet's certificates last, unless ca_ttl says otherwise.
	nodeYears = 5
)

// primaryRenewal is all that the primary's renewal goes by.
type primaryRenewal struct {
	holders
	*caFiles
	held   *x509.Certificate
	record renewalRecord
	names  []string
}

// reissuePrimary is the task pecdm::reissue_primary.
func reissuePrimary(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	r, err := readPrimaryRenewal(ctx, parameters, run)
	if err != nil {
		return nil, err
	}
	if problem := r.obstacle(); problem != nil {
		return refusal(parameters, problem)
	}
	switch {
	case r.held.Equal(r.record.reusable(r.held, r.names, time.Now())) && r.oldRevoked() && r.inUse():
		return finding("ok", "its services have the new certificate"), nil
	case parameters.Text("action") == "check":
		return finding("absent", "its services do not have a new certificate"), nil
	}
	return r.whileStopped(ctx, func() error {
		// The CA may have signed or revoked until the moment that it stopped.
		stopped, err := readPrimaryRenewal(ctx, parameters, run)
		if err != nil {
			return err
		}
		if problem := stopped.obstacle(); problem != nil {
			return value.AsError(problem, "pecdm/task-error")
		}
		return stopped.carryOut(ctx)
	})
}

func readPrimaryRenewal(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*primaryRenewal, error) {
	h, err := readHolders(ctx, parameters, run)
	if err != nil {
		return nil, err
	}
	r := &primaryRenewal{holders: h, held: certificate(h.found.Text("certificate")), names: params.Texts(parameters.Get("names"))}
	r.caFiles, err = readCAFiles(ctx, run)
	if err != nil {
		return nil, err
	}
	old, issued := r.recordFiles()
	files, err := readPublic(ctx, run, old, issued)
	record := renewalRecord{old: certificates(files[old]), issued: certificate(files[issued])}
	if record.covers(r.held) {
		r.record = record
	}
	return r, err
}

func (r *primaryRenewal) recordFiles() (old, issued string) {
	return recordsDir + "/" + r.certname() + ".old", recordsDir + "/" + r.certname() + ".new"
}

func (r *primaryRenewal) obstacle() error {
	const regenerate = "use 'puppet infrastructure run regenerate_primary_certificate' there, and give it every alt name"
	switch {
	case r.inDatabase:
		return fmt.Errorf("the CA's key is not in %s, as when PE keeps the CA in a database, "+
			"so pecdm cannot sign the primary's certificate; %s", r.dir, regenerate)
	case r.keyOf(r.chain[0]) == nil:
		return fmt.Errorf("the CA '%s' is an external one, whose key is not in %s; have that CA sign the primary's certificate",
			r.chain[0].Subject.CommonName, r.dir)
	case r.held == nil || !issuedBy(r.held, r.chain[:1]):
		return fmt.Errorf("the primary's certificate is not from the CA in %s; restore the one or the other", r.dir)
	case revokedIn(r.lists, r.held):
		return errors.New("the CA has revoked the primary's certificate, so it is not renewed")
	case r.serial.Sign() == 0:
		return fmt.Errorf("%s/serial is missing; write in it, in hexadecimal, a number above all those in inventory.txt", r.dir)
	}
	// A trial on a copy finds a list that cannot be signed while the services still run.
	return r.copyInMemory().signLists(r.chain[0])
}

func (r *primaryRenewal) oldRevoked() bool {
	return !slices.ContainsFunc(r.record.old, func(old *x509.Certificate) bool { return !revokedIn(r.lists, old) })
}

// carryOut writes in an order that leaves a primary which works, wherever it is cut short.
func (r *primaryRenewal) carryOut(ctx context.Context) error {
	issued := r.record.reusable(r.held, r.names, time.Now())
	if issued == nil {
		if err := r.issue(ctx); err != nil {
			return err
		}
		issued = r.record.issued
	}
	if err := r.register(ctx, issued); err != nil {
		return err
	}
	if err := r.write(ctx, map[string]string{r.ownFile(): certificatesPEM(issued)}); err != nil {
		return err
	}
	if err := r.signLists(r.chain[0], r.record.old...); err != nil {
		return err
	}
	files := r.listFiles()
	files[r.listFile()] = listsPEM(r.lists...)
	return writePublic(ctx, r.run, files)
}

// issue signs a certificate and puts it on record. Its serial number is spent first, so that no other can have it.
func (r *primaryRenewal) issue(ctx context.Context) error {
	issued, err := r.sign(time.Now())
	if err != nil {
		return taskError("cannot sign the primary's certificate: %v", err)
	}
	for _, replaced := range []*x509.Certificate{r.held, r.record.issued} {
		if replaced != nil && !slices.ContainsFunc(r.record.old, replaced.Equal) {
			r.record.old = append(r.record.old, replaced)
		}
	}
	r.record.issued = issued

	oldFile, issuedFile := r.recordFiles()
	next := fmt.Sprintf("%04X", new(big.Int).Add(r.serial, big.NewInt(1)))
	if err := writePublic(ctx, r.run, map[string]string{r.dir + "/serial": next, oldFile: certificatesPEM(r.record.old...)}); err != nil {
		return err
	}
	return writePublic(ctx, r.run, map[string]string{issuedFile: certificatesPEM(issued)})
}

// sign makes a certificate that differs from the one held only in its number, its dates and its DNS names.
func (r *primaryRenewal) sign(now time.Time) (*x509.Certificate, error) {
	// As in Puppet, it starts a day early for the sake of clocks that are behind.
	begins, ends := now.AddDate(0, 0, -1), now.AddDate(nodeYears, 0, 0)
	if asLongAsBefore := begins.Add(r.held.NotAfter.Sub(r.held.NotBefore)); asLongAsBefore.After(ends) {
		ends = asLongAsBefore
	}
	isAltNames := func(e pkix.Extension) bool { return e.Id.String() == altNamesOID }
	template := &x509.Certificate{
		RawSubject: r.held.RawSubject, SerialNumber: r.serial, NotBefore: begins, NotAfter: ends,
		DNSNames: r.names, IPAddresses: r.held.IPAddresses, EmailAddresses: r.held.EmailAddresses, URIs: r.held.URIs,
		ExtraExtensions: slices.DeleteFunc(slices.Clone(r.held.Extensions), isAltNames),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, r.chain[0], r.held.PublicKey, r.keyOf(r.chain[0]))
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// register has the CA know a certificate by its name, as if it had signed that itself.
func (r *primaryRenewal) register(ctx context.Context, issued *x509.Certificate) error {
	const layout = "2006-01-02T15:04:05UTC"
	inventoryFile := r.dir + "/inventory.txt"
	files, err := readPublic(ctx, r.run, inventoryFile)
	if err != nil {
		return err
	}
	line := fmt.Sprintf("0x%04X %s %s /CN=%s\n",
		issued.SerialNumber, issued.NotBefore.UTC().Format(layout), issued.NotAfter.UTC().Format(layout), r.certname())
	if inventory := files[inventoryFile]; inventory != "" && !strings.Contains(inventory, line) {
		files[inventoryFile] = strings.TrimSuffix(inventory, "\n") + "\n" + line
	}
	files[r.dir+"/signed/"+r.certname()+".pem"] = certificatesPEM(issued)
	return writePublic(ctx, r.run, files)
}
