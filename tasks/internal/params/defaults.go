package params

import (
	"maps"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

// clouds gives each cloud provider's defaults, by parameter. They are the original pecdm's.
func clouds() map[string]map[string]string {
	return map[string]map[string]string{
		"aws":    {"cloud_region": "us-west-2", "project": "pecdm", "ssh_user": "ec2-user"},
		"google": {"cloud_region": "us-west1"},
		"azure":  {"cloud_region": "westus2"},
	}
}

// openDefaults are those that differ for edition=open: Debian 12, with the login that its image has.
func openDefaults() map[string]map[string]string {
	return map[string]map[string]string{
		"local":  {"ssh_user": "admin"},
		"aws":    {"instance_image": "136693071363/debian-12-amd64-*", "ssh_user": "admin"},
		"google": {"instance_image": "debian-cloud/debian-12"},
		"azure":  {"instance_image": "Debian:debian-12:12-gen2:latest"},
	}
}

// provider is as much of one as the parameters depend on. One that is unknown is reported elsewhere.
type provider struct {
	name     string
	cloud    bool
	defaults map[string]string
}

func providerOf(parameters *value.Hash) provider {
	shape := spec.ShapeOf(parameters)
	chosen := provider{name: shape.Provider, cloud: clouds()[shape.Provider] != nil, defaults: map[string]string{}}
	maps.Copy(chosen.defaults, clouds()[chosen.name])
	if shape.Open {
		maps.Copy(chosen.defaults, openDefaults()[chosen.name])
	}
	return chosen
}

// Complete fills in the provider's defaults, and makes paths mean the same from
// any folder, so that what is remembered says it all.
func Complete(parameters *value.Hash) *value.Hash {
	completed := spec.WithAbsolutePaths(parameters)
	for name, v := range providerOf(parameters).defaults {
		if completed.Has(name) && completed.Get(name) == nil {
			completed.Set(name, value.String(v))
		}
	}
	return completed
}
