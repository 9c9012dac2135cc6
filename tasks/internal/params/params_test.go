package params

import (
	"fmt"
	"strings"
	"testing"

	"pecdm/runner/value"
)

// expect takes "" to mean no error.
func expect(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

func hash(t *testing.T, text string) *value.Hash {
	parsed, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return parsed.(*value.Hash)
}

func TestUpgradePaths(t *testing.T) {
	for _, c := range [][3]string{
		{"2019.7.0", "2019.8.12", ""},
		{"2019.8.10", "2021.7.9", "to 2019.8.12 first"},
		{"2019.8.12", "2021.7.9", ""},
		{"2019.8.12", "2023.8.0", "latest 2021.7 first"},
		{"2021.4.0", "2023.8.0", "latest 2021.7 first"},
		{"2021.7.0", "2023.8.10", ""},
		{"2023.7.0", "2025.0.0", "latest 2023.8 first"},
		{"2023.8.9", "2023.8.10-rc1", ""},
		{"2023.8.10", "2025.6.0", ""},
		{"2023.8.10", "2023.8.9", "no way down"},
	} {
		expect(t, c[0]+" to "+c[1], CheckPath(c[0], c[1], false), c[2])
	}
	expect(t, "a permitted skip", CheckPath("2021.7.0", "2025.6.0", true), "")
	expect(t, "a permitted downgrade", CheckPath("2025.6.0", "2021.7.0", true), "no way down")
}

func TestChangesThatCannotBeApplied(t *testing.T) {
	const large = `"provider": "aws", "architecture": "large", "compiler_count": 2, "lb_ip_mode": "private"`
	for _, c := range [][3]string{
		{`"architecture": "standard"`, large + `, "replica": true`, ""},
		{large, `"architecture": "standard"`, ""},
		{large, large + `, "disable_lb": false`, ""},
		{large, large + `, "disable_lb": true`, "'disable_lb'"},
		{large, large + `, "lb_ip_mode": "public"`, "'lb_ip_mode'"},
		{large, large + `, "domain_name": "example.com"`, "'domain_name'"},
		{large + `, "replica": true`, large, "'replica'"},
		{`"architecture": "xlarge"`, large, "'architecture'"},
		{`"provider": "existing"`, `"provider": "existing", "primary_postgresql_host": "db"`, "'primary_postgresql_host'"},
		{`"extra_peadm_params": {"pe_conf_data": {"a": 1}}`, `"extra_peadm_params": {"pe_conf_data": {"a": 2, "b": 1}}`, ""},
		{`"extra_peadm_params": {"pe_conf_data": {"a": 1}}`, ``, "'a' in 'pe_conf_data' would stay"},
		{`"extra_peadm_params": {"license_key_file": "f"}`, `"extra_peadm_params": {"license_key_content": "c"}`, ""},
		{``, `"extra_peadm_params": {"code_manager_auto_configure": true}`, ""},
		{``, `"extra_peadm_params": {"code_manager_auto_configure": false}`, "'code_manager_auto_configure'"},
	} {
		expect(t, fmt.Sprintf("{%s} to {%s}", c[0], c[1]), CheckChange(hash(t, "{"+c[0]+"}"), hash(t, "{"+c[1]+"}")), c[2])
	}
}

func TestSecretsLeaveTheOptionsAndComeBack(t *testing.T) {
	const extra = `{"r10k_remote":"https://me:s3cret@git.example.com/c.git","final_agent_state":"running",` +
		`"ldap_config":{"port":636,"password":"s3cret"},"pe_conf_data":{"a::database_password":"s3cret","a::b":{"c":true},` +
		`"a::list":["running",null,"https://s3cret@example.com",[{"port":1,"password":"s3cret"}]],"a::secret":["s3cret"]},"license_key_content":"s3cret"}`
	given := Normalise(hash(t, `{"extra_peadm_params":`+extra+`}`))
	shown := string(value.JSON(given))
	if strings.Contains(shown, "s3cret") || !strings.Contains(shown, "running") {
		t.Errorf("it shows as %s", shown)
	}
	for name, parameters := range map[string]*value.Hash{"provision": given, "upgrade": ForUpgrade(given, nil, Normalise(hash(t, `{"extra_peadm_params":{}}`)))} {
		if whole := value.Reveal(OptionsOf(parameters).Hash); !Same(whole, hash(t, extra)) {
			t.Errorf("%s gets %s", name, value.JSON(whole))
		}
	}
	if replaced := given.Merge(Normalise(hash(t, `{"extra_peadm_params":{}}`))); OptionsOf(replaced).Len() > 0 {
		t.Errorf("new options kept %v of the old", OptionsOf(replaced).Keys())
	}
}

func TestAStandardDeploymentTakesNoNewCompilerCount(t *testing.T) {
	remembered := hash(t, `{"architecture": "standard", "compiler_count": 3}`)
	for given, want := range map[string]string{
		`{"compiler_count": 4}`:                          "architecture=large compiler_count=4",
		`{"compiler_count": 3}`:                          "",
		`{"compiler_count": 0}`:                          "",
		`{"compiler_count": 4, "architecture": "large"}`: "",
	} {
		expect(t, given, CheckCompilers(remembered, hash(t, given), remembered.Merge(hash(t, given))), want)
	}
}

func TestAMirrorsCredentialsAreSecret(t *testing.T) {
	given := Normalise(hash(t, `{"mirror": {"url": "https://me:s3cret@m.example.com/pe", "key_url": "https://m.example.com/a@b"}}`))
	if shown := string(value.JSON(given)); strings.Contains(shown, "s3cret") || !strings.Contains(shown, "https://m.example.com/pe") {
		t.Errorf("it shows as %s", shown)
	}
	for _, c := range []struct {
		parameters *value.Hash
		key, want  string
	}{
		{given, "url", "https://me:s3cret@m.example.com/pe"},
		{given, "key_url", "https://m.example.com/a@b"},
		{given.Merge(Normalise(hash(t, `{"mirror": {"url": "https://other.example.com"}}`))), "url", "https://other.example.com"},
	} {
		if got := value.Text(value.Reveal(MirrorURL(c.parameters, c.parameters.Hash("mirror"), c.key))); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestWhatAnUpgradeIsGiven(t *testing.T) {
	remembered := hash(t, `{"installer_tarball": "/old", "extra_peadm_params": {"pe_conf_data": {"a": 1}}}`)
	first := ForUpgrade(remembered, nil, hash(t, `{"installer_tarball": "/new", "mirror": {"url": "http://m"}, "extra_peadm_params": {"pe_conf_data": {"b": 2}}}`))
	for _, c := range []struct {
		begun       *value.Hash
		given, want string
	}{
		{nil, `{}`, `[null,null,{"pe_conf_data":{"a":1}}]`},
		{first, `{}`, `["/new",{"url":"http://m"},{"pe_conf_data":{"a":1,"b":2}}]`},
		{first, `{"mirror": null, "extra_peadm_params": {"pe_installer_source": "http://s"}}`, `[null,null,{"pe_conf_data":{"a":1,"b":2},"pe_installer_source":"http://s"}]`},
	} {
		all := ForUpgrade(remembered, c.begun, hash(t, c.given))
		if got := string(value.JSON(value.Array{all.Get("installer_tarball"), all.Get("mirror"), all.Get(Extra)})); got != c.want {
			t.Errorf("%s: got %s, want %s", c.given, got, c.want)
		}
	}
}

func TestAnUnprovenPoolIsNotRemembered(t *testing.T) {
	wanted := hash(t, `{"extra_peadm_params": {"compiler_pool_address": "new", "uploaddir": "/u"}}`)
	for remembered, want := range map[string]string{
		`{}`:                               `{"uploaddir": "/u"}`,
		`{"compiler_pool_address": "old"}`: `{"compiler_pool_address": "old", "uploaddir": "/u"}`,
	} {
		if got := WithPoolOf(hash(t, `{"extra_peadm_params": `+remembered+`}`), wanted).Get(Extra); !Same(got, hash(t, want)) {
			t.Errorf("after %s: got %s", remembered, value.JSON(got))
		}
	}
}

func TestUpgradesThatCopyTheDatabases(t *testing.T) {
	for path, want := range map[[2]string]bool{
		{"2019.8.12", "2021.7.9"}: true, {"2021.7.9", "2023.8.10"}: false, {"2023.8.10", "2025.10.0"}: false,
		{"2023.8.10", "2025.11.0"}: true, {"2025.6.0", "2026.0.1"}: true, {"2025.12.1", "2026.0.1"}: false,
	} {
		if got := MigratesPostgreSQL(path[0], path[1]); got != want {
			t.Errorf("%v: got %t", path, got)
		}
	}
}
