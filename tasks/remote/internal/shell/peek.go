package shell

import (
	"context"
	"strconv"
	"strings"
	"time"

	"pecdm/runner"
	"pecdm/tasks/quote"
)

const (
	peekBytes = 2000
	peekLimit = 10 * time.Second
)

// offerLastLine lets whoever watches ask what the job with that claim last printed.
func (u User) offerLastLine(claim string) {
	u.Show(runner.Activity{LastLine: func(ctx context.Context) string {
		ctx, cancel := context.WithTimeout(ctx, peekLimit)
		defer cancel()
		// It is only a look, so a machine with no session to spare is not waited for.
		s, _, err := u.acquire(ctx)
		if err != nil {
			return ""
		}
		defer u.park(s)
		streams := quote.All("progress", "out", "err")
		if u.PrivateOutput {
			streams = quote.All("progress", "err")
		}
		end, err := s.ask(ctx, "pecdm_peek "+quote.All(claim)+" "+strconv.Itoa(peekBytes)+" "+streams)
		if err != nil {
			return ""
		}
		return lastLine(string(end))
	}})
}

// lastLine is the last whole one. Part of a line could hold part of a secret, which no mask would match.
func lastLine(end string) string {
	const breaks = "\r\n"
	if len(end) >= peekBytes {
		end = end[max(strings.IndexAny(end, breaks), 0):]
	}
	end = strings.TrimSpace(end[:max(strings.LastIndexAny(end, breaks), 0)])
	return end[strings.LastIndexAny(end, breaks)+1:]
}
