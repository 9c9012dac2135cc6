package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"pecdm/tasks/sshtest"
)

type command = func(ts *testscript.TestScript, negated bool, args []string)

// provided is a command that a scenario's set-up gives, as cloud_test.go's does.
func provided(name string) command {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		ts.Value("commands").(map[string]command)[name](ts, negated, args)
	}
}

// commands are what scenarios can say beyond testscript's own.
func commands() map[string]command {
	return map[string]command{
		"aws":      provided("aws"),
		"fault":    provided("fault"),
		"calls":    provided("calls"),
		"count":    provided("count"),
		"store":    provided("store"),
		"machine":  provided("machine"),
		"resize":   provided("resize"),
		"policy":   provided("policy"),
		"capture":  capture,     // capture VARIABLE REGEXP: its first group, from stdout
		"need":     needCommand, // need terraform|root
		"exits":    exits,       // exits CODE PROGRAM [ARG...]
		"spawn":    spawn,       // spawn NAME ARG...: pecdm in the background, into NAME.out and NAME.err
		"signal":   signalIt,    // signal NAME INT|TERM|KILL
		"reap":     reap,        // reap NAME CODE|killed
		"await":    await,       // await PROGRAM [ARG...]: until it succeeds
		"step":     step,        // [!] step STEP[@TARGET]|* OUTCOME [REASON-REGEXP], in the JSON on stdout
		"field":    field,       // [!] field PATH REGEXP, in the JSON on stdout
		"save":     save,        // save VARIABLE PATH, from the JSON on stdout
		"lines":    lines,       // lines FILE COUNT
		"digest":   digest,      // digest FILE PATH...: the names and contents of all below the paths
		"expand":   expand,      // expand FILE...: replace $VARIABLES in them
		"process":  process,     // [!] process FILE: whether the file's text is in any command line or environment
		"server":   server,      // server cut-after|cut-after-sending|sent-under BYTES | cut | restart | stop | logins COUNT | cuts COUNT
		"redate":   redate,      // redate DAYS FILE...: have the primary's CA sign a node's certificate or revocation list again, to end then
		"sign":     sign,        // sign FILE SIGNATURE KEY: with a new key, whose fingerprint it prints
		"installs": installs,    // installs COUNT: how often the installer has run on the primary
	}
}

func needCommand(ts *testscript.TestScript, _ bool, args []string) {
	missing := haveTerraform()
	if args[0] == "root" {
		if missing = nil; os.Geteuid() != 0 {
			missing = errors.New("this scenario needs root")
		}
	}
	need(ts.Value("T").(testscript.T), missing)
}

func exitCode(err error) string {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return strconv.Itoa(exit.ExitCode())
	} else if ok {
		return "killed"
	} else if err != nil {
		return err.Error()
	}
	return "0"
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	if got := exitCode(ts.Exec(args[1], args[2:]...)); got != args[0] {
		ts.Fatalf("exit %s, want %s", got, args[0])
	}
}

func spawned(ts *testscript.TestScript) map[string]*exec.Cmd {
	return ts.Value("spawned").(map[string]*exec.Cmd)
}

func spawn(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command(binary, args[1:]...)
	cmd.Dir = ts.MkAbs(".")
	for _, name := range strings.Fields(`PATH HOME TMPDIR GORACE PECDM_TERRAFORM PECDM_STANDIN PECDM_STANDIN_HOLD PECDM_STANDIN_SECONDS PECDM_ROWS
		TF_CLI_CONFIG_FILE AWS_ENDPOINT_URL AWS_ENDPOINT_URL_S3 AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_EC2_METADATA_DISABLED`) {
		if v := ts.Getenv(name); v != "" {
			cmd.Env = append(cmd.Env, name+"="+v)
		}
	}
	stdout, err := os.Create(ts.MkAbs(args[0] + ".out"))
	ts.Check(err)
	defer stdout.Close()
	stderr, err := os.Create(ts.MkAbs(args[0] + ".err"))
	ts.Check(err)
	defer stderr.Close()
	// Like a shell's job, so that a signal reaches all that a terminal's would.
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stdout, stderr, &syscall.SysProcAttr{Setpgid: true}
	ts.Check(cmd.Start())
	spawned(ts)[args[0]] = cmd
}

func signalIt(ts *testscript.TestScript, _ bool, args []string) {
	signals := map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}
	ts.Check(syscall.Kill(-spawned(ts)[args[0]].Process.Pid, signals[args[1]]))
}

func reap(ts *testscript.TestScript, _ bool, args []string) {
	got := exitCode(spawned(ts)[args[0]].Wait())
	delete(spawned(ts), args[0])
	fmt.Fprint(ts.Stdout(), ts.ReadFile(args[0]+".out"))
	fmt.Fprint(ts.Stderr(), ts.ReadFile(args[0]+".err"))
	if got != args[1] {
		ts.Fatalf("exit %s, want %s", got, args[1])
	}
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(10 * time.Minute); ts.Exec(args[0], args[1:]...) != nil; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("it never succeeded")
		}
	}
}

// lastJSON returns standard output as JSON. It stays readable over several
// commands, since none of these prints anything.
func lastJSON(ts *testscript.TestScript, into any) {
	if err := json.Unmarshal([]byte(ts.ReadFile("stdout")), into); err != nil {
		ts.Fatalf("standard output is not one JSON document: %v", err)
	}
}

func step(ts *testscript.TestScript, negated bool, args []string) {
	var result struct {
		Steps []struct{ Step, Target, Outcome, Reason string }
	}
	lastJSON(ts, &result)
	name, target, _ := strings.Cut(args[0], "@")
	reason := regexp.MustCompile(strings.Join(args[2:], ""))
	named, matching := 0, 0
	for _, s := range result.Steps {
		if name == "*" || s.Step == name && (target == "" || s.Target == target || strings.HasPrefix(s.Target, certnameStart(target))) {
			if named++; s.Outcome == args[1] && reason.MatchString(s.Reason) {
				matching++
			}
		}
	}
	if negated && matching > 0 || !negated && (named == 0 || matching < named) {
		ts.Fatalf("%d of the %d steps named match", matching, named)
	}
}

// certnameStart is how the name of the sandbox node that was made with an alias begins.
func certnameStart(alias string) string {
	slots := strings.NewReplacer("primary", "server-0", "replica", "server-1", "database", "psql", "agent", "node")
	return "pe-" + slots.Replace(alias) + "-"
}

func lookUp(ts *testscript.TestScript, path string) string {
	var v any
	lastJSON(ts, &v)
	for key := range strings.SplitSeq(strings.TrimPrefix(path, "."), ".") {
		if i, err := strconv.Atoi(key); err == nil {
			list, _ := v.([]any)
			if i >= len(list) {
				ts.Fatalf("there is no %s", path)
			}
			v = list[i]
		} else if object, _ := v.(map[string]any); key != "" {
			v = object[key]
		}
	}
	if text, ok := v.(string); ok {
		return text
	}
	encoded, _ := json.Marshal(v)
	return string(encoded)
}

func field(ts *testscript.TestScript, negated bool, args []string) {
	if got := lookUp(ts, args[0]); regexp.MustCompile("(?s)^(?:"+args[1]+")$").MatchString(got) == negated {
		ts.Fatalf("%s is %q", args[0], got)
	}
}

func save(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv(args[0], lookUp(ts, args[1])) }

func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match")
	}
	ts.Setenv(args[0], match[1])
}

func lines(ts *testscript.TestScript, _ bool, args []string) {
	data, _ := os.ReadFile(ts.MkAbs(args[0]))
	if got := strconv.Itoa(strings.Count(string(data), "\n")); got != args[1] {
		ts.Fatalf("%s has %s lines, want %s:\n%s", args[0], got, args[1], data)
	}
}

func digest(ts *testscript.TestScript, _ bool, args []string) {
	var listing strings.Builder
	for _, root := range args[1:] {
		ts.Check(filepath.WalkDir(ts.MkAbs(root), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && entry.Name() == "sandbox":
				return filepath.SkipDir // a running node's disk is looked at from inside
			case entry.IsDir() && entry.Name() == "logs":
				return filepath.SkipDir // a run that is refused still says so there
			}
			data, _ := os.ReadFile(path)
			fmt.Fprintf(&listing, "%s %x\n", path, sha256.Sum256(data))
			return nil
		}))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(listing.String()), 0o600))
}

func expand(ts *testscript.TestScript, _ bool, args []string) {
	variable := regexp.MustCompile(`\$[A-Z_]{3,}`)
	for _, file := range args {
		text := variable.ReplaceAllStringFunc(ts.ReadFile(file), func(name string) string { return ts.Getenv(name[1:]) })
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(text), 0o600))
	}
}

func process(ts *testscript.TestScript, negated bool, args []string) {
	found := processesMatching(strings.TrimSuffix(ts.ReadFile(args[0]), "\n"), "cmdline", "environ")
	if len(found) > 0 == negated {
		ts.Fatalf("processes that match: %q", found)
	}
}

func server(ts *testscript.TestScript, _ bool, args []string) {
	sshd, relay := ts.Value("server").(*sshtest.Server), ts.Value("relay").(*sshtest.Relay)
	number, _ := strconv.Atoi(args[len(args)-1])
	switch args[0] {
	case "cut-after":
		relay.CutAfter(int64(number))
	case "cut-after-sending":
		relay.CutAfterSending(int64(number))
	case "sent-under":
		if sent := relay.Sent(); sent >= int64(number) {
			ts.Fatalf("%d bytes have been sent", sent)
		}
	case "cut":
		relay.Cut()
	case "restart":
		ts.Check(sshd.Restart())
	case "stop":
		sshd.Stop()
	default:
		if got := map[string]int{"logins": sshd.Logins(), "cuts": relay.Cuts()}[args[0]]; got != number {
			ts.Fatalf("%d %s, want %d", got, args[0], number)
		}
	}
}

func installs(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("pecdm", "ssh", "primary", "--", "cat /var/log/pe-standin/installs.log 2>/dev/null; true"))
	if runs := strings.Count(ts.ReadFile("stdout"), "\n"); strconv.Itoa(runs) != args[0] {
		ts.Fatalf("the installer has run %d times, want %s", runs, args[0])
	}
}
