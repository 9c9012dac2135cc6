package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pecdm/runner"
	"pecdm/runner/secret"
	"pecdm/runner/value"
	"pecdm/tasks/project"
	"pecdm/tasks/sshtest"
	"pecdm/tasks/transport"
)

// These are the methods that the runner looks for in work.
type (
	witness interface {
		Witness(context.Context) (string, error)
	}
	mannered interface {
		Manner(context.Context, io.Writer) error
	}
)

// run stands for one run of pecdm against a real sshd, with the test as its engine.
type run struct {
	*Remote
	t      *testing.T
	server *sshtest.Server
	target *value.Target
}

func newRun(t *testing.T, server *sshtest.Server, settings ...string) run {
	found, err := project.Open(project.Options{WorkDir: t.TempDir(), BuiltinOnly: true})
	check(t, err)
	pool := transport.NewPool(transport.Options{Home: t.TempDir()})
	t.Cleanup(func() { pool.Close() })
	all := textHash("host", server.Host, "private-key", server.KeyFile, "host-key-check", "false", "connect-timeout", "60").
		Set("port", value.Integer(server.Port)).Merge(textHash(settings...))
	target := &value.Target{Name: "node", Transport: "ssh", Settings: all}
	return run{&Remote{Pool: pool, Project: found, Secrets: &secret.Redactor{}}, t, server, target}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// work prepares a step from its keys and their texts, of which the first is its kind.
func (r run) work(inputs ...string) runner.Work {
	call := runner.Call{Inputs: textHash(inputs...), Target: r.target, Say: func(string) {}, Show: func(runner.Activity) {}}
	for _, action := range r.Actions() {
		if action.Syntax().Kind == inputs[0] {
			work, err := action.Prepare(r.t.Context(), call)
			check(r.t, err)
			return work
		}
	}
	r.t.Fatal("there is no kind of step called", inputs[0])
	return nil
}

func (r run) download() runner.Work {
	return r.work(kindDownload, "/etc/passwd", "destination", "saved")
}

func (r run) intend(work runner.Work) runner.Attempt {
	attempt := runner.Attempt{ID: strings.ToLower(rand.Text()), Site: work.Site()}
	if witnessed, ok := work.(witness); ok {
		witness, err := witnessed.Witness(r.t.Context())
		check(r.t, err)
		attempt.Witness = witness
	}
	return attempt
}

// finish runs a command to its end, and leaves its receipt.
func (r run) finish(command string) runner.Attempt {
	work := r.work("command", command)
	attempt := r.intend(work)
	_, err := work.Run(r.t.Context(), attempt)
	check(r.t, err)
	return attempt
}

func (r run) expect(attempt runner.Attempt, fence bool, want runner.Receipt) {
	r.t.Helper()
	for _, work := range []runner.Work{r.work("command", "true"), r.download()} {
		got, err := work.Inspect(r.t.Context(), attempt, fence)
		if err != nil || got != want {
			r.t.Errorf("%T finds the receipt in state %d (%v), want %d", work, got, err, want)
		}
	}
}

func (r run) receipts(user string) []string {
	files, err := filepath.Glob(r.server.Path("/home/" + user + "/.local/state/pecdm/receipts/*"))
	check(r.t, err)
	return files
}

func (r run) expectNoReceipts(user string) {
	r.t.Helper()
	if left := r.receipts(user); len(left) > 0 {
		r.t.Errorf("left behind: %q", left)
	}
}

func TestAMissingClaimMeansNotStartedOnlyBesideItsMarker(t *testing.T) {
	t.Parallel()
	server := sshtest.New(t, sshtest.Options{})
	first := newRun(t, server, "user", sshtest.Plain)
	ended := first.finish("true")
	fenced, unclaimed := first.intend(first.work("command", "true")), first.intend(first.work("command", "true"))
	first.work("command", "true").Release(ended)
	first.Close(t.Context())

	second := newRun(t, server, "user", sshtest.Plain)
	second.expect(unclaimed, false, runner.Unclaimed)
	second.expect(fenced, true, runner.Unclaimed)
	ended = second.finish("true")
	for _, file := range second.receipts(sshtest.Plain) {
		check(t, os.RemoveAll(file))
	}
	// The first job after the loss notices it, and the next has a new marker.
	second.finish("true")
	later := second.intend(second.work("command", "true"))
	second.expect(later, false, runner.Unclaimed)
	for _, fence := range []bool{false, true, false} {
		second.expect(unclaimed, fence, runner.Lost)
		second.expect(ended, fence, runner.Lost)
	}
	// An attempt of a release has no witness.
	second.expect(runner.Attempt{ID: unclaimed.ID}, false, runner.Unclaimed)
}

func TestAStatusCountsOnlyIfItIsWholeAndTheJobsOwn(t *testing.T) {
	t.Parallel()
	r := newRun(t, sshtest.New(t, sshtest.Options{}), "user", sshtest.Plain)
	attempt := r.finish("exit 137")
	claim := filepath.Join(filepath.Dir(r.receipts(sshtest.Plain)[0]), attempt.ID)
	written, err := os.ReadFile(claim)
	check(t, err)
	first, status, _ := strings.Cut(string(written), "\n")
	nonce, _, _ := strings.Cut(status, " ")
	for rest, want := range map[string]runner.Receipt{
		status:         runner.Ended,
		"":             runner.Lost,
		nonce + " 1":   runner.Lost,
		nonce + "\n":   runner.Lost,
		"\x00\x00\x00": runner.Lost,
		"another 0\n":  runner.Lost,
	} {
		check(t, os.WriteFile(claim, []byte(first+"\n"+rest), 0o600))
		got, err := r.download().Inspect(t.Context(), attempt, true)
		if err != nil || got != want {
			t.Errorf("with %q after the claim, the receipt is in state %d (%v), want %d", rest, got, err, want)
		}
	}

	// Earlier releases kept the status beside the claim.
	check(t, os.WriteFile(claim, []byte(first+"\n"), 0o600))
	check(t, os.WriteFile(claim+"."+nonce+".exit", []byte("7\n"), 0o644))
	result, err := r.work("command", "true").Collect(t.Context(), attempt)
	if err != nil || result.Get("exit_code") != value.Integer(7) {
		t.Errorf("collected %v, %v", result, err)
	}
}

func TestWorkWithoutReceiptsLeavesNone(t *testing.T) {
	t.Parallel()
	r := newRun(t, sshtest.New(t, sshtest.Options{}), "user", sshtest.Plain)
	attempt := r.intend(r.download())
	r.expect(attempt, true, runner.Unclaimed)
	r.download().Release(attempt)
	check(t, r.Tidy(t.Context(), r.target))
	if logins := r.server.Logins(); logins != 0 {
		t.Errorf("%d logins, with nothing to look for", logins)
	}
}

func TestTidyRemovesWhatAnEarlierRunLeft(t *testing.T) {
	t.Parallel()
	for name, now := range map[string][]string{
		"same user":     {"user", sshtest.Sudoer},
		"another login": {"user", sshtest.Plain},
		"a new run-as":  {"user", sshtest.Sudoer, "run-as", "root"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := sshtest.New(t, sshtest.Options{})
			killed := newRun(t, server, "user", sshtest.Sudoer)
			seen, unseen := killed.finish("echo one"), killed.finish("echo two")
			unclaimed := killed.intend(killed.work("command", "true"))

			r := newRun(t, server, now...)
			r.expect(seen, true, runner.Ended)
			result, err := r.work("command", "true").Collect(t.Context(), seen)
			if err != nil || result.Text("stdout") != "one\n" {
				t.Errorf("collected %v, %v", result, err)
			}
			r.download().Release(seen)
			r.finish("true")
			r.expect(unclaimed, false, runner.Unclaimed)

			last := newRun(t, server, now...)
			last.download().Release(seen)
			last.download().Release(unseen)
			check(t, last.Tidy(t.Context(), last.target))
			marker := receiptOf(seen).Marker
			for _, file := range last.receipts(sshtest.Sudoer) {
				if strings.Contains(file, seen.ID) || strings.Contains(file, unseen.ID) || strings.Contains(file, marker) {
					t.Errorf("%s is left", file)
				}
			}
		})
	}
}

func TestTidyFailsUntilTheReceiptsAreGone(t *testing.T) {
	t.Parallel()
	r := newRun(t, sshtest.New(t, sshtest.Options{}), "user", sshtest.Plain)
	r.download().Release(r.finish("true"))
	folder := filepath.Dir(r.receipts(sshtest.Plain)[0])
	check(t, os.Chmod(folder, 0o500))
	if r.Tidy(t.Context(), r.target) == nil {
		t.Error("no error, although the folder cannot be written")
	}
	check(t, os.Chmod(folder, 0o700))
	r.server.Stop()
	if r.Tidy(t.Context(), r.target) == nil {
		t.Error("no error, although the machine is down")
	}
	check(t, r.server.Restart())
	check(t, r.Tidy(t.Context(), r.target))
	r.expectNoReceipts(sshtest.Plain)
}

func TestAJobOutOfReachIsRunningWhileItsSupervisorLives(t *testing.T) {
	t.Parallel()
	server := sshtest.New(t, sshtest.Options{})
	first := newRun(t, server, "user", sshtest.Sudoer)
	work := first.work("command", "rm ~/.ssh/authorized_keys; touch /tmp/started; until [ -e /tmp/release ]; do sleep 0.1; done")
	attempt := first.intend(work)
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	go func() { _, _ = work.Run(ctx, attempt) }()
	first.finish("until [ -e /tmp/started ]; do sleep 0.1; done")

	r := newRun(t, server, "user", sshtest.Plain)
	r.expect(attempt, true, runner.Running)
	check(t, os.WriteFile(server.Path("/tmp/release"), nil, 0o644))
	if _, err := r.download().Collect(t.Context(), attempt); !errors.Is(err, runner.ErrLost) {
		t.Errorf("collecting it gave %v", err)
	}
	r.expect(attempt, true, runner.Lost)
	r.expectNoReceipts(sshtest.Plain)
	r.download().Release(attempt)
	if r.Tidy(t.Context(), r.target) == nil {
		t.Error("no error, although the receipt is out of reach")
	}
}

func TestMannerIsTheUserAndAnUploadsModes(t *testing.T) {
	t.Parallel()
	server := sshtest.New(t, sshtest.Options{})
	manner := func(r run, inputs ...string) string {
		var written strings.Builder
		check(t, r.work(inputs...).(mannered).Manner(t.Context(), &written))
		return written.String()
	}
	file := filepath.Join(t.TempDir(), "tool")
	check(t, os.WriteFile(file, []byte("true\n"), 0o600))
	check(t, os.Chmod(file, 0o750))
	plain, local := newRun(t, server, "user", "plain"), newRun(t, server)
	local.target.Transport = "local"
	for _, c := range []struct{ got, want string }{
		{manner(plain, "command", "true"), "user \"plain\"\n"},
		{manner(plain, "command", "true", "run_as", "app"), "user \"app\"\n"},
		{manner(newRun(t, server, "user", "plain", "run-as", "root"), "script", file), "user \"root\"\n"},
		{manner(plain, "upload", file, "destination", "/srv"), "mode \"tool\" 750\nuser \"plain\"\n"},
		{manner(local, "command", "true"), "user \"\"\n"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
	if logins := server.Logins(); logins != 0 {
		t.Errorf("%d logins", logins)
	}
}

// It is not parallel, since it counts the whole process's allocations.
func TestLongOutputIsHeldOnce(t *testing.T) {
	const size = 900_000
	// The SSH library allocates for each packet, so this needs no server.
	r := newRun(t, &sshtest.Server{})
	r.target.Transport = "local"
	r.target.Settings = textHash("tmpdir", t.TempDir())
	work := r.work("command", "yes | head -c 900000")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result, err := work.Run(t.Context(), runner.Attempt{})
	runtime.ReadMemStats(&after)
	check(t, err)
	if result.Text("merged_output") != strings.Repeat("y\n", size/2) {
		t.Error("the output differs")
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 2*size {
		t.Errorf("%d bytes were allocated for %d of output", allocated, size)
	}
}
