package console

import (
	"bytes"
	"cmp"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"
)

const (
	adminLogin      = "admin"
	lockoutAfter    = 10
	passwordHistory = 5
	hashIterations  = 10_000
	year            = 365 * 24 * time.Hour
	longestLife     = 10 * year
)

// account is the administrator's. It keeps only hashes of its secrets.
type account struct {
	Salt     string
	Hash     []byte
	Failures int
	Tokens   []token
	// Former are the hashes of its last passwords, and Reset is that of the token for the next.
	Former [][]byte
	Reset  string
}

type token struct {
	Hash             string
	Label            string
	Created, Expires time.Time
}

func (a *account) hash(password string) ([]byte, error) {
	return pbkdf2.Key(sha256.New, password, []byte(a.Salt), hashIterations, sha256.Size)
}

func hashToken(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// SetPassword sets the administrator's password, and lifts any lock-out.
func SetPassword(dir, password string) error {
	return update(dir, accountFile, func(admin *account) error { return admin.setPassword(password) })
}

func (a *account) setPassword(password string) (err error) {
	a.Salt, a.Failures, a.Reset = cmp.Or(a.Salt, rand.Text()), 0, ""
	a.Former = append(a.Former, a.Hash)
	a.Former = a.Former[max(0, len(a.Former)-passwordHistory+1):]
	a.Hash, err = a.hash(password)
	return err
}

func (a api) issueToken(w http.ResponseWriter, r *http.Request) error {
	var request struct{ Login, Password, Lifetime, Label, Description, Client string }
	if err := decode(r, &request); err != nil {
		return err
	}
	if request.Login == "" || request.Password == "" {
		return refuse(http.StatusBadRequest, "schema-violation", "login and password are required.")
	}
	lifetime, err := parseLifetime(cmp.Or(request.Lifetime, "1h"))
	if err != nil {
		return err
	}
	if limit := a.TokenLimit(); limit > 0 {
		lifetime = min(lifetime, limit)
	}
	secret, now := rand.Text()+rand.Text()[:18], time.Now().UTC()
	// A refusal is not the update's error, because failures must be saved.
	refused := refuse(http.StatusUnauthorized, "authentication-failure", "Authentication failed.")
	err = update(a.Dir, accountFile, func(admin *account) error {
		hash, err := admin.hash(request.Password)
		switch {
		case err != nil || request.Login != adminLogin:
		case admin.Failures >= lockoutAfter:
			refused = refuse(http.StatusUnauthorized, "user-revoked", "The account is locked after %d failed logins.", lockoutAfter)
		case !bytes.Equal(hash, admin.Hash):
			admin.Failures++
		case request.Label != "" && slices.ContainsFunc(admin.Tokens, func(t token) bool { return t.Label == request.Label }):
			refused = refuse(http.StatusConflict, "conflict", "The user already has a token labelled %q.", request.Label)
		default:
			refused, admin.Failures = nil, 0
			admin.Tokens = append(admin.Tokens, token{Hash: hashToken(secret), Label: request.Label, Created: now, Expires: now.Add(lifetime)})
		}
		return err
	})
	if err := cmp.Or(err, refused); err != nil {
		return err
	}
	Reply(w, http.StatusOK, map[string]string{"token": secret})
	return nil
}

func parseLifetime(text string) (time.Duration, error) {
	match := regexp.MustCompile(`^([0-9]{1,9})([smhdy]?)$`).FindStringSubmatch(text)
	if match == nil {
		return 0, refuse(http.StatusBadRequest, "invalid-lifetime", "The lifetime must be a number and one of s, m, h, d or y.")
	}
	count, _ := strconv.Atoi(match[1])
	unit := cmp.Or(map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "y": year}[match[2]], time.Second)
	if time.Duration(count) > longestLife/unit {
		return 0, refuse(http.StatusBadRequest, "invalid-lifetime", "The lifetime must not exceed 10y.")
	}
	return cmp.Or(time.Duration(count)*unit, longestLife), nil
}

// CheckToken says why a token would be refused, if it would.
func CheckToken(dir, secret string) error {
	_, err := findToken(dir, secret)
	return err
}

// RequireToken admits only requests that carry a good token.
func RequireToken(dir string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := CheckToken(dir, r.Header.Get("X-Authentication"))
		if refused, ok := errors.AsType[*refusal](err); ok {
			Refuse(w, http.StatusUnauthorized, "puppetlabs.rbac/"+refused.kind, refused.message)
		} else if err != nil {
			Refuse(w, http.StatusInternalServerError, "puppetlabs.rbac/server-error", err.Error())
		} else {
			next(w, r)
		}
	}
}

func findToken(dir, secret string) (token, error) {
	admin, err := load[account](dir, accountFile)
	if err != nil {
		return token{}, err
	}
	i := slices.IndexFunc(admin.Tokens, func(t token) bool { return t.Hash == hashToken(secret) })
	switch {
	case i < 0:
		return token{}, refuse(http.StatusUnauthorized, "invalid-token", "The token is not valid.")
	case time.Now().After(admin.Tokens[i].Expires):
		return token{}, refuse(http.StatusForbidden, "token-expired", "The token has expired.")
	case admin.Failures >= lockoutAfter:
		return token{}, refuse(http.StatusForbidden, "user-revoked", "The token's account is locked.")
	}
	return admin.Tokens[i], nil
}

func (a api) authenticateToken(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Token  string
		Update bool `json:"update_last_activity?"`
	}
	if err := decode(r, &request); err != nil {
		return err
	}
	found, err := findToken(a.Dir, request.Token)
	if err != nil {
		return err
	}
	Reply(w, http.StatusOK, struct {
		Login      string `json:"login"`
		Superuser  bool   `json:"is_superuser"`
		Revoked    bool   `json:"is_revoked"`
		Label      string `json:"label,omitempty"`
		Creation   string `json:"creation"`
		Expiration string `json:"expiration"`
	}{adminLogin, true, false, found.Label, found.Created.Format(time.RFC3339), found.Expires.Format(time.RFC3339)})
	return nil
}
