package remote

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"pecdm/runner"
	"pecdm/runner/value"
	"pecdm/tasks/remote/internal/shell"
	"pecdm/tasks/transport"
)

// machine is a target's connection and shells, and what is known of who keeps its receipts.
type machine struct {
	remote *Remote
	target *value.Target
	node   *transport.Node
	host   *shell.Host

	mu sync.Mutex
	// formers are the same machine under the login users of earlier runs, by their names.
	formers map[string]*machine
	// keepers has, by id, the attempts that have been started or found.
	keepers map[string]keeper
	// strays has, by id, the attempts that were released without having been looked for.
	strays map[string]runner.Attempt
}

// keeper is an account that has receipts.
type keeper struct {
	host  *shell.Host
	runAs string
}

func (r *Remote) newMachine(target *value.Target) *machine {
	node := r.Pool.Node(target)
	return &machine{
		remote: r, target: target, node: node, host: shell.NewHost(target, node, r.fetching),
		formers: map[string]*machine{}, keepers: map[string]keeper{}, strays: map[string]runner.Attempt{},
	}
}

func (m *machine) loggedInAs(login string) *machine {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.formers[login] == nil {
		target := *m.target
		target.Settings = target.Settings.Merge(nil).Set("user", value.String(login))
		m.formers[login] = m.remote.newMachine(&target)
	}
	return m.formers[login]
}

// logins lists the machine under each user that it has been reached as.
func (m *machine) logins() []*machine {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.AppendSeq([]*machine{m}, maps.Values(m.formers))
}

// keeperOf returns who has an attempt's receipt, if that is known without asking.
func (m *machine) keeperOf(attempt runner.Attempt) (keeper, bool) {
	if attempt.Witness == "" {
		return keeper{m.host, attempt.Site}, true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	at, known := m.keepers[attempt.ID]
	return at, known
}

func (m *machine) remember(attempt runner.Attempt, at keeper) keeper {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.keepers[attempt.ID] = at
	return at
}

func (m *machine) release(attempt runner.Attempt) {
	at, known := m.keeperOf(attempt)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !known {
		m.strays[attempt.ID] = attempt
		return
	}
	delete(m.strays, attempt.ID)
	at.host.As(at.runAs).Release(receiptOf(attempt))
}

func (m *machine) listStrays() []runner.Attempt {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.strays))
}

func (m *machine) untidy() bool {
	return len(m.listStrays()) > 0 || slices.ContainsFunc(m.logins(), func(login *machine) bool { return login.host.Untidy() })
}

func (m *machine) tidy(ctx context.Context) error {
	var problems []error
	// The attempts of one run and user are in one place, so a login that fails is tried only once for them.
	type origin struct{ site, witness string }
	unreachable := map[origin]bool{}
	for _, attempt := range m.listStrays() {
		from := origin{attempt.Site, attempt.Witness}
		if unreachable[from] {
			continue
		}
		_, shutOut, err := onMachine{m, m.host.As("")}.locate(ctx, attempt)
		if shutOut != nil || err != nil {
			unreachable[from] = true
			problems = append(problems, shutOut, err)
			continue
		}
		m.release(attempt)
	}
	for _, login := range m.logins() {
		problems = append(problems, login.host.Tidy(ctx))
	}
	return errors.Join(problems...)
}

// close tidies up as far as it can without dialling, and ends the shells.
func (m *machine) close(ctx context.Context, runHasEnded bool) {
	if runHasEnded {
		// It is too late to look for them, but they are most likely the present user's.
		for _, attempt := range m.listStrays() {
			m.host.As(attempt.Site).Release(receiptOf(attempt))
		}
	}
	for _, login := range m.logins() {
		login.host.Close(ctx, runHasEnded)
	}
}
