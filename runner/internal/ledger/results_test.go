package ledger

import (
	"context"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pecdm/runner/expr"
	"pecdm/runner/journal"
	"pecdm/runner/secret"
	"pecdm/runner/value"
)

// countingVault counts how often it is written.
type countingVault struct {
	entries map[string]string
	writes  int
}

func (v *countingVault) Lookup(name string) (string, bool) {
	secret, found := v.entries[name]
	return secret, found
}

func (v *countingVault) Store(name, secret string) error {
	v.entries[name] = secret
	v.writes++
	return nil
}

func (v *countingVault) Secret(name string, generate func() (string, error)) (string, error) {
	if v.entries[name] != "" {
		return v.entries[name], nil
	}
	secret, err := generate()
	if err != nil {
		return "", err
	}
	return secret, v.Store(name, secret)
}

func open(t *testing.T, vault Vault, secrets *secret.Redactor) *Ledger {
	l, err := Open(Options{Journal: journal.Memory(), Vault: vault, Secrets: secrets})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// isSame goes by the text for a pattern, which holds functions that are never equal.
func isSame(a, b value.Value) bool {
	as, isList := a.(value.Array)
	bs, _ := b.(value.Array)
	switch {
	case isList:
		return value.TypeName(b) == "Array" && slices.EqualFunc(as, bs, isSame)
	case value.TypeName(a) == "Regexp":
		return value.TypeName(b) == "Regexp" && value.Text(a) == value.Text(b)
	}
	return reflect.DeepEqual(a, b)
}

func TestAResultComesBackAsTheVeryValue(t *testing.T) {
	code, err := expr.Parse("[/a.b/, Integer[1, 2], default, SemVer('1.2.3-rc1'), Timestamp(1.5), Timespan(90), Binary('eA==')]")
	if err != nil {
		t.Fatal(err)
	}
	written, err := code.Eval(context.Background(), expr.Env{})
	if err != nil {
		t.Fatal(err)
	}
	empty := value.NewHash
	target := &value.Target{Name: "ssh://me:pw@db", SafeName: "ssh://me@db", URI: "db", Aliases: []string{"primary"}, Label: "db",
		Advice: "wait", ID: "i-1", Discovered: true, Presence: value.Stopped, Transport: "ssh",
		Settings: empty().Set("port", value.Integer(22)), Config: empty(), Vars: empty(), Facts: empty(), Features: []string{"shell"}}
	for field, v := range reflect.ValueOf(*target).Fields() {
		if v.IsZero() {
			t.Errorf("the test leaves Target.%s unset, so it cannot tell whether that is saved", field.Name)
		}
	}
	output := empty().Set("stdout", value.String("a")).Set("stderr", value.String("b")).Set("merged_output", value.String("ab"))
	result := &value.Result{Target: target, Action: "command", Object: "ls", Value: output}
	for name, v := range map[string]value.Value{
		"undef":                 nil,
		"numbers":               value.Array{value.Integer(1), value.Float(1), value.Float(math.Inf(-1)), value.String("1")},
		"bytes":                 value.String("\xff\x00"),
		"keys of any type":      empty().Put(value.Integer(1), value.Boolean(true)).Put(value.String("\xff"), nil),
		"a key like our own":    empty().Set(typeKey, value.String("Sensitive")).Set("of", value.String("x")),
		"output merged by hand": output.Merge(empty().Set("merged_output", value.String("ba"))),
		"a secret":              value.Sensitive{Secret: empty().Set("key", value.Array{value.Integer(7)})},
		"an error":              &value.Error{Kind: "k", Msg: "m", IssueCode: "C", Details: empty().Set("set", value.ResultSet{result})},
		"no results":            value.ResultSet{},
		"patterns and types":    written,
	} {
		l := open(t, &countingVault{entries: map[string]string{}}, &secret.Redactor{})
		saved, err := l.results.save(empty().Set("value", v), ordinary)
		if err != nil {
			t.Fatal(err)
		}
		loaded, err := l.Result(saved)
		if err != nil || !isSame(loaded.Get("value"), v) {
			t.Errorf("%s came back as %#v (%v)", name, loaded.Get("value"), err)
		}
	}
}

func TestResultsWithSecretsLeaveTheVaultAlone(t *testing.T) {
	vault, secrets := &countingVault{entries: map[string]string{}}, &secret.Redactor{}
	secrets.Add("zebra")
	l := open(t, vault, secrets)
	save := func(text string) Saved {
		saved, err := l.results.save(value.NewHash().Set("stdout", value.String(text)), ordinary)
		if err != nil || saved.Data != nil {
			t.Fatalf("it was saved as %s (%v)", saved.Data, err)
		}
		return saved
	}
	first := save("a zebra")
	writes := vault.writes
	for i := range 10 {
		save(strings.Repeat("zebra", i+1))
	}
	if vault.writes != writes {
		t.Errorf("%d more writes to the vault", vault.writes-writes)
	}

	// After a new key, earlier results still open, and are masked by a run that was never given the secret.
	if err := RetireKey(vault); err != nil {
		t.Fatal(err)
	}
	if later := save("a zebra"); later.Key == first.Key {
		t.Error("the retired key is still used")
	}
	unaware := &secret.Redactor{}
	loaded, err := open(t, vault, unaware).Result(first)
	if err != nil || unaware.Text(loaded.Text("stdout")) != "a [redacted]" {
		t.Errorf("got %q (%v)", unaware.Text(loaded.Text("stdout")), err)
	}
}
