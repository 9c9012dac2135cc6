package standin

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/big"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// caDatabase stands for the database pe-ca. While it exists the CA's state is there, and not in cadir.
const caDatabase = serverDir + "/data/pe-ca"

// authority is the CA, whose state is a folder.
type authority struct{ conf puppetConfig }

// chooseStorage puts a new CA in the database if a setting or the release says so. One that exists stays where it is.
func chooseStorage(conf puppetConfig, s settings, r release) error {
	inDatabase := s["ca_storage"] == "database" || s["ca_storage"] == "" && r.atLeast("2026.0.0")
	if !inDatabase || exists(conf.get("cacert")) {
		return nil
	}
	return os.MkdirAll(caDatabase, 0o700)
}

// path is where the CA keeps what one of Puppet's settings names.
func (a authority) path(setting string) string {
	if exists(caDatabase) {
		return caDatabase + strings.TrimPrefix(a.conf.get(setting), a.conf.get("cadir"))
	}
	return a.conf.get(setting)
}

// available says why the CA cannot be used just now.
func (authority) available() error {
	if exists(caDatabase) && !listening(postgresPort) {
		return refuse(http.StatusInternalServerError, "the database pe-ca cannot be reached")
	}
	return nil
}

func (a authority) requestFile(name string) string { return a.path("csrdir") + "/" + name + ".pem" }

func (a authority) signedFile(name string) string {
	return a.path("signeddir") + "/" + name + ".pem"
}

func checkCertname(name string) error {
	if !regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]*$`).MatchString(name) {
		return refuse(http.StatusBadRequest, "%q is not a certificate name: use lower-case letters, digits, dots and hyphens", name)
	}
	return nil
}

// bootstrap makes the CA and the primary's certificate. What exists is kept,
// so later changes to extensions or alt names have no effect, as in PE.
func (a authority) bootstrap(altNames []string) error {
	if exists(a.conf.get("hostcert")) && exists(a.path("cacert")) {
		return nil
	}
	request, err := newRequest(a.conf, altNames, map[string]string{"pp_cli_auth": "true"})
	if err != nil {
		return err
	}
	if !exists(a.path("cacert")) {
		if err := a.create(); err != nil {
			return err
		}
	}
	if err := a.issue(request); err != nil {
		return err
	}
	return errors.Join(
		copyFile(a.path("cacert"), a.conf.get("localcacert")), copyFile(a.path("cacrl"), a.conf.get("hostcrl")),
		copyFile(a.signedFile(a.conf.get("certname")), a.conf.get("hostcert")),
	)
}

func copyFile(from, to string) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return writeFile(to, string(text), 0o644)
}

// nextSerial counts up in a file, in hexadecimal. Puppet Server reads it as a signed number of 32 bits.
func (a authority) nextSerial() (*big.Int, error) {
	path := filepath.Join(a.path("cadir"), "serial")
	text, _ := os.ReadFile(path) // A new CA has none.
	serial, err := strconv.ParseInt(cmp.Or(strings.TrimSpace(string(text)), "1"), 16, 32)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return big.NewInt(serial), writeFile(path, fmt.Sprintf("%04X", serial+1), 0o644)
}

func (a authority) template(name string, years int) (*x509.Certificate, error) {
	serial, err := a.nextSerial()
	now := time.Now()
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, SerialNumber: serial,
		NotBefore: now.AddDate(0, 0, -1), NotAfter: now.AddDate(years, 0, 0), BasicConstraintsValid: true,
	}, err
}

func (a authority) create() error {
	key, err := ensureKey(a.path("cakey"))
	if err != nil {
		return err
	}
	template, err := a.template("Puppet Enterprise CA (pecdm stand-in)", 15)
	if err != nil {
		return err
	}
	template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign|x509.KeyUsageCRLSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(a.path("csrdir"), 0o755), writeFile(a.path("cacert"), encodePEM("CERTIFICATE", der), 0o644), a.writeRevoked(nil),
	)
}

func (a authority) issue(request *x509.CertificateRequest) error {
	ca, err := tls.LoadX509KeyPair(a.path("cacert"), a.path("cakey"))
	if err != nil {
		return fmt.Errorf("loading the CA: %w", err)
	}
	name := request.Subject.CommonName
	template, err := a.template(name, 5)
	if err != nil {
		return err
	}
	template.DNSNames, template.KeyUsage = sortedSet(request.DNSNames, []string{name}), x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	for _, extension := range request.Extensions {
		if strings.HasPrefix(extension.Id.String(), puppetArc+".") {
			template.ExtraExtensions = append(template.ExtraExtensions, extension)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, request.PublicKey, ca.PrivateKey)
	if err != nil {
		return err
	}
	return errors.Join(writeFile(a.signedFile(name), encodePEM("CERTIFICATE", der), 0o644), os.RemoveAll(a.requestFile(name)))
}

// change makes one change at a time, whichever process asks, and records it.
func (a authority) change(verb, name string, do func(state string) error) error {
	if err := cmp.Or(checkCertname(name), a.available()); err != nil {
		return err
	}
	lock := flock.New("/run/pe-standin-ca.lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	current, err := a.describe(name)
	if err != nil && statusOf(err) != http.StatusNotFound {
		return err
	}
	if err := do(current.State); err != nil {
		return err
	}
	record(eventLog, "ca %s %s", verb, name)
	return nil
}

func (a authority) submit(name string, text []byte) error {
	return a.change("request", name, func(state string) error {
		request, err := parsePEM(text, x509.ParseCertificateRequest)
		switch {
		case err != nil || request.CheckSignature() != nil || request.Subject.CommonName != name:
			return refuse(http.StatusBadRequest, "the body is not a certificate request for %s", name)
		case state != "":
			return refuse(http.StatusBadRequest, "%s already has a %s certificate; ignoring certificate request", name, state)
		case a.autosigns(name):
			return a.issue(request)
		}
		return writeFile(a.requestFile(name), string(text), 0o644)
	})
}

func (a authority) autosigns(name string) bool {
	if setting := a.conf.get("autosign"); setting == "true" {
		return true
	}
	text, _ := os.ReadFile(a.conf.get("autosign")) // Without the file nothing is signed.
	return slices.ContainsFunc(strings.Split(string(text), "\n"), func(line string) bool {
		line = strings.TrimSpace(line)
		return line == name || line == "*" || strings.HasPrefix(line, "*.") && strings.HasSuffix(name, line[1:])
	})
}

func (a authority) sign(name string) error {
	return a.change("sign", name, func(state string) error {
		if state == "" {
			return refuse(http.StatusNotFound, "Could not find certificate request for %s", name)
		} else if state != "requested" {
			return refuse(http.StatusConflict, "Cannot sign certificate for host %s without a certificate request", name)
		}
		request, err := readPEM(a.requestFile(name), x509.ParseCertificateRequest)
		if err != nil {
			return err
		}
		return a.issue(request)
	})
}

func (a authority) revoke(name string) error {
	return a.change("revoke", name, func(state string) error {
		switch state {
		case "":
			return refuse(http.StatusNotFound, "Could not find certificate for %s", name)
		case "requested":
			return refuse(http.StatusConflict, "Could not revoke unsigned csr for %s", name)
		case "revoked":
			return nil
		}
		cert, certErr := readCertificate(a.signedFile(name))
		list, listErr := readPEM(a.path("cacrl"), x509.ParseRevocationList)
		if err := errors.Join(certErr, listErr); err != nil {
			return err
		}
		return a.writeRevoked(append(list.RevokedCertificateEntries, x509.RevocationListEntry{SerialNumber: cert.SerialNumber, RevocationTime: time.Now()}))
	})
}

// remove deletes a name's files without revoking its certificate.
func (a authority) remove(name string) error {
	return a.change("clean", name, func(state string) error {
		if state == "" {
			return refuse(http.StatusNotFound, "Could not find files to clean for %s", name)
		}
		return errors.Join(os.RemoveAll(a.requestFile(name)), os.RemoveAll(a.signedFile(name)))
	})
}

func (a authority) clean(name string) error {
	if err := a.revoke(name); err != nil && statusOf(err) == 0 {
		return err
	}
	return a.remove(name)
}

func (a authority) writeRevoked(entries []x509.RevocationListEntry) error {
	ca, caErr := readCertificate(a.path("cacert"))
	key, keyErr := readPEM(a.path("cakey"), x509.ParseECPrivateKey)
	if err := errors.Join(caErr, keyErr); err != nil {
		return err
	}
	list := &x509.RevocationList{RevokedCertificateEntries: entries, Number: new(big.Int), ThisUpdate: ca.NotBefore, NextUpdate: ca.NotAfter}
	// Puppet Server counts up from the list that it has, whoever signed that. A new CA has none.
	if last, err := readPEM(a.path("cacrl"), x509.ParseRevocationList); err == nil && last.Number != nil {
		list.Number.Add(last.Number, big.NewInt(1))
	}
	der, err := x509.CreateRevocationList(rand.Reader, list, ca, key)
	if err != nil {
		return err
	}
	return writeFile(a.path("cacrl"), encodePEM("X509 CRL", der), 0o644)
}

func revokedIn(list *x509.RevocationList, cert *x509.Certificate) bool {
	return slices.ContainsFunc(list.RevokedCertificateEntries, func(entry x509.RevocationListEntry) bool {
		return entry.SerialNumber.Cmp(cert.SerialNumber) == 0
	})
}

type listedCertificate struct {
	Name          string            `json:"name"`
	State         string            `json:"state"`
	Fingerprint   string            `json:"fingerprint"`
	Fingerprints  map[string]string `json:"fingerprints"`
	AltNames      []string          `json:"subject_alt_names"`
	DNSAltNames   []string          `json:"dns_alt_names"`
	Authorization map[string]string `json:"authorization_extensions"`
	Serial        *big.Int          `json:"serial_number,omitempty"`
	NotAfter      string            `json:"not_after,omitempty"`
}

func newListing(name, state string, der []byte, altNames []string, extensions []pkix.Extension) listedCertificate {
	listed := listedCertificate{Name: name, State: state, Fingerprint: fingerprint(der), AltNames: []string{}, Authorization: trustedExtensions(extensions)}
	// The CA's list shows no other extensions.
	maps.DeleteFunc(listed.Authorization, func(key, _ string) bool { return !strings.HasPrefix(extensionOIDs()[key], puppetArc+".3.") })
	for _, name := range altNames {
		listed.AltNames = append(listed.AltNames, "DNS:"+name)
	}
	listed.DNSAltNames, listed.Fingerprints = listed.AltNames, map[string]string{"SHA256": listed.Fingerprint, "default": listed.Fingerprint}
	return listed
}

func (a authority) describe(name string) (listedCertificate, error) {
	// Signing removes the request last, so in this order one of the two is found.
	request, requestErr := readPEM(a.requestFile(name), x509.ParseCertificateRequest)
	cert, err := readCertificate(a.signedFile(name))
	switch {
	case errors.Is(err, fs.ErrNotExist) && requestErr == nil:
		return newListing(name, "requested", request.Raw, request.DNSNames, request.Extensions), nil
	case errors.Is(err, fs.ErrNotExist):
		return listedCertificate{}, refuse(http.StatusNotFound, "Resource not found.")
	case err != nil:
		return listedCertificate{}, err
	}
	listed := newListing(name, "signed", cert.Raw, cert.DNSNames, cert.Extensions)
	listed.Serial, listed.NotAfter = cert.SerialNumber, cert.NotAfter.Format("2006-01-02T15:04:05MST")
	list, err := readPEM(a.path("cacrl"), x509.ParseRevocationList)
	if err == nil && revokedIn(list, cert) {
		listed.State = "revoked"
	}
	return listed, err
}

func (a authority) list() ([]listedCertificate, error) {
	var names []string
	for _, pattern := range []string{a.requestFile("*"), a.signedFile("*")} {
		paths, _ := filepath.Glob(pattern) // The pattern is well formed.
		for _, path := range paths {
			names = append(names, strings.TrimSuffix(filepath.Base(path), ".pem"))
		}
	}
	all := []listedCertificate{}
	for _, name := range sortedSet(names) {
		if listed, err := a.describe(name); err == nil {
			all = append(all, listed)
		} else if statusOf(err) != http.StatusNotFound {
			return nil, err
		}
	}
	return all, nil
}
