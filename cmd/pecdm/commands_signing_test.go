package main

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/rogpeppe/go-internal/testscript"
)

func sign(ts *testscript.TestScript, _ bool, args []string) {
	signer, err := openpgp.NewEntity("a test's own key", "", "", nil)
	ts.Check(err)
	var signature, key bytes.Buffer
	ts.Check(openpgp.ArmoredDetachSign(&signature, signer, strings.NewReader(ts.ReadFile(args[0])), nil))
	armoured, err := armor.Encode(&key, openpgp.PublicKeyType, nil)
	ts.Check(err)
	ts.Check(signer.Serialize(armoured))
	ts.Check(armoured.Close())
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), append(signature.Bytes(), '\n'), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), append(key.Bytes(), '\n'), 0o600))
	fmt.Fprintf(ts.Stdout(), "%X\n", signer.PrimaryKey.Fingerprint)
}

// redate stands for the passing of years. Its files are below the nodes' folder, as in primary/disk/etc.
// Each certificate or list in them is signed again by whichever of the primary's CAs signed it.
func redate(ts *testscript.TestScript, _ bool, args []string) {
	days, err := strconv.Atoi(args[0])
	ts.Check(err)
	begins, ends := time.Now().AddDate(-1, 0, 0), time.Now().AddDate(0, 0, days)
	authorities := readAuthorities(ts)
	for _, file := range args[1:] {
		var redated []byte
		for block, rest := pem.Decode([]byte(ts.ReadFile(nodesFolder + file))); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				c, err := x509.ParseCertificate(block.Bytes)
				ts.Check(err)
				ca := authorities[string(c.RawIssuer)]
				c.NotBefore, c.NotAfter, c.ExtraExtensions = begins, ends, c.Extensions
				block.Bytes, err = x509.CreateCertificate(rand.Reader, c, ca.Leaf, c.PublicKey, ca.PrivateKey)
				ts.Check(err)
			} else {
				list, err := x509.ParseRevocationList(block.Bytes)
				ts.Check(err)
				ca := authorities[string(list.RawIssuer)]
				list.ThisUpdate, list.NextUpdate = begins, ends
				block.Bytes, err = x509.CreateRevocationList(rand.Reader, list, ca.Leaf, ca.PrivateKey.(crypto.Signer))
				ts.Check(err)
			}
			redated = append(redated, pem.EncodeToMemory(block)...)
		}
		ts.Check(os.WriteFile(ts.MkAbs(nodesFolder+file), redated, 0o644))
		// The CA has the very certificate that the node has.
		copies, _ := filepath.Glob(ts.MkAbs(caFolders + "signed/" + filepath.Base(file)))
		for _, signed := range copies {
			ts.Check(os.WriteFile(signed, redated, 0o644))
		}
	}
}

const (
	nodesFolder = ".pecdm/default/sandbox/nodes/"
	// caFolders matches PE's and Debian's.
	caFolders = nodesFolder + "primary/disk/etc/puppet*/puppetserver/ca/"
)

// readAuthorities gives the primary's CAs with their keys, by subject.
func readAuthorities(ts *testscript.TestScript) map[string]tls.Certificate {
	bundles, _ := filepath.Glob(ts.MkAbs(caFolders + "ca_crt.pem"))
	if len(bundles) == 0 {
		ts.Fatalf("the primary has no CA")
	}
	authorities, rest := map[string]tls.Certificate{}, []byte(ts.ReadFile(bundles[0]))
	for _, keyFile := range []string{"ca_key.pem", "root_key.pem"} {
		var block *pem.Block
		block, rest = pem.Decode(rest)
		if block == nil {
			break
		}
		ca, err := tls.X509KeyPair(pem.EncodeToMemory(block), []byte(ts.ReadFile(filepath.Join(filepath.Dir(bundles[0]), keyFile))))
		ts.Check(err)
		authorities[string(ca.Leaf.RawSubject)] = ca
	}
	return authorities
}
