//go:build cloud

package main

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"
)

const storeDistance = 30 * time.Millisecond

func BenchmarkSharedState(b *testing.B) {
	server, err := startMinIO(b.Cleanup, cloudTools(b))
	if err != nil {
		b.Fatal(err)
	}
	rig, proxy := newRig(b), server.proxy(b.Cleanup)
	far := newFarStore(b, proxy)
	identity, err := age.GenerateX25519Identity()
	rig.check(err)
	rig.write("identity", identity.String()+"\n")
	rig.write("recipients", identity.Recipient().String()+"\n")
	shared := []string{"PECDM_STATE=s3://" + minioBucket + "/bench", "XDG_STATE_HOME=" + filepath.Join(rig.dir, "state"),
		"PECDM_IDENTITY=identity", "PECDM_RECIPIENTS=recipients"}
	environment := proxy.environment()
	environment["AWS_ENDPOINT_URL_S3"] = far.url
	for name, v := range environment {
		shared = append(shared, name+"="+v)
	}

	// The two take turns, so that whatever else the machine is doing weighs on both.
	var locals []time.Duration
	ours := median(func() usage {
		rig.env = nil
		locals = append(locals, rig.pecdm(rig.commands(10), 50).wall)
		far.requests.Store(0)
		far.commits.Store(0)
		rig.env = shared
		return rig.pecdm(rig.commands(10), 50)
	})
	slices.Sort(locals)
	local := usage{wall: locals[len(locals)/2]}
	report("10 commands x 50 hosts with state in MinIO, 30 ms away", ours, "%.2fx the %s with local state (target 1.5x); "+
		"%d requests, of which %d write the head", ratio(ours.wall, local.wall), local, far.requests.Load(), far.commits.Load())
}

// farStore adds a round trip to each request, and another to each new connection.
type farStore struct {
	url  string
	next http.Handler
	// commits counts the writes of the head, which go one at a time.
	requests, commits atomic.Int64
}

type greetingKey struct{}

func newFarStore(b *testing.B, next http.Handler) *farStore {
	far := &farStore{next: next}
	server := httptest.NewUnstartedServer(far)
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, greetingKey{}, &sync.Once{})
	}
	server.Start()
	b.Cleanup(server.Close)
	far.url = server.URL
	return far
}

func (f *farStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.requests.Add(1)
	if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/head.json") {
		f.commits.Add(1)
	}
	r.Context().Value(greetingKey{}).(*sync.Once).Do(func() { time.Sleep(storeDistance) })
	time.Sleep(storeDistance)
	f.next.ServeHTTP(w, r)
}
