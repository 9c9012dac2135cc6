package remote

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

const partialPrefix = ".partial-"

var partialName = regexp.MustCompile(`^\.partial-[0-9]+$`)

// partial is a folder in which a download is gathered. It is locked for as long as its
// process lives, which tells it from one that a killed run left.
type partial struct {
	path string
	lock *os.File
}

// newPartial makes one in parent. A run's first one there also removes those that were abandoned. To look
// every time would take quadratic time, since parent may hold a folder for each target.
func (r *Remote) newPartial(parent string) (partial, error) {
	if _, searched := r.searched.LoadOrStore(parent, true); !searched {
		removeAbandoned(parent)
	}
	for {
		path, err := os.MkdirTemp(parent, partialPrefix)
		if err != nil {
			return partial{}, err
		}
		// Until it is locked, another download may take it for abandoned.
		lock, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return partial{}, err
		}
		// Where folders cannot be locked, none is ever taken for abandoned.
		taken := errors.Is(tryLock(lock), syscall.EWOULDBLOCK)
		if _, err := os.Stat(path); !taken && !errors.Is(err, fs.ErrNotExist) {
			return partial{path, lock}, nil
		}
		lock.Close()
	}
}

// remove does what it can. The next run to download there removes any rest.
func (p partial) remove() {
	_ = os.RemoveAll(p.path)
	p.lock.Close()
}

func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent) // making a folder there will say what is wrong
	for _, entry := range entries {
		if !entry.IsDir() || !partialName.MatchString(entry.Name()) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		lock, err := os.Open(path)
		if err != nil {
			continue
		}
		if tryLock(lock) == nil {
			partial{path, lock}.remove()
		} else {
			lock.Close()
		}
	}
}

func tryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}
