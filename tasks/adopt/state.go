package adopt

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
)

// The original's child modules, as state names them.
const (
	root         = ""
	instances    = "module.instances"
	networking   = "module.networking"
	loadBalancer = "module.loadbalancer"
)

// state is the original's Terraform state, in format 4.
type state tf.State[*value.Hash]

// object is one instance of a resource.
type object struct {
	*value.Hash
	index int
}

var errEmpty = errors.New("holds no resources: the deployment was destroyed, or never made")

func parseState(data []byte) (*state, error) {
	s, err := tf.ParseState[*value.Hash](data)
	if err != nil {
		return nil, errors.New("is damaged; terraform.tfstate.backup beside it may hold the version before")
	}
	if s.Version != 4 {
		return nil, fmt.Errorf("has format %d, and pecdm reads format 4", s.Version)
	}
	for _, r := range s.Resources {
		if r.Managed() && len(r.Instances) > 0 {
			return (*state)(&s), nil
		}
	}
	return nil, errEmpty
}

// all lists the current objects of a resource, such as "aws_vpc.pe" or "data.aws_vpc.existing", by index.
func (s *state) all(module, resource string) []object {
	address := strings.TrimPrefix(module+"."+resource, ".")
	var found []object
	for _, r := range s.Resources {
		if r.Address() != address {
			continue
		}
		for _, instance := range r.Instances {
			if instance.Deposed == "" {
				o := object{Hash: instance.Attributes}
				_ = json.Unmarshal(instance.Key, &o.index) // without count, it is 0
				found = append(found, o)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b object) int { return a.index - b.index })
	return found
}

// first gives the attributes of a resource's first object, or nil.
func (s *state) first(module, resource string) *value.Hash {
	if found := s.all(module, resource); len(found) > 0 {
		return found[0].Hash
	}
	return nil
}

// count is the count that the resource was given, even if an apply left gaps.
func (s *state) count(module, resource string) int {
	if found := s.all(module, resource); len(found) > 0 {
		return found[len(found)-1].index + 1
	}
	return 0
}

// blocks gives the nested blocks of one name.
func blocks(attributes *value.Hash, name string) []*value.Hash {
	items, _ := attributes.Get(name).(value.Array)
	var found []*value.Hash
	for _, item := range items {
		if h, ok := item.(*value.Hash); ok {
			found = append(found, h)
		}
	}
	return found
}

// block follows a path of nested blocks, taking the first of each. It gives nil for a missing one.
func block(attributes *value.Hash, path ...string) *value.Hash {
	for _, name := range path {
		found := blocks(attributes, name)
		if len(found) == 0 {
			return nil
		}
		attributes = found[0]
	}
	return attributes
}

// texts reads a list, or a single value, as strings.
func texts(v value.Value) []string {
	items, isList := v.(value.Array)
	if !isList && v != nil {
		items = value.Array{v}
	}
	var found []string
	for _, item := range items {
		found = append(found, value.Text(item))
	}
	return found
}

func column(objects []object, name string) []string {
	found := []string{}
	for _, o := range objects {
		found = append(found, o.Text(name))
	}
	return found
}
