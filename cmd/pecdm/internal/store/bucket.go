package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

const (
	// answerLimit is how long one try waits for an answer, and callLimit how long all of a call may take.
	answerLimit = 15 * time.Second
	callLimit   = 5 * time.Minute
	// anyVersion makes a write unconditional.
	anyVersion = "*"
)

// object is what a key holds.
type object struct {
	data    []byte
	version string
	// age is how long ago it was written, by the store's own clock; zero if it does not say.
	age time.Duration
}

// objects is all that S3 needs of a bucket.
type objects interface {
	// get fails with ErrAbsent.
	get(ctx context.Context, key string) (object, error)
	// put fails with errConflict unless the key has that version, or for none does not exist.
	put(ctx context.Context, key string, data []byte, ifVersion string, encryption Encryption) (version string, err error)
	remove(ctx context.Context, key string) error
	// list gives what follows the prefix in each key.
	list(ctx context.Context, prefix string) ([]string, error)
}

// bucket is objects through the AWS SDK.
type bucket struct {
	name   string
	client *s3.Client
}

// dial uses the AWS configuration of the environment.
func dial(ctx context.Context, name string) (*bucket, error) {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = answerLimit })
	loaded, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(client), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("cannot read the AWS configuration: %w", err)
	}
	return &bucket{name: name, client: s3.NewFromConfig(loaded, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		o.Retryer = retryUnlessBusy()
		// Compatible stores have no host name for each bucket, and many know only the old checksums.
		if o.BaseEndpoint != nil {
			o.UsePathStyle, o.RequestChecksumCalculation = true, aws.RequestChecksumCalculationWhenRequired
		}
	})}, nil
}

// follow moves to the region that a refusal names, and reports whether that is another.
func (b *bucket) follow(err error) bool {
	region := answerOf(err).Header.Get("X-Amz-Bucket-Region")
	if region == "" || region == b.client.Options().Region {
		return false
	}
	b.client = s3.New(b.client.Options(), func(o *s3.Options) { o.Region = region })
	return true
}

func (b *bucket) get(ctx context.Context, key string) (object, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	out, err := whileBusy(ctx, func() (*s3.GetObjectOutput, error) {
		return b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
	})
	if codeOf(err) == "NoSuchKey" {
		return object{}, ErrAbsent
	} else if err != nil {
		return object{}, b.explained(err)
	}
	defer out.Body.Close()
	found := object{version: aws.ToString(out.ETag)}
	if now, ok := awsmiddleware.GetServerTime(out.ResultMetadata); ok && out.LastModified != nil {
		found.age = max(0, now.Sub(*out.LastModified))
	}
	found.data, err = io.ReadAll(out.Body)
	return found, b.explained(err)
}

func (b *bucket) put(ctx context.Context, key string, data []byte, ifVersion string, encryption Encryption) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	in := s3.PutObjectInput{Bucket: &b.name, Key: &key}
	if ifVersion == "" {
		in.IfNoneMatch = aws.String("*")
	} else if ifVersion != anyVersion {
		in.IfMatch = &ifVersion
	}
	encryption.addTo(&in)
	out, err := whileBusy(ctx, func() (*s3.PutObjectOutput, error) {
		in.Body = bytes.NewReader(data)
		return b.client.PutObject(ctx, &in)
	})
	switch code := codeOf(err); {
	case code == "PreconditionFailed", code == "NoSuchKey" && ifVersion != "":
		return "", errConflict
	case err != nil:
		return "", b.explainedWrite(err, encryption)
	case aws.ToString(out.ETag) == "":
		return "", b.notFromTheStore("a write")
	}
	return *out.ETag, nil
}

func (b *bucket) remove(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	_, err := whileBusy(ctx, func() (*s3.DeleteObjectOutput, error) {
		return b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	})
	return b.explained(err)
}

func (b *bucket) list(ctx context.Context, prefix string) ([]string, error) {
	return b.listed(ctx, prefix, nil)
}

// listLevel gives each folder below the prefix as one name, however many keys it has.
func (b *bucket) listLevel(ctx context.Context, prefix string) ([]string, error) {
	return b.listed(ctx, prefix, aws.String("/"))
}

func (b *bucket) listed(ctx context.Context, prefix string, delimiter *string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	var names []string
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, Delimiter: delimiter})
	for pages.HasMorePages() {
		page, err := whileBusy(ctx, func() (*s3.ListObjectsV2Output, error) { return pages.NextPage(ctx) })
		if err != nil {
			return nil, b.explained(err)
		}
		// The SDK takes a blank answer for an empty list, and that would pass for a deployment that is not there.
		if page.Name == nil && page.IsTruncated == nil && len(page.Contents) == 0 {
			return nil, b.notFromTheStore("a listing")
		}
		for _, listed := range page.Contents {
			names = append(names, strings.TrimPrefix(aws.ToString(listed.Key), prefix))
		}
		for _, folder := range page.CommonPrefixes {
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(aws.ToString(folder.Prefix), prefix), "/"))
		}
	}
	return names, nil
}
