package standin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"

	"pecdm/tasks/sandbox/internal/console"
)

const (
	// subscriptionFile exists on a replica that copies its primary.
	subscriptionFile = consoleDir + "/subscription"
	// restoredFile tells a primary's databases from those that it had before a restore. It is empty before the first.
	restoredFile   = consoleDir + "/restored"
	snapshotPath   = "/stand-in/snapshot"
	subscribedPath = "/stand-in/subscribed"
)

// replicated is what a replica needs in order to take over.
func (h host) replicated() []string {
	return append(console.Files(consoleDir), h.conf.get("cadir"), caDatabase, peConfFile, restoredFile)
}

func (d *daemon) registerReplication() {
	if d.applied.Role == replicaRole {
		d.mux.Handle("POST "+subscribedPath, answering(func(_ *http.Request, source string) (none, error) {
			return none{}, cmp.Or(subscribed(), follows(source))
		}))
		d.sync = func() error {
			if err := subscribed(); err != nil {
				return err
			}
			return d.copyPrimary(d.applied.Primary, false)
		}
		return
	}
	d.mux.Handle("POST "+snapshotPath, answering(func(r *http.Request, initial bool) (files, error) {
		topology, err := console.ReadTopology(consoleDir)
		if err != nil || topology.Replica != console.ClientName(r) {
			return nil, errors.Join(err, forbidden(r))
		}
		if err := replicationAllowed(); err != nil && !initial {
			return nil, err
		}
		return readFiles(d.replicated()...)
	}))
}

// copyPrimary can make the initial copy even where replication is broken.
func (h host) copyPrimary(primary string, initial bool) error {
	snapshot, err := post[files](h, endpoint(primary, consoleAPIPort, snapshotPath), initial)
	if err != nil {
		return fmt.Errorf("copying the databases of %s: %w", primary, err)
	}
	if err := follows(string(snapshot[restoredFile])); err != nil && !initial {
		return err
	}
	return snapshot.replace(h.replicated()...)
}

func lastRestore() string {
	text, _ := os.ReadFile(restoredFile) // There is none before the first.
	return string(text)
}

// follows fails if the primary has been restored since this replica made its first copy.
func follows(source string) error {
	if source != lastRestore() {
		return errors.New("the primary's databases are not those that the replica has subscribed to")
	}
	return nil
}

func subscribe(primary string) error {
	h, err := thisHost()
	if err != nil {
		return err
	}
	if err := h.copyPrimary(primary, true); err != nil {
		return err
	}
	return os.WriteFile(subscriptionFile, []byte(primary+"\n"), 0o644)
}

// replicationAllowed says what keeps either server from replicating.
func replicationAllowed() error {
	s, err := loadSettings()
	switch {
	case err != nil:
		return err
	case s["replication"] == "broken":
		return fmt.Errorf("%s sets replication=broken", settingsFile)
	case !listening(postgresPort):
		return errors.New("the database is down")
	}
	return nil
}

func subscribed() error {
	if !exists(subscriptionFile) {
		return errors.New("the replica has no subscription")
	}
	return replicationAllowed()
}

type replicationStatus struct {
	Mode   string `json:"mode"`
	Status string `json:"status"`
}

// alert is what a service says of that, in the words of PE's library. A replica without a subscription says nothing.
func (r replicationStatus) alert(service string) (message string, raised bool) {
	condition, raised := map[string]string{"inactive": "inactive", "down": "currently down."}[r.Status]
	return fmt.Sprintf("Database replication for %s is %s", service, condition), raised
}

// replication is how the console's databases stand on this server.
func (h host) replication() replicationStatus {
	applied, _ := appliedCatalog() // The service would not have started without it.
	switch {
	case applied.Replica == "":
		return replicationStatus{Mode: "none", Status: "none"}
	case applied.Role == replicaRole && !exists(subscriptionFile):
		return replicationStatus{Mode: "replica", Status: "none"}
	case applied.Role == replicaRole && replicationAllowed() != nil:
		return replicationStatus{Mode: "replica", Status: "down"}
	case applied.Role == replicaRole:
		return replicationStatus{Mode: "replica", Status: "running"}
	}
	err := replicationAllowed()
	if err == nil {
		_, err = post[none](h, endpoint(applied.Replica, consoleAPIPort, subscribedPath), lastRestore())
	}
	if err != nil {
		return replicationStatus{Mode: "source", Status: "inactive"}
	}
	return replicationStatus{Mode: "source", Status: "active"}
}
