package standin

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

const puppetArc = "1.3.6.1.4.1.34380.1"

// extensionOIDs gives the OIDs of the extensions that have short names.
func extensionOIDs() map[string]string {
	return map[string]string{
		"pp_uuid": puppetArc + ".1.1", "pp_instance_id": puppetArc + ".1.2", "pp_environment": puppetArc + ".1.12",
		"pp_role": puppetArc + ".1.13", "pp_cluster": puppetArc + ".1.16", "pp_datacenter": puppetArc + ".1.19",
		"pp_authorization": puppetArc + ".3.1", "pp_auth_role": puppetArc + ".3.13", "pp_cli_auth": puppetArc + ".3.39",
	}
}

// trustedExtensions gives a certificate's extensions by short name, else by OID.
func trustedExtensions(extensions []pkix.Extension) map[string]string {
	found := map[string]string{}
	for _, extension := range extensions {
		var value string
		if _, err := asn1.Unmarshal(extension.Value, &value); err != nil || !strings.HasPrefix(extension.Id.String(), puppetArc+".") {
			continue
		}
		key := extension.Id.String()
		for name, oid := range extensionOIDs() {
			if oid == key {
				key = name
			}
		}
		found[key] = value
	}
	return found
}

// ensureKey reads a private key, after making it if there is none.
func ensureKey(path string) (*ecdsa.PrivateKey, error) {
	if exists(path) {
		return readPEM(path, x509.ParseECPrivateKey)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	return key, writeFile(path, encodePEM("EC PRIVATE KEY", der), 0o640)
}

// newRequest makes this node's certificate request. As with Puppet's RSA keys,
// the same key and settings give the same request, and so the same fingerprint.
func newRequest(conf puppetConfig, altNames []string, granted map[string]string) (*x509.CertificateRequest, error) {
	extensions, err := requestedExtensions(conf.get("csr_attributes"), granted)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", conf.get("csr_attributes"), err)
	}
	key, err := ensureKey(conf.get("hostprivkey"))
	if err != nil {
		return nil, err
	}
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: conf.get("certname")}, ExtraExtensions: extensions}
	if len(altNames) > 0 {
		template.DNSNames = sortedSet(altNames, []string{conf.get("certname")})
	}
	der, err := x509.CreateCertificateRequest(nil, template, key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificateRequest(der)
}

func fingerprint(der []byte) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(der)), " ", ":")
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func requestedExtensions(path string, granted map[string]string) ([]pkix.Extension, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var sections map[string]map[string]string
	if err := yaml.Unmarshal(text, &sections); err != nil {
		return nil, err
	}
	for name := range sections {
		if name != "extension_requests" && name != "custom_attributes" {
			return nil, fmt.Errorf("unexpected attributes %q", name)
		}
	}
	requests := map[string]string{}
	maps.Copy(requests, granted)
	maps.Copy(requests, sections["extension_requests"])
	var extensions []pkix.Extension
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		dotted, named := extensionOIDs()[name]
		if !named {
			dotted = name
		}
		var oid asn1.ObjectIdentifier
		for part := range strings.SplitSeq(dotted, ".") {
			number, err := strconv.Atoi(part)
			if err != nil || !strings.HasPrefix(dotted, puppetArc+".") {
				return nil, fmt.Errorf("the CA does not permit the extension %q", name)
			}
			oid = append(oid, number)
		}
		value, err := asn1.MarshalWithParams(requests[name], "utf8")
		if err != nil {
			return nil, err
		}
		extensions = append(extensions, pkix.Extension{Id: oid, Value: value})
	}
	return extensions, nil
}

// nodeTLS presents this node's certificate and trusts only its CA, as a client
// or as a server.
func nodeTLS(conf puppetConfig) (*tls.Config, error) {
	own, err := tls.LoadX509KeyPair(conf.get("hostcert"), conf.get("hostprivkey"))
	if err != nil {
		return nil, fmt.Errorf("loading the certificate for %s: %w", conf.get("certname"), err)
	}
	ca, err := readCertificate(conf.get("localcacert"))
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(ca)
	return &tls.Config{
		Certificates: []tls.Certificate{own}, RootCAs: trusted, ClientCAs: trusted, MinVersion: tls.VersionTLS12,
		// Every request has a handshake of its own, which Go's post-quantum exchange and unused tickets would make dearer.
		CurvePreferences: []tls.CurveID{tls.X25519, tls.CurveP256}, SessionTicketsDisabled: true,
	}, nil
}

func readCertificate(path string) (*x509.Certificate, error) {
	return readPEM(path, x509.ParseCertificate)
}

func readPEM[T any](path string, parse func([]byte) (*T, error)) (*T, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := parsePEM(text, parse)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, nil
}

func parsePEM[T any](text []byte, parse func([]byte) (*T, error)) (*T, error) {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, errors.New("the text is not PEM")
	}
	return parse(block.Bytes)
}
