package store

import (
	"errors"
	"fmt"
)

// Backend is the settings of Terraform's S3 backend.
type Backend struct {
	Bucket      string `json:"bucket"`
	Key         string `json:"key"`
	Region      string `json:"region"`
	UseLockfile bool   `json:"use_lockfile"`
	Encrypt     bool   `json:"encrypt,omitempty"`
	KMSKeyID    string `json:"kms_key_id,omitempty"`

	// The rest is for a compatible store, which has none of AWS's other services.
	Endpoints                 map[string]string `json:"endpoints,omitempty"`
	UsePathStyle              bool              `json:"use_path_style,omitempty"`
	SkipCredentialsValidation bool              `json:"skip_credentials_validation,omitempty"`
	SkipRegionValidation      bool              `json:"skip_region_validation,omitempty"`
	SkipRequestingAccountID   bool              `json:"skip_requesting_account_id,omitempty"`
	SkipS3Checksum            bool              `json:"skip_s3_checksum,omitempty"`
}

func (b *bucket) backend() Backend {
	o := b.client.Options()
	settings := Backend{Bucket: b.name, Region: o.Region, UseLockfile: true}
	if o.BaseEndpoint != nil {
		settings.Endpoints, settings.UsePathStyle, settings.SkipS3Checksum = map[string]string{"s3": *o.BaseEndpoint}, true, true
		settings.SkipCredentialsValidation, settings.SkipRegionValidation, settings.SkipRequestingAccountID = true, true, true
	}
	return settings
}

// Backend has Terraform keep the state of the deployment with that id beside
// the store's files. A later deployment of the same name so never meets it.
func (s *S3) Backend(id string) Backend {
	settings := s.backend
	settings.Key = s.prefix + "terraform/" + id + ".tfstate"
	encryption := s.current().Encryption
	settings.Encrypt, settings.KMSKeyID = encryption != "", encryption.key()
	return settings
}

// TerraformState returns that state, or nil, unless a Terraform holds its lock.
func (s *S3) TerraformState(id string) ([]byte, error) {
	key := s.Backend(id).Key
	if lock, err := s.objects.get(s.ctx, key+".tflock"); err == nil {
		return nil, fmt.Errorf("a Terraform holds the lock on its state; wait for it or, if it is dead, give its ID to 'pecdm state unlock': %s", lock.data)
	} else if !errors.Is(err, ErrAbsent) {
		return nil, err
	}
	found, err := s.objects.get(s.ctx, key)
	if errors.Is(err, ErrAbsent) {
		err = nil
	}
	return found.data, err
}

// SetTerraformState replaces that state, or with nil removes it. It is outside
// the head, so the lease is proved first.
func (s *S3) SetTerraformState(id string, data []byte) error {
	key := s.Backend(id).Key
	old, err := s.objects.get(s.ctx, key)
	if err != nil && !errors.Is(err, ErrAbsent) {
		return err
	}
	s.mu.Lock()
	err = s.commit(s.ctx, func(*head) {})
	s.mu.Unlock()
	switch {
	case err != nil:
	case data == nil:
		err = s.objects.remove(s.ctx, key)
	default:
		_, err = s.put(s.ctx, key, data, old.version)
	}
	return err
}
