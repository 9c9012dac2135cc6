package store

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"

	"pecdm/runner"
)

const (
	// busyRetries is how often a request to a busy store is sent again. The pause doubles from
	// firstPause to longestPause, which adds up to about seven seconds.
	busyRetries  = 12
	firstPause   = 20 * time.Millisecond
	longestPause = time.Second
)

// isBusy reports whether the store has turned a request away for now, and has done nothing. S3 answers
// 409 to writes that overlap, and stores that take only one write a second to a key answer 429.
func isBusy(err error) bool {
	status := answerOf(err).StatusCode
	return status == http.StatusConflict || status == http.StatusTooManyRequests || codeOf(err) == "SlowDown"
}

// whileBusy sends a request until the store attends to it. The SDK does not retry a 409, and its
// three tries can be over within the second. More of them would only prolong every real outage.
func whileBusy[T any](ctx context.Context, send func() (T, error)) (T, error) {
	answer, err := send()
	for retries := 0; retries < busyRetries && isBusy(err); retries++ {
		if err := runner.Pause(ctx, nil, min(firstPause<<retries, longestPause)); err != nil {
			return answer, err
		}
		answer, err = send()
	}
	return answer, err
}

// retryUnlessBusy leaves a busy store to whileBusy. The SDK has one quota of retries for a whole
// run, and a store that is busy at every write would leave none of it for real failures.
func retryUnlessBusy() aws.Retryer {
	var notIfBusy retry.IsErrorRetryable = retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
		if isBusy(err) {
			return aws.FalseTernary
		}
		return aws.UnknownTernary
	})
	return retry.NewStandard(func(o *retry.StandardOptions) { o.Retryables = slices.Insert(o.Retryables, 0, notIfBusy) })
}
