package worker

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"pecdm/runner"
	"pecdm/runner/journal"
)

const (
	void = "void\n"
	poll = 25 * time.Millisecond
)

// Receipt is the path of an attempt's receipt. Its first line is the worker's
// process id, or "void", and the others are messages. A worker holds a lock on
// it for as long as it lives.
type Receipt string

// create makes the receipt with its first line and its lock, all at once or
// not at all.
func (r Receipt) create(first string) (*os.File, error) {
	dir := filepath.Dir(string(r))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "unclaimed-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(first)
	if err = errors.Join(err, syscall.Flock(int(file.Fd()), syscall.LOCK_EX), file.Sync()); err == nil {
		err = os.Link(file.Name(), string(r))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (r Receipt) claim() (*os.File, error) { return r.create(fmt.Sprintln(os.Getpid())) }

func locked(file *os.File) bool {
	if syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil {
		return true
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // closing would as well
	return false
}

// Inspect implements runner.Work.
func (r Receipt) Inspect(fence bool) (runner.Receipt, error) {
	if fence {
		if file, err := r.create(void); err == nil {
			return runner.Unclaimed, file.Close()
		} else if !errors.Is(err, fs.ErrExist) {
			return runner.Unclaimed, err
		}
	}
	file, err := os.Open(string(r))
	if errors.Is(err, fs.ErrNotExist) {
		return runner.Unclaimed, nil
	} else if err != nil {
		return runner.Unclaimed, err
	}
	defer file.Close()
	if locked(file) {
		return runner.Running, nil
	}
	content, err := io.ReadAll(file)
	switch {
	case string(content) == void:
		return runner.Unclaimed, err
	case strings.Contains(string(content), "\n"+`{"outcome"`) && strings.HasSuffix(string(content), "\n"):
		return runner.Ended, err
	}
	return runner.Lost, err
}

// Void marks an ended attempt as dealt with, so that it reads as never claimed.
func (r Receipt) Void() error { return journal.ReplaceFile(string(r), []byte(void)) }

// Follow passes on the attempt's progress until it ends.
func (r Receipt) Follow(ctx context.Context, say func(string)) (Outcome, error) {
	file, err := os.Open(string(r))
	if err != nil {
		return Outcome{}, err
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	var line []byte
	var outcome *Outcome
	for alive := true; ; {
		part, err := reader.ReadBytes('\n')
		line = append(line, part...)
		switch {
		case err == nil:
			var m message
			if json.Unmarshal(line, &m) == nil && m.Outcome == nil {
				say(m.Progress)
			}
			line, outcome = nil, m.Outcome
		case !errors.Is(err, io.EOF):
			return Outcome{}, err
		case !alive && outcome == nil:
			return Outcome{}, runner.ErrLost
		case !alive:
			return *outcome, nil
		default:
			// What it wrote before it went is read on the next round.
			if alive = locked(file); alive {
				if err := runner.Pause(ctx, nil, poll); err != nil {
					return Outcome{}, err
				}
			}
		}
	}
}

// Interrupt has the worker stop Terraform gracefully, and waits for that.
func (r Receipt) Interrupt(ctx context.Context) error {
	file, err := os.Open(string(r))
	if err != nil {
		return err
	}
	defer file.Close()
	first, err := bufio.NewReader(file).ReadString('\n')
	if err != nil {
		return err
	}
	// While the lock is held, the id is still the worker's.
	if pid, err := strconv.Atoi(strings.TrimSpace(first)); err == nil && locked(file) {
		if err := syscall.Kill(pid, syscall.SIGINT); err != nil && !errors.Is(err, syscall.ESRCH) {
			return err
		}
	}
	for locked(file) {
		if err := runner.Pause(ctx, nil, poll); err != nil {
			return err
		}
	}
	return nil
}
