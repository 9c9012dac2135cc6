package tf

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// State is a state file as Terraform stores it. The terraform-json library
// cannot read that: it knows only what 'terraform show' prints.
//
// A is the type that each object's attributes are decoded into. States can be
// large, so a caller that needs few attributes names a struct with only those.
type State[A any] struct {
	// Version is that of the format. Every Terraform since 0.12 writes version 4.
	Version int
	Lineage string
	Serial  int64
	// Resources is set from version 4 on.
	Resources []Resource[A]
	// Modules is set before version 4. Its resources are keyed as TYPE.NAME or TYPE.NAME.INDEX.
	Modules []struct {
		Resources map[string]struct {
			Primary struct{ Attributes A }
		}
	}
}

// Resource is a resource block or a data block, with the objects that it stands for.
type Resource[A any] struct {
	// Module is an address such as "module.network", and is empty for the root module.
	Module string
	// Mode is "managed" or "data".
	Mode       string
	Type, Name string
	Instances  []Instance[A]
}

// Instance is one object of a resource.
type Instance[A any] struct {
	// Key is a number under count, a string under for_each, and otherwise nil.
	Key json.RawMessage `json:"index_key"`
	// Status is "tainted" or empty.
	Status string
	// Deposed is set for an object that has been replaced, and only awaits its deletion.
	Deposed    string
	Attributes A
	// FlatAttributes stands in for Attributes until a provider has upgraded an object from an older state.
	FlatAttributes A `json:"attributes_flat"`
}

// ParseState reads a state of any version.
func ParseState[A any](data []byte) (State[A], error) {
	var state State[A]
	if err := json.Unmarshal(data, &state); err != nil {
		return State[A]{}, err
	}
	if state.Version == 0 {
		return State[A]{}, errors.New("it has no version, so it is not a Terraform state")
	}
	return state, nil
}

// Managed reports whether Terraform makes and deletes the resource's objects. It only reads those of a data block.
func (r Resource[A]) Managed() bool { return r.Mode == "managed" }

// Address is the resource's address as Terraform prints it, such as "module.network.data.aws_vpc.existing".
func (r Resource[A]) Address() string {
	address := r.Type + "." + r.Name
	if r.Mode == "data" {
		address = "data." + address
	}
	return strings.TrimPrefix(r.Module+"."+address, ".")
}

// Index ends the object's address as Terraform prints it. The state has it as JSON, which escapes other characters.
func (i Instance[A]) Index() string {
	var text string
	switch {
	case i.Key == nil:
		return ""
	case json.Unmarshal(i.Key, &text) == nil:
		return "[" + keyText(cty.StringVal(text)) + "]"
	}
	return "[" + string(i.Key) + "]"
}
