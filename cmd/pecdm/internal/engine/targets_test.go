package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"pecdm/cmd/pecdm/internal/backup"
	"pecdm/cmd/pecdm/internal/deployment"
	"pecdm/cmd/pecdm/internal/engine"
	"pecdm/runner/expr"
	"pecdm/runner/secret"
	"pecdm/runner/value"
	"pecdm/tasks/inventory"
	"pecdm/tasks/project"
)

const site = `
config: {ssh: {user: everyone}}
vars: {tier: none, site: berlin}
groups:
  - name: web
    vars: {tier: front}
    targets: [{name: web1, uri: 10.0.0.1, alias: w1, vars: {own: 1}}, web2]
  - {name: spare, vars: {tier: reserve}}
`

// rig evaluates code with an engine's functions. Target.new is called make there.
type rig struct {
	*engine.Engine
	t         *testing.T
	secrets   *secret.Redactor
	variables map[string]value.Value
	said      []value.Value
}

func newRig(t *testing.T, text string) *rig {
	r := &rig{t: t, secrets: &secret.Redactor{}, variables: map[string]value.Value{}}
	say := func(_ context.Context, args []value.Value) (value.Value, error) {
		r.said = append(r.said, args...)
		return nil, nil
	}
	var err error
	r.Engine, err = engine.New(t.Context(), engine.Config{
		Deployment: deployment.None(), Backups: &backup.Keeper{}, Secrets: r.secrets, Project: project.Options{BuiltinOnly: true},
		Inventory: inventory.Options{Text: text, Secret: r.secrets.Add}, Functions: expr.Functions{"notice": say},
	}, engine.Decisions{})
	if err != nil {
		t.Fatal(err)
	}
	r.Functions["make"] = r.Functions["Target.new"]
	return r
}

func (r *rig) eval(ctx context.Context, code string) (value.Value, error) {
	parsed, err := expr.Parse(code)
	if err != nil {
		return nil, err
	}
	return parsed.Eval(ctx, expr.Env{Functions: r.Functions, Lookup: func(name string) (value.Value, bool) {
		v, found := r.variables[name]
		return v, found
	}})
}

func (r *rig) want(ctx context.Context, code, want string) {
	r.t.Helper()
	got, err := r.eval(ctx, code)
	if err != nil || string(value.JSON(got)) != want {
		r.t.Errorf("%s\ngot  %s, %v\nwant %s", code, value.JSON(got), err, want)
	}
}

func TestNewTargets(t *testing.T) {
	r, ctx := newRig(t, site), t.Context()
	r.want(ctx, `make('ssh://deploy:hunter2@10.0.0.9:2200').port`, `2200`)
	r.want(ctx, `make({name => extra, target_alias => x, vars => {rack => 4}}).vars`, `{"tier":"none","site":"berlin","rack":4}`)
	r.want(ctx, `add_to_group(x, spare)[0].vars['tier']`, `"reserve"`)
	r.want(ctx, `[get_targets('all'), get_targets('e*')]`, `[["web1","web2","ssh://deploy@10.0.0.9:2200","extra"],["extra"]]`)
	if r.secrets.Text("hunter2") == "hunter2" {
		t.Error("the password is not masked")
	}

	// One that takes another's name keeps its groups, and nothing else.
	before, _ := r.eval(ctx, `get_target(web1)`)
	r.want(ctx, `make({name => web1, uri => '10.0.0.7'}).vars`, `{"tier":"front","site":"berlin"}`)
	r.want(ctx, `get_targets(w1)[0].host`, `"w1"`)
	if got := r.Current(ctx, before.(*value.Target)).URI; got != "10.0.0.7" {
		t.Errorf("the former target is at %s", got)
	}
	for code, want := range map[string]string{
		`make({name => web})`:                     "name of a group",
		`make({name => a, target_alias => x})`:    "alias of another target",
		`make({name => a, target_alias => web2})`: "name of a target",
		`make({names => a})`:                      "did you mean 'name'",
		`make({vars => {}})`:                      "needs a name or a uri",
		`make('docker2://a')`:                     "unknown transport",
		`make(1)`:                                 "expects a URI or a Hash",
	} {
		if _, err := r.eval(ctx, code); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", code, err, want)
		}
	}
}

func TestATargetThatTheInventoryLacksKeepsItsSettings(t *testing.T) {
	r, ctx := newRig(t, site), t.Context()
	node := func(host string) *value.Target {
		settings := value.NewHash().Set("host", value.String(host))
		return &value.Target{Name: "web1", ID: "i-1", Label: "primary", Transport: "ssh", Settings: settings}
	}
	r.variables["node"] = node("10.1.1.1")
	r.want(ctx, `$node.set_var(a, 1).transport_config`, `{"host":"10.1.1.1"}`)
	r.want(ctx, `$node.set_config([ssh, port], 2222).vars`, `{"a":1}`)
	r.want(ctx, `add_to_group($node, spare)[0].vars`, `{"tier":"reserve","a":1}`)

	// The machine comes back from a restart at another address.
	moved := r.Current(ctx, node("10.2.2.2"))
	got := string(value.JSON(value.Array{moved.Settings, moved.Vars, value.String(moved.Label)}))
	if got != `[{"host":"10.2.2.2","port":2222},{"tier":"reserve","a":1},"primary"]` {
		t.Errorf("got %s", got)
	}
}

func TestAsideLeavesNoTrace(t *testing.T) {
	r, ctx := newRig(t, site), t.Context()
	r.want(ctx, `get_target(web1).set_var(a, 1).add_to_group(spare)`, `["web1"]`)
	aside := r.Aside(ctx)
	r.want(aside, `[notice(hidden), make(extra).add_to_group(spare), get_target(web1).set_var(b, 2).vars['a']]`, `[null,["extra"],1]`)
	r.want(ctx, `[notice(shown), add_to_group(web2, spare), get_target(web1).vars['b']]`, `[null,["web2"],null]`)
	r.want(aside, `get_targets(spare)`, `["web1","extra"]`)
	r.want(ctx, `[get_targets(spare), get_targets(all)]`, `[["web1","web2"],["web1","web2"]]`)
	if len(r.said) != 1 || r.said[0] != value.String("shown") {
		t.Errorf("said %v", r.said)
	}
}

func TestCurrentReadsNoInventory(t *testing.T) {
	r, target := newRig(t, site), &value.Target{Name: "web1"}
	r.Inventory = nil
	if r.Current(r.Aside(t.Context()), target) != target {
		t.Error("an unchanged target was replaced")
	}
}

func TestUnknownsAreStoredOnlyAsValues(t *testing.T) {
	r, ctx := newRig(t, site), t.Context()
	web1, _ := r.eval(ctx, `get_target(web1)`)
	later := value.Unknown{Source: "probe"}
	holding := value.NewHash().Set("os", later)
	call := func(name string, args ...value.Value) error {
		_, err := r.Functions[name](ctx, args)
		return err
	}
	if err := errors.Join(call("set_var", web1, value.String("a"), later), call("add_facts", web1, holding)); err != nil {
		t.Fatal(err)
	}
	r.want(ctx, `get_target(web1).add_facts({os => {name => x}}).name`, `"web1"`)
	if current := r.Current(ctx, web1.(*value.Target)); current.Vars.Get("a") != later || current.Facts.Get("os") != later {
		t.Errorf("got %v and %v", current.Vars, current.Facts)
	}
	for i, err := range []error{
		call("set_var", later, value.String("a"), nil), call("set_var", web1, later, nil), call("add_facts", web1, later),
		call("set_feature", web1, later), call("set_config", web1, value.String("ssh"), holding), call("Target.new", holding),
		call("add_to_group", web1, later), call("remove_from_group", later, value.String("web")), call("resolve_references", holding),
	} {
		if !errors.Is(err, later) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
}

func TestManyTargetsChangeSideBySide(t *testing.T) {
	// Allocations stand for the work, which a busy machine does not change.
	work := func(count int) float64 {
		return testing.AllocsPerRun(1, func() {
			r, ctx := newRig(t, site), t.Context()
			var group sync.WaitGroup
			for i := range count {
				group.Go(func() {
					code := fmt.Sprintf(`make(n%d).set_var(a, 1).add_facts({b => 2}).add_to_group(spare)[0].vars['a']`, i)
					r.want(ctx, code, `1`)
					if i < 10 {
						r.want(r.Aside(t.Context()), `get_target(web1).name`, `"web1"`)
					}
				})
			}
			group.Wait()
			r.want(ctx, `get_targets(spare).filter |$t| { $t.facts['b'] == 2 }.size`, fmt.Sprint(count))
		})
	}
	if few, many := work(100), work(1000); many > 15*few {
		t.Errorf("100 targets take %.0f allocations, and 1,000 take %.0f", few, many)
	}
}
