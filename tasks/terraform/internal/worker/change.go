package worker

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Action is what a plan does to a resource.
type Action string

const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Import  Action = "import"
	Move    Action = "move"
	Forget  Action = "forget"
)

// Change is one resource in a plan.
type Change struct {
	Address string `json:"address"`
	// Previous is the address that it had, if it moves.
	Previous string `json:"previous,omitempty"`
	// Deposed is the key of an object left over from a replacement.
	Deposed string `json:"deposed,omitempty"`
	Action  Action `json:"action"`
	Tainted bool   `json:"tainted,omitempty"`
	// Leftover is set for an object that the configuration no longer has.
	Leftover bool `json:"leftover,omitempty"`
	// Orphan is the id of an object that a destroy will take into state in order to delete it.
	Orphan string `json:"orphan,omitempty"`
	// Restarts is set for an update during which a machine is off.
	Restarts bool `json:"restarts,omitempty"`
	// Attributes are there only while the change is planned.
	Attributes []Attribute `json:"attributes,omitempty"`
}

// Removes reports whether the change ends an object.
func (c Change) Removes() bool { return c.Action == Delete || c.Action == Replace }

// Makes reports whether the change makes an object.
func (c Change) Makes() bool { return c.Action == Create || c.Action == Replace }

func (c Change) String() string {
	text := string(c.Action) + " " + c.Address
	if c.Deposed != "" {
		text += " (deposed object " + c.Deposed + ")"
	}
	if c.Tainted {
		text += " (tainted)"
	}
	if c.Leftover {
		text += " (left over: no longer in the configuration)"
	}
	if c.Orphan != "" {
		text += " (orphan " + c.Orphan + ": not in state, but it has this deployment's tag; to keep it, remove the tag)"
	}
	if c.Restarts {
		text += " (restarts the machine)"
	}
	return text
}

// few is how many resources a sentence names.
const few = 3

// Describe names a few changes. Of many, it names what an earlier run left
// behind, and counts the rest.
func Describe(changes []Change) string {
	var parts []string
	counts := map[Action]int{}
	for _, change := range changes {
		if len(changes) <= few || change.Tainted || change.Leftover || change.Deposed != "" || change.Orphan != "" {
			parts = append(parts, change.String())
		} else {
			counts[change.Action]++
		}
	}
	for _, action := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[action], " to ", action))
	}
	return strings.Join(parts, ", ")
}

// describeRecurring is the warning for updates that are planned again as soon as they have been applied.
func describeRecurring(updates []Change) string {
	var addresses, names []string
	for _, update := range updates {
		addresses = append(addresses, update.Address)
		for _, attribute := range update.Attributes {
			if !slices.Contains(names, attribute.Name) {
				names = append(names, attribute.Name)
			}
		}
	}
	resources := strings.Join(addresses[:min(len(addresses), few)], ", ")
	if len(addresses) > few {
		resources += fmt.Sprintf(" and %d more", len(addresses)-few)
	}
	return fmt.Sprintf("Terraform applied its plan, and would at once change %s again: %s. Something else sets those attributes, "+
		"or their values differ every time. Give Terraform the same values, as with provision's 'tags', or list them in ignore_changes",
		resources, strings.Join(names, ", "))
}
