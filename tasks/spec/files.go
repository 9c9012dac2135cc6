package spec

// These are the files that pecdm puts beside a Terraform module's own.
const (
	// BackendFile points Terraform at a shared deployment's bucket.
	BackendFile = "pecdm_backend.tf.json"
	// StampFile holds the module's digest.
	StampFile = ".pecdm-module"
	// ListFile names the module's files, which alone a newer module may remove.
	ListFile = ".pecdm-files"
)
