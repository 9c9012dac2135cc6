package params

import (
	"fmt"

	"pecdm/runner/document"
	"pecdm/runner/value"
)

const (
	// Extra is the parameter that holds PEADM's options.
	Extra = "extra_peadm_params"
	// The options that pecdm treats apart.
	PoolOption   = "compiler_pool_address"
	sourceOption = "pe_installer_source"
)

// Options are extra_peadm_params, with the secrets among them wrapped.
type Options struct{ *value.Hash }

func OptionsOf(parameters *value.Hash) Options {
	whole, _ := rejoin(parameters.Get(Extra), wrapSecrets(parameters.Get(ExtraSecrets))).(*value.Hash)
	merged := value.NewHash()
	for name, v := range whole.All() {
		if v != nil {
			merged.Set(name, v)
		}
	}
	return Options{merged}
}

// overlay merges maps at every depth.
func overlay(under, over *value.Hash) *value.Hash {
	merged := under.Merge(nil)
	for name, v := range over.All() {
		if inner, isMap := v.(*value.Hash); isMap {
			v = overlay(under.Hash(name), inner)
		}
		merged.Set(name, v)
	}
	return merged
}

// Plain is an option's text, even if it is secret.
func (o Options) Plain(name string) string {
	text, _ := value.Reveal(o.Get(name)).(value.String)
	return string(text)
}

func (o Options) HasFile(name string) bool { return o.Has(name+"_file") || o.Has(name+"_content") }

// Content reads an option that is given as NAME_file or as NAME_content.
func (o Options) Content(name string) ([]byte, error) {
	path := o.Text(name + "_file")
	if path == "" {
		return []byte(o.Plain(name + "_content")), nil
	}
	content, err := document.Read(document.ExpandHome(path))
	if err != nil {
		return nil, value.AsError(fmt.Errorf("parameter '%s': '%s_file': %w", Extra, name, err), "pecdm/bad-input")
	}
	return content, nil
}

// WithPoolOf gives parameters the remembered pool address. Another one is fit
// to be remembered only once the compilers' certificates have been seen.
func WithPoolOf(remembered, parameters *value.Hash) *value.Hash {
	was, options := remembered.Hash(Extra).Get(PoolOption), parameters.Hash(Extra)
	if Same(was, options.Get(PoolOption)) || options == nil {
		return parameters
	}
	options = options.Without(PoolOption)
	if was != nil {
		options.Set(PoolOption, was)
	}
	return parameters.Merge(nil).Set(Extra, options)
}

// ForUpgrade lays what an upgrade is given over what it was begun with, if it was,
// and what is remembered. A tarball that was named for the old version is dropped.
func ForUpgrade(remembered, begun, given *value.Hash) *value.Hash {
	base := remembered.Merge(begun)
	options := OptionsOf(base).Hash
	if begun == nil || given.Has("installer_tarball") || OptionsOf(given).Has(sourceOption) {
		options = options.Without(sourceOption)
	}
	if begun == nil || OptionsOf(given).Has(sourceOption) {
		base.Set("installer_tarball", nil)
	}
	return Conceal(base.Merge(given).Set(Extra, overlay(options, OptionsOf(given).Hash)).Set(ExtraSecrets, nil))
}
