package worker

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"pecdm/runner/secret"
)

// Serve is the worker's whole life, and returns its exit status.
func Serve(in io.Reader, out io.Writer) int {
	// Caught rather than ignored, since Terraform would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	// Terraform is interrupted gracefully, as at a timeout or a shutdown.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	orders := json.NewDecoder(in)
	var request Request
	if err := orders.Decode(&request); err != nil {
		return 1
	}
	defer os.RemoveAll(request.Scratch)

	var secrets secret.Redactor
	for _, text := range request.Secrets {
		secrets.Add(text)
	}
	replies := json.NewEncoder(out)
	send := func(m message) {
		if m.Progress = secrets.Text(m.Progress); m.Outcome != nil {
			m.Outcome.Failure = secrets.Text(m.Outcome.Failure)
		}
		_ = replies.Encode(m) // the work goes on whether or not anyone listens
	}
	tf := newTerraform(request, func(text string) { send(message{Progress: text}) })
	planned := tf.outcomeOf(tf.prepare(ctx))
	send(message{Outcome: &planned})

	var next order
	if planned.Failure != "" || orders.Decode(&next) != nil {
		return 0
	}
	log, err := next.Receipt.claim()
	send(message{Outcome: new(tf.outcomeOf(Outcome{}, err))})
	if err != nil {
		return 1
	}
	defer log.Close()
	replies = json.NewEncoder(log)
	go func() {
		_ = orders.Decode(&order{}) // there is none: this returns when pecdm has gone
		tf.alone.Store(true)
	}()
	applied := tf.outcomeOf(tf.apply(ctx, planned))
	// Variables and resources' values are as private as the state, and this goes in the receipt and the journal.
	applied.Key, applied.Mode, applied.Variables = request.Key, request.Mode, nil
	for i := range applied.Changes {
		applied.Changes[i].Attributes = nil
	}
	// Whoever sees the receipt end may count on the saved plan being gone.
	_ = os.RemoveAll(request.Scratch)
	send(message{Outcome: &applied})
	if log.Sync() != nil {
		return 1
	}
	return 0
}

func (t *terraform) outcomeOf(outcome Outcome, err error) Outcome {
	outcome.Warnings, t.warnings = t.warnings, nil
	outcome.Narrowed = t.Only != nil
	if err != nil {
		outcome.Failure = err.Error()
		outcome.Obstacle, _ = errors.AsType[*Obstacle](err)
	}
	return outcome
}
