package pe

import (
	"context"
	"crypto/x509"
	"slices"
	"time"

	"pecdm/runner/value"
	"pecdm/tasks/remote"
)

// holderUnits are the services that read the node's certificates as they start.
func (n *node) holderUnits() []string {
	if n.role == agent {
		return []string{pxpAgent + ":optional"}
	}
	// Open-source PuppetDB reaches its database with a password.
	return slices.DeleteFunc(n.units(), func(unit string) bool { return unit == "postgresql:cluster" })
}

// holders changes a node's certificates under the services that hold them. Those are down from before the first file
// is written until after the last, and the node notes what they were started with. So a change that is cut short shows as undone.
type holders struct {
	run   remote.TaskRunner
	units value.Value
	// found is what the node held before any change.
	found *value.Hash
}

func readHolders(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (holders, error) {
	h := holders{run: run, units: parameters.Get("units")}
	found, err := h.do(ctx, "show")
	h.found = found
	return h, err
}

func (h holders) do(ctx context.Context, action string) (*value.Hash, error) {
	return h.run(ctx, "pecdm::holders", value.NewHash().Set("action", value.String(action)).Set("units", h.units))
}

func (h holders) certname() string { return h.found.Text("certname") }

// inUse reports whether the services were started with the certificates that the node has now.
func (h holders) inUse() bool { return value.Truthy(h.found.Get("in_use")) }

func (h holders) ownFile() string       { return h.found.Text("ssl_dir") + "/certs/" + h.certname() + ".pem" }
func (h holders) authorityFile() string { return h.found.Text("ssl_dir") + "/certs/ca.pem" }
func (h holders) listFile() string      { return h.found.Text("ssl_dir") + "/crl.pem" }

// write puts files in the node's ssldir, and then in the services' own folders.
func (h holders) write(ctx context.Context, files map[string]string) error {
	if len(files) > 0 {
		if err := writePublic(ctx, h.run, files); err != nil {
			return err
		}
	}
	_, err := h.do(ctx, "copy")
	return err
}

// whileStopped leaves the services down if the change fails, since it may be half made.
func (h holders) whileStopped(ctx context.Context, change func() error) (*value.Hash, error) {
	if _, err := h.do(ctx, "stop"); err != nil {
		return nil, err
	}
	if err := change(); err != nil {
		return nil, err
	}
	return h.do(ctx, "start")
}

// outdatedTrust gives those of the node's copies of the CA's certificates and lists that have to be replaced.
func (h holders) outdatedTrust(chain []*x509.Certificate, lists []*x509.RevocationList, now time.Time) map[string]string {
	files := map[string]string{}
	trusted := certificates(h.found.Text("authority"))
	if slices.ContainsFunc(chain, func(ca *x509.Certificate) bool { return !slices.ContainsFunc(trusted, ca.Equal) }) {
		// The operator may have added other CAs, which stay.
		others := slices.DeleteFunc(trusted, func(held *x509.Certificate) bool {
			return slices.ContainsFunc(chain, func(ca *x509.Certificate) bool { return sameKey(ca, held) })
		})
		files[h.authorityFile()] = certificatesPEM(slices.Concat(chain, others)...)
		files[h.listFile()] = listsPEM(lists...)
	}
	// A list that is merely behind is no reason to restart anything.
	held := revocationLists(h.found.Text("revocations_copy"))
	if listsPEM(held...) != listsPEM(lists...) && (held == nil || anyEndsSoon(held, now)) {
		files[h.listFile()] = listsPEM(lists...)
	}
	return files
}

func anyEndsSoon(lists []*x509.RevocationList, now time.Time) bool {
	return slices.ContainsFunc(lists, func(list *x509.RevocationList) bool {
		return !list.NextUpdate.IsZero() && list.NextUpdate.Before(now.Add(expiryNotice))
	})
}

// handOver is the task pecdm::hand_over.
func handOver(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	h, err := readHolders(ctx, parameters, run)
	if err != nil {
		return nil, err
	}
	chain, lists := certificates(parameters.Text("authority")), revocationLists(parameters.Text("revocations"))
	if chain == nil || lists == nil {
		return nil, taskError("the CA's certificate or its revocation list cannot be read")
	}
	files := h.outdatedTrust(chain, lists, time.Now())
	if parameters.Get("renewed") != nil {
		held, issued := certificate(h.found.Text("certificate")), recordOf(parameters, h.certname()).issued
		if held == nil || issued == nil || !sameKey(issued, held) {
			return nil, taskError("the CA has signed no certificate for the key of %s; run the same command again", h.certname())
		}
		if !issued.Equal(held) {
			files[h.ownFile()] = certificatesPEM(issued)
		}
	}
	switch {
	case len(files) == 0 && h.inUse():
		return finding("ok", "its services have the new certificates"), nil
	case parameters.Text("action") == "check":
		return finding("absent", "its services have not been started with the new certificates"), nil
	}
	return h.whileStopped(ctx, func() error { return h.write(ctx, files) })
}

// refusal is the answer of a procedure that finds something in its way.
func refusal(parameters *value.Hash, problem error) (*value.Hash, error) {
	if parameters.Text("action") == "check" {
		return finding("conflict", problem.Error()), nil
	}
	return nil, value.AsError(problem, "pecdm/task-error")
}
