package adopt

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pecdm/runner/value"
	"pecdm/tasks/internal/tf"
)

func write(t *testing.T, file, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// lay puts a sample state in the checkout, with each pair of edits made to it,
// beside a module of empty blocks. It returns the module's folder.
func lay(t *testing.T, checkout, provider string, edits ...string) string {
	t.Helper()
	dir := filepath.Join(checkout, ".terraform", provider+moduleSuffix)
	sample, err := os.ReadFile(filepath.Join("..", "..", "testdata", "original", provider+".tfstate.json"))
	if err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, stateFile), strings.NewReplacer(edits...).Replace(string(sample)))
	overlay, err := overlayFor(cloud{name: provider})
	if err != nil {
		t.Fatal(err)
	}
	for name, data := range overlay {
		if stem, ok := strings.CutSuffix(name, "_override.tf"); ok {
			var code tf.Code
			if err := code.Add(name, data); err != nil {
				t.Fatal(err)
			}
			var empty strings.Builder
			for _, block := range code.Blocks {
				empty.WriteString(block + " {}\n")
			}
			write(t, filepath.Join(dir, path.Dir(name), "empty_"+path.Base(stem)+".tf"), empty.String())
		}
	}
	if provider != "azure" {
		write(t, filepath.Join(dir, "variables.tf"), `variable "disable_lb" {}`)
	}
	return dir
}

func hash(t *testing.T, text string) *value.Hash {
	t.Helper()
	h := value.NewHash()
	if err := h.UnmarshalJSON([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return h
}

func recoverIn(t *testing.T, dir, given string) (*Recovery, error) {
	t.Helper()
	o, err := Open(dir, "")
	if err != nil {
		return nil, err
	}
	return o.Recover(hash(t, given))
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want %q", err, text)
	}
}

func TestRecover(t *testing.T) {
	for _, c := range []struct {
		name, provider, given, want, account, machines string
		edits                                          []string
	}{{
		name: "aws", provider: "aws", given: `{"version": "2021.7.1", "firewall_allow": ["198.51.100.0/24", "203.0.113.7/32"]}`, account: "123456789012",
		want: `{"architecture": "large", "replica": true, "compiler_count": 2, "node_count": 0, "cluster_profile": "production", "project": "demo",
			"cloud_region": "eu-west-2", "instance_image": "679593333241/Rocky-8*/abc123", "subnet": ["subnet-b", "subnet-a"], "disable_lb": false,
			"lb_ip_mode": "public", "firewall_allow": ["203.0.113.7/32", "198.51.100.0/24"], "domain_name": null, "version": "2021.7.1",
			"extra_terraform_vars": {"tags": {"lifetime": "2d"}}}`,
		machines: "primary=ip-10-138-1-4.eu-west-2.compute.internal replica=ip-10-138-2-4.eu-west-2.compute.internal compiler-1=ip-10-138-2-5.eu-west-2.compute.internal",
	}, {
		name: "google", provider: "google", given: `{}`, account: "acme",
		want: `{"architecture": "xlarge", "replica": false, "compiler_count": 1, "cluster_profile": "development", "project": "acme", "cloud_region": "europe-west2",
			"ssh_user": "ops", "instance_image": "almalinux-cloud/almalinux-8-v20231010", "disable_lb": true, "firewall_allow": ["203.0.113.7/32"], "domain_name": null,
			"ssh_ip_mode": null, "extra_terraform_vars": {"metadata": {"enable-oslogin": "FALSE"}, "labels": {"team": "ops"}}}`,
		machines: "primary=pe-server-c0ffee-0.europe-west2-b.c.acme.internal database-0=pe-psql-c0ffee-0.europe-west2-b.c.acme.internal " +
			"compiler-0=pe-compiler-c0ffee-0.europe-west2-b.c.acme.internal",
	}, {
		name: "google in a shared VPC", provider: "google", account: "acme",
		given: `{"instance_image": "almalinux-cloud/almalinux-8", "firewall_allow": ["10.0.0.0/8"], "cluster_profile": "user"}`,
		edits: []string{`[{"nat_ip": "192.0.2.1"}]`, `[]`, `"pe_default"`, `"other"`, `"resources": [`,
			`"resources": [{"mode": "data", "type": "google_compute_subnetwork", "name": "existing", "instances": [{"attributes": {"name": "shared", "project": "host"}}]},`},
		want: `{"subnet": "shared", "subnet_project": "host", "ssh_ip_mode": "private", "instance_image": "almalinux-cloud/almalinux-8",
			"firewall_allow": ["10.0.0.0/8"], "cluster_profile": "user"}`,
	}, {
		name: "azure", provider: "azure", account: "00000000-0000-0000-0000-000000000001",
		given: `{"cloud_region": "UK South", "instance_image": "RedHat:RHEL:8-lvm-gen2:latest", "extra_terraform_vars": {"domain_name": "example.com"}}`,
		want: `{"architecture": "standard", "compiler_count": null, "node_count": 1, "project": "acme", "cloud_region": "uksouth", "ssh_user": "ops",
			"instance_image": {"instance_image": "RedHat:RHEL:8-lvm-gen2:latest", "image_plan": ""}, "domain_name": "example.com", "firewall_allow": [],
			"ssh_ip_mode": "private", "extra_terraform_vars": {"tags": {"team": "ops"}}}`,
		machines: "primary=pe-server-0-c0ffee.example.com agent-0=pe-node-0-c0ffee.example.com",
	}, {
		name: "azure with its own names and a plan", provider: "azure", given: `{}`, account: "00000000-0000-0000-0000-000000000001",
		edits: []string{"example.com", "abc.xx.internal.cloudapp.net", `"plan": []`, `"plan": [{"name": "n", "product": "p", "publisher": "q"}]`},
		want:  `{"domain_name": null, "instance_image": {"instance_image": "RedHat:RHEL:8-lvm-gen2:latest", "image_plan": "n:p:q"}}`,
	}} {
		t.Run(c.name, func(t *testing.T) {
			r, err := recoverIn(t, lay(t, t.TempDir(), c.provider, c.edits...), c.given)
			if err != nil {
				t.Fatal(err)
			}
			for name, want := range hash(t, c.want).All() {
				if got := value.JSON(r.Parameters.Get(name)); string(got) != string(value.JSON(want)) {
					t.Errorf("%s is %s, want %s", name, got, value.JSON(want))
				}
			}
			var found []string
			for _, m := range r.Machines {
				found = append(found, m.Alias+"="+m.Certname)
			}
			if got := strings.Join(found, " "); r.Account != c.account || c.machines != "" && got != c.machines {
				t.Errorf("found %s in account %s", got, r.Account)
			}
		})
	}
}

func TestCertnamesOnAWSWithADomain(t *testing.T) {
	const private, tagged = "ip-10-138-1-4.eu-west-2.compute.internal", "pe-server-0-c0ffee.example.com"
	for _, c := range []struct{ pin, given, want string }{
		{"5.20.1", `{}`, private},
		{"4.19.0", `{}`, tagged},
		{"5.20.1", `{"certnames": "internalDNS"}`, tagged},
		{"3.45.0", `{"certnames": "private_dns"}`, private},
	} {
		dir := lay(t, t.TempDir(), "aws", `"value": "`+private, `"value": "`+tagged)
		write(t, filepath.Join(dir, "main.tf"), `terraform {
			required_providers { aws = { source = "hashicorp/aws", version = "`+c.pin+`" } }
		}`)
		r, err := recoverIn(t, dir, c.given)
		if err != nil {
			t.Fatal(err)
		}
		if got := r.Machines[0].Certname; got != c.want || r.Parameters.Text("domain_name") != "example.com" || r.Parameters.Has("certnames") {
			t.Errorf("%v: the primary is %s, with %s", c, got, value.JSON(r.Parameters))
		}
	}
}

func TestCertnamesElsewhereAreNotIgnoredInSilence(t *testing.T) {
	for provider, want := range map[string]bool{"aws": false, "google": true, "azure": true} {
		r, err := recoverIn(t, lay(t, t.TempDir(), provider), `{"certnames": "private_dns"}`)
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(strings.Join(r.Warnings, "\n"), "certnames has no effect") != want {
			t.Errorf("%s: the warnings are %q", provider, r.Warnings)
		}
	}
}

func TestContradictionsAreRefused(t *testing.T) {
	dir := lay(t, t.TempDir(), "aws")
	otherKey := filepath.Join(t.TempDir(), "other.pub")
	write(t, otherKey, "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8h\n")
	for given, want := range map[string]string{
		`{"replica": false}`:                             "replica is given as false",
		`{"cluster_profile": "user"}`:                    `state shows "production"`,
		`{"domain_name": "example.com"}`:                 "give domain_name=null",
		`{"firewall_allow": ["0.0.0.0/0"]}`:              "firewall_allow is given",
		`{"extra_terraform_vars": {"tags": {"a": "b"}}}`: "give extra_terraform_vars=null",
		`{"module_dir": "mine"}`:                         "remove 'module_dir'",
		`{"certnames": "public_dns"}`:                    "must be private_dns or internalDNS",
		`{"certnames": true}`:                            "must be private_dns or internalDNS",
		`{"ssh_pub_key_file": "` + otherKey + `"}`:       "shows another key",
	} {
		_, err := recoverIn(t, dir, given)
		wantError(t, err, want)
	}
}

func TestUnfitStateIsRefused(t *testing.T) {
	for _, c := range []struct{ provider, old, now, want string }{
		{"aws", `"resources": [`, `"resources": [[`, "is damaged"},
		{"aws", `"version": 4`, `"version": 3`, "has format 3"},
		{"aws", `"managed"`, `"data"`, "holds no resources"},
		{"aws", `"server"`, `"other"`, "has no primary"},
		{"aws", `"public_key"`, `"other"`, "public key"},
		{"aws", `"arn"`, `"other"`, "which account"},
		{"google", `"internalDNS"`, `"other"`, "is called"},
		{"azure", `"instances": []`, `"instances": [{"index_key": 0}]`, "Windows agents"},
	} {
		_, err := recoverIn(t, lay(t, t.TempDir(), c.provider, c.old, c.now), `{}`)
		wantError(t, err, c.want)
	}
}

func TestUnfitModuleIsRefused(t *testing.T) {
	for file, c := range map[string][2]string{
		stateFile:            {"", "is damaged"},
		"backend.tf":         {"terraform {\n  backend \"s3\" {}\n}\n", "has a backend"},
		"backend.tf.json":    {`{"terraform": {"backend": {"s3": {}}}}`, "has a backend"},
		"broken.tf":          {"terraform {\n", "broken.tf:1"},
		"empty_pecdm_aws.tf": {"", "it has no module networking, output pool"},
	} {
		dir := lay(t, t.TempDir(), "aws")
		write(t, filepath.Join(dir, file), c[0])
		_, err := Open(dir, "")
		wantError(t, err, c[1])
	}
}

func TestChoosingAmongProviders(t *testing.T) {
	checkout := t.TempDir()
	lay(t, checkout, "aws")
	lay(t, checkout, "azure", `"managed"`, `"data"`)
	if o, err := Open(checkout, ""); err != nil || o.cloud.name != "aws" {
		t.Fatalf("a destroyed deployment stood in the way: %v", err)
	}
	lay(t, checkout, "google")
	_, err := Open(checkout, "")
	wantError(t, err, "provider=aws or provider=google")

	o, err := Open(checkout, "google")
	if err != nil {
		t.Fatal(err)
	}
	write(t, o.paramsFile(), `{"provider": "aws", "version": "2021.7.1"}`)
	warned := false
	if saved, err := o.Params(func(string) { warned = true }); err != nil || saved.Len() > 0 || !warned {
		t.Errorf("another provider's params.json gave %s, %v; warned: %t", value.JSON(saved), err, warned)
	}
}

func TestOtherStateIsNotOverwritten(t *testing.T) {
	o, err := Open(lay(t, t.TempDir(), "aws"), "")
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "default")
	write(t, filepath.Join(dir, workFolder, stateFile), `{"version": 4}`)
	wantError(t, o.CheckDestination(dir), "holds other Terraform state")
}

// Azure replaces a machine whose key differs by so much as its comment.
func TestOverlayKeepsTheKeyAndFixesWhatTheModuleLacks(t *testing.T) {
	r, err := recoverIn(t, lay(t, t.TempDir(), "azure"), `{}`)
	if err != nil {
		t.Fatal(err)
	}
	whole, err := r.overlaid(hash(t, `{"ssh_user": "ops", "lb_ip_mode": "private"}`))
	if err != nil {
		t.Fatal(err)
	}
	if key := string(whole["pecdm_key.pub"]); !strings.HasSuffix(key, " ops@laptop\n") {
		t.Errorf("the key is %q", key)
	}
	fixed := hash(t, string(whole["pecdm.json"])).Hash("fixed")
	if code, err := whole.code("."); err != nil || !slices.Contains(code.Blocks, "variable lb_ip_mode") {
		t.Errorf("the module has %q, %v", code.Blocks, err)
	}
	if _, copied := whole[stateFile]; copied || fixed.Text("ssh_user") != "ops" || fixed.Text("lb_ip_mode") != "private" {
		t.Errorf("state copied: %t; fixed: %s", copied, value.JSON(fixed))
	}
}

func TestAnEarlierAdoptionGetsNewerFiles(t *testing.T) {
	deployment := t.TempDir()
	dir := filepath.Join(deployment, moduleFolder)
	if err := os.Rename(lay(t, t.TempDir(), "azure"), dir); err != nil {
		t.Fatal(err)
	}
	if err := UpdateOverlay(deployment, "azure"); err != nil {
		t.Fatal(err)
	}
	balancer := filepath.Join(dir, "modules", "loadbalancer")
	if text, err := os.ReadFile(filepath.Join(balancer, "pecdm_sku_override.tf")); !strings.Contains(string(text), `sku = "Standard"`) {
		t.Errorf("got %q, %v", text, err)
	}
	if err := os.Remove(filepath.Join(balancer, "empty_pecdm_sku.tf")); err != nil {
		t.Fatal(err)
	}
	wantError(t, UpdateOverlay(deployment, "azure"), "has no resource azurerm_lb pe_compiler_lb")
}
