//go:build cloud

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strconv"
	"strings"
	"sync"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/rogpeppe/go-internal/testscript"
)

// anyAction stands for every request, where a fault names one of S3's actions.
const anyAction = "*"

// storeProxy stands in front of MinIO. It makes requests fail as S3's may, and can behave as other stores do.
type storeProxy struct {
	url     string
	forward *httputil.ReverseProxy

	mu     sync.Mutex
	faults map[string]storeFault
	// seen counts the requests for each action since its fault was set, and struck lists those that were made to fail.
	seen   map[string]int
	struck []string
	quirk  quirk
}

// storeFault lets some requests pass, and then fails a number of them.
type storeFault struct {
	after, times int
	// With no status, the connection is cut in place of an answer.
	status int
	code   string
	// applied lets the request take effect first.
	applied bool
}

// quirk is how a store differs from MinIO. It may change a request, or give the status and code to refuse it with.
type quirk func(*http.Request) (status int, code string)

func (m *minio) proxy(atEnd func(func())) *storeProxy {
	p := &storeProxy{forward: httputil.NewSingleHostReverseProxy(m.url), faults: map[string]storeFault{}, seen: map[string]int{}}
	// MinIO hangs up after it has refused a write, which would fail the next request on that connection.
	p.forward.Transport = &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	// A run that is killed leaves requests unfinished, which is not worth a line in the log.
	p.forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(p)
	atEnd(server.Close)
	p.url = server.URL
	return p
}

// environment points pecdm and Terraform at the proxy.
func (p *storeProxy) environment() map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL_S3": p.url, "AWS_ACCESS_KEY_ID": minioUser, "AWS_SECRET_ACCESS_KEY": minioPassword,
		"AWS_EC2_METADATA_DISABLED": "true",
	}
}

func actionOf(r *http.Request) string {
	if r.URL.Query().Has("list-type") {
		return "ListObjectsV2"
	}
	return map[string]string{"GET": "GetObject", "HEAD": "HeadObject", "PUT": "PutObject", "DELETE": "DeleteObject"}[r.Method]
}

func (p *storeProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Otherwise a client that is still sending might miss the refusal.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	fault, failing := p.faultFor(r)
	if !failing {
		p.forward.ServeHTTP(w, r)
		return
	}
	if fault.applied {
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
	}
	if fault.status == 0 {
		// Go's client quietly repeats a read if the connection dies before the first byte of its answer.
		connection, _, err := http.NewResponseController(w).Hijack()
		if err == nil {
			fmt.Fprint(connection, "HTTP/1.1 ")
			connection.Close()
		}
		return
	}
	w.WriteHeader(fault.status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>injected</Message></Error>", fault.code)
}

// faultFor counts a request, and says whether and how it is to fail.
func (p *storeProxy) faultFor(r *http.Request) (storeFault, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	action := actionOf(r)
	p.seen[action]++
	p.seen[anyAction]++
	for _, name := range []string{action, anyAction} {
		fault := p.faults[name]
		if turn := p.seen[name] - fault.after; turn > 0 && turn <= fault.times {
			p.struck = append(p.struck, action+" "+r.URL.Path)
			return fault, true
		}
	}
	if p.quirk == nil {
		return storeFault{}, false
	}
	status, code := p.quirk(r)
	return storeFault{status: status, code: code}, status != 0
}

// setFault replaces an action's fault, and returns the requests that have been made to fail since the last call.
func (p *storeProxy) setFault(action string, fault storeFault) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	struck := p.struck
	p.faults[action], p.seen[action], p.struck = fault, 0, nil
	return struck
}

// fault ACTION|* STATUS CODE TIMES[@AFTER] [applied]
func (p *storeProxy) faultCommand(ts *testscript.TestScript, _ bool, args []string) {
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		ts.Check(err)
		return n
	}
	times, after, later := strings.Cut(args[3], "@")
	fault := storeFault{status: number(args[1]), code: args[2], times: number(times), applied: len(args) > 4}
	if later {
		fault.after = number(after)
	}
	p.setFault(args[0], fault)
}

// calls ACTION|* COUNT, since its fault was set
func (p *storeProxy) callsCommand(ts *testscript.TestScript, _ bool, args []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if got := strconv.Itoa(p.seen[args[0]]); got != args[1] {
		ts.Fatalf("%s was called %s times, want %s", args[0], got, args[1])
	}
}

// store plain | ignores HEADER | demands HEADER VALUE | refuses-etags quoted|all | cannot-decrypt | writes-once-a-second
func (p *storeProxy) storeCommand(ts *testscript.TestScript, _ bool, args []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch args[0] {
	case "plain":
		p.quirk = nil
	case "ignores":
		p.quirk = ignores(args[1])
	case "demands":
		p.quirk = demands(args[1], args[2])
	case "refuses-etags":
		p.quirk = refusesETags(args[1] == "all")
	case "cannot-decrypt":
		p.quirk = cannotDecrypt()
	case "writes-once-a-second":
		p.quirk = writesOnceASecond()
	default:
		ts.Fatalf("there is no store that %s", args[0])
	}
}

// ignores drops a header, as a store does that is too old to know it. The request must then be signed anew.
func ignores(header string) quirk {
	return func(r *http.Request) (int, string) {
		r.Header.Del(header)
		r.Header.Del("Authorization")
		r.Header.Del("Content-Length")
		err := v4.NewSigner().SignHTTP(r.Context(), minioCredentials, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", minioRegion, time.Now())
		if err != nil {
			return http.StatusInternalServerError, "InternalError"
		}
		return 0, ""
	}
}

// demands is a bucket policy that denies a write without that header. MinIO applies no policy to its root user.
func demands(header, value string) quirk {
	return func(r *http.Request) (int, string) {
		if r.Method == http.MethodPut && r.Header.Get(header) != value {
			return http.StatusForbidden, "AccessDenied"
		}
		return 0, ""
	}
}

// refusesETags matches no ETag that has quotes, as DigitalOcean Spaces does, or none at all.
func refusesETags(all bool) quirk {
	return func(r *http.Request) (int, string) {
		etag := r.Header.Get("If-Match")
		if r.Method == http.MethodPut && etag != "" && (all || strings.Contains(etag, `"`)) {
			return http.StatusPreconditionFailed, "PreconditionFailed"
		}
		return 0, ""
	}
}

// cannotDecrypt is for credentials that have kms:GenerateDataKey and lack kms:Decrypt.
func cannotDecrypt() quirk {
	underKey := map[string]bool{}
	return func(r *http.Request) (int, string) {
		if r.Method != http.MethodGet {
			underKey[r.URL.Path] = r.Header.Get("X-Amz-Server-Side-Encryption") == "aws:kms"
		} else if underKey[r.URL.Path] {
			return http.StatusForbidden, "AccessDenied"
		}
		return 0, ""
	}
}

// writesOnceASecond has the limit that Cloudflare R2 sets for each key.
func writesOnceASecond() quirk {
	last := map[string]time.Time{}
	return func(r *http.Request) (int, string) {
		if r.Method != http.MethodPut {
			return 0, ""
		}
		if time.Since(last[r.URL.Path]) < time.Second {
			return http.StatusTooManyRequests, "TooManyRequests"
		}
		last[r.URL.Path] = time.Now()
		return 0, ""
	}
}
