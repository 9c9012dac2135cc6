package pe

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// shell runs a script after the tasks' libraries. Functions in it play the
// parts of a system that a local node cannot have.
func shell(t *testing.T, script string) string {
	t.Helper()
	// The libraries would otherwise ask this machine's own Puppet for its settings, if it has one.
	const libraries = `puppet() { true; }; export -f puppet
		umask 077; for library in task node services; do source module/files/$library.sh; done
		`
	out, err := exec.CommandContext(t.Context(), "bash", "-c", libraries+script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

const downloadFunctions = "source module/files/signature.sh; source <(sed -n '/^fetch() {/,/^installation$/p' module/tasks/download.sh | sed '$d')\n"

// runTask is how a script runs a whole task, after it has exported the functions that play the system.
const runTask = `export PT__installdir=$(mktemp -d); trap 'rm -r "$PT__installdir"' EXIT; ln -s "$PWD/module" "$PT__installdir/pecdm"
	run_task() { bash "$PT__installdir/pecdm/tasks/$1.sh"; true; }
	`

func TestTasksDropAStrictUmask(t *testing.T) {
	if got := shell(t, "umask"); got != "0022" {
		t.Errorf("got %s", got)
	}
}

func TestAnAnswerIsJSONWhateverBytesAreInIt(t *testing.T) {
	for _, locale := range []string{"C", "C.UTF-8"} {
		got := shell(t, `export LC_ALL=`+locale+`; json_string "$(printf 'a\\b"c&\n\td\303\251\377~')"; echo "$LC_ALL"`)
		if want := `"a\\b\"c&\n d   ~"` + locale; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPlatformNames(t *testing.T) {
	for system, want := range map[string]string{
		`ID=rhel VERSION_ID=9.4`:                                   "el-9-x86_64",
		`ID=rhel VERSION_ID=8.10 fips=1`:                           "redhatfips-8-x86_64",
		`ID=almalinux ID_LIKE="rhel centos fedora" VERSION_ID=8.9`: "el-8-x86_64",
		`ID=ol ID_LIKE=fedora VERSION_ID=8.9`:                      "el-8-x86_64",
		`ID=amzn ID_LIKE="centos rhel fedora" VERSION_ID=2`:        "el-7-x86_64",
		`ID=ubuntu ID_LIKE=debian VERSION_ID=22.04`:                "ubuntu-22.04-amd64",
		`ID=sles ID_LIKE=suse VERSION_ID=15.6`:                     "sles-15-x86_64",
	} {
		if got := shell(t, `function . { `+system+`; }; uname() { echo x86_64; }; cat() { echo "${fips-0}"; }; platform`); got != want {
			t.Errorf("%s: got %s, want %s", system, got, want)
		}
	}
}

func TestAUnitThatKeepsCrashingIsNotStarting(t *testing.T) {
	for _, c := range []struct{ active, shown, answer, want string }{
		{"activating", "SubState=start NRestarts=0", "", "starting"},
		{"activating", "SubState=auto-restart NRestarts=1", "", "keeps restarting"},
		{"activating", "SubState=start NRestarts=12", "", "keeps restarting"},
		{"activating", "SubState=start-post MainPID=0", "", "died while starting"},
		{"inactive", "Job=42", "", "starting"},
		{"active", "SubState=running NRestarts=0", "", "starting"},
		{"active", "SubState=running NRestarts=3", "", "keeps restarting"},
		{"active", "SubState=running NRestarts=3", "starting", "keeps restarting"},
		{"active", "SubState=running NRestarts=3", "running", "running"},
	} {
		got := shell(t, `systemctl() { if [[ $1 == show ]]; then printf '%s\n' `+c.shown+`; else echo `+c.active+`; fi; }
			api_curl() { printf '`+c.answer+`\n000'; }; recently_started() { true; }
			status_ports[pe-puppetdb]=8081; unit_condition pe-puppetdb`)
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAListLosesOnlyTheLinesThatWePutThere(t *testing.T) {
	got := shell(t, `source module/files/config.sh; cd `+t.TempDir()+`; printf theirs >list; writing=1
		want_lines list $'primary\nretired'; want_lines list $'primary\nnew'
		differing=(); want_lines list $'primary\nnew'; cat list; echo "${#differing[@]} differ"`)
	if want := "theirs\nprimary\nnew\n0 differ"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPreflight(t *testing.T) {
	const fit = `id() { echo 0; }; getent() { true; }; locale() { echo C.utf8; }; du() { echo 0 total; }; df() { printf '\n/dev/a 1 1 4096\n'; }
		export PT_platforms=. PT_programs='[]' PT_names='["pe.example.com"]' PT_installed_at=/nowhere PT_pristine=false PT_needed_mib=4096
		` + runTask
	for change, want := range map[string]string{
		`true`:                   "fit for its role",
		`id() { echo deploy; }`:  "not as root",
		`getent() { false; }`:    "pe.example.com does not resolve",
		`locale() { echo C; }`:   "no UTF-8 locale",
		`PT_programs='["gpgw"]'`: "gpgw is not installed",
		`PT_needed_mib=5000`:     "/opt has 4096 MiB free, and 5000 are needed",
		`export PT_upload_dir=/nowhere/yet PT_upload_mib=5000`:                 "/nowhere/yet has 4096 MiB free, and the tarball needs 5000",
		`export PT_database_locale=en_US.UTF-8`:                                "lacks the locale en_US.UTF-8",
		`export PT_database_locale=en_US.UTF-8; locale() { echo en_US.utf8; }`: "fit for its role",
		// An earlier run has downloaded the installer.
		`PT_needed_mib=5000; du() { echo 1000 total; }`: "fit for its role",
	} {
		if got := shell(t, fit+change+"; export -f id getent locale du df; run_task preflight"); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", change, got, want)
		}
	}
}

func TestCredentialsStayOffCurlsCommandLine(t *testing.T) {
	got := shell(t, downloadFunctions+`curl() { [[ $* != *s3* ]] && cat; }
		fetch 'https://me:s3"t@mirror.example.com/a@b' out; shown 'https://me:s3"t@mirror.example.com/a@b?key=s3'`)
	if want := `url = "https://me:s3\"t@mirror.example.com/a@b"` + "\nhttps://mirror.example.com/a@b"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnAddedLineIsALineOfItsOwn(t *testing.T) {
	got := shell(t, `source module/files/config.sh; cd '`+t.TempDir()+`'; add_line list primary; printf board >>list; add_line list compiler; cat list`)
	if got != "primary\nboard\ncompiler" {
		t.Errorf("got %s", got)
	}
}

func TestDebiansPuppetIsAskedForItsPathsOnceItCanRun(t *testing.T) {
	for file, asked := range map[string]bool{"puppet.conf": true, "hiera.yaml": true, "puppet.conf.dpkg-new": false} {
		got := shell(t, `library=$(sed -E '/^readonly /d; s,/(etc|usr|opt)/,./\1/,g' module/files/node.sh); cd '`+t.TempDir()+`'
			mkdir -p usr/bin etc/puppet; install /dev/null usr/bin/puppet; touch etc/puppet/`+file+`
			puppet() { echo ssldir = /var/lib/puppet/ssl; }; summary_file=; eval "$library"; echo "$ssl_dir"`)
		if (got == "/var/lib/puppet/ssl") != asked {
			t.Errorf("with only %s: got %s", file, got)
		}
	}
}

func TestASettingIsTheOneThatTheAgentUses(t *testing.T) {
	for conf, want := range map[string]string{
		`[main]\nserver = a\n[agent]\nserver = b`:           "b",
		`[server]\nserver = a\n[main]\n server="b"\r`:       "b",
		`server = a\n[main]\nserver_list = b\n# server = c`: "a",
		`[user]\nserver = a\n[agent]\nca_server = b`:        "",
		`[main]\nserver = a\n[agent]\nserver =`:             "",
	} {
		got := shell(t, `puppet_conf=`+t.TempDir()+`/puppet.conf; printf '`+conf+`\n' >$puppet_conf; setting server`)
		if got != want {
			t.Errorf("%s: got %q, want %q", conf, got, want)
		}
	}
}

func TestADiskIsNearlyFullByShareAndBySize(t *testing.T) {
	got := shell(t, `source <(sed -n '/^full_disks() {/,/^}/p' module/tasks/condition.sh)
		df() { printf '%s\n' Filesystem '/dev/a 10000 9000 1000 90% /' '/dev/a 10000 9000 1000 90% /' '/dev/b 100 89 11 89% /tmp' '/dev/c 2000000 1900000 100000 95% /opt'; return 1; }
		full_disks; true`)
	if want := "the disk at / is 90% full, with 1000 MiB free"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASecretFileIsItsUsersBeforePEHasMadeThatUser(t *testing.T) {
	dir := t.TempDir()
	got := shell(t, runTask+`cd `+dir+`; id() { false; }; useradd() { echo "useradd ${*: -1}" >>calls; }; chown() { echo "chown $1 $(stat -c %a "$2")" >>calls; }
		export -f id useradd chown; run_task files <<<'{"action":"apply","files":"secrets/keys.json 600:pe-console-services a2V5Cg=="}'
		cat calls secrets/keys.json; stat -c %a secrets`)
	if want := "useradd pe-console-services\nchown pe-console-services:pe-console-services 600\nkey\n755"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnInstallerWaitsForCloudInitAndForAptsLock(t *testing.T) {
	lock, err := os.Create(filepath.Join(t.TempDir(), "lock"))
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	script := `source module/files/first_boot.sh; stat() { command stat -c %i ` + lock.Name() + `; }
		cloud-init() { true; }; timeout() { echo "${*:2}" >&3; }; sleep() { echo "waits for $holder"; exit; }
		await_first_boot 3>&1; echo goes on`
	if got, want := shell(t, script), "cloud-init status --wait\ngoes on"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	// This is the kind of lock that apt takes.
	if err := syscall.FcntlFlock(lock.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		t.Fatal(err)
	}
	if got, want := shell(t, script), fmt.Sprint("cloud-init status --wait\nwaits for ", os.Getpid()); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyAPassingFaultMakesPuppetRunAgain(t *testing.T) {
	for said, want := range map[string]int{"Error 503 on SERVER": 4, "Failed to open TCP connection": 4, "Error 500 on SERVER: Syntax error": 1} {
		got := shell(t, `source module/files/agent.sh; cd `+t.TempDir()+`; summary_file=summary run_lock=lock disabled_lock=disabled
			use_utf8() { true; }; sleep() { true; }; timeout() { echo >>runs; echo '`+said+`'; false; }; (run_puppet >/dev/null); wc -l <runs`)
		if got != strconv.Itoa(want) {
			t.Errorf("%s: %s runs, want %d", said, got, want)
		}
	}
}

func TestNoAnswerFromTheCAIsNotANo(t *testing.T) {
	for status, want := range map[string]string{"200": "yes", "404": "no", "000": "does not answer", "403": "answers 403", "500": "answers 500"} {
		got := shell(t, `source module/files/ca.sh; certname=pe; api_curl() { printf 'body\n`+status+`'; }; (ca_holds certificate/a && echo yes || echo no); true`)
		if got != want && !strings.Contains(got, "the CA "+want) {
			t.Errorf("%s: got %s, want %s", status, got, want)
		}
	}
}
