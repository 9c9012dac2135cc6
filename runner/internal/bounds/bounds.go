// Package bounds has the limits on the size of a plan, which the readers of
// both languages and the validation share.
package bounds

import "fmt"

const (
	// Steps bounds those of a YAML plan, with the files that it includes.
	Steps = 50_000
	// Parameters bounds those of a plan.
	Parameters = 10_000
	// Code bounds the tokens of a file or an expression, and the parts of all the expressions of a YAML plan.
	Code = 500_000
	// Problems is how many are told of before the search ends. Each may cost a search for the name that was meant.
	Problems = 100
)

// TooManyProblems follows the last problem that is told of.
const TooManyProblems = "there may be more problems; mend these first"

// TooMuchCode is the problem of passing Code.
func TooMuchCode() string {
	return fmt.Sprintf("there are more values, names and operators than the limit of %d; "+
		"split the plan, or keep bulky data in a file of its own", Code)
}
