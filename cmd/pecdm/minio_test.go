//go:build cloud

package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/rogpeppe/go-internal/testscript"

	"pecdm/tasks/sshtest"
)

const (
	minioUser, minioPassword = "test", "test-password"
	minioRegion, minioBucket = "us-east-1", "team"
	// minioKey is MinIO's one KMS key, named as Terraform wants a key to be.
	minioKey = "1234abcd-12ab-44cd-86ef-1234567890ab"
)

var minioCredentials = aws.Credentials{AccessKeyID: minioUser, SecretAccessKey: minioPassword}

// minio is a real S3 server, with the empty bucket "team".
type minio struct {
	url    *url.URL
	client *s3.Client
}

// withMinIO has a scenario's S3 be a MinIO of its own, behind a storeProxy. It is at $AWS_ENDPOINT_URL_S3, which
// Terraform's S3 backend reads too, and $KMS_KEY names its key. The commands fault, calls and store work on it.
func withMinIO(env *testscript.Env, tools string) error {
	server, err := startMinIO(env.Defer, tools)
	if err != nil {
		return err
	}
	proxy := server.proxy(env.Defer)
	for name, v := range proxy.environment() {
		env.Setenv(name, v)
	}
	env.Setenv("KMS_KEY", minioKey)
	provided := env.Values["commands"].(map[string]command)
	provided["fault"], provided["calls"], provided["store"] = proxy.faultCommand, proxy.callsCommand, proxy.storeCommand
	return nil
}

func startMinIO(atEnd func(func()), tools string) (*minio, error) {
	port, err := sshtest.FreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pecdm-minio-")
	if err != nil {
		return nil, err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	cmd := exec.Command(filepath.Join(tools, "bin", "minio"), "server", "--quiet", "--address", address, filepath.Join(dir, "data"))
	cmd.Env = []string{
		"HOME=" + dir, "MINIO_ROOT_USER=" + minioUser, "MINIO_ROOT_PASSWORD=" + minioPassword,
		"MINIO_KMS_SECRET_KEY=" + minioKey + ":" + base64.StdEncoding.EncodeToString(make([]byte, 32)),
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
		// It then takes less memory, and does not wait for the disk.
		"MINIO_CI_CD=on", "MINIO_API_ODIRECT=off",
	}
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	atEnd(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = os.RemoveAll(dir)
	})
	m := &minio{url: &url.URL{Scheme: "http", Host: address}}
	m.client = s3.New(s3.Options{
		BaseEndpoint: aws.String(m.url.String()), UsePathStyle: true, Region: minioRegion, Retryer: aws.NopRetryer{},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return minioCredentials, nil }),
	})
	return m, m.makeBucket()
}

// makeBucket tries until the server is ready.
func (m *minio) makeBucket() error {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		_, err := m.client.CreateBucket(context.Background(), &s3.CreateBucketInput{Bucket: aws.String(minioBucket)})
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// keys lists the objects under a prefix.
func (m *minio) keys(prefix string) ([]string, error) {
	listed, err := m.client.ListObjectsV2(context.Background(), &s3.ListObjectsV2Input{Bucket: aws.String(minioBucket), Prefix: &prefix})
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, object := range listed.Contents {
		keys = append(keys, *object.Key)
	}
	return keys, nil
}

func (m *minio) read(key string) ([]byte, error) {
	object, err := m.client.GetObject(context.Background(), &s3.GetObjectInput{Bucket: aws.String(minioBucket), Key: &key})
	if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	return io.ReadAll(object.Body)
}
