package transport

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"pecdm/tasks/transport/internal/pattern"
	"pecdm/tasks/transport/internal/sshconfig"
)

// algorithms are the lists offered in a handshake.
type algorithms struct {
	kex, ciphers, macs, hostKeys []string
}

func (a algorithms) config() ssh.Config {
	return ssh.Config{KeyExchanges: a.kex, Ciphers: a.ciphers, MACs: a.macs}
}

// algorithmFamily is one list, with the setting and the ssh_config keyword that choose it.
type algorithmFamily struct {
	setting, keyword string
	defaults, legacy []string
	in               func(*algorithms) *[]string
}

func algorithmFamilies() []algorithmFamily {
	secure, legacy := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	// Older servers know curve25519 only by its first name.
	curve25519 := []string{ssh.KeyExchangeCurve25519, "curve25519-sha256@libssh.org"}
	return []algorithmFamily{
		{"kex-algorithms", "kexalgorithms", distinct(curve25519, secure.KeyExchanges), legacy.KeyExchanges, func(a *algorithms) *[]string { return &a.kex }},
		{"encryption-algorithms", "ciphers", secure.Ciphers, legacy.Ciphers, func(a *algorithms) *[]string { return &a.ciphers }},
		{"mac-algorithms", "macs", secure.MACs, legacy.MACs, func(a *algorithms) *[]string { return &a.macs }},
		{"host-key-algorithms", "hostkeyalgorithms", secure.HostKeys, legacy.HostKeys, func(a *algorithms) *[]string { return &a.hostKeys }},
	}
}

func chooseAlgorithms(s settings, config *sshconfig.Config) (algorithms, error) {
	var chosen algorithms
	for _, family := range algorithmFamilies() {
		wanted, source := strings.Join(s.algorithms[family.setting], ","), family.setting
		if wanted == "" {
			wanted, source = config.Get(family.keyword), family.keyword+" in ssh's configuration"
		}
		list := family.choose(wanted)
		if len(list) == 0 {
			return chosen, fmt.Errorf("%s leaves no supported algorithm; choose from %s", source, strings.Join(family.defaults, ", "))
		}
		*family.in(&chosen) = list
	}
	return chosen, nil
}

// choose reads a list as ssh does, where a leading +, - or ^ amends the
// defaults, and as Bolt does, where "defaults" stands for them.
func (f algorithmFamily) choose(wanted string) []string {
	if wanted == "" {
		return f.defaults
	}
	var named []string
	for name := range strings.SplitSeq(strings.TrimLeft(wanted, "+-^"), ",") {
		for _, known := range slices.Concat(f.defaults, f.legacy) {
			if pattern.Match(name, known) || name == "defaults" && slices.Contains(f.defaults, known) {
				named = append(named, known)
			}
		}
	}
	switch wanted[0] {
	case '+':
		return distinct(f.defaults, named)
	case '^':
		return distinct(named, f.defaults)
	case '-':
		return slices.DeleteFunc(slices.Clone(f.defaults), func(name string) bool { return slices.Contains(named, name) })
	}
	return distinct(named)
}

// distinct joins lists, keeping the first of each name.
func distinct(lists ...[]string) []string {
	var joined []string
	for _, name := range slices.Concat(lists...) {
		if !slices.Contains(joined, name) {
			joined = append(joined, name)
		}
	}
	return joined
}

// hostKeyAlgorithms orders the allowed algorithms so that a machine with
// several keys always shows the same one: those we can verify first, and
// among them a fixed order.
func hostKeyAlgorithms(allowed, knownTypes []string, certificates bool) []string {
	var certified, known, others []string
	for _, kind := range []struct{ keyType, plain, certified string }{
		{ssh.KeyAlgoED25519, ssh.KeyAlgoED25519, ssh.CertAlgoED25519v01},
		{ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA256, ssh.CertAlgoECDSA256v01},
		{ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA384, ssh.CertAlgoECDSA384v01},
		{ssh.KeyAlgoECDSA521, ssh.KeyAlgoECDSA521, ssh.CertAlgoECDSA521v01},
		{ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA512, ssh.CertAlgoRSASHA512v01},
		{ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA256, ssh.CertAlgoRSASHA256v01},
		{ssh.KeyAlgoRSA, ssh.KeyAlgoRSA, ssh.CertAlgoRSAv01},
	} {
		if certificates {
			certified = append(certified, kind.certified)
		}
		if slices.Contains(knownTypes, kind.keyType) {
			known = append(known, kind.plain)
		}
		others = append(others, kind.plain)
	}
	return slices.DeleteFunc(distinct(certified, known, others, allowed), func(name string) bool { return !slices.Contains(allowed, name) })
}
