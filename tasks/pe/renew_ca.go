package pe

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"path"
	"slices"
	"time"

	"pecdm/runner/value"
	"pecdm/tasks/remote"
)

const (
	// caYears is how long Puppet makes a new CA last.
	caYears = 15
	// extensionRecord has the CA's new certificates, until every node has them.
	extensionRecord = recordsDir + "/ca.new"
	// savedDir has a folder for each extension, with the files that it replaced.
	savedDir = "/var/lib/pecdm/ca-before"
)

// caBundle is the task pecdm::ca_bundle. It works when no certificate is good enough to ask the CA's API with.
func caBundle(ctx context.Context, _ *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	ca, err := readCAFiles(ctx, run)
	if err != nil {
		return nil, err
	}
	bundle := value.NewHash().Set("reason", value.String("the CA's files have been read"))
	if problem := ca.copyInMemory().extend(time.Now()); problem != nil {
		return bundle.Set("obstacle", value.String(problem.Error())), nil //nolint:nilerr // the plan stops for it
	}
	return bundle.
		Set("authority", value.String(certificatesPEM(ca.chain...))).
		Set("revocations", value.String(listsPEM(ca.lists...))).
		Set("ends", value.String(ca.chain[0].NotAfter.UTC().Format(time.DateOnly))), nil
}

// extendCA is the task pecdm::extend_ca.
func extendCA(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	h, err := readHolders(ctx, parameters, run)
	if err != nil {
		return nil, err
	}
	ca, extended, err := readExtension(ctx, run)
	if err != nil {
		return nil, err
	}
	if problem := ca.copyInMemory().extend(time.Now()); problem != nil {
		return refusal(parameters, problem)
	}
	ends := ca.chain[0].NotAfter.UTC().Format(time.DateOnly)
	switch {
	case extended && h.inUse() && len(h.outdatedTrust(ca.chain, ca.lists, time.Now())) == 0:
		return finding("ok", "the CA has been extended until "+ends), nil
	case parameters.Text("action") == "check":
		return finding("absent", "the CA's certificate ends on "+ends), nil
	}
	return h.whileStopped(ctx, func() error {
		// The CA may have revoked until the moment that it stopped.
		ca, extended, err := readExtension(ctx, run)
		if err == nil && !extended {
			err = ca.extendOnDisk(ctx, run, time.Now())
		}
		if err != nil {
			return err
		}
		return h.write(ctx, h.outdatedTrust(ca.chain, ca.lists, time.Now()))
	})
}

// readExtension also reports whether the CA is as an unfinished extension has left it.
func readExtension(ctx context.Context, run remote.TaskRunner) (ca *caFiles, extended bool, err error) {
	ca, err = readCAFiles(ctx, run)
	if err != nil || ca.inDatabase {
		return ca, false, err
	}
	files, err := readPublic(ctx, run, extensionRecord)
	// A record stays for as long as one node cannot be reached, and must not hold up the next extension years later.
	now := time.Now()
	recent := ca.chain[0].NotAfter.After(now.AddDate(caYears-1, 0, 0)) && !anyEndsSoon(slices.Concat(ca.lists, ca.infrastructure), now)
	return ca, recent && files[extensionRecord] == certificatesPEM(ca.chain...), err
}

// extendOnDisk writes the CA's certificates last, since the extension counts as made once they match the record.
func (c *caFiles) extendOnDisk(ctx context.Context, run remote.TaskRunner, now time.Time) error {
	chainFile, folder := c.dir+"/ca_crt.pem", savedDir+"/"+now.UTC().Format("20060102T150405Z")
	saved := map[string]string{folder + "/ca_crt.pem": certificatesPEM(c.chain...)}
	for file, content := range c.listFiles() {
		saved[folder+"/"+path.Base(file)] = content
	}
	if err := c.extend(now); err != nil {
		return value.AsError(err, "pecdm/task-error")
	}
	chain := certificatesPEM(c.chain...)
	for _, files := range []map[string]string{saved, {extensionRecord: chain}, c.listFiles(), {chainFile: chain}} {
		if err := writePublic(ctx, run, files); err != nil {
			return err
		}
	}
	return nil
}

// extend signs each certificate of the chain and its lists anew, in memory, or says why that cannot be done.
func (c *caFiles) extend(now time.Time) error {
	if c.inDatabase {
		return fmt.Errorf("the CA's key is not in %s, as when PE keeps the CA in a database, and pecdm extends only a CA in files; "+
			"move it there with PE's plan puppet_enterprise::ca_storage_export, or follow PE's manual", c.dir)
	}
	for i, old := range c.chain {
		issuer := issuerOf(old, c.chain)
		if issuer == nil || c.keyOf(issuer) == nil {
			return fmt.Errorf("the certificate of the CA '%s' is signed by '%s', an external CA whose key is not in %s; "+
				"have that CA sign it again for the same key, and put the new chain and its lists in place",
				old.Subject.CommonName, old.Issuer.CommonName, c.dir)
		}
		// Its serial number stays too, since the key identifier in a certificate may name that.
		template := &x509.Certificate{
			RawSubject: old.RawSubject, SerialNumber: old.SerialNumber, SubjectKeyId: old.SubjectKeyId, ExtraExtensions: old.Extensions,
			BasicConstraintsValid: true, IsCA: true, NotBefore: old.NotBefore, NotAfter: now.AddDate(caYears, 0, 0),
		}
		if old.NotAfter.After(template.NotAfter) {
			template.NotAfter = old.NotAfter
		}
		der, err := x509.CreateCertificate(rand.Reader, template, issuer, old.PublicKey, c.keyOf(issuer))
		if err == nil {
			c.chain[i], err = x509.ParseCertificate(der)
		}
		if err != nil {
			return fmt.Errorf("cannot sign the certificate of the CA '%s': %w", old.Subject.CommonName, err)
		}
		if err := c.signLists(c.chain[i]); err != nil {
			return err
		}
	}
	return nil
}
