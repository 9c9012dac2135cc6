package pe

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/remote"
)

func finding(state, reason string) *value.Hash {
	return value.NewHash().Set("state", value.String(state)).Set("reason", value.String(reason))
}

// notInstalled is a check's answer where there is no PE to ask, and nil for any other error.
func notInstalled(err error) *value.Hash {
	if failure, ok := errors.AsType[*value.Error](err); ok && failure.Kind == "pecdm/not-installed" {
		return finding("absent", failure.Msg)
	}
	return nil
}

// answer is the reply of one of the console's APIs.
type answer struct {
	status int
	body   value.Value
	text   string
}

func (a answer) kind() string {
	body, _ := a.body.(*value.Hash)
	return body.Text("kind")
}

func (a answer) refusal(what string) error {
	return &value.Error{Kind: "pecdm/api-error", Msg: fmt.Sprintf("PE answered %d when asked to %s: %.500s", a.status, what, a.text)}
}

// ask makes one request of the console's APIs, from the primary.
func ask(ctx context.Context, run remote.TaskRunner, method, path string, body *value.Hash) (answer, error) {
	return askOn(ctx, run, 4433, method, path, body)
}

func askOn(ctx context.Context, run remote.TaskRunner, port int, method, path string, body *value.Hash) (answer, error) {
	parameters := value.NewHash().Set("method", value.String(method)).Set("port", value.Integer(port)).Set("path", value.String(path))
	if _, secret := value.Find[value.Sensitive](body); secret {
		parameters.Set("body", secretJSON(body))
	} else if body != nil {
		parameters.Set("body", value.String(value.JSON(body)))
	}
	result, err := run(ctx, "pecdm::api", parameters)
	if err != nil {
		return answer{}, err
	}
	var a answer
	var status string
	status, a.text, _ = strings.Cut(result.Text("_output"), "\n")
	a.body, _ = value.ParseJSON([]byte(a.text)) // some answers have no body
	a.status, err = strconv.Atoi(status)
	return a, err
}
