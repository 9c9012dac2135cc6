package deployment

import (
	"fmt"
	"path"
	"sync"

	"pecdm/cmd/pecdm/internal/store"
)

// Results is runner.Results, in the deployment's store. Like the journal, it is
// written only by the run that holds the deployment.
type Results struct {
	store store.Store

	// writing is held through a write. Those that come meanwhile gather in next,
	// and go together, since in a bucket each write is a commit of its own.
	writing sync.Mutex
	mu      sync.Mutex
	next    *resultBatch
}

type resultBatch struct {
	files map[string][]byte
	once  sync.Once
	err   error
}

// Results is where the deployment keeps results that are too large for its journal.
func (d *Deployment) Results() *Results { return &Results{store: d.store} }

func resultFile(name string) string { return path.Join(resultsFolder, path.Base(name)) }

// Put implements runner.Results.
func (r *Results) Put(name string, data []byte) error {
	r.mu.Lock()
	if r.next == nil {
		r.next = &resultBatch{files: map[string][]byte{}}
	}
	batch := r.next
	batch.files[resultFile(name)] = data
	r.mu.Unlock()

	batch.once.Do(func() {
		r.writing.Lock()
		defer r.writing.Unlock()
		r.mu.Lock()
		r.next = nil
		r.mu.Unlock()
		batch.err = r.store.Write(batch.files)
	})
	if batch.err != nil {
		return fmt.Errorf("cannot save a step's result: %w; nothing is lost, so mend that and run the same command again", batch.err)
	}
	return nil
}

// Get implements runner.Results.
func (r *Results) Get(name string) ([]byte, error) { return r.store.Read(resultFile(name)) }

// List implements runner.Results.
func (r *Results) List() ([]string, error) {
	files, err := r.store.List(resultsFolder)
	for i, file := range files {
		files[i] = path.Base(file)
	}
	return files, err
}

// Remove implements runner.Results.
func (r *Results) Remove(names []string) error {
	gone := map[string][]byte{}
	for _, name := range names {
		gone[resultFile(name)] = nil
	}
	return r.store.Write(gone)
}

// copyTo puts all the results in another deployment, one at a time, since they may be large.
func (r *Results) copyTo(to *Results) error {
	names, err := r.List()
	if err != nil {
		return err
	}
	for _, name := range names {
		data, err := r.Get(name)
		if err != nil {
			return err
		}
		if err := to.Put(name, data); err != nil {
			return err
		}
	}
	return nil
}
