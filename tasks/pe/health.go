package pe

import (
	"cmp"
	"context"
	"strings"
	"time"

	"pecdm/runner/value"
	"pecdm/tasks/machines"
	"pecdm/tasks/remote"
	"pecdm/tasks/spec"
)

// health is the task pecdm::health. Its result describes the node even when it fails.
func health(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	r, ca := spec.Role(parameters.Text("role")), parameters.Hash("ca")
	installer := (r == primary || r == database) && !machines.IsOpen(parameters)
	found, err := run(ctx, "pecdm::condition", value.NewHash().Set("installer", value.Boolean(installer)).
		Set("edition", parameters.Get("edition")).Set("units", parameters.Get("units")))
	if err != nil {
		return nil, err
	}
	if r == primary {
		found.Set("served_authority", ca.Get("served_authority")).Set("revocations", ca.Get("revocations"))
	}
	now, credentials := time.Now(), credentialsOf(found)
	warnings := strings.FieldsFunc(found.Text("warnings"), func(c rune) bool { return c == '\n' })
	if held := found.Text("revocations_copy"); held != "" && revocationLists(held) == nil {
		warnings = append(warnings, "its copy of the revocation list, crl.pem, cannot be read; delete it, and Puppet fetches it again")
	}
	own, certname := certificate(found.Text("certificate")), ""
	if own != nil {
		certname = own.Subject.CommonName
	}
	result := value.NewHash().Set("warnings", value.Strings(append(warnings, expiryWarnings(credentials, certname, r, now)...)))
	for _, key := range []string{"state", "reason", "version", "services"} {
		result.Set(key, found.Get(key))
	}
	if own != nil {
		result.Set("certificate_expires", value.String(own.NotAfter.UTC().Format(time.RFC3339))).
			Set("group", orUndef(extensionOf(own, groupOID)))
	}

	// The cause comes before what follows from it: an upgrade stops services, and so in effect does an expired certificate.
	var upgrading, expired string
	if to := found.Text("upgrading"); to != "" && value.Truthy(parameters.Get("settled")) {
		upgrading = "the upgrade to PE " + to + " is unfinished"
		result.Set("upgrading", value.String(to))
	}
	if c, isExpired := firstExpired(credentials, now); isExpired {
		expired = c.expiredAt() + "; " + c.remedy(certname, r)
	}
	problem := cmp.Or(upgrading, expired, serviceProblem(found), versionProblem(found, parameters.Text("version")),
		certificateProblem(found, ca, r))
	if problem != "" {
		return result, unhealthy("%s", problem)
	}
	return result, nil
}

func serviceProblem(found *value.Hash) string {
	if found.Text("state") == "ok" {
		return ""
	}
	return cmp.Or(found.Text("reason"), "it did not say how its services stand")
}

func versionProblem(found *value.Hash, wanted string) string {
	has := found.Text("version")
	switch {
	case wanted == "" || has == wanted:
		return ""
	case has == "":
		return "it does not say which PE it has, and should have " + wanted
	}
	return "it has PE " + has + ", not " + wanted
}

// certificateProblem holds the node's certificate against ca, which is nil if the CA was not asked.
// A CA that gave no answer counts against the primary alone.
func certificateProblem(found, ca *value.Hash, r spec.Role) string {
	own := certificate(found.Text("certificate"))
	authority, lists := certificates(ca.Text("served_authority")), revocationLists(ca.Text("revocations"))
	switch {
	case own == nil:
		return "its certificate cannot be read"
	case !value.Truthy(found.Get("has_key")):
		return "the private key of its certificate is missing"
	case !issuedBy(own, certificates(found.Text("authority"))):
		return "its copy of the CA's certificate, ca.pem, is missing or is another CA's"
	case r == primary && ca != nil && (authority == nil || lists == nil):
		return "the CA does not give out its certificate and its revocation list on port 8140"
	case authority != nil && !issuedBy(own, authority):
		return "its certificate is not from the primary's CA"
	case revokedIn(lists, own):
		return "the CA has revoked its certificate"
	}
	return ""
}
