package pe

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/remote"
)

const peConfFile = "/etc/puppetlabs/enterprise/conf.d/pe.conf"

// editPEConf is the task pecdm::pe_conf.
func editPEConf(ctx context.Context, parameters *value.Hash, run remote.TaskRunner) (*value.Hash, error) {
	checking := parameters.Text("action") == "check"
	read, err := run(ctx, "pecdm::read_files", value.NewHash().Set("paths", value.Strings([]string{peConfFile})))
	if err != nil {
		return nil, err
	}
	set, _ := value.Reveal(parameters.Get("set")).(*value.Hash)
	var text []byte
	switch fields := strings.Fields(value.Text(value.Reveal(read.Get("_sensitive")))); {
	case len(fields) == 3:
		text, err = base64.StdEncoding.DecodeString(fields[2])
	// A promoted replica may have none, and the installer cannot upgrade without it.
	case checking:
		return finding("absent", "pe.conf is missing or empty"), nil
	default:
		var least *value.Hash
		least, err = leastConf(ctx, run)
		text, set = []byte("{}"), least.Merge(set)
	}
	if err != nil {
		return nil, err
	}
	edited, keys, err := editSettings(string(text), set, params.Texts(parameters.Get("unset")))
	switch {
	case err != nil && checking:
		return finding("conflict", err.Error()), nil
	case err != nil:
		return nil, value.AsError(err, "pecdm/task-error")
	case keys == nil:
		return finding("ok", "pe.conf is as it should be"), nil
	case checking:
		return finding("absent", "in pe.conf these have to change: "+strings.Join(keys, ", ")), nil
	}
	file := peConfFile + " 600 " + base64.StdEncoding.EncodeToString([]byte(edited))
	return run(ctx, "pecdm::files", value.NewHash().Set("files", value.Sensitive{Secret: value.String(file)}))
}

// leastConf is what the installer cannot do without.
func leastConf(ctx context.Context, run remote.TaskRunner) (*value.Hash, error) {
	found, err := run(ctx, "pecdm::evidence", value.NewHash())
	if value.Truthy(found.Get("serves")) {
		return value.NewHash().Set(primarySetting, found.Get("certname")), err
	}
	return value.NewHash().Set(primarySetting, found.Get("server")).Set(databaseSetting, found.Get("certname")), err
}

// indented is pe.conf's layout. PE's own tools edit the file, and PEADM gives them a line for each setting.
func indented(conf value.Value) []byte {
	var text bytes.Buffer
	_ = json.Indent(&text, value.JSON(conf), "", "  ") // it is valid JSON
	return text.Bytes()
}

// editSettings returns pe.conf as it should be, and the keys that differed.
func editSettings(text string, set *value.Hash, unset []string) (edited string, keys []string, err error) {
	parsed, _ := value.ParseJSON([]byte(text))
	conf, isJSON := parsed.(*value.Hash)
	if !isJSON {
		return editHOCON(text, set, unset)
	}
	for key, v := range set.All() {
		if !conf.Has(key) || !params.Same(conf.Get(key), v) {
			keys = append(keys, key)
		}
	}
	keys = append(keys, slices.DeleteFunc(slices.Clone(unset), func(key string) bool { return !conf.Has(key) })...)
	return string(indented(conf.Merge(set).Without(unset...))) + "\n", keys, nil
}

// editHOCON edits a file that a person has written. It touches only settings
// whose values are JSON, and leaves every other byte as it is.
func editHOCON(text string, set *value.Hash, unset []string) (edited string, keys []string, err error) {
	for _, key := range slices.Concat(set.Keys(), unset) {
		rest, held, err := cutSetting(text, key)
		switch {
		case err != nil:
			return "", nil, err
		case !set.Has(key) && held == nil, set.Has(key) && len(held) == 1 && params.Same(held[0], set.Get(key)):
			continue
		case set.Has(key):
			rest = addSetting(rest, fmt.Sprintf("%s: %s\n", value.JSON(value.String(key)), value.JSON(set.Get(key))))
		}
		text, keys = rest, append(keys, key)
	}
	return text, keys, nil
}

// cutSetting removes every line that sets key, and returns the values that they gave it.
func cutSetting(text, key string) (rest string, held []value.Value, err error) {
	start := regexp.MustCompile(`(?m)^[ \t]*"?` + regexp.QuoteMeta(key) + `"?[ \t]*(?:[:=][ \t]*|(\{))`)
	lineEnd := regexp.MustCompile(`^[ \t]*,?[ \t\r]*((#|//).*)?(\n|$)`)
	for at := start.FindStringSubmatchIndex(text); at != nil; at = start.FindStringSubmatchIndex(text) {
		from := at[1]
		if at[2] >= 0 {
			from = at[2]
		}
		var raw json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(text[from:]))
		unreadable := decoder.Decode(&raw)
		after := text[from+int(decoder.InputOffset()):]
		if unreadable != nil || !lineEnd.MatchString(after) {
			return "", nil, fmt.Errorf("in %s the value of %s is not plain JSON, so it cannot safely be edited; rewrite it that way",
				peConfFile, key)
		}
		v, _ := value.ParseJSON(raw) // it has just been read as JSON
		text, held = text[:at[0]]+after[len(lineEnd.FindString(after)):], append(held, v)
	}
	return text, held, nil
}

// addSetting puts a line last, inside the outer braces if the file has them.
func addSetting(text, line string) string {
	braced := regexp.MustCompile(`\A(\s|(#|//).*\n)*\{`).MatchString(text)
	if closing := regexp.MustCompile(`\}(\s|(#|//).*)*\z`).FindStringIndex(text); braced && closing != nil {
		return strings.TrimRight(text[:closing[0]], " \t\n") + "\n" + line + text[closing[0]:]
	}
	return strings.TrimRight(text, "\n") + "\n" + line
}
