package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// Worker is pecdm's end of a worker.
type Worker struct {
	orders  io.WriteCloser
	replies *json.Decoder
	pipe    *os.File
	exited  chan struct{}
	// idle is set while it waits for an order, and so will leave at once.
	idle bool
}

// Start starts a worker and waits for its plan.
func Start(ctx context.Context, request Request, say func(string)) (*Worker, Outcome, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, Outcome{}, err
	}
	if request.Scratch, err = os.MkdirTemp("", scratchPrefix); err != nil {
		return nil, Outcome{}, err
	}
	w, err := launch(self, request.Scratch)
	if err != nil {
		return nil, Outcome{}, errors.Join(fmt.Errorf("cannot start a process for Terraform: %w", err), os.Remove(request.Scratch))
	}
	err = json.NewEncoder(w.orders).Encode(request)
	var outcome Outcome
	if err == nil {
		outcome, err = w.await(ctx, say)
	}
	if err != nil {
		w.Close()
		return nil, Outcome{}, err
	}
	w.idle = true
	return w, outcome, nil
}

func launch(self, scratch string) (*Worker, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	cmd := exec.Command(self, Command)
	// In a session of its own, it hears neither Ctrl-C nor the terminal closing.
	cmd.SysProcAttr, cmd.Stdout = &syscall.SysProcAttr{Setsid: true}, writer
	w := &Worker{replies: json.NewDecoder(reader), pipe: reader, exited: make(chan struct{})}
	if w.orders, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	go func() {
		// Its replies and its receipt tell how it went. If it was killed, its plan is ours to remove.
		_ = cmd.Wait()
		_ = os.RemoveAll(scratch)
		close(w.exited)
	}()
	return w, nil
}

func (w *Worker) await(ctx context.Context, say func(string)) (Outcome, error) {
	defer context.AfterFunc(ctx, func() { w.pipe.Close() })()
	for {
		var m message
		switch err := w.replies.Decode(&m); {
		case ctx.Err() != nil:
			return Outcome{}, ctx.Err()
		case err != nil:
			return Outcome{}, errors.New("the process that runs Terraform ended unexpectedly; run the same command again")
		case m.Outcome != nil:
			return *m.Outcome, nil
		}
		say(m.Progress)
	}
}

// Apply has the worker claim the receipt and apply its plan. It returns once
// the claim is made.
func (w *Worker) Apply(ctx context.Context, receipt Receipt) error {
	w.idle = false
	if err := json.NewEncoder(w.orders).Encode(order{Receipt: receipt}); err != nil {
		return fmt.Errorf("the process that runs Terraform is gone; run the same command again: %w", err)
	}
	claimed, err := w.await(ctx, func(string) {})
	if err == nil && claimed.Failure != "" {
		err = fmt.Errorf("cannot write Terraform's receipt: %s", claimed.Failure)
	}
	return err
}

// Close lets go of the worker. One that is at work finishes it.
func (w *Worker) Close() {
	w.orders.Close()
	w.pipe.Close()
	if w.idle {
		<-w.exited
	}
}
