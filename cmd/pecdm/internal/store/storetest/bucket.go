package storetest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Bucket is as much of S3's protocol as the store uses. It answers to any bucket's name.
type Bucket struct {
	mu      sync.Mutex
	objects map[string][]byte
	fault   Fault
}

// Fault is an answer that the bucket gives in place of doing what it is asked.
type Fault struct {
	// It is given to the next Times requests that have this Method, and Text in their address.
	Method, Text string
	Times        int
	// With no Code, the answer has no body.
	Status int
	Code   string
}

// ServeBucket serves a Bucket on loopback until the test ends.
func ServeBucket(t *testing.T) (b *Bucket, url string) {
	b = &Bucket{objects: map[string][]byte{}}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	return b, server.URL
}

// StartBucket serves a Bucket, and points this process's AWS configuration at it. A parallel test cannot use it.
func StartBucket(t *testing.T) *Bucket {
	b, url := ServeBucket(t)
	for name, v := range map[string]string{
		"AWS_ENDPOINT_URL": url, "AWS_ENDPOINT_URL_S3": url, "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_MAX_ATTEMPTS": "1",
	} {
		t.Setenv(name, v)
	}
	return b
}

// Inject replaces the bucket's fault.
func (b *Bucket) Inject(fault Fault) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fault = fault
}

func etag(data []byte) string { return fmt.Sprintf(`"%x"`, sha256.Sum256(data)) }

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	if code != "" {
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
}

func (b *Bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	data, found := b.objects[key]
	switch {
	case b.fault.Times > 0 && r.Method == b.fault.Method && strings.Contains(r.URL.String(), b.fault.Text):
		b.fault.Times--
		refuse(w, b.fault.Status, b.fault.Code)
	case r.URL.Query().Has("list-type"):
		b.list(w, r.URL.Query().Get("prefix"), r.URL.Query().Get("delimiter"))
	case r.Method == http.MethodPut:
		b.put(w, r, key)
	case r.Method == http.MethodDelete:
		delete(b.objects, key)
		w.WriteHeader(http.StatusNoContent)
	case !found:
		refuse(w, http.StatusNotFound, "NoSuchKey")
	default:
		w.Header().Set("ETag", etag(data))
		_, _ = w.Write(data) // the client reports an answer that is cut short
	}
}

func (b *Bucket) list(w io.Writer, prefix, delimiter string) {
	fmt.Fprint(w, "<ListBucketResult><IsTruncated>false</IsTruncated>")
	last := ""
	for _, key := range slices.Sorted(maps.Keys(b.objects)) {
		rest, below := strings.CutPrefix(key, prefix)
		folder, _, nested := strings.Cut(rest, delimiter)
		switch {
		case !below:
		case delimiter == "" || !nested:
			fmt.Fprintf(w, "<Contents><Key>%s</Key></Contents>", key)
		case folder != last:
			fmt.Fprintf(w, "<CommonPrefixes><Prefix>%s</Prefix></CommonPrefixes>", prefix+folder+delimiter)
			last = folder
		}
	}
	fmt.Fprint(w, "</ListBucketResult>")
}

func (b *Bucket) put(w http.ResponseWriter, r *http.Request, key string) {
	old, found := b.objects[key]
	ifMatch := r.Header.Get("If-Match")
	data, err := io.ReadAll(r.Body)
	switch {
	case err != nil:
		refuse(w, http.StatusBadRequest, "IncompleteBody")
	case r.Header.Get("If-None-Match") != "" && found, ifMatch != "" && ifMatch != etag(old):
		refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
	default:
		b.objects[key] = data
		w.Header().Set("ETag", etag(data))
	}
}
