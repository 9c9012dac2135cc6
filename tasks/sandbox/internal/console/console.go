// Package console stands in for the APIs of PE's console services: RBAC's
// tokens, passwords and LDAP settings, and the node classifier. Their state is a few files in one folder.
package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const (
	accountFile   = "rbac.json"
	groupsFile    = "classifier.json"
	directoryFile = "ldap.json"
)

// Initialised reports whether the administrator has a password.
func Initialised(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, accountFile))
	return err == nil
}

// Installation is what the installer tells a new console.
type Installation struct {
	Primary, Password string
	// Database is PuppetDB's database host.
	Database    string
	CodeManager bool
}

// Initialise makes PE's built-in groups and its administrator.
func Initialise(dir string, with Installation) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	err := update(dir, groupsFile, func(all *groups) error {
		*all = builtinGroups(with.Primary)
		if with.Database != with.Primary {
			all.setParameter(infraGroup, baseClass, "puppetdb_database_host", encode(with.Database))
		}
		if with.CodeManager {
			all.setParameter("PE Master", profile+"master", "code_manager_auto_configure", encode(true))
		}
		for i := range *all {
			(*all)[i].Serial = 0
		}
		return nil
	})
	if err != nil {
		return err
	}
	return SetPassword(dir, with.Password)
}

// Files lists the console's state, which a replica copies.
func Files(dir string) []string {
	return []string{filepath.Join(dir, accountFile), filepath.Join(dir, groupsFile), filepath.Join(dir, directoryFile)}
}

// Options describe the server on which the APIs run.
type Options struct {
	Dir, Certname string
	// ReadOnly is true on a replica.
	ReadOnly bool
	// SeveralDirectories selects the LDAP endpoints of PE 2023.8 and later.
	SeveralDirectories bool
	// Available reports false while the APIs must fail.
	Available func() bool
	// TokenLimit gives the longest life of a new token, or 0 for no limit.
	TokenLimit func() time.Duration
	// CheckPassword has the version's rule for a new password.
	CheckPassword func(string) error
	// AroundTokens wraps the endpoint that issues tokens.
	AroundTokens func(http.Handler) http.Handler
}

type api struct{ Options }

// handler answers a request, or returns why not.
type handler func(http.ResponseWriter, *http.Request) error

// Register adds the APIs to mux.
func Register(mux *http.ServeMux, options Options) {
	const rbac = "puppetlabs.rbac/"
	a := api{options}
	mux.Handle("POST /rbac-api/v1/auth/token", a.AroundTokens(a.serve(rbac, a.issueToken)))
	mux.Handle("POST /rbac-api/v2/auth/token/authenticate", a.serve(rbac, a.authenticateToken))
	mux.Handle("GET /rbac-api/v1/users", a.serve(rbac, a.authorised(a.listUsers)))
	mux.Handle("PUT /rbac-api/v1/users/{id}", a.serve(rbac, a.authorised(a.replaceUser)))
	mux.Handle("POST /rbac-api/v1/users/{id}/password/reset", a.serve(rbac, a.authorised(a.issueReset)))
	mux.Handle("POST /rbac-api/v1/auth/reset", a.serve(rbac, a.resetPassword))
	mux.Handle("POST /classifier-api/v1/classified/nodes/{name}", a.serve("", a.classifyNode))
	for pattern, handle := range a.directoryRoutes() {
		mux.Handle(pattern, a.serve("", a.authorised(handle)))
	}
	for _, route := range []struct {
		method, path string
		handle       handler
	}{
		{"GET", "groups", a.listGroups}, {"POST", "groups", a.createGroup},
		{"GET", "groups/{id}", a.showGroup}, {"POST", "groups/{id}", a.editGroup},
		{"PUT", "groups/{id}", a.replaceGroup}, {"DELETE", "groups/{id}", a.deleteGroup},
		{"POST", "groups/{id}/pin", a.pinning(group.withPin)}, {"POST", "groups/{id}/unpin", a.pinning(group.withoutPin)},
		{"POST", "update-classes", updateClasses},
	} {
		mux.Handle(route.method+" /classifier-api/v1/"+route.path, a.serve("", a.authorised(route.handle)))
	}
}

func (a api) serve(kindPrefix string, handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := errors.New("the service is starting, or its database cannot be reached")
		if a.Available() {
			err = handle(w, r)
		}
		if refused, ok := errors.AsType[*refusal](err); ok {
			Refuse(w, refused.code, kindPrefix+refused.kind, refused.message)
		} else if err != nil {
			Refuse(w, http.StatusInternalServerError, kindPrefix+"server-error", err.Error())
		}
	}
}

// authorised admits the primary's certificate, or a token.
func (a api) authorised(handle handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if a.ReadOnly && r.Method != http.MethodGet {
			return refuse(http.StatusForbidden, "read-only", "A replica's console is read-only.")
		}
		if ClientName(r) == a.Certname {
			return handle(w, r)
		}
		if _, err := findToken(a.Dir, r.Header.Get("X-Authentication")); err != nil {
			return refuse(http.StatusUnauthorized, "puppetlabs.rbac/user-unauthenticated", "Route requires authentication")
		}
		return handle(w, r)
	}
}

// ClientName is the name on the request's verified certificate, if it has one.
func ClientName(r *http.Request) string {
	if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
		return ""
	}
	return r.TLS.VerifiedChains[0][0].Subject.CommonName
}

type refusal struct {
	code          int
	kind, message string
}

func (r *refusal) Error() string { return r.message }

func refuse(code int, kind, format string, args ...any) error {
	return &refusal{code: code, kind: kind, message: fmt.Sprintf(format, args...)}
}

// Refuse answers with an error in PE's form.
func Refuse(w http.ResponseWriter, code int, kind, message string) {
	Reply(w, code, map[string]string{"kind": kind, "msg": message})
}

// Reply answers with JSON.
func Reply[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // The client may have gone.
}

func decode[T any](r *http.Request, into *T) error {
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		return refuse(http.StatusUnsupportedMediaType, "unsupported-type", "The Content-Type must be application/json.")
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if _, bad := errors.AsType[*json.SyntaxError](err); bad || err == nil && decoder.More() {
		return refuse(http.StatusBadRequest, "malformed-request", "The body is not valid JSON.")
	} else if err != nil {
		return refuse(http.StatusBadRequest, "schema-violation", "The body does not conform to the schema: %v", err)
	}
	return nil
}

func load[T any](dir, name string) (state T, err error) {
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	return state, err
}

// update changes a state file, under a lock, unless change fails.
func update[T any](dir, name string, change func(*T) error) error {
	lock := flock.New(filepath.Join(dir, name+".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	state, err := load[T](dir, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := change(&state); err != nil {
		return err
	}
	text, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, name), text, 0o600, renameio.WithTempDir(dir))
}
