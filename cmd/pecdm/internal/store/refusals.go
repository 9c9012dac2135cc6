package store

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// errConflict is the store's answer that a write's condition does not hold.
var errConflict = errors.New("it was changed by another run")

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// answerOf is the store's refusal, which is blank if it did not answer.
func answerOf(err error) http.Response {
	refusal, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || refusal.Response == nil || refusal.Response.Response == nil {
		return http.Response{}
	}
	return *refusal.Response.Response
}

// explained puts the remedy first, where there is one.
func (b *bucket) explained(err error) error {
	switch code := codeOf(err); {
	case err == nil:
		return nil
	case code == "NoSuchBucket":
		return fmt.Errorf("there is no bucket '%s'; create it, or correct --state", b.name)
	case isBusy(err):
		return fmt.Errorf("the bucket '%s' stays too busy to take a request; run the same command again (%w)", b.name, err)
	case code == "AccessDenied":
		return fmt.Errorf("%s (%w)", b.permissions(), err)
	case lacksCredentials(err):
		return fmt.Errorf("the AWS credentials are missing or have expired; "+
			"run 'aws sso login' or 'aws configure', or set AWS_PROFILE (%w)", err)
	}
	return fmt.Errorf("the bucket '%s' failed: %w", b.name, err)
}

func lacksCredentials(err error) bool {
	code := codeOf(err)
	return code == "ExpiredToken" || code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch" ||
		strings.Contains(err.Error(), "get credentials")
}

func (b *bucket) permissions() string {
	return fmt.Sprintf("these credentials need s3:ListBucket on '%s', s3:GetObject, s3:PutObject and s3:DeleteObject under the prefix, "+
		"and kms:GenerateDataKey and kms:Decrypt on any KMS key that it uses", b.name)
}

// notFromTheStore is for an answer that says "OK" and lacks what S3 sends with that.
func (b *bucket) notFromTheStore(request string) error {
	return fmt.Errorf("the answer to %s in the bucket '%s' is not what S3 sends; check the endpoint, and any proxy on the way",
		request, b.name)
}

// refusedInError is for a write that the store refuses although its condition holds.
func refusedInError(where string) error {
	return fmt.Errorf("the store refuses a conditional write to %s that it should take; "+
		"run the same command again, and if it still does, use a newer version of it, Amazon S3, or a folder", where)
}
