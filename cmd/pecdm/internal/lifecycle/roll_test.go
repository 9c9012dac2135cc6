package lifecycle

import (
	"testing"
	"time"

	"pecdm/runner"
	"pecdm/tasks/pe"
)

func TestAnAbandonedRoundIsNotResumedUnasked(t *testing.T) {
	now := time.Now()
	yesterday, lastMonth := pe.Round{Node: "n", Began: now.AddDate(0, 0, -1)}, pe.Round{Node: "n", Began: now.AddDate(0, -1, 0)}
	for name, c := range map[string]struct {
		last         pe.Round
		job          runner.Job
		begins, stop bool
	}{
		"finished":            {begins: true},
		"yesterday":           {last: yesterday},
		"yesterday, --fresh":  {last: yesterday, job: runner.Job{Fresh: true}, begins: true},
		"last month":          {last: lastMonth, stop: true},
		"last month, --again": {last: lastMonth, job: runner.Job{Again: true}},
		"last month, --fresh": {last: lastMonth, job: runner.Job{Fresh: true}, begins: true},
	} {
		begins, err := beginsRound(c.last, c.job, now)
		if begins != c.begins || (err != nil) != c.stop {
			t.Errorf("%s: begins %v, with %v", name, begins, err)
		}
	}
}
