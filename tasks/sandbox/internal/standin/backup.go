package standin

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"pecdm/tasks/sandbox/internal/console"
	"pecdm/tasks/sandbox/internal/systemd"
)

// This is puppet-backup, as PE's manual describes it in "Backing up and restoring PE".

const aboutFile = "pe_backup.json"

// about is what a backup says of itself.
type about struct {
	Release release
	Primary string
	Scopes  []string
}

func allScopes() []string { return []string{"certs", "code", "config", "puppetdb"} }

// scopeRoots are the folders of each scope. A file belongs to the first that has it, in the order of allScopes.
func scopeRoots(conf puppetConfig) map[string][]string {
	return map[string][]string{
		"certs":    {conf.get("ssldir"), conf.get("cadir"), caDatabase},
		"code":     {lockingDir, locklessDir, stagingDir, filepath.Dir(commitFile)},
		"config":   append(console.Files(consoleDir), "/etc/puppetlabs"),
		"puppetdb": {databaseFile},
	}
}

// scopeOf is "" for a file that no backup has: the secret keys, and the stand-in's own notes.
func scopeOf(conf puppetConfig, path string) string {
	under := func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") }
	if under(stateDir) || slices.Contains(secretFiles(), path) {
		return ""
	}
	for _, scope := range allScopes() {
		if slices.ContainsFunc(scopeRoots(conf)[scope], under) {
			return scope
		}
	}
	return ""
}

// filesOf reads what the node has of some scopes.
func filesOf(conf puppetConfig, scopes []string) (files, error) {
	found, err := readFiles(slices.Concat(slices.Collect(maps.Values(scopeRoots(conf)))...)...)
	maps.DeleteFunc(found, func(path string, _ []byte) bool { return !slices.Contains(scopes, scopeOf(conf, path)) })
	return found, err
}

func backupCommand(args []string) error {
	flags := pflag.NewFlagSet("puppet-backup", pflag.ContinueOnError)
	dir := flags.String("dir", "/var/puppetlabs/backups", "where to write the backup")
	name := flags.String("name", time.Now().UTC().Format("pe_backup-2006-01-02_15.04.05_UTC.tgz"), "the backup's file name")
	scopes := flags.StringSlice("scope", []string{"all"}, "all, or some of certs, code, config and puppetdb")
	flags.Bool("force", false, "makes no difference to the stand-in")
	flags.String("pe-environment", "", "makes no difference to the stand-in")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if slices.Contains(*scopes, "all") {
		*scopes = allScopes()
	}
	for _, scope := range *scopes {
		if !slices.Contains(allScopes(), scope) {
			return fmt.Errorf("%q is not a scope", scope)
		}
	}
	applied, err := appliedCatalog()
	if err != nil || applied.Role != primaryRole {
		return cmp.Or(err, errors.New("puppet-backup is for the primary"))
	}
	if slices.Contains(*scopes, "puppetdb") && applied.DatabaseHost != applied.Primary {
		return errors.New("PuppetDB's database is on another node, so the scope puppetdb is not supported here")
	}
	record(eventLog, "backup %s %s", flags.Arg(0), strings.Join(*scopes, ","))
	switch {
	case flags.Arg(0) == "create" && flags.NArg() == 1:
		return createBackup(filepath.Join(*dir, *name), *scopes)
	case flags.Arg(0) == "restore" && flags.NArg() == 2:
		return restoreBackup(flags.Arg(1), *scopes, applied)
	}
	return unsupported("puppet-backup", flags.Args())
}

func createBackup(path string, scopes []string) error {
	conf, err := loadPuppetConfig("agent")
	if err != nil {
		return err
	}
	if !slices.Equal(scopes, []string{"certs"}) && !listening(postgresPort) {
		return errors.New("the databases cannot be dumped, since PostgreSQL is not running")
	}
	hold("backup")
	content, err := filesOf(conf, scopes)
	if err != nil {
		return err
	}
	described := about{Release: installedRelease(), Primary: conf.get("certname"), Scopes: scopes}
	content["/"+aboutFile], _ = json.Marshal(described) // It is plain data.
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o640, Size: int64(len(content[name]))}))
		_, writeErr := archive.Write(content[name])
		err = errors.Join(err, writeErr)
	}
	if err := errors.Join(err, archive.Close(), zipped.Close(), os.WriteFile(path, packed.Bytes(), 0o600)); err != nil {
		return err
	}
	fmt.Println("Backup created (pecdm stand-in):", path)
	return nil
}

func readBackup(path string) (content files, made about, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, made, err
	}
	defer file.Close()
	zipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, made, err
	}
	content, archive := files{}, tar.NewReader(zipped)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return content, made, json.Unmarshal(content["/"+aboutFile], &made)
		}
		if err == nil {
			content["/"+header.Name], err = io.ReadAll(archive)
		}
		if err != nil {
			return nil, made, err
		}
	}
}

func restoreBackup(path string, scopes []string, applied catalog) error {
	content, made, err := readBackup(path)
	if err != nil {
		return fmt.Errorf("%s is not a backup: %w", path, err)
	}
	if made.Release != installedRelease() {
		return fmt.Errorf("the backup is of PE %s, and PE %s is installed", made.Release, installedRelease())
	}
	if slices.ContainsFunc(scopes, func(scope string) bool { return !slices.Contains(made.Scopes, scope) }) {
		return fmt.Errorf("the backup has only the scopes %s", strings.Join(made.Scopes, ","))
	}
	conf, err := loadPuppetConfig("agent")
	if err != nil {
		return err
	}
	for _, unit := range applied.units() {
		if err := systemd.Control("stop", unit); err != nil {
			return err
		}
	}
	if err := putBack(conf, content, scopes); err != nil {
		return err
	}
	hold("restore")
	if err := takeOwnName(applied.Primary, made.Primary); err != nil {
		return err
	}
	if err := configure(); err != nil {
		return err
	}
	fmt.Println("Backup restored (pecdm stand-in)")
	return nil
}

// putBack replaces all that the node has of those scopes.
func putBack(conf puppetConfig, content files, scopes []string) error {
	old, err := filesOf(conf, scopes)
	for path := range old {
		err = errors.Join(err, os.Remove(path))
	}
	if slices.Contains(scopes, "certs") {
		err = errors.Join(err, os.RemoveAll(caDatabase))
	}
	for path, text := range content {
		if slices.Contains(scopes, scopeOf(conf, path)) {
			err = errors.Join(err, writeFile(path, string(text), 0o640))
		}
	}
	return errors.Join(err, os.MkdirAll(authority{conf}.path("csrdir"), 0o755), writeFile(restoredFile, rand.Text(), 0o644))
}

// takeOwnName has what was restored name this machine, which gets a certificate if the backup's primary had another name.
func takeOwnName(own, former string) error {
	if own == former {
		return nil
	}
	conf, confErr := loadPuppetConfig("agent")
	pe, peErr := loadPEConf(peConfFile)
	if err := errors.Join(confErr, peErr); err != nil {
		return err
	}
	pe.all[masterKey] = fmt.Appendf(nil, "%q", own)
	return errors.Join(conf.set("main", "certname", own), conf.set("main", "server", own), pe.install(peConfFile),
		console.RenamePrimary(consoleDir, own), authority{conf}.bootstrap(pe.altNames))
}

// configure is `puppet infrastructure configure --no-recover`: the installer's catalog, from pe.conf alone.
func configure() error {
	i := &installer{release: installedRelease()}
	var confErr, peErr error
	i.puppet, confErr = loadPuppetConfig("agent")
	i.conf, peErr = loadPEConf(peConfFile)
	if err := errors.Join(confErr, peErr); err != nil {
		return err
	}
	wanted := i.catalog()
	wanted.DatabaseHost = cmp.Or(i.conf.puppetDBDatabase, wanted.Primary)
	return wanted.apply(os.Stdout).err
}
