package remote

import (
	"context"
	"os"
	"runtime/debug"
	"sync"
	"syscall"

	"pecdm/runner/value"
	"pecdm/tasks/transport"
)

// crowd is the number of connections from which they are most of the heap. They
// last, so to let the heap double between collections would waste as much again.
const crowd = 200

// loud is the size from which outputs are most of the heap too, while they wait their turn to be saved.
const loud = 256 << 10

// collectSooner trades a little time for memory, unless the operator has chosen otherwise.
func collectSooner() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(20)
	}
}

// budget keeps the connections within the limit on open files. The first nodes
// stay connected for the whole run. Any others take turns, and are dialled for
// each step; since steps visit nodes in the same order, evicting the least
// recently used would have every node dialled every time.
type budget struct {
	mu       sync.Mutex
	resident map[*transport.Node]bool
	// visitors holds the turn of each node that has one.
	visitors map[*transport.Node]*sync.Mutex
	turns    chan struct{}
}

func newBudget() *budget {
	// A connection through a ProxyCommand takes four, and a file being sent one more.
	const reserved, perConnection, ample = 32, 5, 1 << 20
	limit := syscall.Rlimit{Cur: ample}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // unknown is taken as ample
	connections := (int(min(limit.Cur, ample)) - reserved) / perConnection
	return &budget{resident: map[*transport.Node]bool{}, visitors: map[*transport.Node]*sync.Mutex{}, turns: make(chan struct{}, max(connections/2, 1))}
}

// visit returns nil for a node that may stay connected, and else its turn.
func (b *budget) visit(node *transport.Node) *sync.Mutex {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.resident[node] {
		return nil
	}
	if len(b.resident) < cap(b.turns) {
		b.resident[node] = true
		if len(b.resident) == crowd {
			collectSooner()
		}
		return nil
	}
	if b.visitors[node] == nil {
		b.visitors[node] = &sync.Mutex{}
	}
	return b.visitors[node]
}

// Hold implements runner.Environment.
func (r *Remote) Hold(ctx context.Context, target *value.Target) (release func()) {
	r.mu.Lock()
	if r.budget == nil {
		r.budget = newBudget()
	}
	r.mu.Unlock()
	node := r.Pool.Node(target)
	turn := r.budget.visit(node)
	if turn == nil {
		return func() {}
	}
	turn.Lock()
	r.budget.turns <- struct{}{}
	return func() {
		m := r.machine(target)
		m.close(ctx, false)
		for _, login := range m.logins() {
			login.node.Disconnect()
		}
		<-r.budget.turns
		turn.Unlock()
	}
}
