package standin

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	settingsFile   = "/etc/pe-standin.conf"
	settingsPrefix = "PECDM_STANDIN"
	holdFile       = "/etc/pe-standin.hold"
	holdPoll       = 50 * time.Millisecond

	tokenLog = "/var/log/pe-standin/tokens.log"
	runLog   = "/var/log/pe-standin/runs.log"
	eventLog = "/var/log/pe-standin/events.log"
	// installLog counts the installer's runs, whatever becomes of its own logs.
	installLog = "/var/log/pe-standin/installs.log"
)

// settings make the stand-in slow, make it fail, or choose among answers that sources differ on.
// Each value has passed its rule.
type settings map[string]string

type settingRule struct{ pattern, meaning string }

func settingRules() map[string]settingRule {
	count := settingRule{`\d{1,9}`, "a whole number, 0 or more"}
	return map[string]settingRule{
		"seconds": {`\d{1,5}(\.\d+)?`, "a number of seconds below 100000"},
		"fail":    count, "token_errors": count, "token_seconds": count, "run_failures": count,
		"installer_down": {`(pe-[a-z-]+)?`, "a unit such as pe-console-services, or nothing"},
		"installer_exit": {`[1-9]\d?`, "an exit status from 1 to 99"},
		"installer_log":  {`new|old|none`, "new, old or none"},
		"ca_storage":     {`files|database`, "files or database"},
		"code_deploys":   {`locking|lockless`, "locking or lockless"},
		"run_503s":       count,
		"replication":    {`broken|ok`, "broken or ok"},
		"upgrade_exit":   {`0|1|11`, "0, 1 or 11"},
	}
}

// holdFiles names the places at which the stand-in waits while a file exists.
func holdFiles() map[string]string {
	files := map[string]string{"installer": holdFile}
	for _, place := range strings.Fields("run provision enable promote upgrade-compiler upgrade-replica backup restore") {
		files[place] = holdFile + "." + place
	}
	return files
}

// settingName lets token_errors also be written as PECDM_STANDIN_TOKEN_ERRORS.
func settingName(spelling string) string {
	return strings.ToLower(strings.TrimPrefix(spelling, settingsPrefix+"_"))
}

// SettingsFiles gives the files, by path, that carry the environment's
// settings into the new node of that alias.
func SettingsFiles(getenv func(string) string, alias string) (map[string]string, error) {
	var words []string
	for _, name := range append(slices.Sorted(maps.Keys(settingRules())), "hold") {
		if variable := settingsPrefix + "_" + strings.ToUpper(name); getenv(variable) != "" {
			words = append(words, variable+"="+getenv(variable))
		}
	}
	files := map[string]string{settingsFile: "# Settings of the stand-in for Puppet Enterprise, read at each use. A later line wins.\n"}
	scoped := regexp.MustCompile(`^(?:(primary|replica|(?:database|compiler|agent)-\d+):)?([^=]*)=?((?s).*)$`)
	for _, word := range append(words, strings.Fields(getenv(settingsPrefix))...) {
		match := scoped.FindStringSubmatch(word)
		applies, name, value := match[1] == "" || match[1] == alias, match[2], match[3]
		if settingName(name) != "hold" {
			if err := (settings{}).set(name, value); err != nil {
				return nil, err
			} else if applies {
				files[settingsFile] += name + "=" + value + "\n"
			}
			continue
		}
		if value == "1" {
			value = "installer"
		}
		if file, known := holdFiles()[value]; !known && value != "0" {
			return nil, fmt.Errorf("%s is %q; it must be 0, 1 or one of %q", name, value, slices.Sorted(maps.Keys(holdFiles())))
		} else if known && applies {
			files[file] = ""
		}
	}
	return files, nil
}

func loadSettings() (settings, error) {
	text, err := os.ReadFile(settingsFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseSettings(string(text))
}

func parseSettings(text string) (settings, error) {
	s := settings{"seconds": "2", "installer_exit": "1", "installer_log": "new"}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, _ := strings.Cut(line, "=")
		if err := s.set(strings.TrimSpace(name), strings.TrimSpace(value)); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", settingsFile, i+1, err)
		}
	}
	return s, nil
}

func (s settings) set(name, value string) error {
	rule, known := settingRules()[settingName(name)]
	if !known {
		return fmt.Errorf("unknown setting %q; there are %q", name, slices.Sorted(maps.Keys(settingRules())))
	}
	if !regexp.MustCompile(`^(?:` + rule.pattern + `)$`).MatchString(value) {
		return fmt.Errorf("%s is %q; it must be %s", name, value, rule.meaning)
	}
	s[settingName(name)] = value
	return nil
}

// number is 0 for a setting that is not there.
func (s settings) number(name string) int {
	number, _ := strconv.Atoi(s[name])
	return number
}

func (s settings) duration(name string) time.Duration {
	seconds, _ := strconv.ParseFloat(s[name], 64)
	return time.Duration(seconds * float64(time.Second))
}

// useFault counts a setting down, and reports whether there was any of it left.
func useFault(name string) (bool, error) {
	lock := flock.New("/run/pe-standin.lock")
	if err := lock.Lock(); err != nil {
		return false, err
	}
	defer lock.Close()
	s, err := loadSettings()
	if err != nil || s.number(name) == 0 {
		return false, err
	}
	return true, appendLine(settingsFile, fmt.Sprintf("%s=%d", name, s.number(name)-1))
}

// hold waits while a place's file exists.
func hold(place string) {
	file := holdFiles()[place]
	if exists(file) {
		record(eventLog, "paused %s", place)
	}
	for exists(file) {
		time.Sleep(holdPoll)
	}
}

// record leaves evidence of what the stand-in was asked to do.
func record(log, format string, args ...any) {
	if err := appendLine(log, time.Now().UTC().Format("2006-01-02T15:04:05.000Z ")+fmt.Sprintf(format, args...)); err != nil {
		fmt.Fprintln(os.Stderr, "Warning:", err)
	}
}

func appendLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}
