package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"pecdm/tasks/sandbox/internal/console"
	"pecdm/tasks/sandbox/internal/puppetdb"
	"pecdm/tasks/sandbox/internal/systemd"
)

const (
	allowlistFile = "/etc/puppetlabs/puppetdb/certificate-allowlist"
	exchangePath  = "/pdb/stand-in/exchange"
	queryPath     = "/pdb/query/v4"
	// realStart is the least that a real PuppetDB needs, and so what a start timeout must allow.
	realStart = 30 * time.Second
)

func databaseINIs() []string {
	return []string{"/etc/puppetlabs/puppetdb/conf.d/database.ini", "/etc/puppetlabs/puppetdb/conf.d/read_database.ini"}
}

// configuredDatabase is the host that database.ini names, or "" on a node that has no such file.
func configuredDatabase() string {
	text, _ := os.ReadFile(databaseINIs()[0]) // A node that the first release's stand-in set up has none.
	_, rest, _ := strings.Cut(string(text), "//")
	host, _, _ := strings.Cut(rest, ":")
	return host
}

// puppetDB is the service. It keeps nothing itself.
type puppetDB struct {
	host
	started catalog
	release release
	ready   func() bool
}

func (p puppetDB) execute(store puppetdb.Nodes) (puppetdb.Nodes, error) {
	url := endpoint(p.started.DatabaseHost, postgresPort, "/pe-puppetdb")
	return post[puppetdb.Nodes](p.host, url, statement{Release: p.release, Migrate: p.started.Role != compilerRole, Store: store})
}

// connect waits for a database that is not there, but gives up on one that refuses.
func (p puppetDB) connect() error {
	if systemd.StartTimeout(puppetDBUnit) < realStart {
		fmt.Println("PuppetDB needs longer to start than the unit's TimeoutStartSec allows")
		time.Sleep(realStart)
	}
	if p.started.DatabaseMisplaced {
		return errors.New("database_host is set for a database on this node, so PE treats it as remote and PuppetDB cannot start")
	}
	for pause := holdPoll; ; pause = min(2*pause, time.Second) {
		_, err := p.execute(nil)
		if _, unknown := errors.AsType[*net.DNSError](err); err == nil {
			return nil
		} else if unknown || statusOf(err) != 0 {
			return fmt.Errorf("PuppetDB cannot use the database on %s: %w", p.started.DatabaseHost, err)
		}
		time.Sleep(pause)
	}
}

// syncWithPeer takes what the other server's PuppetDB has and this one lacks.
func (p puppetDB) syncWithPeer() error {
	applied, err := appliedCatalog()
	if err != nil || applied.Replica == "" || applied.Role == compilerRole {
		return err
	}
	peer := map[role]string{primaryRole: applied.Replica, replicaRole: applied.Primary}[applied.Role]
	theirs, err := p.exchangeNodes([]string{peer}, nil)
	if err == nil {
		_, err = p.execute(theirs)
	}
	return err
}

func (p puppetDB) register(mux *http.ServeMux) {
	mux.Handle("POST "+exchangePath, answering(p.nodesFor))
	for _, suffix := range []string{"", "/{entity}", "/{entity}/{name}"} {
		mux.Handle(queryPath+suffix, failing(p.query))
	}
}

func (p puppetDB) nodesFor(r *http.Request, store puppetdb.Nodes) (puppetdb.Nodes, error) {
	text, _ := os.ReadFile(allowlistFile) // Without the file nobody is allowed.
	if client := console.ClientName(r); !slices.Contains(strings.Fields(string(text)), client) {
		return nil, refuse(http.StatusForbidden, "Permission denied: %s is not in %s", client, allowlistFile)
	}
	if !p.ready() {
		return nil, refuse(http.StatusServiceUnavailable, "PuppetDB is currently down. Try again later.")
	}
	nodes, err := p.execute(store)
	if err != nil {
		return nil, refuse(http.StatusInternalServerError, "the database cannot be used: %v", err)
	}
	return nodes, nil
}

func (p puppetDB) query(w http.ResponseWriter, r *http.Request) error {
	nodes, err := p.nodesFor(r, nil)
	if err != nil {
		return err
	}
	if name := r.PathValue("name"); name != "" {
		if node, found := nodes[name]; found && r.PathValue("entity") == "nodes" {
			console.Reply(w, http.StatusOK, node.Status())
		} else {
			console.Reply(w, http.StatusNotFound, map[string]string{"error": "No information is known about " + name})
		}
		return nil
	}
	text, err := queryText(r)
	if err != nil {
		return refuse(http.StatusBadRequest, "the request is malformed: %v", err)
	}
	rows, err := nodes.Query(r.PathValue("entity"), text)
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	console.Reply(w, http.StatusOK, rows)
	return nil
}

// queryText finds the query in a POST's JSON, or in a GET's URL or form.
func queryText(r *http.Request) (string, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return "", err
	}
	if r.Method != http.MethodPost {
		form, err := url.ParseQuery(r.URL.RawQuery + "&" + string(body))
		return form.Get("query"), err
	}
	var request struct{ Query json.RawMessage }
	if err := json.Unmarshal(body, &request); err != nil {
		return "", err
	}
	text := string(request.Query)
	if strings.HasPrefix(text, `"`) {
		err = json.Unmarshal(request.Query, &text)
	}
	return text, err
}

// exchangeNodes stores nodes in the first PuppetDB that answers, and gives all that it has.
func (h host) exchangeNodes(servers []string, store puppetdb.Nodes) (puppetdb.Nodes, error) {
	var errs []error
	for _, server := range servers {
		nodes, err := post[puppetdb.Nodes](h, endpoint(server, puppetDBPort, exchangePath), store)
		if err == nil {
			return nodes, nil
		}
		errs = append(errs, err)
	}
	return nil, fmt.Errorf("failed to reach PuppetDB on any of %q: %w", servers, errors.Join(errs...))
}

func (h host) knownNodes() (puppetdb.Nodes, error) { return h.exchangeNodes([]string{h.name}, nil) }

func (h host) deactivate(name string) error {
	known, err := h.knownNodes()
	if node, found := known[name]; found {
		node.Deactivated = time.Now()
		_, err = h.exchangeNodes([]string{h.name}, puppetdb.Nodes{name: node})
		record(eventLog, "deactivate %s", name)
	}
	return err
}

// purge does not mind a name that PuppetDB or the CA has never seen.
func (h host) purge(name string) error {
	ca, err := runningAuthority()
	if err != nil {
		return err
	}
	if err := h.deactivate(name); err != nil {
		return err
	}
	if err := ca.clean(name); statusOf(err) != http.StatusNotFound {
		return err
	}
	return nil
}

func nodeCommand(args []string) error {
	if len(args) == 0 || args[0] != "purge" && args[0] != "deactivate" {
		return unsupported("puppet node", args)
	}
	if len(args) == 1 {
		return fmt.Errorf("puppet node %s needs at least one certname", args[0])
	}
	h, err := thisHost()
	if err != nil {
		return err
	}
	for _, name := range args[1:] {
		do, done := h.deactivate, "Submitted 'deactivate node' for %s\n"
		if args[0] == "purge" {
			do, done = h.purge, "Node %q was purged.\n"
		}
		if err := errors.Join(checkCertname(name), do(name)); err != nil {
			return err
		}
		fmt.Printf(done, name)
	}
	return nil
}

func queryCommand(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: puppet query QUERY")
	}
	h, err := thisHost()
	if err != nil {
		return err
	}
	rows, err := post[[]puppetdb.Row](h, endpoint(h.name, puppetDBPort, queryPath), map[string]string{"query": args[0]})
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(rows)
}
