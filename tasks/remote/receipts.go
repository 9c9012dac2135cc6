package remote

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"pecdm/runner"
	"pecdm/tasks/remote/internal/shell"
)

// noReceipt is the Site of work that leaves none. Any other is a run-as, and no user has this name.
const noReceipt = "(no receipt)"

// onMachine is the part that all work shares: where it runs, and as whom. It answers for
// any attempt on its machine, whichever step started that.
type onMachine struct {
	machine *machine
	user    shell.User
}

// Manner writes what the work's effect depends on, beyond its inputs. The runner looks for this method.
func (o onMachine) Manner(ctx context.Context, w io.Writer) (err error) {
	name := o.user.RunAs
	// Colleagues who share a deployment each run its local steps under their own name.
	if name == "" && o.machine.target.Transport != "local" {
		name, err = o.machine.node.Login(ctx)
	}
	if err == nil {
		_, err = fmt.Fprintf(w, "user %q\n", name)
	}
	return err
}

// witness returns the marker of a new attempt and the login user, with a space between them.
func (o onMachine) witness(ctx context.Context) (string, error) {
	login, err := o.machine.node.Login(ctx)
	if err != nil {
		return "", err
	}
	marker, err := o.user.Mark(ctx)
	return marker + " " + login, err
}

func readWitness(attempt runner.Attempt) (receipt shell.Attempt, login string) {
	marker, login, _ := strings.Cut(attempt.Witness, " ")
	return shell.Attempt{ID: attempt.ID, Marker: marker}, login
}

func receiptOf(attempt runner.Attempt) shell.Attempt {
	receipt, _ := readWitness(attempt)
	return receipt
}

func hasReceipt(attempt runner.Attempt) bool { return attempt.ID != "" && attempt.Site != noReceipt }

// as is the work's user, at the account that keeps some receipt.
func (o onMachine) as(at keeper) shell.User {
	user := o.user
	user.Host, user.RunAs = at.host, at.runAs
	return user
}

// find returns the user to ask about an attempt. If the one who has the receipt is out of
// reach, that is the present one, who can at least see whether its processes live.
func (o onMachine) find(ctx context.Context, attempt runner.Attempt) (shell.User, error) {
	at, _, err := o.locate(ctx, attempt)
	return o.as(at), err
}

// locate finds who keeps an attempt's receipt, since the inventory may have changed.
// If it can only offer the present user instead, shutOut says why.
func (o onMachine) locate(ctx context.Context, attempt runner.Attempt) (at keeper, shutOut, err error) {
	m := o.machine
	if known, ok := m.keeperOf(attempt); ok {
		return known, nil, nil
	}
	present := keeper{m.host, attempt.Site}
	receipt, loginThen := readWitness(attempt)
	login, err := m.node.Login(ctx)
	if err != nil {
		return present, nil, err
	}
	if m.target.Transport == "local" {
		loginThen = login // there is no logging in as another
	}
	// An empty Site was the login user then, but would be the target's run-as now.
	gainedRunAs := attempt.Site == "" && m.target.Settings.Text("run-as") != ""
	if login == loginThen && !gainedRunAs {
		return m.remember(attempt, present), nil, nil
	}
	kept, err := o.as(present).Keeps(ctx, receipt)
	if kept {
		return m.remember(attempt, present), nil, nil
	}
	former := keeper{m.host, cmp.Or(attempt.Site, loginThen)}
	if login != loginThen {
		former.host = m.loggedInAs(loginThen).host
	}
	shutOut = o.as(former).Ping(ctx)
	if shutOut != nil {
		return present, shutOut, err
	}
	return m.remember(attempt, former), nil, nil
}

func (o onMachine) Inspect(ctx context.Context, attempt runner.Attempt, fence bool) (runner.Receipt, error) {
	if !hasReceipt(attempt) {
		return runner.Unclaimed, nil
	}
	user, err := o.find(ctx, attempt)
	if err != nil {
		return runner.Unclaimed, err
	}
	return user.Inspect(ctx, receiptOf(attempt), fence)
}

func (o onMachine) collect(ctx context.Context, attempt runner.Attempt) (shell.Output, error) {
	if !hasReceipt(attempt) {
		return shell.Output{}, runner.ErrLost
	}
	user, err := o.find(ctx, attempt)
	if err != nil {
		return shell.Output{}, err
	}
	return user.Collect(ctx, receiptOf(attempt))
}

func (o onMachine) Stop(ctx context.Context, attempt runner.Attempt) error {
	if !hasReceipt(attempt) {
		return nil
	}
	user, err := o.find(ctx, attempt)
	if err != nil {
		return err
	}
	return user.Stop(ctx, receiptOf(attempt))
}

func (o onMachine) Release(attempt runner.Attempt) {
	if hasReceipt(attempt) {
		o.machine.release(attempt)
	}
}
