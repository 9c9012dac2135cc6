package pe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestDownloadTriesAgain(t *testing.T) {
	const hangUp, breakOff = -1, -2
	for name, c := range map[string]struct {
		answers []int // one for each request that must be made
		to      string
		want    string
	}{
		"a server that recovers": {[]int{503, hangUp, breakOff, 200}, "file", "<nil>"},
		"a server that is down":  {[]int{500, 502, 503, 503}, "file", "/pe.tar answers 503"},
		"a broken connection":    {[]int{hangUp, hangUp, hangUp, hangUp}, "file", "/pe.tar: EOF"},
		"a missing file":         {[]int{404}, "file", "/pe.tar answers 404"},
		"nowhere to save it":     {[]int{200}, "missing/file", "no such file"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				// Go itself repeats a request that fails on a reused connection, which would upset the count.
				w.Header().Set("Connection", "close")
				w.Header().Set("Retry-After", "3600")
				switch answer := c.answers[min(int(requests.Add(1)), len(c.answers))-1]; answer {
				case hangUp:
					panic(http.ErrAbortHandler)
				case breakOff:
					w.Header().Set("Content-Length", "100")
					fmt.Fprint(w, "only the beginning")
				default:
					w.WriteHeader(answer)
					fmt.Fprint(w, "whole")
				}
			}))
			defer server.Close()
			to := filepath.Join(t.TempDir(), c.to)
			_, err := download(t.Context(), strings.Replace(server.URL, "//", "//secret:secret@", 1)+"/pe.tar?token=secret", to)
			said := fmt.Sprint(err)
			if !strings.Contains(said, c.want) || strings.Contains(said, "secret") || int(requests.Load()) != len(c.answers) {
				t.Errorf("got %s after %d requests, want %s after %d", said, requests.Load(), c.want, len(c.answers))
			}
			if saved, _ := os.ReadFile(to); err == nil && string(saved) != "whole" {
				t.Errorf("saved %q", saved)
			}
		})
	}
}

func TestACancelledDownloadEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		cancel()
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer server.Close()
	if _, err := download(ctx, server.URL, filepath.Join(t.TempDir(), "file")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
