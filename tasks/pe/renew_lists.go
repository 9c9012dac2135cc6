package pe

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"pecdm/runner/value"
	"pecdm/tasks/remote"
)

// caFiles is the CA with its second set of revocation lists, which have only
// PE's own nodes. PE gives those to the agents in place of the full ones.
type caFiles struct {
	*authority
	infrastructure []*x509.RevocationList
}

func readCAFiles(ctx context.Context, run remote.TaskRunner) (*caFiles, error) {
	a, err := readAuthority(ctx, run)
	if err != nil {
		return nil, err
	}
	ca := &caFiles{authority: a}
	files, err := readPublic(ctx, run, ca.infrastructureFile())
	ca.infrastructure = revocationLists(files[ca.infrastructureFile()])
	return ca, err
}

func (c *caFiles) infrastructureFile() string { return c.dir + "/infra_crl.pem" }

func (c *caFiles) copyInMemory() *caFiles {
	a := *c.authority
	a.chain, a.lists = slices.Clone(a.chain), slices.Clone(a.lists)
	return &caFiles{authority: &a, infrastructure: slices.Clone(c.infrastructure)}
}

// signLists signs both lists of one CA of the chain anew, in memory, with any more certificates that it is to revoke.
func (c *caFiles) signLists(ca *x509.Certificate, revoked ...*x509.Certificate) error {
	more := &x509.RevocationList{}
	for _, old := range revoked {
		entry := x509.RevocationListEntry{SerialNumber: old.SerialNumber, RevocationTime: time.Now()}
		more.RevokedCertificateEntries = append(more.RevokedCertificateEntries, entry)
	}
	// signList writes into the slice that it is given.
	second := &authority{dir: c.dir, keys: c.keys, lists: c.infrastructure}
	if second.listOf(ca) != nil {
		if err := second.signList(ca, more); err != nil {
			return err
		}
	}
	return c.signList(ca, more)
}

// listFiles are the CA's lists as they are in memory, by path.
func (c *caFiles) listFiles() map[string]string {
	files := map[string]string{c.dir + "/ca_crl.pem": listsPEM(c.lists...)}
	if c.infrastructure != nil {
		files[c.infrastructureFile()] = listsPEM(c.infrastructure...)
	}
	return files
}

// readPublic gives those of a node's files that exist, by path.
func readPublic(ctx context.Context, run remote.TaskRunner, paths ...string) (map[string]string, error) {
	read, err := run(ctx, "pecdm::read_files", value.NewHash().Set("paths", value.Strings(paths)))
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for line := range strings.Lines(value.Text(value.Reveal(read.Get("_sensitive")))) {
		// An empty file has only its path and its mode.
		if fields := strings.Fields(line); len(fields) == 3 {
			content, err := base64.StdEncoding.DecodeString(fields[2])
			if err != nil {
				return nil, taskError("cannot read %s: %v", fields[0], err)
			}
			files[fields[0]] = string(content)
		}
	}
	return files, nil
}
