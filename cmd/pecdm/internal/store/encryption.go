package store

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Encryption is the server-side encryption that writes ask for: AES256, or else the name of a KMS key.
// If it is empty they ask for none, and the bucket's own default applies.
type Encryption string

const (
	aes256 Encryption = "AES256"
	// noEncryption is how a user takes back what a deployment remembers.
	noEncryption Encryption = "none"
)

// kmsKey matches the names that Terraform's S3 backend takes for a key: its id or alias, or the ARN of either.
var kmsKey = func() *regexp.Regexp {
	const id = `([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|mrk-[0-9a-f]{32})`
	const arn = `arn:[\w-]+:kms:[\w-]*:\w*:`
	return regexp.MustCompile(`^((` + arn + `key/)?` + id + `|(` + arn + `)?alias/[\w/-]+)$`)
}()

// Check reports what is wrong with a user's choice.
func (e Encryption) Check() error {
	if e == "" || e == noEncryption || e == aes256 || kmsKey.MatchString(string(e)) {
		return nil
	}
	return fmt.Errorf("PECDM_SSE must be AES256, none, or a KMS key's ARN, id or alias/NAME, not '%s'; "+
		"the key that AWS manages is alias/aws/s3", e)
}

// over is what applies when e is chosen for a deployment that remembers another.
func (e Encryption) over(remembered Encryption) Encryption {
	switch e {
	case "":
		return remembered
	case noEncryption:
		return ""
	}
	return e
}

// key is the KMS key, or empty.
func (e Encryption) key() string {
	if e == aes256 {
		return ""
	}
	return string(e)
}

func (e Encryption) addTo(in *s3.PutObjectInput) {
	if e == aes256 {
		in.ServerSideEncryption = types.ServerSideEncryptionAes256
	} else if e != "" {
		in.ServerSideEncryption, in.SSEKMSKeyId = types.ServerSideEncryptionAwsKms, aws.String(e.key())
	}
}

// explainedWrite is explained for a write. A policy that demands encryption
// gives the same answer as a missing permission, so both are named.
func (b *bucket) explainedWrite(err error, asked Encryption) error {
	code, status := codeOf(err), answerOf(err).StatusCode
	switch {
	case code == "AccessDenied" && asked == "":
		return fmt.Errorf("the bucket '%s' refuses a write. If its policy demands server-side encryption, "+
			"set PECDM_SSE to AES256 or to the KMS key's ARN; otherwise %s (%w)", b.name, b.permissions(), err)
	case code == "AccessDenied":
		return fmt.Errorf("the bucket '%s' refuses a write with the server-side encryption %s. If its policy demands another, "+
			"set PECDM_SSE to that; otherwise %s (%w)", b.name, asked, b.permissions(), err)
	case asked != "" && (isAboutEncryption(code) || status == http.StatusNotImplemented):
		return fmt.Errorf("the bucket '%s' cannot apply the server-side encryption %s; "+
			"mend the key, or set PECDM_SSE to another or to none (%w)", b.name, asked, err)
	case code == "NotImplemented":
		return errUnconditional
	}
	return b.explained(err)
}

// isAboutEncryption matches the codes for a key that is unknown or disabled, and for a method that the store lacks.
func isAboutEncryption(code string) bool {
	return strings.HasPrefix(strings.ToLower(code), "kms") || code == "InvalidArgument" || code == "InvalidRequest"
}
