//go:build cloud

package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"pecdm/tasks/sshtest"
)

// cloudTools returns the folder that .ci/cloud-tools made. moto's addresses are
// made up and providers call metadata addresses, so there must be no way out.
func cloudTools(t testing.TB) string {
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Fatalf("%s is up; run these tests with 'make test-cloud', which gives them a network of their own", i.Name)
		}
	}
	dir := os.Getenv("PECDM_CLOUD_TOOLS")
	if dir == "" {
		t.Fatal("PECDM_CLOUD_TOOLS is not set; run these tests with 'make test-cloud'")
	}
	return dir
}

// moduleCopy copies a built-in module, and gives a function that runs one of the tools there and returns what it printed.
func moduleCopy(t *testing.T, provider string) func(program string, args ...string) string {
	tools, dir := cloudTools(t), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testdata("..", "plans", "terraform", provider))); err != nil {
		t.Fatal(err)
	}
	return func(program string, args ...string) string {
		t.Helper()
		cmd := exec.Command(filepath.Join(tools, "bin", program), args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "TF_CLI_CONFIG_FILE="+filepath.Join(tools, "terraformrc"))
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
		}
		return string(out)
	}
}

// tflint, and the modules' own tests, with the real providers' schemas and mocks.
func TestCloudModules(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"aws", "google", "azure"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			run := moduleCopy(t, provider)
			// Without --init, tflint uses the rules that are built into it, and downloads nothing.
			run("tflint", "--no-color")
			run("terraform", "init", "-no-color")
			run("terraform", "validate", "-no-color")
			if out := run("terraform", "test", "-no-color"); !regexp.MustCompile(`Success! [1-9]\d* passed`).MatchString(out) {
				t.Errorf("no test ran:\n%s", out)
			}
		})
	}
}

// Terraform destroys a resource before those that it depends on. A test file cannot see that order, but the graph shows it.
func TestCloudAzureDeletesCompilersBeforeTheirPlaceInThePool(t *testing.T) {
	t.Parallel()
	run := moduleCopy(t, "azure")
	run("terraform", "init", "-no-color")
	const edge = `"azurerm_linux_virtual_machine.compiler" -> "azurerm_network_interface_backend_address_pool_association.compiler"`
	if graph := run("terraform", "graph"); !strings.Contains(graph, edge) {
		t.Errorf("the graph lacks %s:\n%s", edge, graph)
	}
}

// Deployments with the real AWS provider, against moto. Scenarios have the last release as $RELEASED.
func TestCloudAWS(t *testing.T) {
	released := buildRelease(t)
	cloudScenarios(t, "aws", func(env *testscript.Env, _ string) error {
		env.Setenv("RELEASED", released)
		return nil
	})
}

// cloudScenarios gives each scenario a moto of its own, and then whatever more it needs.
func cloudScenarios(t *testing.T, dir string, more ...func(env *testscript.Env, tools string) error) {
	tools := cloudTools(t)
	scenarios(t, dir, func(env *testscript.Env) error {
		cloud, err := startMoto(env.Defer, tools)
		if err != nil {
			return err
		}
		env.Values["commands"] = map[string]command{"aws": cloud.call, "fault": cloud.fault, "count": cloud.count, "calls": cloud.calls,
			"machine": cloud.machine, "resize": cloud.resize, "policy": cloud.policy}
		for name, v := range map[string]string{
			"PECDM_TERRAFORM": filepath.Join(tools, "bin", "terraform"), "TF_CLI_CONFIG_FILE": filepath.Join(tools, "terraformrc"),
			"AWS_ENDPOINT_URL": cloud.proxy, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true",
			// A provider's socket goes here, and its path must be short.
			"TMPDIR": os.TempDir(),
		} {
			env.Setenv(name, v)
		}
		for _, setup := range more {
			if err := setup(env, tools); err != nil {
				return err
			}
		}
		keys := filepath.Join(env.Getenv("HOME"), ".ssh")
		if err := os.Mkdir(keys, 0o700); err != nil {
			return err
		}
		return exec.Command("ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-N", "", "-f", filepath.Join(keys, "id_rsa")).Run()
	})
}

// moto is an emulated AWS, behind a proxy that can make calls fail.
type moto struct {
	direct, proxy string

	mu     sync.Mutex
	faults map[string]*fault
	seen   map[string]int
	// enforce, if set, is an organisation's policy. It acts before each look at the instances.
	enforce func() error
}

type fault struct {
	status, times, after int
	code                 string
	// applied faults let the call take effect before they report it failed.
	applied bool
}

func startMoto(atEnd func(func()), tools string) (*moto, error) {
	port, err := sshtest.FreePort()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(filepath.Join(tools, "bin", "moto_server"), "-H", "127.0.0.1", "-p", strconv.Itoa(port))
	cmd.Env = append(os.Environ(), "MOTO_AMIS_PATH="+testdata("..", "plans", "terraform", "aws", "tests", "moto-amis.json"))
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	atEnd(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	m := &moto{direct: fmt.Sprint("http://127.0.0.1:", port), faults: map[string]*fault{}, seen: map[string]int{}}
	proxy := httptest.NewServer(m)
	atEnd(proxy.Close)
	m.proxy = proxy.URL
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		response, err := http.Get(m.direct + "/moto-api/")
		if err == nil {
			return m, response.Body.Close()
		} else if time.Now().After(deadline) {
			return nil, err
		}
	}
}

func (m *moto) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	form, _ := url.ParseQuery(string(body))
	target, _ := url.Parse(m.direct)
	forward := httputil.NewSingleHostReverseProxy(target)

	action := form.Get("Action")
	m.mu.Lock()
	m.seen[action]++
	f := m.faults[action]
	failing := f != nil && f.times > 0 && m.seen[action] > f.after
	if failing {
		f.times--
	}
	enforce := m.enforce
	m.mu.Unlock()
	if enforce != nil && action == "DescribeInstances" {
		if err := enforce(); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
	}
	if !failing {
		forward.ServeHTTP(w, r)
		return
	}
	if f.applied {
		forward.ServeHTTP(httptest.NewRecorder(), r)
	}
	w.WriteHeader(f.status)
	failure := fmt.Sprintf("<Error><Code>%s</Code><Message>injected</Message></Error>", f.code)
	switch {
	case action == "GetCallerIdentity":
		failure = "<ErrorResponse>" + failure + "</ErrorResponse>"
	case r.Method == http.MethodPost:
		failure = "<Response><Errors>" + failure + "</Errors></Response>"
	}
	fmt.Fprint(w, failure)
}

// fault ACTION STATUS CODE TIMES[@AFTER] [applied].
func (m *moto) fault(_ *testscript.TestScript, _ bool, args []string) {
	f := &fault{code: args[2], applied: len(args) > 4}
	f.status, _ = strconv.Atoi(args[1])
	times, after, _ := strings.Cut(args[3], "@")
	f.times, _ = strconv.Atoi(times)
	f.after, _ = strconv.Atoi(after)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.faults[args[0]], m.seen[args[0]] = f, 0
}

// calls ACTION COUNT, since its fault was set
func (m *moto) calls(ts *testscript.TestScript, _ bool, args []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if got := strconv.Itoa(m.seen[args[0]]); got != args[1] {
		ts.Fatalf("%s was called %s times, want %s", args[0], got, args[1])
	}
}

func (m *moto) request(ts *testscript.TestScript, action string, parameters ...string) string {
	reply, err := m.send(ts.Getenv("REGION"), action, parameters...)
	ts.Check(err)
	return reply
}

func (m *moto) send(region, action string, parameters ...string) (string, error) {
	service, version := "ec2", "2016-11-15"
	switch action {
	case "AssumeRole":
		service, version = "sts", "2011-06-15"
	case "DescribeLoadBalancers", "DescribeTargetGroups":
		service, version = "elasticloadbalancing", "2015-12-01"
	}
	form := url.Values{"Action": {action}, "Version": {version}}
	for _, parameter := range parameters {
		name, v, _ := strings.Cut(parameter, "=")
		form.Set(name, v)
	}
	request, err := http.NewRequest(http.MethodPost, m.direct, strings.NewReader(form.Encode()))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	scope := region + "/" + service + "/aws4_request"
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/"+scope+", SignedHeaders=host, Signature=x")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %d %s", action, response.StatusCode, reply)
	}
	return string(reply), err
}

// elements gives the text of each XML element of that name.
func elements(reply, name string) []string {
	var texts []string
	for _, match := range regexp.MustCompile("<"+name+">(.*?)</").FindAllStringSubmatch(reply, -1) {
		texts = append(texts, match[1])
	}
	return texts
}

// machine ID TYPE GIGABYTES checks an instance's type, and the size of its disk.
func (m *moto) machine(ts *testscript.TestScript, _ bool, args []string) {
	instance := m.request(ts, "DescribeInstances", "InstanceId.1="+args[0])
	volume := m.request(ts, "DescribeVolumes", "VolumeId.1="+elements(instance, "volumeId")[0])
	if kind, disk := elements(instance, "instanceType")[0], elements(volume, "size")[0]; kind != args[1] || disk != args[2] {
		ts.Fatalf("%s is a %s with %s GB, want a %s with %s", args[0], kind, disk, args[1], args[2])
	}
}

// resize ID TYPE [GIGABYTES] does what an operator would do in the cloud's console. Terraform cannot
// grow that disk afterwards: moto would list both changes where AWS lists the last, and the provider would wait.
func (m *moto) resize(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) > 2 {
		instance := m.request(ts, "DescribeInstances", "InstanceId.1="+args[0])
		m.request(ts, "ModifyVolume", "VolumeId="+elements(instance, "volumeId")[0], "Size="+args[2])
	}
	m.request(ts, "StopInstances", "InstanceId.1="+args[0])
	m.request(ts, "ModifyInstanceAttribute", "InstanceId="+args[0], "InstanceType.Value="+args[1])
	m.request(ts, "StartInstances", "InstanceId.1="+args[0])
}

// policy KEY has every instance in $REGION carry that tag from now on, however often it is removed.
func (m *moto) policy(ts *testscript.TestScript, _ bool, args []string) {
	region := ts.Getenv("REGION")
	m.mu.Lock()
	defer m.mu.Unlock()
	m.enforce = func() error {
		instances, err := m.send(region, "DescribeInstances")
		for _, id := range elements(instances, "instanceId") {
			_, tagErr := m.send(region, "CreateTags", "ResourceId.1="+id, "Tag.1.Key="+args[0], "Tag.1.Value=required")
			err = errors.Join(err, tagErr)
		}
		return err
	}
}

// aws ACTION [NAME=VALUE...] calls the API in $REGION, and prints the reply.
func (m *moto) call(ts *testscript.TestScript, _ bool, args []string) {
	fmt.Fprintln(ts.Stdout(), m.request(ts, args[0], args[1:]...))
}

// count KIND=NUMBER... checks how many of each kind $REGION holds, beyond
// what every account starts with. "count nothing" wants none of any.
func (m *moto) count(ts *testscript.TestScript, _ bool, args []string) {
	kinds := map[string][2]string{
		"instances": {"DescribeInstances", `<name>(pending|running|stopping|stopped)</name>`},
		"keys":      {"DescribeKeyPairs", `<keyName>`},
		"volumes":   {"DescribeVolumes", `<volumeType>`},
		"vpcs":      {"DescribeVpcs", `<isDefault>false`},
		"subnets":   {"DescribeSubnets", `<defaultForAz>false`},
		"groups":    {"DescribeSecurityGroups", `<groupName>pe-`},
		"gateways":  {"DescribeInternetGateways", `pecdm-deployment`},
		"routes":    {"DescribeRouteTables", `pecdm-deployment`},
		"balancers": {"DescribeLoadBalancers", `<LoadBalancerArn>`},
		"pools":     {"DescribeTargetGroups", `<TargetGroupArn>`},
	}
	if args[0] == "nothing" {
		args = nil
		for kind := range kinds {
			args = append(args, kind+"=0")
		}
	}
	for _, arg := range args {
		kind, want, _ := strings.Cut(arg, "=")
		reply := m.request(ts, kinds[kind][0])
		if got := strconv.Itoa(len(regexp.MustCompile(kinds[kind][1]).FindAllString(reply, -1))); got != want {
			ts.Fatalf("%s %s, want %s:\n%s", got, kind, want, reply)
		}
	}
}
