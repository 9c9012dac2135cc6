package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Other releases read these bytes, so they may not change with encoding/json or with the record's fields.
func TestRecordsKeepTheirBytes(t *testing.T) {
	r := record{Clock: 7, Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Delete: []string{"old"},
		Put: map[string]json.RawMessage{"b": must(json.Marshal("<\n")), "a": json.RawMessage(`{"n":1}`)}}
	const want = `b97cd785 {"clock":7,"time":"2026-01-02T03:04:05Z","delete":["old"],"put":{"a":{"n":1},"b":"\u003c\n"}}` + "\n"
	if got := string(must(encode(r))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Whatever is written is read back, and Keys agrees with a map.
func TestRecordsAreReadBack(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune("ab\"\\{}[],:<é\n")))
	rapid.Check(t, func(t *rapid.T) {
		j := Memory()
		for range 5 {
			r := record{Clock: rapid.Int64Min(0).Draw(t, "clock"), Put: map[string]json.RawMessage{}, Delete: rapid.SliceOfN(text, 0, 2).Draw(t, "delete")}
			for key, v := range rapid.MapOfN(text, text, 0, 3).Draw(t, "put") {
				r.Put[key] = must(json.Marshal(rapid.SampledFrom([]any{v, len(v), nil, []any{v, map[string]string{v: v}}}).Draw(t, "value")))
			}
			line := must(encode(r))
			got, ok := decode(line[:len(line)-1])
			if !ok || !bytes.Equal(must(json.Marshal(got)), must(json.Marshal(r))) {
				t.Fatalf("%s was read as %v", line, got)
			}
			j.apply(got)
			if got, want := j.Keys(""), slices.Sorted(maps.Keys(j.entries)); !slices.Equal(got, want) {
				t.Fatalf("keys %q, want %q", got, want)
			}
		}
	})
}

// BenchmarkOpen opens journals of an intent and an outcome for each step on each target.
func BenchmarkOpen(b *testing.B) {
	for _, records := range []int{20_000, 200_000} {
		data := []byte(header)
		for i := range records {
			key := fmt.Sprintf("step/site.yaml/step-%d@node-%d.example.com#SHA256:%043d", i/2000, i/2%1000, i/2%1000)
			checkpoint := fmt.Appendf(nil, `{"step":"site.yaml/step-%d","target":"node.example.com","intent":{"fingerprint":"%032d","at":%[1]d},`+
				`"done":{"fingerprint":"%032[1]d","at":%[1]d},"result":{"value":{"stdout":"ok\n","stderr":"","merged_output":"ok\n","exit_code":0}}}`, i, i)
			data = append(data, must(encode(record{Clock: int64(i), Time: time.Now().UTC(), Put: map[string]json.RawMessage{key: checkpoint}}))...)
		}
		path := filepath.Join(b.TempDir(), "journal")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(records), func(b *testing.B) {
			for b.Loop() {
				if keys := len(must(Load(path, must(os.ReadFile(path)), nil)).Keys("step/")); keys != records/2 {
					b.Fatalf("%d keys", keys)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
		})
	}
}
