package tf

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Address names a module, a resource or one of its instances, as in module.db["a"].aws_instance.main[0].
type Address []Step

// Step is one name in an address. Key is its index as Terraform writes it, or is empty.
type Step struct{ Name, Key string }

// anyType stands in a pattern for every resource type, in every module.
const anyType = "*"

// ParseAddress reads an address, or a pattern of the form *.NAME.
func ParseAddress(text string) (Address, error) {
	rest, wild := strings.CutPrefix(text, anyType+".")
	traversal, problems := hclsyntax.ParseTraversalAbs([]byte(rest), "", hcl.InitialPos)
	malformed := fmt.Errorf(`'%s' is not an address, as aws_instance.db, aws_instance.db[0], module.db["a"] and *.db are`, text)
	if problems.HasErrors() {
		return nil, malformed
	}
	var address Address
	for _, part := range traversal {
		switch part := part.(type) {
		case hcl.TraverseRoot:
			address = append(address, Step{Name: part.Name})
		case hcl.TraverseAttr:
			address = append(address, Step{Name: part.Name})
		case hcl.TraverseIndex:
			last := &address[len(address)-1]
			if last.Key != "" {
				return nil, malformed
			}
			last.Key = keyText(part.Key)
		}
	}
	switch {
	case !wild:
		return address, nil
	case len(address) > 1:
		return nil, malformed
	}
	return Address{{Name: anyType}, address[0]}, nil
}

func keyText(key cty.Value) string {
	if key.Type() == cty.String {
		return Literal(strconv.Quote(key.AsString()))
	}
	return key.AsBigFloat().Text('f', -1)
}

// Literal keeps Terraform from reading text as a template.
func Literal(text string) string { return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(text) }

func (s Step) String() string {
	if s.Key == "" {
		return s.Name
	}
	return s.Name + "[" + s.Key + "]"
}

func (a Address) String() string {
	parts := make([]string, len(a))
	for i, step := range a {
		parts[i] = step.String()
	}
	return strings.Join(parts, ".")
}

// Block is the address without its indexes, as the configuration has it.
func (a Address) Block() Address {
	block := make(Address, len(a))
	for i, step := range a {
		block[i] = Step{Name: step.Name}
	}
	return block
}

// Resource is the last step of a managed resource's address: its name and index. Other addresses have none.
func (a Address) Resource() (Step, bool) {
	for len(a) >= 2 && a[0].Name == "module" {
		a = a[2:]
	}
	if len(a) != 2 {
		return Step{}, false
	}
	return a[1], true
}

// Covers reports whether a is the other address, or a resource or a module that
// holds it. A step without an index stands for all of its instances.
func (a Address) Covers(other Address) bool {
	if a[0].Name == anyType {
		resource, managed := other.Resource()
		return managed && a[1].covers(resource)
	}
	return len(a) <= len(other) && slices.EqualFunc(a, other[:len(a)], Step.covers)
}

func (s Step) covers(other Step) bool {
	return s.Name == other.Name && (s.Key == "" || s.Key == other.Key)
}

// Covers is Address.Covers for two texts. One that is no address covers only itself.
func Covers(pattern, address string) bool {
	outer, outerErr := ParseAddress(pattern)
	inner, innerErr := ParseAddress(address)
	return pattern == address || outerErr == nil && innerErr == nil && outer.Covers(inner)
}
