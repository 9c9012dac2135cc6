package ledger

import (
	"cmp"
	"strings"

	"pecdm/runner/journal"
)

// machineRecord says that checkpoints know a machine by that name and id.
type machineRecord struct {
	// Same, if set, is the id that they know it by instead: another of its host keys.
	Same string `json:"same,omitempty"`
}

func machineKey(m machine) string { return machinePrefix + m.String() }

// MachineID returns the id under which a machine has its checkpoints. If the id
// that it shows is new for its name, recognise is asked whether it also has
// one of the earlier ones.
func (l *Ledger) MachineID(name, shown string, recognise func(earlier []string) (string, error)) (string, error) {
	key := machineKey(machine{name, shown})
	known, err := get[*machineRecord](l, key)
	if err != nil {
		return "", err
	}
	if known != nil {
		return cmp.Or(known.Same, shown), nil
	}
	prefix := machineKey(machine{name: name})
	var earlier []string
	for _, other := range l.journal.Keys(prefix) {
		earlier = append(earlier, strings.TrimPrefix(other, prefix))
	}
	if earlier == nil {
		return shown, nil
	}
	same, err := recognise(earlier)
	if err != nil || same == "" {
		return shown, err
	}
	first, err := get[machineRecord](l, prefix+same)
	if err != nil {
		return "", err
	}
	same = cmp.Or(first.Same, same)
	return same, l.write(journal.Put(key, machineRecord{Same: same}))
}

// introduce records a machine that has no record yet.
func (l *Ledger) introduce(m machine) ([]journal.Change, error) {
	known, err := get[*machineRecord](l, machineKey(m))
	if err != nil || known != nil {
		return nil, err
	}
	return []journal.Change{journal.Put(machineKey(m), machineRecord{})}, nil
}
