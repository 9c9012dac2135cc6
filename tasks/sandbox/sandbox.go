// Package sandbox is provider=local: isolated nodes on this machine, which
// Terraform creates and SSH reaches, and a stand-in for Puppet Enterprise to
// install on them. docs/reference/stand-in.md describes what a node is and does.
package sandbox

import (
	"context"

	"pecdm/tasks/sandbox/internal/machine"
)

// Supported tries out what a node needs of this machine. Its error names the
// cause and the remedy.
func Supported(ctx context.Context) error { return machine.Supported(ctx) }

// SupportedFull is Supported for full nodes: whole Debian systems, for real Puppet.
func SupportedFull(ctx context.Context) error { return machine.SupportedFull(ctx) }

// Sandbox holds the nodes of one deployment. A node is given by its name or by
// its alias: primary, replica, database-N, compiler-N or agent-N.
type Sandbox struct{ store machine.Store }

// Open returns the sandbox kept in dir, which need not exist.
func Open(dir string) *Sandbox { return &Sandbox{store: machine.Store{Dir: dir}} }

// Running reports whether a node is switched on.
func (s *Sandbox) Running(ctx context.Context, node string) (bool, error) {
	return s.store.Running(ctx, node)
}

// Stop cuts a node's power and keeps its disk. A stopped node stays as it is.
func (s *Sandbox) Stop(ctx context.Context, node string) error { return s.store.Stop(ctx, node) }

// Start boots a node at a new address, and returns once its enabled services
// have started. A running node stays as it is.
func (s *Sandbox) Start(ctx context.Context, node string) error { return s.store.Start(ctx, node) }

// Delete ends a node and removes its disk, behind Terraform's back.
func (s *Sandbox) Delete(ctx context.Context, node string) error { return s.store.Delete(ctx, node) }

// Remove ends every node and removes the sandbox's folder, if there is one.
func (s *Sandbox) Remove(ctx context.Context) error { return s.store.Remove(ctx) }
