package tf

import (
	"strings"
	"testing"
)

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		pattern, address string
		covers           bool
	}{
		{"*.db", "terraform_data.db", true},
		{"*.db", "terraform_data.db[2]", true},
		{"*.db", "module.db.terraform_data.db", true},
		{"*.db", `module.db["a.b"].module.db[0].terraform_data.db["]"]`, true},
		{"*.db", "module.dbs.terraform_data.db", true},
		{"*.db", "module.db.terraform_data.cache", false},
		{"*.db", "module.db[0].terraform_data.cache", false},
		{"*.db", `terraform_data.cache["x.db[0]"]`, false},
		{"*.db", "terraform_data.db2", false},
		{"*.db", "data.aws_instance.db", false},
		{"*.server[1]", "module.pe.aws_instance.server[1]", true},
		{"*.server[1]", "aws_instance.server[10]", false},
		{"*.server[1]", `aws_instance.server["1"]`, false},
		{"module.db", `module.db["a"].terraform_data.main`, true},
		{"module.db", "module.db2.terraform_data.main", false},
		{"module.db", "module.outer.module.db.terraform_data.main", false},
		{"module.db.terraform_data.main", "module.db[0].terraform_data.main[1]", true},
		{"module.db[1].terraform_data.main", "module.db[0].terraform_data.main", false},
		{`terraform_data.db[ "a" ]`, `terraform_data.db["a"]`, true},
		{`terraform_data.db["\u003c"]`, `terraform_data.db["<"]`, true},
		{"terraform_data.db[0]", "terraform_data.db", false},
		{"terraform_data.db", "module.a.terraform_data.db", false},
		{"aws_instance", "aws_instance.server[0]", true},
	} {
		if got := Covers(c.pattern, c.address); got != c.covers {
			t.Errorf("%s covers %s: got %v", c.pattern, c.address, got)
		}
	}
}

func TestWhatIsNoAddress(t *testing.T) {
	for _, text := range []string{"", "*", "*.", "*.a.b", "a.*", "a.b[", "a.b[c]", "a.b[0][1]", "a.b[*]", "a b", "a..b"} {
		if _, err := ParseAddress(text); err == nil || !strings.Contains(err.Error(), "is not an address") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
