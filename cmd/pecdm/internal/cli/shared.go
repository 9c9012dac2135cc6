package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/cmd/pecdm/internal/lifecycle"
	"pecdm/cmd/pecdm/internal/store"
	"pecdm/runner"
	"pecdm/runner/value"
)

// takeSecret reads a variable that no step, and no Terraform, should inherit.
func (inv *invocation) takeSecret(name string) string {
	text := os.Getenv(name)
	_ = os.Unsetenv(name) // it fails only for a bad name
	inv.console.Secrets.Add(text)
	return text
}

func (inv *invocation) keyring() *store.Keyring {
	keys := &store.Keyring{Passphrase: inv.takeSecret("PECDM_PASSPHRASE"), RecipientsFile: os.Getenv("PECDM_RECIPIENTS"),
		IdentityFiles: filepath.SplitList(os.Getenv("PECDM_IDENTITY"))}
	if home, err := os.UserHomeDir(); err == nil {
		keys.DefaultFiles = []string{filepath.Join(home, ".ssh", "id_ed25519"), filepath.Join(home, ".ssh", "id_rsa")}
	}
	if inv.console.Interactive() {
		keys.Ask = func(question string) (string, error) { return inv.console.AskSecret(inv.ctx, question) }
	}
	return keys
}

// openIn reads the deployment in a state, given as --state is.
func (inv *invocation) openIn(chosen string) (*deployment.Deployment, error) {
	state, err := deployment.Locate(chosen, inv.workDir)
	if err != nil {
		return nil, err
	}
	text := cmp.Or(os.Getenv("PECDM_LEASE"), store.DefaultTerm.String())
	lease, err := time.ParseDuration(text)
	if err != nil || lease < time.Second || lease > time.Hour {
		return nil, fmt.Errorf("PECDM_LEASE must be a duration from 1s to 1h, not '%s'", text)
	}
	return deployment.Open(inv.ctx, state, inv.flags.name, deployment.Options{
		WorkDir: inv.workDir, Warn: inv.console.Warn, Say: func(text string) { inv.console.Say("%s", text) },
		Moving: inv.command == "state migrate", Keyless: inv.command.needsNoKey(),
		Inline: lifecycle.Inline, Keyring: inv.keys, Lease: lease, Stop: inv.abort, Encryption: store.Encryption(os.Getenv("PECDM_SSE")),
	})
}

// unlessAborted gives the loss of the deployment as the reason for whatever followed from it.
func (inv *invocation) unlessAborted(outer context.Context, err error) error {
	if cause := context.Cause(inv.ctx); err != nil && cause != nil && outer.Err() == nil {
		return cause
	}
	return err
}

// requireNodesHere keeps a machine that cannot see provider=local nodes from taking them for gone.
func (inv *invocation) requireNodesHere() error {
	site := inv.deployment.NodesElsewhere()
	text := fmt.Sprintf("deployment '%s' has provider=local nodes, which exist only on %s", inv.deployment.Name, site)
	switch {
	case site == "" || inv.command.needsNoNodes():
	case inv.command == destroyCommand:
		inv.console.Warn(text + "; they go on running until 'pecdm destroy' is run there too")
	default:
		return &value.Error{Kind: "pecdm/nodes-elsewhere", Msg: text + "; run this there"}
	}
	return nil
}

func (inv *invocation) stateMigrate(ctx context.Context, words []string) error {
	if len(words) != 1 || words[0] == "" {
		return errors.New("say where to, as in: pecdm state migrate s3://BUCKET/PREFIX")
	}
	if err := inv.requireDeployment(true); err != nil {
		return err
	}
	from := inv.deployment
	to, err := inv.openIn(words[0])
	if to != nil {
		defer to.Close()
	}
	if err != nil {
		return err
	}
	e, err := inv.startEngine(ctx)
	if err == nil && !from.Moved() {
		err = e.Terraform.CheckMove(to.Shared())
	}
	if err == nil {
		err = from.MoveTo(ctx, to, inv.holder())
	}
	if err != nil {
		return err
	}
	register(to)
	inv.console.Report("Deployment '%s' is now in %s. Give that as --state, or set PECDM_STATE.", to.Name, to.State())
	inv.printResult(value.NewHash().Set("deployment", value.String(to.Name)).Set("ok", value.Boolean(true)).
		Set("from", value.String(from.State())).Set("to", value.String(to.State())))
	return nil
}

func (inv *invocation) stateRekey(_ context.Context, words []string) error {
	next := inv.keys.WithPassphrase(inv.takeSecret("PECDM_NEW_PASSPHRASE"))
	next.RecipientsFile = strings.Join(words, "")
	if len(words) > 1 || (next.RecipientsFile == "") == (next.Passphrase == "") {
		return errors.New("either name one file of all the team's public keys, or set PECDM_NEW_PASSPHRASE")
	}
	if err := next.Prepare(); err != nil {
		return err
	}
	if err := inv.requireDeployment(true); err != nil {
		return err
	}
	d := inv.deployment
	if !d.Shared() || !d.Destroyed().IsZero() {
		return fmt.Errorf("deployment '%s' has no encrypted secrets; only one that is kept in S3 does", d.Name)
	}
	if err := runner.RetireResultKey(d); err != nil {
		return err
	}
	if err := d.Rekey(next); err != nil {
		return err
	}
	inv.console.Print("The secrets are now encrypted to:\n  %s", cmp.Or(strings.Join(d.Key().Recipients, "\n  "), "the new passphrase"))
	inv.printResult(value.NewHash().Set("ok", value.Boolean(true)).Set("recipients", value.Strings(d.Key().Recipients)))
	return nil
}
