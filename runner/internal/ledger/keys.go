package ledger

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The journal's keys start with these.
const (
	formatKey        = "ledger"
	jobPrefix        = "job/"
	holdPrefix       = "hold/"
	machinePrefix    = "machine/"
	checkpointPrefix = "step/"
	protectionPrefix = "protected/"
	spentPrefix      = "spent/"
	readingPrefix    = "reading/"

	batchMark = " for "
)

// Path names a step for good: its root plan, then the key of each call that
// leads to it, then its own.
type Path string

// Root is the path of a root plan.
func Root(plan string) Path { return Path(url.PathEscape(plan)) }

// Child is the path of one of a plan's steps.
func (p Path) Child(key string) Path { return p + "/" + Path(key) }

// Root is the path of the plan that p starts from.
func (p Path) Root() Path {
	root, _, _ := strings.Cut(string(p), "/")
	return Path(root)
}

// Plan is the name that Root was given.
func (p Path) Plan() string {
	name, _ := url.PathUnescape(string(p.Root())) // Root has escaped it
	return name
}

// Steps are the keys that follow the root.
func (p Path) Steps() []string { return strings.Split(string(p), "/")[1:] }

// Batches are the names of the targets that each rolled plan above a step was
// called for, outermost first.
type Batches [][]string

// around are the batches that a target is no part of. They tell apart the work
// that each batch does on some other machine, such as a load balancer. Work on
// a batch's own targets is the same work whatever batch they fall in.
func (b Batches) around(target string) Batches {
	return slices.DeleteFunc(slices.Clone(b), func(batch []string) bool { return slices.Contains(batch, target) })
}

func (b Batches) suffix(target string) string {
	suffix := ""
	for _, batch := range b.around(target) {
		suffix += batchMark + strings.Join(batch, ",")
	}
	return suffix
}

// include reports whether work belongs to these batches. Batches further in add to its suffix.
func (b Batches) include(work Site) bool {
	return strings.HasPrefix(work.Batch+batchMark, b.suffix(work.Target)+batchMark)
}

// mayInclude is a quick test of a checkpoint's key, which spares each batch reading those of all the others.
func (b Batches) mayInclude(key string) bool {
	if len(b) == 0 {
		return true
	}
	return slices.ContainsFunc(b[len(b)-1], func(name string) bool { return strings.Contains(key, name) })
}

// Site is one step on one target, whichever machine has that name. A call of a plan has no target.
type Site struct {
	Step   Path   `json:"step"`
	Target string `json:"target,omitempty"`
	Batch  string `json:"batch,omitempty"`
}

// SiteOf places a step.
func SiteOf(step Path, target string, batches Batches) Site {
	return Site{Step: step, Target: target, Batch: batches.suffix(target)}
}

// batchTargets names those of the innermost batch that the work is done for, if any.
func (s Site) batchTargets() []string {
	at := strings.LastIndex(s.Batch, batchMark)
	if at < 0 {
		return nil
	}
	return strings.Split(s.Batch[at+len(batchMark):], ",")
}

// machine is a target's name, and what tells it from another of that name.
type machine struct{ name, id string }

func (m machine) String() string { return url.PathEscape(m.name) + "#" + m.id }

func checkpointKey(site Site, machineID string) string {
	return checkpointPrefix + string(site.Step) + "@" + site.Target + "#" + machineID + site.Batch
}

// splitCheckpointKey needs the checkpoint, since a target's name may hold any character.
func splitCheckpointKey(key string, c Checkpoint) (site Site, machineID string) {
	rest := strings.TrimPrefix(key, checkpointPrefix+string(c.Step)+"@"+c.Target)
	rest = strings.TrimPrefix(rest, "#")
	machineID, _, _ = strings.Cut(rest, batchMark)
	return Site{Step: c.Step, Target: c.Target, Batch: rest[len(machineID):]}, machineID
}

func protectionKey(step Path, target string) string {
	return protectionPrefix + string(step) + "@" + target
}

// splitKey reads PREFIX/PATH@REST. Only the root of a path may hold an @.
func splitKey(key, prefix string) (step Path, rest string) {
	root, steps, _ := strings.Cut(strings.TrimPrefix(key, prefix), "/")
	steps, rest, _ = strings.Cut(steps, "@")
	return Path(root).Child(steps), rest
}

func roundPrefix(root Path, round int64) string {
	return readingPrefix + string(root) + "#" + strconv.FormatInt(round, 10) + "/"
}

func readingKey(root Path, round int64, site Site) string {
	return roundPrefix(root, round) + strings.Join(site.Step.Steps(), "/") + "@" + site.Target + site.Batch
}

func jobKey(root Path, id string) string { return jobPrefix + string(root) + "#" + id }

func rootOfJob(key string) Path {
	root, _, _ := strings.Cut(strings.TrimPrefix(key, jobPrefix), "#")
	return Path(root)
}

func holdKey(root Path, m machine) string { return holdPrefix + string(root) + "/" + m.String() }

// splitMachine undoes machine.String.
func splitMachine(text string) machine {
	escaped, id, _ := strings.Cut(text, "#")
	name, _ := url.PathUnescape(escaped) // String has escaped it
	return machine{name: name, id: id}
}
