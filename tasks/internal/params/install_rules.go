package params

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"pecdm/runner/document"
	"pecdm/runner/value"
)

const shortestPassword = 12

var dnsName = regexp.MustCompile(`^(\*\.)?[A-Za-z0-9_]([A-Za-z0-9_.-]*[A-Za-z0-9])?$`)

// CheckInstall checks PE's parameters, where they are given, beyond their types.
func CheckInstall(parameters *value.Hash) error {
	problems := []error{editionRules(parameters), checkOptions(parameters)}
	if parameters.Get("version") != nil {
		problems = append(problems, checkVersion(parameters.Text("version"),
			value.Truthy(OptionsOf(parameters).Get("permit_unsafe_versions"))))
	}
	if password := parameters.Get("console_password"); password != nil {
		if err := CheckPassword(value.Text(value.Reveal(password))); err != nil {
			problems = append(problems, fmt.Errorf("parameter 'console_password' %w", err))
		}
	}
	for _, key := range []string{"url", "key_url"} {
		if url := parameters.Hash("mirror").Text(key); url != "" && !webAddress.MatchString(url) {
			problems = append(problems, fmt.Errorf("parameter 'mirror': '%s' must be an http or https URL", key))
		}
	}
	names, _ := parameters.Get("dns_alt_names").(value.Array)
	for _, name := range names {
		if !dnsName.MatchString(value.Text(name)) {
			problems = append(problems, fmt.Errorf("parameter 'dns_alt_names': '%s' is not a DNS name", value.Text(name)))
		}
	}
	return errors.Join(problems...)
}

// CheckPassword applies the rule of current PE versions, which all accept. The
// installer would say so only at the end of its run.
func CheckPassword(password string) error {
	var lacks []string
	if utf8.RuneCountInString(password) < shortestPassword {
		lacks = append(lacks, fmt.Sprintf("at least %d characters", shortestPassword))
	}
	for _, class := range []struct {
		name string
		has  func(rune) bool
	}{
		{"an upper-case letter", unicode.IsUpper},
		{"a lower-case letter", unicode.IsLower},
		{"a digit", unicode.IsDigit},
		{"a special character", func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }},
	} {
		if !strings.ContainsFunc(password, class.has) {
			lacks = append(lacks, class.name)
		}
	}
	switch {
	case !utf8.ValidString(password) || strings.ContainsFunc(password, unicode.IsControl):
		return errors.New("holds a control character, such as a line break, or is not UTF-8, so nobody could type it at the console")
	case lacks != nil:
		return fmt.Errorf("is too weak for PE: it needs %s", strings.Join(lacks, ", "))
	}
	return nil
}

// GeneratePassword makes a password of about 100 bits that PE accepts.
func GeneratePassword() string {
	for {
		text := rand.Text()
		if password := text[:7] + "-" + strings.ToLower(text[7:14]) + "-" + text[14:21]; CheckPassword(password) == nil {
			return password
		}
	}
}

// CheckFiles reports installer files on this machine that are named, and are not there.
func CheckFiles(parameters *value.Hash) error {
	var problems []error
	if tarball := document.ExpandHome(parameters.Text("installer_tarball")); tarball != "" {
		if _, err := os.Stat(tarball); err != nil {
			problems = append(problems, fmt.Errorf("parameter 'installer_tarball': %w", err))
		} else if _, err := os.Stat(tarball + ".asc"); err != nil {
			problems = append(problems, fmt.Errorf("parameter 'installer_tarball' needs its signature beside it: %w", err))
		}
	}
	if key := parameters.Hash("mirror").Text("key_file"); key != "" {
		if _, err := os.Stat(document.ExpandHome(key)); err != nil {
			problems = append(problems, fmt.Errorf("parameter 'mirror': 'key_file': %w", err))
		}
	}
	return errors.Join(problems...)
}
