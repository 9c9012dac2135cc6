package spec

import (
	"maps"
	"slices"
	"testing"

	"pecdm/runner/plan"
	"pecdm/runner/value"
)

func TestTheTableAgreesWithItself(t *testing.T) {
	declared := Declare(All())
	for i, p := range All() {
		own := declared[i]
		secrets := plan.Find(declared, p.Secrets)
		for problem, found := range map[string]bool{
			"is declared twice":                     plan.Find(declared, p.Name) != own,
			"has no description":                    p.Description == "",
			"has a default of another type":         p.Default != nil && own.Type.Check(p.Default) != nil,
			"moves its secrets to no secret":        p.Secrets != "" && (secrets == nil || !secrets.Type.IsSensitive()),
			"is a module, and no path":              p.Is(Module) && !p.Is(Path),
			"is for the local module, and unnamed":  p.Is(Local) && p.Variable == "",
			"is about machines, and not given them": (p.Variable != "" || p.Host.Role != "" || p.Is(MakesMachines)) && !p.Is(ForMachines),
			"is fixed, and never remembered":        p.Is(Fixed|FixedInCloud|FixedByPrimary|Proven) && p.Is(OneRun),
		} {
			if found {
				t.Errorf("%s %s", p.Name, problem)
			}
		}
	}
	if modules := Names(Module); len(modules) != 1 {
		t.Errorf("a deployment has one module, not %v", modules)
	}
}

func parameters(t *testing.T, text string) *value.Hash {
	parsed, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return parsed.(*value.Hash)
}

// The names of the paths are stored in each user's personal.json.
func TestPersonalPathsLeaveAndComeBack(t *testing.T) {
	const whole = `{"mirror":{"url":"u","key_file":"/k"},"extra_peadm_params":{"license_key_file":"/l","stagingdir":"/s"},"module_dir":"/m"}`
	rest, paths := SplitPaths(parameters(t, whole))
	want := map[string]string{"mirror.key_file": "/k", "extra_peadm_params.stagingdir": "/s", "module_dir": "/m"}
	if got := string(value.JSON(rest)); got != `{"mirror":{"url":"u"},"extra_peadm_params":{"license_key_file":"/l"}}` || !maps.Equal(paths, want) {
		t.Errorf("it splits into %s and %v", got, paths)
	}
	if got := string(value.JSON(JoinPaths(rest, paths))); got != whole {
		t.Errorf("it joins into %s", got)
	}
}

func TestADefaultIsNotSet(t *testing.T) {
	given := parameters(t, `{"architecture": "standard", "node_count": 0, "compiler_count": 0, "firewall_allow": [], "disable_lb": false}`)
	var set []string
	for _, p := range All() {
		if p.SetIn(given) {
			set = append(set, p.Name)
		}
	}
	if !slices.Equal(set, []string{"compiler_count", "disable_lb"}) {
		t.Error(set)
	}
}

func TestShapes(t *testing.T) {
	for text, want := range map[string]Shape{
		`{"provider": "local", "compiler_count": 3}`:                       {Provider: "local", Sandbox: true},
		`{"architecture": "xlarge", "compiler_count": 3, "replica": true}`: {Replica: true, Databases: true, Compilers: 3},
		`{"provider": "existing", "compiler_hosts": "c", "edition": "open"}`: {
			Provider: "existing", Existing: true, Open: true, Compilers: 1},
		`{"compiler_hosts": ["c", "d"], "replica_host": "r", "primary_postgresql_host": "p"}`: {Replica: true, Databases: true, Compilers: 2},
	} {
		if got := ShapeOf(parameters(t, text)); got != want {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func TestAliasesAreReadAsTheyAreWritten(t *testing.T) {
	for text, slot := range map[string]Slot{
		"primary": "server[0]", "replica": "server[1]", "database-1": "psql[1]", "compiler-12": "compiler[12]", "agent-0": "node[0]",
		"primary-1": "", "compiler": "", "compiler-x": "", "web-0": "",
	} {
		var alias Alias
		err := alias.UnmarshalText([]byte(text))
		if (err == nil) != (slot != "") || err == nil && alias.FirstSlot() != slot {
			t.Errorf("%s: %v is in %s (%v)", text, alias, alias.FirstSlot(), err)
		}
	}
}
