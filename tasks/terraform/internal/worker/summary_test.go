package worker

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
)

// summaryOf is that of a plan with one aws_instance. The texts are the keys of its change, and of the plan.
func summaryOf(t *testing.T, change, more string, secrets ...string) Outcome {
	t.Helper()
	var plan tfjson.Plan
	plan.UseJSONNumber(true)
	text := fmt.Sprintf(`{"format_version": "1.2", %s "resource_changes": [
		{"address": "aws_instance.a", "mode": "managed", "type": "aws_instance", "change": {%s}}]}`, more, change)
	if err := json.Unmarshal([]byte(text), &plan); err != nil {
		t.Fatal(err)
	}
	return summarise(&plan, secrets, nil)
}

func TestAttributes(t *testing.T) {
	for name, c := range map[string]struct {
		change string
		want   []string
	}{
		"nested blocks, and lists of plain values": {
			`"actions": ["update"], "before": {"disk": [{"size": 1, "type": "a"}], "ids": ["x"], "big": 9007199254740993},
			"after": {"disk": [{"size": 2, "type": "a"}, {"size": 3}], "ids": ["x", "y"], "big": 9007199254740992}`,
			[]string{"big 9007199254740993 9007199254740992", "disk[0].size 1 2", "disk[1].size  3", `ids ["x"] ["x","y"]`},
		},
		"a value that goes, turns false or changes its type": {
			`"actions": ["update"], "before": {"tags": {"a": "1"}, "on": true, "any": {"a": 1}, "none": null},
			"after": {"tags": null, "on": false, "any": "text", "none": []}`,
			[]string{`any {"a":1} "text"`, "on true false", `tags.a "1" `},
		},
		"marks on either side, on a whole map and inside a list": {
			`"actions": ["update"], "before": {"was": 1, "map": {"key": 2}, "list": [3, 4]}, "after": {"was": 5, "map": {"other": 6}, "list": [3, 7]},
			"before_sensitive": {"was": true}, "after_sensitive": {"map": true, "list": [false, true]}`,
			[]string{"list   sensitive", "map   sensitive", "was   sensitive"},
		},
		"a known secret": {
			`"actions": ["update"], "before": {"url": "db://old@host", "note": "a"}, "after": {"url": "db://hunter22@host", "note": "b"}`,
			[]string{`note "a" "b"`, "url   sensitive"},
		},
		"what forces a replacement": {
			`"actions": ["delete", "create"], "before": {"id": "i", "disk": [{"key": "a"}]}, "after": {"disk": [{"key": "b"}]},
			"after_unknown": {"id": true, "arn": true}, "replace_paths": [["disk", 0, "key"]]`,
			[]string{`disk[0].key "a" "b" forces`, `id "i"  unknown`},
		},
	} {
		var got []string
		for _, a := range summaryOf(t, c.change, "", "hunter22").Changes[0].Attributes {
			line := fmt.Sprintf("%s %s %s", a.Name, a.Old, a.New)
			for mark, set := range map[string]bool{" sensitive": a.Sensitive, " unknown": a.Unknown, " forces": a.Forces} {
				if set {
					line += mark
				}
			}
			got = append(got, line)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlySomeUpdatesRestartAMachine(t *testing.T) {
	for attribute, want := range map[string]bool{"instance_type": true, "user_data": true, "monitoring": false, "instance_type_note": false} {
		change := fmt.Sprintf(`"actions": ["update"], "before": {%[1]q: "a"}, "after": {%[1]q: "b"}`, attribute)
		if got := summaryOf(t, change, "").Changes[0].Restarts; got != want {
			t.Errorf("%s: got %v", attribute, got)
		}
	}
}

func TestAMachineThatWasResizedByHand(t *testing.T) {
	size := func(name string, disk int) string {
		return fmt.Sprintf(`{"instance_type": %q, "root_block_device": [{"volume_size": %d}]}`, name, disk)
	}
	drift := `"resource_drift": [{"address": "aws_instance.a", "change": {"actions": ["update"], "before": ` + size("stored", 1) + `}}],`
	got := summaryOf(t, `"actions": ["update"], "before": `+size("found", 2)+`, "after": `+size("planned", 3), drift).Machines
	want := Machine{Address: "aws_instance.a", Stored: Size{"stored", 1}, Found: Size{"found", 2}, Planned: Size{"planned", 3}}
	if !slices.Equal(got, []Machine{want}) {
		t.Errorf("got %+v", got)
	}
}
