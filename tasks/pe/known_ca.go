package pe

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/remote"
)

// A CA that is restored or promoted is a copy from some time ago. It must not let in again what has been
// revoked since, nor use a serial number twice. So pecdm keeps what it has seen of the CA, and tells the copy.

// knownEntry, in the deployment's vault, holds the CA's certificates and lists as pecdm last saw them.
// The first is that of the CA which signs now. A rebuild leaves the earlier CA's behind it.
const knownEntry = "pe/known-ca"

// HasCA reports whether the deployment's CA is that of a backup, and whether pecdm has seen any.
func HasCA(d Deployment, authority string) (same, known bool) {
	seen, _ := d.Lookup(knownEntry)
	own, other := certificate(seen), certificate(authority)
	return own != nil && other != nil && sameCA(own, other), own != nil
}

// knownOfCA is all that the nodes hold from the CA, as PEM.
func (t *topology) knownOfCA() string {
	var known strings.Builder
	for _, n := range t.nodes {
		for _, key := range []string{"authority", "served_authority", "revocations", "revocations_copy"} {
			if text := n.found.Text(key); !strings.Contains(known.String(), text) {
				known.WriteString(text)
			}
		}
	}
	return known.String()
}

// lacking lists the serial numbers that a list has, and another of the same CA does not.
func lacking(list, from *x509.RevocationList) []*big.Int {
	held := map[string]bool{}
	for _, entry := range from.RevokedCertificateEntries {
		held[entry.SerialNumber.String()] = true
	}
	var serials []*big.Int
	for _, entry := range list.RevokedCertificateEntries {
		if !held[entry.SerialNumber.String()] {
			serials = append(serials, entry.SerialNumber)
		}
	}
	return serials
}

// condensed keeps of each CA its longest-lived certificate, and only the lists that say something which no earlier one does.
func condensed(known string) string {
	var authorities []*x509.Certificate
	for _, c := range slices.DeleteFunc(certificates(known), func(c *x509.Certificate) bool { return !c.IsCA }) {
		i := slices.IndexFunc(authorities, func(other *x509.Certificate) bool { return sameCA(c, other) })
		if i < 0 {
			authorities = append(authorities, c)
		} else if c.NotAfter.After(authorities[i].NotAfter) {
			authorities[i] = c
		}
	}
	all := revocationLists(known)
	slices.SortStableFunc(all, func(a, b *x509.RevocationList) int {
		return len(b.RevokedCertificateEntries) - len(a.RevokedCertificateEntries)
	})
	var lists []*x509.RevocationList
	for _, list := range all {
		covers := func(other *x509.RevocationList) bool {
			return bytes.Equal(other.RawIssuer, list.RawIssuer) && bytes.Equal(other.AuthorityKeyId, list.AuthorityKeyId) &&
				lacking(list, other) == nil
		}
		if len(list.RevokedCertificateEntries) > 0 && !slices.ContainsFunc(lists, covers) {
			lists = append(lists, list)
		}
	}
	return certificatesPEM(authorities...) + listsPEM(lists...)
}

// sameCA holds for a CA that has been extended.
func sameCA(a, b *x509.Certificate) bool {
	return bytes.Equal(a.RawSubject, b.RawSubject) && sameKey(a, b)
}

// noting is the chore that adds to what the deployment knows of its CA.
func (f functions) noting(seen string) *runner.Chore {
	known, _ := f.deployment.Lookup(knownEntry)
	more := condensed(certificatesPEM(certificates(seen)...) + known + seen)
	if more == known {
		return &runner.Chore{}
	}
	return &runner.Chore{What: "record what the CA has revoked", Do: func() error { return f.deployment.Store(knownEntry, more) }}
}

// noteCA is noting for plans. It takes the results of pecdm::revocations.
func (f functions) noteCA(_ context.Context, args []value.Value) (value.Value, error) {
	var seen string
	for _, arg := range args {
		// A dry run that cannot ask has nothing to record.
		results, _ := arg.(value.ResultSet)
		for _, result := range results {
			seen += result.Value.Text("served_authority") + result.Value.Text("revocations")
		}
	}
	return f.noting(seen), nil
}

// catchingUp gives the parameters of pecdm::catch_up_ca. More is what backups know.
func (f functions) catchingUp(t *topology, more string, began time.Time) *value.Hash {
	known, _ := f.deployment.Lookup(knownEntry)
	known = condensed(known + t.knownOfCA() + more)
	for _, n := range t.where(func(n *node) bool { return n.certificate != nil && n.role != primary }) {
		known += certificatesPEM(n.certificate)
	}
	unit := "pe-puppetserver"
	if t.open {
		unit = "puppetserver"
	}
	return value.NewHash().Set("known", value.String(known)).Set("unit", value.String(unit)).
		Set("serial", value.Integer(firstSerialAt(began)))
}

// firstSerialAt is beyond all that any earlier copy of the CA has used, as long as each has signed fewer than one certificate a
// second on average. Puppet Server reads the number as a signed one of 32 bits, and counting from 2026 that lasts until 2094.
func firstSerialAt(began time.Time) int64 {
	return max(0, began.Unix()-time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Unix())
}

// catchUpCA is the task pecdm::catch_up_ca.
func catchUpCA(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	checking := parameters.Text("action") == "check"
	a, err := readAuthority(ctx, run)
	switch {
	case err != nil && checking && ctx.Err() == nil && isTaskFailure(err):
		return finding("absent", "there is no CA yet"), nil
	case err != nil:
		return nil, err
	case a.inDatabase:
		return catchUpInDatabase(ctx, parameters, run)
	case parameters.Text("action") == "gaps":
		return value.NewHash().Set("gaps", value.Array{}), nil
	}
	known := parameters.Text("known")
	// Puppet Server reads these only as it starts.
	atStart, err := a.newBundles(known)
	if err != nil {
		return nil, err
	}
	floor, _ := parameters.Get("serial").(value.Integer)
	atUse, err := a.newRecords(ctx, run, known, int64(floor))
	switch {
	case err != nil:
		return nil, err
	case len(atStart)+len(atUse) == 0:
		return finding("ok", "the CA knows all that pecdm has seen of it"), nil
	case checking:
		return finding("absent", "the CA lacks revocations, certificates or serial numbers from after its copy was made"), nil
	}
	if len(atStart) > 0 {
		if _, err := run(ctx, "pecdm::stop_services", value.NewHash().Set("names", value.Array{parameters.Get("unit")})); err != nil {
			return nil, err
		}
	}
	maps.Copy(atUse, atStart)
	return value.NewHash(), writePublic(ctx, run, atUse)
}

func isTaskFailure(err error) bool {
	failure, ok := errors.AsType[*value.Error](err)
	return ok && (failure.Kind == "pecdm/not-installed" || failure.Kind == "pecdm/task-error")
}

// newBundles gives the CA's certificates and lists, by path, if they have to change.
func (a *authority) newBundles(known string) (map[string]string, error) {
	files := map[string]string{}
	for i := range a.chain {
		for _, c := range certificates(known) {
			if sameCA(c, a.chain[i]) && c.NotAfter.After(a.chain[i].NotAfter) {
				a.chain[i] = c
				files[a.dir+"/ca_crt.pem"] = certificatesPEM(a.chain...)
			}
		}
	}
	_, extended := files[a.dir+"/ca_crt.pem"]
	for _, ca := range a.chain {
		own := a.listOf(ca)
		newer := slices.DeleteFunc(revocationLists(known), func(list *x509.RevocationList) bool {
			return own == nil || !signedBy(list, ca) || lacking(list, own) == nil
		})
		if len(newer) == 0 && (!extended || own == nil || a.keyOf(ca) == nil) {
			continue
		}
		if err := a.signList(ca, newer...); err != nil {
			return nil, err
		}
		files[a.dir+"/ca_crl.pem"] = listsPEM(a.lists...)
	}
	for original, copied := range map[string]string{"/ca_crt.pem": "/certs/ca.pem", "/ca_crl.pem": "/crl.pem"} {
		if text, changes := files[a.dir+original]; changes {
			files[a.sslDir+copied] = text
		}
	}
	return files, nil
}

// newRecords gives the serial number and the nodes' certificates, by path, where the CA's are older. It can revoke only what it has.
func (a *authority) newRecords(ctx context.Context, run remote.TaskRunner, known string, next int64) (map[string]string, error) {
	ca, files := a.chain[0], map[string]string{}
	use := func(serial *big.Int) {
		if serial.IsInt64() && serial.Int64() < math.MaxInt32 {
			next = max(next, serial.Int64()+1)
		}
	}
	for _, list := range a.lists {
		for _, entry := range list.RevokedCertificateEntries {
			use(entry.SerialNumber)
		}
	}
	signed := map[string]*x509.Certificate{}
	for _, c := range certificates(known) {
		if name := c.Subject.CommonName; !c.IsCA && issuedBy(c, a.chain[:1]) && !strings.ContainsAny(name, `/ :,"[]`) {
			use(c.SerialNumber)
			signed[a.dir+"/signed/"+name+".pem"] = c
		}
	}
	if a.serial.Cmp(big.NewInt(next)) < 0 {
		files[a.dir+"/serial"] = fmt.Sprintf("%04X", next)
	}
	records, err := readPublic(ctx, run, slices.Collect(maps.Keys(signed))...)
	if err != nil {
		return nil, err
	}
	for path, c := range signed {
		held := certificate(records[path])
		older := held == nil || held.SerialNumber.Cmp(c.SerialNumber) < 0
		if older && !revokedIn([]*x509.RevocationList{a.listOf(ca)}, c) {
			files[path] = certificatesPEM(c)
		}
	}
	return files, nil
}

// catchUpInDatabase does what PE's commands allow: it revokes by name those certificates that the CA has.
func catchUpInDatabase(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	served, err := run(ctx, "pecdm::revocations", value.NewHash())
	if err != nil {
		return nil, err
	}
	chain, lists := certificates(served.Text("served_authority")), revocationLists(served.Text("revocations"))
	listed, err := askOn(ctx, run, 8140, http.MethodGet, "/puppet-ca/v1/certificate_statuses/any", nil)
	rows, isList := listed.body.(value.Array)
	if err != nil || !isList || chain == nil || lists == nil {
		return nil, cmp.Or(err, listed.refusal("list the CA's certificates"))
	}
	names := map[string]string{}
	for _, item := range rows {
		row, _ := item.(*value.Hash)
		names[value.Text(row.Get("serial_number"))] = row.Text("name")
	}
	var due, unknown []string
	for _, list := range revocationLists(parameters.Text("known")) {
		if !signedBy(list, chain[0]) {
			continue
		}
		for _, serial := range lacking(list, lists[0]) {
			if name, held := names[serial.String()]; held {
				due = append(due, name)
			} else {
				unknown = append(unknown, serial.String())
			}
		}
	}
	var unrecorded []string
	for _, c := range certificates(parameters.Text("known")) {
		if !c.IsCA && issuedBy(c, chain[:1]) && names[c.SerialNumber.String()] == "" && !revokedIn(lists, c) {
			unrecorded = append(unrecorded, c.Subject.CommonName)
		}
	}
	switch action := parameters.Text("action"); {
	case action == "gaps":
		return value.NewHash().Set("gaps", gapsInDatabase(unknown, unrecorded)), nil
	case due == nil:
		return finding("ok", "the CA has revoked all that it can be told to"), nil
	case action == "check":
		return finding("absent", "revoked after the CA's copy was made: "+strings.Join(due, ", ")), nil
	}
	return run(ctx, "pecdm::revoke", value.NewHash().Set("names", value.Strings(due)))
}

func gapsInDatabase(unrevoked, unrecorded []string) value.Array {
	gaps := []string{"PE keeps this CA in a database, where pecdm cannot raise the next serial number: " +
		"those that were used after its copy was made may be used again"}
	if unrevoked != nil {
		gaps = append(gaps, "nor can it revoke again the certificates that were both signed and revoked since then, with the serial numbers "+
			strings.Join(unrevoked, ", "))
	}
	if unrecorded != nil {
		gaps = append(gaps, "nor can it give the CA the certificates of "+strings.Join(unrecorded, ", ")+
			". They go on working until they expire, even if the node is renewed or removed, since the CA cannot revoke them")
	}
	return value.Strings(gaps)
}
