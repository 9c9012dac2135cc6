package spec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Role is what a machine does in a deployment.
type Role string

const (
	Primary  Role = "primary"
	Replica  Role = "replica"
	Database Role = "database"
	Compiler Role = "compiler"
	Agent    Role = "agent"
)

// AllRoles lists them.
func AllRoles() []Role { return []Role{Primary, Replica, Database, Compiler, Agent} }

// Alias is a role, and which of the machines with that role is meant. It is what operators call a node.
type Alias struct {
	Role  Role
	Index int
}

func (a Alias) String() string {
	if a.Role == Primary || a.Role == Replica {
		return string(a.Role)
	}
	return fmt.Sprint(a.Role, "-", a.Index)
}

// MarshalText writes it as operators do.
func (a Alias) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads "primary", "compiler-2" and so on.
func (a *Alias) UnmarshalText(text []byte) error {
	role, number, _ := strings.Cut(string(text), "-")
	index, _ := strconv.Atoi(number) // it is compared with the text below
	*a = Alias{Role: Role(role), Index: index}
	if a.String() != string(text) || !slices.Contains(AllRoles(), a.Role) {
		return fmt.Errorf("'%s' is not a node's alias", text)
	}
	return nil
}

// Slot is a place for one machine, which it keeps whatever its role: a resource
// of the Terraform module, such as server[1], or the name of an existing host.
type Slot string

// FirstSlot is where a Terraform module makes the machine that starts out with this alias.
func (a Alias) FirstSlot() Slot {
	switch a.Role {
	case Primary:
		return "server[0]"
	case Replica:
		return "server[1]"
	}
	resource := map[Role]string{Database: "psql", Compiler: "compiler", Agent: "node"}[a.Role]
	return Slot(fmt.Sprintf("%s[%d]", resource, a.Index))
}

// Roles says which role each slot has now. A slot that it lacks has the one that it was made for.
type Roles map[Slot]Alias

// Now gives the present alias of the machine that started out with first.
func (r Roles) Now(first Alias) Alias {
	if alias, recorded := r[first.FirstSlot()]; recorded {
		return alias
	}
	return first
}

// SlotOf gives the slot of the machine that has this alias now.
func (r Roles) SlotOf(alias Alias) Slot {
	for slot, held := range r {
		if held == alias {
			return slot
		}
	}
	return alias.FirstSlot()
}

// Protected lists the machines that hold what cannot be made again.
func Protected() []Alias {
	return []Alias{{Role: Primary}, {Role: Replica}, {Role: Database}, {Role: Database, Index: 1}}
}
