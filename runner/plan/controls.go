package plan

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"pecdm/runner/value"
)

const durationType = "Variant[Numeric, String[1]]"

// controlTypes gives the type of each key that ParseControls reads.
func controlTypes() map[string]string {
	return map[string]string{
		"catch_errors": "Optional[Boolean]",
		"protect":      "Optional[Boolean]",
		"readonly":     "Optional[Boolean]",
		"idempotent":   "Optional[Boolean]",
		"timeout":      "Optional[" + durationType + "]",
		"batch":        "Optional[Integer[1]]",
		"retry":        "Optional[Struct[{attempts => Integer[1], Optional[delay] => " + durationType + "}]]",
	}
}

// Controls say how a step is run, as opposed to what it does. They are no
// part of its fingerprint.
type Controls struct {
	CatchErrors, Protect, ReadOnly, Idempotent bool
	// Timeout and Batch are zero for no limit.
	Timeout time.Duration
	Batch   int
	// Attempts counts the first one too, and is zero without a retry key.
	Attempts int
	Delay    time.Duration
}

// Under returns a step's own controls, with what it inherits from those of the plan step above it.
func (c Controls) Under(above Controls) Controls {
	c.Protect = c.Protect || above.Protect
	c.ReadOnly = c.ReadOnly || above.ReadOnly
	c.Idempotent = c.Idempotent || above.Idempotent
	c.Timeout = cmp.Or(c.Timeout, above.Timeout)
	if c.Attempts == 0 {
		c.Attempts, c.Delay = above.Attempts, above.Delay
	}
	return c
}

// ParseControls reads the values of a step's Controls, whose types have been checked.
func ParseControls(fields *value.Hash) (Controls, error) {
	retry := fields.Hash("retry")
	batch, _ := fields.Get("batch").(value.Integer)
	attempts, _ := retry.Get("attempts").(value.Integer)
	timeout, timeoutErr := Duration("timeout", fields.Get("timeout"))
	delay, delayErr := Duration("delay", retry.Get("delay"))
	controls := Controls{
		CatchErrors: value.Truthy(fields.Get("catch_errors")),
		Protect:     value.Truthy(fields.Get("protect")),
		ReadOnly:    value.Truthy(fields.Get("readonly")),
		Idempotent:  value.Truthy(fields.Get("idempotent")),
		Timeout:     timeout,
		Batch:       int(batch),
		Attempts:    int(attempts),
		Delay:       delay,
	}
	if controls.ReadOnly && controls.Protect {
		return controls, errors.New("a readonly step runs every time, so it cannot have 'protect'; remove one of them")
	}
	return controls, errors.Join(timeoutErr, delayErr)
}

// Duration reads a number of seconds, or text such as "90s" or "1h30m".
// Undef is zero. The error speaks of key.
func Duration(key string, v value.Value) (time.Duration, error) {
	if v == nil {
		return 0, nil
	}
	text := value.Text(v)
	duration, err := time.ParseDuration(text)
	if err != nil {
		duration, err = time.ParseDuration(text + "s")
	}
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("'%s' expects a duration such as 30s, 5m or 1h30m, got '%s'", key, text)
	}
	return duration, nil
}
