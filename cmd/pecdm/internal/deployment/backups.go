package deployment

import (
	"slices"

	"pecdm/cmd/pecdm/internal/store"
)

// BackupPlaces are where backups have gone, the last one first.
func (d *Deployment) BackupPlaces() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.record.BackupPlaces)
}

// AddBackupPlace makes it the last one.
func (d *Deployment) AddBackupPlace(place string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	others := slices.DeleteFunc(d.record.BackupPlaces, func(known string) bool { return known == place })
	d.record.BackupPlaces = append([]string{place}, others...)
	return d.saveRecord()
}

// Encryption is the server-side encryption that the user has chosen, or else that a shared deployment remembers.
func (d *Deployment) Encryption() store.Encryption {
	if d.Shared() {
		return d.bucket.Encryption()
	}
	return d.options.Encryption
}
