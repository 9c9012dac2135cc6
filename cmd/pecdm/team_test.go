//go:build cloud

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/cmd/pecdm/internal/store/storetest"
)

// Deployments that are kept in MinIO, and used from several home folders. The rest of AWS is moto.
func TestCloudTeam(t *testing.T) { cloudScenarios(t, "team", withMinIO) }

// startBucket points this process at a MinIO that has the bucket "team".
func startBucket(t *testing.T) *storeProxy {
	server, err := startMinIO(t.Cleanup, cloudTools(t))
	if err != nil {
		t.Fatal(err)
	}
	proxy := server.proxy(t.Cleanup)
	for name, v := range proxy.environment() {
		t.Setenv(name, v)
	}
	t.Setenv("AWS_PROFILE", "")
	t.Setenv("HOME", t.TempDir())
	return proxy
}

// MinIO serves any region, so a server in front of it refuses as S3 does.
func TestCloudBucketInAnotherRegion(t *testing.T) {
	proxy := startBucket(t)
	regional := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
			proxy.ServeHTTP(w, r)
			return
		}
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		w.WriteHeader(http.StatusMovedPermanently)
		fmt.Fprint(w, "<Error><Code>PermanentRedirect</Code></Error>")
	}))
	defer regional.Close()
	t.Setenv("AWS_ENDPOINT_URL_S3", regional.URL)
	t.Setenv("AWS_REGION", "us-west-2")
	s, err := store.OpenS3(t.Context(), "s3://team/default", storetest.Options(nil))
	if err == nil {
		err = s.Hold(t.Context(), "first")
	}
	if err != nil {
		t.Fatal(err)
	}
	defer s.Release()
	if region := s.Backend("id").Region; region != "eu-west-1" {
		t.Errorf("Terraform's backend would use %s", region)
	}
}

// The stores' conformance suite, through the AWS SDK. Under a KMS key, equal content no longer has equal ETags.
func TestCloudStore(t *testing.T) {
	startBucket(t)
	for name, encryption := range map[string]store.Encryption{"plain": "", "kms": minioKey} {
		t.Run(name, func(t *testing.T) {
			storetest.Run(t, func(t *testing.T) func() store.Store {
				location, keys := "s3://team/"+t.Name(), storetest.Keyring(t)
				return func() store.Store {
					s, err := store.OpenS3(t.Context(), location, storetest.Options(keys))
					if err != nil {
						t.Fatal(err)
					}
					s.Encrypt(encryption)
					return s
				}
			})
		})
	}
}
