package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pecdm/runner/journal"
	"pecdm/runner/ondisk"
	"pecdm/tasks/internal/tf"
)

// provisioning is a file that lists the new resources whose provisioners have
// not ended. Terraform puts a resource in state before they start, and taints
// it only once one has failed: killed in between, it leaves one that looks whole.
type provisioning string

func (t *terraform) provisioning() provisioning {
	return provisioning(filepath.Join(string(t.backups()), "provisioning"))
}

func (p provisioning) addresses() ([]string, error) {
	data, _, err := ondisk.ReadFile(string(p))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' }), err
}

func (p provisioning) add(address string) error {
	listed, err := p.addresses()
	if err != nil || slices.Contains(listed, address) {
		return err
	}
	return p.write(append(listed, address))
}

// drop takes off the list whatever the patterns cover.
func (p provisioning) drop(patterns ...string) error {
	listed, err := p.addresses()
	if err != nil {
		return err
	}
	left := slices.DeleteFunc(slices.Clone(listed), func(address string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return tf.Covers(pattern, address) })
	})
	if len(left) == len(listed) {
		return nil
	}
	return p.write(left)
}

func (p provisioning) write(addresses []string) error {
	if len(addresses) == 0 {
		if err := os.Remove(string(p)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(string(p)), 0o700); err != nil {
		return err
	}
	return journal.ReplaceFile(string(p), []byte(strings.Join(addresses, "\n")))
}

// track keeps the list up to date from an apply's events.
func (w *eventWriter) track(e event) error {
	switch address := e.Hook.Resource.Addr; {
	case e.Type == "apply_start" && e.Hook.Action == "create":
		w.creating = append(w.creating, address)
	case e.Type == "provision_start" && slices.Contains(w.creating, address):
		return w.provisioning().add(address)
	case e.Type == "apply_complete" && e.Hook.Action != "update":
		w.creating = slices.DeleteFunc(w.creating, func(begun string) bool { return begun == address })
		return w.provisioning().drop(address)
	}
	return nil
}
