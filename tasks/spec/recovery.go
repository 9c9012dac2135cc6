package spec

import (
	"time"

	"pecdm/runner/value"
)

// Fenced is a former primary, which a failover has left in the replica's slot. Its ID is Terraform's, if it has one.
type Fenced struct {
	Name string    `json:"name"`
	ID   string    `json:"id,omitempty"`
	At   time.Time `json:"at"`
}

// Recovery is what a failover or a restore that is under way has set out to do.
type Recovery struct {
	Began time.Time `json:"began"`
	// A failover puts Successor in Predecessor's place. Fenced is set once that one cannot serve.
	Predecessor string `json:"predecessor,omitempty"`
	Successor   string `json:"successor,omitempty"`
	Fenced      bool   `json:"fenced,omitempty"`
	// Data and CA are the locations of the backups that a restore is made from.
	Data string `json:"data,omitempty"`
	CA   string `json:"ca,omitempty"`
	// Early is set while a restore has only changed the roles back. Doomed is the id of the former primary, which it then has to replace.
	Early  bool   `json:"early,omitempty"`
	Doomed string `json:"doomed,omitempty"`
}

// Opposite is the alias that a machine has once the two sides have changed places. So database-0 is always the primary's.
func (a Alias) Opposite() Alias {
	switch a.Role {
	case Primary:
		return Alias{Role: Replica}
	case Replica:
		return Alias{Role: Primary}
	case Database:
		return Alias{Role: Database, Index: 1 - a.Index}
	}
	return a
}

// SwapHosts gives each existing machine that the parameters name the opposite role.
func SwapHosts(parameters *value.Hash) *value.Hash {
	swapped := parameters.Merge(nil)
	for _, from := range All() {
		for _, to := range All() {
			if from.Host.Role != "" && to.Host == from.Host.Opposite() && parameters.Has(from.Name) {
				swapped.Set(to.Name, parameters.Get(from.Name))
			}
		}
	}
	return swapped
}
