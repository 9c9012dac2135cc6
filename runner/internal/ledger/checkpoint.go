package ledger

import (
	"iter"
	"slices"
)

// Attempt identifies one try at a piece of work.
type Attempt struct {
	ID   string `json:"id"`
	Site string `json:"site,omitempty"`
	// From is the Session's Here, for work whose receipt stays on that machine.
	From string `json:"from,omitempty"`
	// Witness is empty unless the work has a witness.
	Witness string `json:"witness,omitempty"`
}

// Stamp says what a piece of work was, and at which tick it began.
type Stamp struct {
	// Fingerprint is of its inputs and files, and Manner of its user and its files' modes.
	Fingerprint string `json:"fingerprint"`
	Manner      string `json:"manner,omitempty"`
	At          int64  `json:"at"`
}

// Nature is what is known of a step, for when the plan no longer has it. Format 1 recorded none of it.
type Nature struct {
	Label   string `json:"label,omitempty"`
	Checked bool   `json:"checked,omitempty"`
	// Untargeted is set for a kind of step that has no targets, and its own kind of receipt.
	Untargeted bool `json:"untargeted,omitempty"`
	// Subject is what it works on, if other steps may work on the same.
	Subject string `json:"subject,omitempty"`
	// Place is set for a call that code made. It counts those of its branch on its target, from 1.
	Place int `json:"place,omitempty"`
	// WritesHere is set, for work that code has led to, if it may write files on the machine that runs pecdm.
	WritesHere bool `json:"writes_here,omitempty"`
}

// Checkpoint is the history of one step on one machine, or of one call of a plan.
type Checkpoint struct {
	Step   Path   `json:"step"`
	Target string `json:"target"`
	Nature
	// Attempt is set from the intent until the outcome is recorded.
	Attempt *Attempt `json:"attempt,omitempty"`
	// Started is set if that attempt is known to have started, whatever has become of its receipt.
	Started bool `json:"started,omitempty"`
	// Secret is set if its inputs held a secret, which its output may echo.
	Secret bool `json:"secret,omitempty"`
	// Intent is that of the last attempt. It is zero for work that was adopted.
	Intent Stamp `json:"intent,omitzero"`
	// Failed is set when the last attempt to end failed or was lost.
	Failed bool `json:"failed,omitempty"`
	// Done is the last success. It outlasts a failure, so that a change whose
	// first attempt failed is still known to be due.
	Done   Stamp    `json:"done,omitzero"`
	Result Saved    `json:"result,omitzero"`
	Repair *Attempt `json:"repair,omitempty"`
	// Replaced is set if the step had left the plan when a new one started on the machine.
	Replaced bool `json:"replaced,omitempty"`
	// ReplacedBy holds, for a call, the keys of those that have started in its place.
	ReplacedBy []string `json:"replaced_by,omitempty"`
	// Repeated is set if its last attempt was made for the sake of new targets alone.
	Repeated bool `json:"repeated,omitempty"`

	// The rest is for a call of a plan. Since is when its check was found not to pass any more.
	Since int64 `json:"since,omitempty"`
	// Targets are those that the call was about.
	Targets []string `json:"targets,omitempty"`
	// Seen is the work that a call had come to when its failure was caught.
	Seen []Sighting `json:"seen,omitempty"`
}

// stored is a checkpoint in its place.
type stored struct {
	Checkpoint
	key     string
	site    Site
	machine machine
}

func (l *Ledger) read(key string) (stored, error) {
	c, err := get[Checkpoint](l, key)
	site, id := splitCheckpointKey(key, c)
	return stored{Checkpoint: c, key: key, site: site, machine: machine{c.Target, id}}, err
}

// checkpoints yields those of a step, and of all the steps inside it. It may leave out those of other batches.
func (l *Ledger) checkpoints(step Path, batches Batches) iter.Seq2[stored, error] {
	prefix := checkpointPrefix + string(step)
	keys := l.journal.Keys(prefix + "/")
	if step != step.Root() {
		keys = slices.Concat(l.journal.Keys(prefix+"@"), keys)
	}
	return l.each(slices.DeleteFunc(keys, func(key string) bool { return !batches.mayInclude(key) }))
}

func (l *Ledger) each(keys []string) iter.Seq2[stored, error] {
	return func(yield func(stored, error) bool) {
		for _, key := range keys {
			if !yield(l.read(key)) {
				return
			}
		}
	}
}

// Runs is when one step last began to run.
type Runs struct {
	anywhere int64
	onTarget map[string]int64
}

// Runs tells when a step, or each step inside a plan step, has run in those
// batches. It goes by the journal, so that a watch survives the run that set it off.
func (l *Ledger) Runs(step Path, batches Batches) ([]Runs, error) {
	var all []Runs
	positions := map[Path]int{}
	for c, err := range l.checkpoints(step, batches) {
		if err != nil {
			return nil, err
		}
		if !batches.include(c.site) {
			continue
		}
		_, seen := positions[c.Step]
		if !seen {
			positions[c.Step] = len(all)
			all = append(all, Runs{onTarget: map[string]int64{}})
		}
		runs := &all[positions[c.Step]]
		runs.anywhere = max(runs.anywhere, c.Intent.At)
		runs.onTarget[c.Target] = max(runs.onTarget[c.Target], c.Intent.At)
	}
	return all, nil
}

// Since reports whether the step has run since the tick. If it has this target,
// only a run there counts: a new web server's configuration does not restart the others.
func (r Runs) Since(tick int64, target string) bool {
	at, shared := r.onTarget[target]
	if !shared || target == "" {
		at = r.anywhere
	}
	return at > tick
}
