package pe

import (
	"encoding/base64"
	"path/filepath"
	"regexp"
	"strings"

	"pecdm/runner/value"
)

// The files that servers get from the operator.
const (
	r10kKeyFile      = "/etc/puppetlabs/puppetserver/ssh/id-control_repo.rsa"
	oldLicenceFile   = "/etc/puppetlabs/license.key"
	suiteLicenceFile = "/etc/puppetlabs/suite-license.lic"
)

// An old licence is YAML that says how many nodes it is for.
var oldLicence = regexp.MustCompile(`(?m)^\s*nodes:`)

// serverFile is a file to put on a server.
type serverFile struct {
	path, mode string
	content    []byte
}

func (f serverFile) isSuiteLicence() bool { return f.path == suiteLicenceFile }

// filesParameter gives them as pecdm::files takes them, or undef if there are none.
func filesParameter(files []serverFile) value.Value {
	if len(files) == 0 {
		return nil
	}
	var lines []string
	for _, f := range files {
		lines = append(lines, f.path+" "+f.mode+" "+base64.StdEncoding.EncodeToString(f.content))
	}
	return value.Sensitive{Secret: value.String(strings.Join(lines, "\n"))}
}

// deployKey is the control repository's key, if one is given.
func (o options) deployKey() ([]serverFile, error) {
	if !o.HasFile("r10k_private_key") {
		return nil, nil
	}
	content, err := o.Content("r10k_private_key")
	return []serverFile{{r10kKeyFile, "600", content}}, err
}

// licence is the licence, if one is given, where PE looks for its kind. The format of a
// suite licence is not published, so one that is not surely of either kind goes in both places.
func (o options) licence() ([]serverFile, error) {
	if !o.HasFile("license_key") {
		return nil, nil
	}
	content, err := o.Content("license_key")
	old, suite := serverFile{oldLicenceFile, "644", content}, serverFile{suiteLicenceFile, "644", content}
	switch {
	case strings.EqualFold(filepath.Ext(o.Text("license_key_file")), ".lic"):
		return []serverFile{suite}, err
	case oldLicence.Match(content):
		return []serverFile{old}, err
	}
	return []serverFile{old, suite}, err
}
