package standin

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"time"

	"pecdm/tasks/sandbox/internal/console"
	"pecdm/tasks/sandbox/internal/systemd"
)

const (
	// startingPhase is how long a service takes to start.
	startingPhase = 300 * time.Millisecond
	// syncInterval is how often code, PuppetDB and the console are copied between nodes.
	syncInterval = time.Second
)

const consolePage = `<!doctype html>
<title>Stand-in for Puppet Enterprise</title>
<h1>Stand-in for Puppet Enterprise</h1>
<p>This is a pecdm sandbox node. On a real primary, the console would be here.</p>
`

// daemon is the process of one of PE's units.
type daemon struct {
	host
	applied catalog
	release release
	started atomic.Bool

	mux        *http.ServeMux
	ports      []int
	clientAuth tls.ClientAuthType
	status     statusAPI
	// warmUp runs with the ports open, before the service counts as started.
	warmUp func() error
	// sync runs for ever after, and its failures show only as stale data.
	sync func() error
}

func serve(unit string) error {
	h, err := thisHost()
	if err != nil {
		return err
	}
	d := &daemon{host: h, release: installedRelease(), mux: http.NewServeMux(), ports: []int{unitPort(unit)}, clientAuth: tls.VerifyClientCertIfGiven}
	if unit != pxpUnit {
		if d.applied, err = appliedCatalog(); err != nil {
			return err
		}
	}
	d.warmUp = func() error {
		time.Sleep(startingPhase)
		return nil
	}
	d.status = statusAPI{host: h, release: d.release, started: d.started.Load}
	d.status.services = slices.DeleteFunc(services(d.applied.Role, d.applied.Code.Enabled), func(s service) bool { return s.port != unitPort(unit) })
	switch unit {
	case postgresUnit:
		d.warmUp, err = nil, (&database{release: d.release}).register(d.mux)
	case pxpUnit:
		d.warmUp = nil
		registerPXP(d.mux)
	case nginxUnit:
		d.clientAuth = tls.NoClientCert
		d.mux.HandleFunc("GET /", serveConsolePage)
	case puppetDBUnit:
		d.bePuppetDB()
	case consoleUnit:
		d.beConsole()
	case orchestratorUnit:
		d.ports = append(d.ports, brokerPort)
		h.registerOrchestrator(d.mux)
	case puppetserverUnit:
		err = d.bePuppetserver()
	default:
		err = fmt.Errorf("the stand-in has no service %q", unit)
	}
	if err != nil {
		return err
	}
	return d.run()
}

func (d *daemon) run() error {
	if len(d.status.services) > 0 {
		d.status.register(d.mux)
	}
	identity, err := nodeTLS(d.conf)
	if err != nil {
		return err
	}
	identity.ClientAuth = d.clientAuth
	// Probes of a port would fill the log with failed handshakes.
	server := &http.Server{Handler: d.mux, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	ended := make(chan error, len(d.ports))
	for _, port := range d.ports {
		listener, err := tls.Listen("tcp4", fmt.Sprintf(":%d", port), identity)
		if err != nil {
			return err
		}
		go func() { ended <- server.Serve(listener) }()
	}
	if d.warmUp != nil {
		if err := d.warmUp(); err != nil {
			return err
		}
	}
	d.started.Store(true)
	if err := systemd.NotifyReady(); err != nil {
		return err
	}
	if d.sync != nil {
		go func() {
			for ; ; time.Sleep(syncInterval) {
				_ = d.sync()
			}
		}()
	}
	return <-ended
}

// bePuppetserver refuses connections while it starts; the other services say "starting".
func (d *daemon) bePuppetserver() error {
	time.Sleep(startingPhase)
	d.warmUp = nil
	d.started.Store(true)
	d.status.needsCertificate = d.release.since("2023.8.11", "2025.12.0")
	d.mux.Handle("POST /puppet/v3/catalog/{name}", answering(d.compile))
	d.mux.Handle("POST /puppet/v3/report/{name}", answering(d.storeReport))
	for _, version := range []string{"current", string(d.release)} {
		d.mux.Handle("GET /packages/"+version+"/install.bash", failing(d.serveInstallScript))
	}
	if d.applied.Role == primaryRole {
		authority{d.conf}.register(d.mux)
	} else {
		for _, kind := range []string{"certificate", "certificate_request", "certificate_revocation_list"} {
			d.mux.Handle(caAPI+kind+"/{name}", failing(d.proxyCA))
		}
	}
	if d.applied.Role == compilerRole {
		d.ports = append(d.ports, brokerPort)
	}
	if !d.applied.Code.Enabled {
		return nil
	}
	d.mux.Handle("POST /file-sync/v1/force-sync", failing(d.forceSync))
	if d.applied.Role == primaryRole {
		d.status.storage = &storage{certname: d.name, clients: map[string]checkIn{}}
		d.status.storage.register(d.mux)
		d.mux.Handle("POST "+deploysPath, console.RequireToken(consoleDir, d.status.storage.serveDeploys))
		d.ports = append(d.ports, codeManagerPort)
		return nil
	}
	if d.sync = d.syncCode; latestCommit() == nil {
		if err := d.syncCode(); err != nil {
			return fmt.Errorf("there is no code to serve: %w", err)
		}
	}
	return nil
}

func (d *daemon) bePuppetDB() {
	p := puppetDB{host: d.host, started: d.applied, release: d.release, ready: d.started.Load}
	p.started.DatabaseHost = cmp.Or(configuredDatabase(), p.started.DatabaseHost)
	p.register(d.mux)
	d.clientAuth, d.sync = tls.RequireAndVerifyClientCert, p.syncWithPeer
	d.warmUp = func() error {
		time.Sleep(startingPhase)
		return p.connect()
	}
	d.status.database = func() error {
		_, err := p.execute(nil)
		return err
	}
}

func (d *daemon) beConsole() {
	console.Register(d.mux, console.Options{
		Dir: consoleDir, Certname: d.name, ReadOnly: d.applied.Role == replicaRole, SeveralDirectories: d.release.atLeast("2023.8.0"),
		Available:     func() bool { return d.started.Load() && listening(postgresPort) },
		AroundTokens:  watchTokens,
		CheckPassword: func(password string) error { return checkPassword(password, d.release) },
		TokenLimit: func() time.Duration {
			s, _ := loadSettings() // watchTokens has reported a malformed file.
			return s.duration("token_seconds")
		},
	})
	d.registerReplication()
}

// watchTokens records the answer to each request for a token, and fails those that the settings say.
func watchTokens(issue http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		if fail, err := useFault("token_errors"); err != nil {
			console.Refuse(answer, http.StatusInternalServerError, "puppetlabs.rbac/server-error", err.Error())
		} else if fail {
			console.Refuse(answer, http.StatusInternalServerError, "puppetlabs.rbac/server-error", "The stand-in fails this request, because of token_errors.")
		} else {
			issue.ServeHTTP(answer, r)
		}
		record(tokenLog, "status=%d", answer.Code)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // The client may have gone.
	})
}

func listening(port int) bool {
	conn, err := net.Dial("tcp4", fmt.Sprintf("127.0.0.1:%d", port))
	return err == nil && conn.Close() == nil
}

func serveConsolePage(w http.ResponseWriter, r *http.Request) {
	switch {
	case !listening(consoleAPIPort):
		http.Error(w, "502 Bad Gateway (pecdm stand-in)", http.StatusBadGateway)
	case r.URL.Path == "/":
		http.Redirect(w, r, "/auth/login?redirect=/", http.StatusFound)
	case r.URL.Path == "/auth/login":
		fmt.Fprint(w, consolePage)
	default:
		http.NotFound(w, r)
	}
}
