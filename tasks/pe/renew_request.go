package pe

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"io"
	"slices"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/remote"
)

// A renewed certificate keeps its key. The node is then never without a matching pair, and
// the copies that PE's services have of that key, in their several formats, all stay good.

// puppetArc starts the OID of each extension that a node may ask for. The CA adds the others itself.
const puppetArc = "1.3.6.1.4.1.34380.1."

// renewalRequest is the task pecdm::renewal_request. Puppet's own request would have the extensions
// in csr_attributes.yaml, which may have changed, so this one is made here from the certificate.
func renewalRequest(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	held := certificate(parameters.Text("certificate"))
	if held == nil {
		return nil, taskError("its certificate cannot be read")
	}
	addedByCA := func(e pkix.Extension) bool { return !strings.HasPrefix(e.Id.String(), puppetArc) }
	template := &x509.CertificateRequest{
		RawSubject: held.RawSubject, DNSNames: params.Texts(parameters.Get("names")), IPAddresses: held.IPAddresses,
		ExtraExtensions: slices.DeleteFunc(held.Extensions, addedByCA),
	}
	// A task that fails is told apart from a signature that does not fit.
	var taskErr error
	sign := func(message []byte) ([]byte, error) {
		encoded := base64.StdEncoding.EncodeToString(message)
		signed, err := run(ctx, "pecdm::sign_request", value.NewHash().Set("request", value.String(encoded)))
		if err != nil {
			taskErr = err
			return nil, err
		}
		return base64.StdEncoding.DecodeString(signed.Text("signature"))
	}
	if held.PublicKeyAlgorithm == x509.ECDSA {
		template.SignatureAlgorithm = x509.ECDSAWithSHA256
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, template, nodeKey{held.PublicKey, sign})
	switch {
	case taskErr != nil:
		return nil, taskErr
	case err != nil:
		return nil, taskError("its private key does not belong to its certificate, so that cannot be renewed: %v", err)
	}
	request := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
	return value.NewHash().Set("request", value.String(request)).Set("reason", value.String("its key belongs to its certificate")), nil
}

// nodeKey is a crypto.MessageSigner for a private key that stays on its node. It signs with SHA-256.
type nodeKey struct {
	public crypto.PublicKey
	sign   func(message []byte) ([]byte, error)
}

func (k nodeKey) Public() crypto.PublicKey { return k.public }

func (k nodeKey) SignMessage(_ io.Reader, message []byte, _ crypto.SignerOpts) ([]byte, error) {
	return k.sign(message)
}

func (nodeKey) Sign(io.Reader, []byte, crypto.SignerOpts) ([]byte, error) {
	return nil, errors.ErrUnsupported
}
