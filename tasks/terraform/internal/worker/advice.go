package worker

import (
	"fmt"
	"regexp"
)

// login pairs the way that a provider says it has no usable credentials with
// the command that gets some.
type login struct {
	symptom *regexp.Regexp
	advice  string
}

var (
	wrongAccount = regexp.MustCompile(`pecdm: (wrong account:[^"\n]*)`)

	heldLock     = regexp.MustCompile(`(?s)Error acquiring the state lock.*?Lock Info:\s+ID: +(\S+).*?Who: +([^\n]*).*?Created: +([^\n]*)`)
	lostProvider = regexp.MustCompile(`(?s)Provider configuration not present.*?To work with\s+(\S+)`)
	moduleOf     = regexp.MustCompile(`^module\.[^.]+`)

	logins = []login{
		{regexp.MustCompile(`No valid credential sources found|ExpiredToken|RequestExpired|InvalidClientTokenId|AuthFailure|SignatureDoesNotMatch|` +
			`refresh cached (SSO token|credentials)|failed to get shared config profile|SSO session has expired`),
			"the AWS credentials are missing or have expired; run 'aws sso login' or 'aws configure', or set AWS_PROFILE"},
		{regexp.MustCompile(`could not find default credentials|No credentials loaded|invalid_grant|invalid_rapt|oauth2: cannot fetch token|googleapi: Error 401`),
			"the Google Cloud credentials are missing or have expired; run 'gcloud auth application-default login'"},
		{regexp.MustCompile(`az login|AADSTS\d+|(Expired|Invalid)AuthenticationToken|could not configure AzureCli Authorizer|unable to build authorizer|subscription ID could not be determined`),
			"the Azure credentials are missing or have expired; run 'az login', and 'az account set' if you have several subscriptions"},
	}
)

// plainly says what a failure comes down to, if it is about credentials.
func plainly(diagnostics string) (string, bool) {
	if match := wrongAccount.FindStringSubmatch(diagnostics); match != nil {
		return match[1] + "; switch to that account's credentials", true
	}
	for _, l := range logins {
		if l.symptom.MatchString(diagnostics) {
			return l.advice, true
		}
	}
	return "", false
}

// explained is the error for a command that failed with these diagnostics.
func (t *terraform) explained(command, diagnostics, summary string) error {
	failure := &commandError{headline: "terraform " + command + " failed", text: diagnostics}
	// Not knowing where the state is affects only the advice on a command that has failed anyway.
	_, local, _ := t.localState()
	if plain, ok := plainly(diagnostics); ok {
		failure.headline = plain
	} else if lock := heldLock.FindStringSubmatch(diagnostics); lock != nil && !local {
		// A local lock goes with its holder, and needs no more than waiting.
		return &Obstacle{Kind: LockedState, Subject: Subject{ID: lock[1]},
			Msg: fmt.Sprintf("Terraform's state for %s has been locked by %s since %s", t.Place(), lock[2], lock[3])}
	} else if orphan := lostProvider.FindStringSubmatch(diagnostics); orphan != nil && moduleOf.MatchString(orphan[1]) {
		module := moduleOf.FindString(orphan[1])
		return &Obstacle{Kind: Leftover, Subject: Subject{Address: module}, Msg: module + " is left over in state, and Terraform cannot delete it, " +
			"because its provider was configured inside it. To have it deleted, put the module back with the provider block moved to the root, run, and then remove it"}
	} else if summary != "" {
		failure.headline += ": " + summary
	}
	return failure
}
