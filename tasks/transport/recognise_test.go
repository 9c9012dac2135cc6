package transport

import (
	"testing"

	"golang.org/x/crypto/ssh"

	"pecdm/runner/value"
	"pecdm/tasks/sshtest"
)

func TestAMachineIsRecognisedByAnyKeyThatItProves(t *testing.T) {
	t.Parallel()
	s := sshtest.New(t, sshtest.Options{AllHostKeys: true})
	o, through := newOperator(t), relay(t, s)
	// That known_hosts lists a key for this address proves nothing.
	rebuilt := o.key("rebuilt", "rsa", "")
	o.write("known_hosts", "* "+keyLine(rebuilt))
	stranger := ssh.FingerprintSHA256(rebuilt)
	node := o.node(s, "root", set{"port": value.Integer(through.Port), "host-key-algorithms": value.Strings([]string{"ssh-ed25519"})})

	for _, key := range s.HostKeys {
		found, err := node.Recognise(t.Context(), []string{stranger, ssh.FingerprintSHA256(key)})
		check(t, err)
		equal(t, key.Type(), found, ssh.FingerprintSHA256(key))
	}
	found, err := node.Recognise(t.Context(), []string{stranger})
	check(t, err)
	equal(t, "a key that it lacks", found, "")
	equal(t, "logins", s.Logins(), 1)

	through.Drop(100)
	_, err = node.Recognise(t.Context(), []string{stranger})
	wantFailure(t, err, value.KindConnect, true, "closed before the SSH greeting")
}
