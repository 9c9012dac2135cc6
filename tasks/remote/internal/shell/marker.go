package shell

import (
	"context"
	"errors"
	"fmt"
	"path"

	"pecdm/tasks/quote"
)

// A marker is an empty file that a run puts among a user's receipts before it starts its
// first job there. Whatever removes or hides the receipts does the same to the marker, so
// only beside its marker does a missing claim show that a job never started. For the same
// reason a marker that has gone is never made again under its old name.
type markers struct {
	// current is given to new attempts. It is empty until one needs it.
	current string
	// open counts, for each of this run's markers, the attempts that have not been released.
	open map[string]int
	// earlier holds the markers of other runs whose attempts this one has released.
	earlier map[string]bool
	// making is held while one is made.
	making Turns
}

func newMarkers() markers {
	return markers{open: map[string]int{}, earlier: map[string]bool{}, making: make(Turns, 1)}
}

// Mark returns the marker for one more attempt, and makes it if need be.
func (u User) Mark(ctx context.Context) (string, error) {
	var making Turns
	u.locked(func(a *account) { making = a.markers.making })
	if err := making.take(ctx); err != nil {
		return "", err
	}
	defer making.give()

	var name string
	u.locked(func(a *account) {
		name = a.markers.current
		if name != "" {
			a.markers.open[name]++
		}
	})
	if name != "" {
		return name, nil
	}
	name = "run-" + newID()
	var folder string
	err := u.do(ctx, func(s *session) string {
		folder = path.Dir(s.inReceipts(name))
		return "pecdm_private " + quote.All(folder) + " && true >" + quote.All(s.inReceipts(name))
	})
	if _, refused := errors.AsType[refusal](err); refused {
		return "", u.unlessFull(ctx, folder, fmt.Errorf("cannot keep a receipt in %s: %w", folder, err))
	}
	if err != nil {
		return "", err
	}
	u.locked(func(a *account) { a.markers.current, a.markers.open[name] = name, 1 })
	return name, nil
}

// release notes that an attempt has no more need of its marker.
func (m *markers) release(name string) {
	if _, ours := m.open[name]; ours {
		m.open[name]--
	} else if name != "" {
		m.earlier[name] = true
	}
}

// retire keeps a marker from being given to any more attempts.
func (m *markers) retire(name string) {
	if m.current == name {
		m.current = ""
	}
}

// retireUnused returns the markers that may be removed. Those of earlier runs may have
// other attempts, which this run has yet to come to, so they wait for its end.
func (m *markers) retireUnused(runHasEnded bool) []string {
	var unused []string
	for name, attempts := range m.open {
		if attempts <= 0 {
			m.retire(name)
			unused = append(unused, name)
		}
	}
	if runHasEnded {
		for name := range m.earlier {
			unused = append(unused, name)
		}
	}
	return unused
}

// forget is for markers that have been removed.
func (m *markers) forget(names []string) {
	for _, name := range names {
		delete(m.open, name)
		delete(m.earlier, name)
	}
}
