package console

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"slices"
)

const (
	adminID   = "42bf351c-f9ec-40af-84ad-e976fec7f4bd"
	apiUserID = "af94921f-bd76-4b58-b5ce-e17c029a2790"
)

// user is an account as the API shows it. PE revokes one after too many failed logins.
type user struct {
	ID        string `json:"id"`
	Login     string `json:"login"`
	Remote    bool   `json:"is_remote"`
	Superuser bool   `json:"is_superuser"`
	Revoked   bool   `json:"is_revoked"`
}

func (a *account) user() user {
	return user{ID: adminID, Login: adminLogin, Superuser: true, Revoked: a.Failures >= lockoutAfter}
}

func (a api) listUsers(w http.ResponseWriter, _ *http.Request) error {
	admin, err := load[account](a.Dir, accountFile)
	if err != nil {
		return err
	}
	Reply(w, http.StatusOK, []user{{ID: apiUserID, Login: "api_user", Superuser: true}, admin.user()})
	return nil
}

func requireAdmin(r *http.Request) error {
	if r.PathValue("id") != adminID {
		return refuse(http.StatusNotFound, "not-found", "The stand-in can change only the user admin.")
	}
	return nil
}

// replaceUser can only revoke and reinstate.
func (a api) replaceUser(w http.ResponseWriter, r *http.Request) error {
	var wanted user
	if err := requireAdmin(r); err != nil {
		return err
	}
	if err := decode(r, &wanted); err != nil {
		return err
	}
	err := update(a.Dir, accountFile, func(admin *account) error {
		if wanted.Revoked {
			admin.Failures = lockoutAfter
		} else if admin.user().Revoked {
			admin.Failures = 0
		}
		wanted = admin.user()
		return nil
	})
	if err == nil {
		Reply(w, http.StatusOK, wanted)
	}
	return err
}

// issueReset answers with the bare token, as PE does.
func (a api) issueReset(w http.ResponseWriter, r *http.Request) error {
	if err := requireAdmin(r); err != nil {
		return err
	}
	secret := rand.Text()
	err := update(a.Dir, accountFile, func(admin *account) error {
		admin.Reset = hashToken(secret)
		return nil
	})
	if err == nil {
		_, _ = w.Write([]byte(secret)) // The client may have gone.
	}
	return err
}

func (a api) resetPassword(_ http.ResponseWriter, r *http.Request) error {
	var request struct{ Token, Password string }
	if err := decode(r, &request); err != nil {
		return err
	}
	return update(a.Dir, accountFile, func(admin *account) error {
		if admin.Reset != hashToken(request.Token) {
			return refuse(http.StatusForbidden, "invalid-token", "The token has been used, or has expired.")
		}
		if err := a.CheckPassword(request.Password); err != nil {
			return refuse(http.StatusBadRequest, "invalid-password", "%v", err)
		}
		hash, err := admin.hash(request.Password)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(append(admin.Former, admin.Hash), func(former []byte) bool { return bytes.Equal(former, hash) }) {
			return refuse(http.StatusBadRequest, "invalid-password", "The last %d passwords cannot be used again.", passwordHistory)
		}
		return admin.setPassword(request.Password)
	})
}
