package backup

import (
	"bytes"
	"encoding/json"
	"slices"

	"pecdm/tasks/internal/tf"
)

// State is what pecdm reads of a state file.
type State struct {
	// Name is set for a copy.
	Name string
	Data []byte
	// Damaged is set for data that is neither empty nor a state.
	Damaged bool
	Lineage string
	Serial  int64
	Objects []Object
}

// Object is one instance of a managed resource.
type Object struct {
	Address, ID string
	Tainted     bool
	Deposed     string
	// Deployment is the value of its pecdm-deployment tag, if any.
	Deployment string
}

// Marks are the attributes by which an object says what it is, and whose.
type Marks struct {
	ID     json.RawMessage `json:"id"`
	Tags   json.RawMessage `json:"tags"`
	Labels json.RawMessage `json:"labels"`
}

// Deployment is the value of the object's pecdm-deployment tag or label.
func (m Marks) Deployment() string {
	for _, raw := range []json.RawMessage{m.Tags, m.Labels} {
		var tags map[string]string
		if json.Unmarshal(raw, &tags) == nil && tags["pecdm-deployment"] != "" {
			return tags["pecdm-deployment"]
		}
	}
	return ""
}

// Parse reads a state of version 4, which every Terraform since 0.12 writes.
func Parse(data []byte) State {
	state := State{Data: data}
	if len(bytes.TrimSpace(data)) == 0 {
		return state
	}
	file, err := tf.ParseState[Marks](data)
	if err != nil {
		state.Damaged = true
		return state
	}
	state.Lineage, state.Serial = file.Lineage, file.Serial
	for _, resource := range file.Resources {
		if !resource.Managed() {
			continue
		}
		for _, instance := range resource.Instances {
			object := Object{Address: resource.Address() + instance.Index(), Tainted: instance.Status == "tainted",
				Deposed: instance.Deposed, Deployment: instance.Attributes.Deployment()}
			_ = json.Unmarshal(instance.Attributes.ID, &object.ID) // not every resource has one
			state.Objects = append(state.Objects, object)
		}
	}
	return state
}

// Succeeds reports whether the state is an earlier one that has resources, or a later version
// of it. Terraform may give a state a new lineage when it migrates it, so its objects can tell too.
func (s State) Succeeds(earlier State) bool {
	if len(earlier.Objects) == 0 || len(s.Objects) == 0 {
		return false
	}
	if s.Lineage == earlier.Lineage && s.Serial >= earlier.Serial {
		return true
	}
	return !slices.ContainsFunc(earlier.Objects, func(o Object) bool { return !slices.Contains(s.Objects, o) })
}

// Holds reports whether the state has a current object at an address.
func (s State) Holds(address string) bool {
	return slices.ContainsFunc(s.Objects, func(o Object) bool { return o.Address == address && o.Deposed == "" })
}
