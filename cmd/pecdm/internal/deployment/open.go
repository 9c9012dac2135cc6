package deployment

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pecdm/cmd/pecdm/internal/store"
	"pecdm/cmd/pecdm/internal/xdg"
	"pecdm/runner/journal"
	"pecdm/runner/value"
)

// Options are what a deployment needs of its run.
type Options struct {
	WorkDir   string
	Say, Warn func(string)
	// Moving admits a deployment that has moved, or is on its way.
	Moving bool

	// The rest is for a shared deployment. Keyless lets a user who cannot
	// decrypt its secrets do without them, and Stop ends a run that has lost its lease.
	// Inline turns parameters that name files into ones that hold their content.
	Inline  func(*value.Hash) (*value.Hash, error)
	Keyring *store.Keyring
	Keyless bool
	Lease   time.Duration
	Stop    func(error)
	// Encryption is the server-side encryption that the user has chosen. In a move it is for the destination.
	Encryption store.Encryption
}

// Open reads a deployment, which need not exist. State is what Locate returned.
func Open(ctx context.Context, state, name string, options Options) (*Deployment, error) {
	if !validName.MatchString(name) {
		return nil, fmt.Errorf("'%s' cannot name a deployment; use up to 63 letters, digits, dots, dashes and underscores, "+
			"starting with a letter or digit", name)
	}
	d := &Deployment{Name: name, state: state, dir: filepath.Join(state, name), options: options}
	if strings.HasPrefix(state, store.Scheme) {
		if err := d.connect(ctx); err != nil {
			return nil, err
		}
	}
	d.here = store.NewFolder(d.dir)
	d.store = d.here
	if d.Shared() {
		d.store = d.bucket
	}
	return d, d.load()
}

func (d *Deployment) connect(ctx context.Context) (err error) {
	o := d.options
	if err := o.Encryption.Check(); err != nil {
		return err
	}
	d.bucket, err = store.OpenS3(ctx, d.state+"/"+d.Name,
		store.Options{Sealed: isSealed, Keyring: o.Keyring, Site: d.Site, Term: o.Lease, Say: o.Say, Warn: o.Warn, Stop: o.Stop})
	if err != nil {
		return &value.Error{Kind: "pecdm/store-error", Msg: fmt.Sprintf("cannot read %s: %v", d.state, err)}
	}
	if !o.Moving {
		d.bucket.Encrypt(o.Encryption)
	}
	home, err := xdg.StateFolder()
	if err != nil {
		return fmt.Errorf("a shared deployment needs a folder on this machine; set HOME or XDG_STATE_HOME: %w", err)
	}
	// Two compatible stores may each have a bucket of this name.
	place := sha256.Sum256([]byte(d.bucket.Backend("").Endpoints["s3"] + " " + d.state))
	d.dir = filepath.Join(home, fmt.Sprintf("%.6x", place), d.Name)
	return nil
}

func (d *Deployment) load() (err error) {
	d.blank()
	d.written = map[string][]byte{}
	if err := d.loadRecord(); err != nil {
		return err
	}
	if d.Shared() {
		if _, err := read(d, d.here, personalFile, &d.personal); err != nil {
			return err
		}
	}
	d.hasSecrets, err = read(d, d.store, secretsFile, &d.secrets)
	if errors.Is(err, store.ErrSealed) && d.options.Keyless {
		err = d.doWithoutSecrets(err)
	}
	if err != nil {
		return err
	}
	_, err = read(d, d.store, hostKeysFile, &d.hostKeys)
	if err != nil {
		return err
	}
	if err := d.loadJournal(); err != nil {
		return err
	}
	return d.pull()
}

// doWithoutSecrets refuses if Terraform would lack a part of its configuration, and might look in the wrong place.
func (d *Deployment) doWithoutSecrets(sealed error) error {
	needed := slices.Clone(d.record.SecretVariables)
	for _, folder := range []string{adoptedFolder, modulesFolder + "/" + d.record.Module} {
		names, err := d.store.List(folder)
		if err != nil {
			return err
		}
		for _, name := range names {
			if isSealed(name) {
				needed = append(needed, strings.TrimPrefix(name, folder+"/"))
			}
		}
	}
	if len(needed) > 0 {
		return fmt.Errorf("its Terraform module needs %s, but %w", strings.Join(needed, ", "), sealed)
	}
	if !d.keyless {
		d.options.Warn("going on without the deployment's secrets and its backups of Terraform's state: " + sealed.Error())
	}
	d.keyless = true
	return nil
}

// CheckVariables refuses to go on without the secret variables, since Terraform
// would use the module's defaults, look in the wrong place, and find nothing.
func (d *Deployment) CheckVariables() error {
	if d.hasSecrets || len(d.record.SecretVariables) == 0 {
		return nil
	}
	return fmt.Errorf("%s is missing, and the deployment's Terraform module needs %s from it; restore it from a backup, "+
		"or run 'terraform destroy' in %s with the right variables and then delete the deployment's folder",
		d.store.Where(secretsFile), strings.Join(d.record.SecretVariables, ", "), d.here.Where(workFolder))
}

func (d *Deployment) loadRecord() (err error) {
	d.stored, err = read(d, d.store, recordFile, &d.record)
	if err == nil && !d.stored {
		err = d.loadSpare()
	}
	switch r := d.record; {
	case err != nil || d.options.Moving:
		return err
	case r.MovedBy != "" && r.MovedBy != whoAmI():
		return &value.Error{Kind: "pecdm/moved", Msg: fmt.Sprintf("deployment '%s' has moved from %s to %s, which is a folder of %s%s",
			d.Name, d.state, r.MovedTo, r.MovedBy, d.leftOver())}
	case r.MovedTo != "":
		return &value.Error{Kind: "pecdm/moved", Msg: fmt.Sprintf("deployment '%s' has moved from %s to %s; "+
			"give that as --state, or set PECDM_STATE%s",
			d.Name, d.state, r.MovedTo, d.leftOver())}
	case r.MovingFrom != "":
		return &value.Error{Kind: "pecdm/moved", Msg: fmt.Sprintf("deployment '%s' is on its way from %s; "+
			"'pecdm state migrate %s --state %[2]s --name %[1]s' finishes that%[4]s",
			d.Name, r.MovingFrom, d.state, d.leftOver())}
	}
	return nil
}

func (d *Deployment) loadSpare() (err error) {
	d.stored, err = read(d, d.store, spareFile, &d.record)
	if err != nil || !d.stored {
		return err
	}
	if !d.held {
		d.options.Warn(d.store.Where(recordFile) + " is missing, so its spare is used")
		return nil
	}
	d.options.Warn(d.store.Where(recordFile) + " was missing, and has been restored from its spare")
	return d.saveRecord()
}

// leftOver is the way out for one end of a migration, which cannot tell what has become of the other.
func (d *Deployment) leftOver() string {
	return "\nIf it has been destroyed there since, free the name here by deleting " + strings.TrimSuffix(d.state, "/") + "/" + d.Name + "/"
}

func (d *Deployment) loadJournal() error {
	data, err := d.store.Read(journalFile)
	if err != nil && !errors.Is(err, store.ErrAbsent) {
		return fmt.Errorf("cannot read the journal: %w", err)
	}
	var log journal.Log
	if d.held {
		log = journalLog{d.store}
	}
	d.journal, err = journal.Load(d.store.Where(journalFile), data, log)
	return err
}

// journalLog is the journal's file in a store.
type journalLog struct{ store store.Store }

func (l journalLog) Append(data []byte) error { return l.store.Append(journalFile, data) }
func (l journalLog) Replace(data []byte) error {
	return l.store.Write(map[string][]byte{journalFile: data})
}
