//go:build long

package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	listedName   = regexp.MustCompile(`(?m)^  ([a-z]+)  `)
	exampleLines = regexp.MustCompile(`(?s)\nExamples:\n(.*?)(\n\n|$)`)
	pecdmCommand = regexp.MustCompile(`(?m)(^|[ (])pecdm `)
	// onMachines matches the commands whose examples take turns on one deployment, since making one is slow.
	onMachines = regexp.MustCompile(`^ (upgrade|backup( list)?|restore|failover|renew|stop|start|roll|status|logs|output|ssh|sandbox \w+|` +
		`state (show|history|import|forget|unlock|restore))$`)
)

// startingPoints make the deployment that a page takes for granted.
func startingPoints() map[string]string {
	const standard = "pecdm provision provider=local\n"
	const broken = standard + "pecdm ssh primary -- systemctl stop pe-puppetdb\n"
	return map[string]string{
		"status.md": standard, "change.md": standard, "upgrade.md": standard, "backups.md": standard, "stop-and-patch.md": standard,
		"recovery.md": broken, "output.md": broken,
		"README.md":       "PECDM_STANDIN_FAIL=1 " + standard,
		"certificates.md": "pecdm provision provider=local architecture=large\n",
	}
}

func TestManualsCommandsRun(t *testing.T) {
	need(t, haveTerraform())
	need(t, haveSandbox())
	t.Parallel()
	for path, text := range pages(t) {
		var page script
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			language, code := block[1], block[2]
			switch {
			case language == "yaml":
				page.saveIfNamed(code)
			case language == "console":
				page.addSession(code)
			case !pecdmCommand.MatchString(code) || strings.Contains(code, "go test"):
			case strings.Contains(code, "state migrate"):
				// It starts from a deployment in a folder, whatever the page did before.
				t.Run(filepath.Base(path), func(t *testing.T) { runExample(t, code) })
			default:
				page.code += code
			}
		}
		if page.code == "" {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			out, err := tryExample(t, startingPoints()[filepath.Base(path)]+page.code)
			if err == nil {
				err = page.compare(string(out))
			}
			if err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func TestEveryCommandHasExamplesThatRun(t *testing.T) {
	need(t, haveTerraform())
	need(t, haveSandbox())
	t.Parallel()
	var provision, between, destroy string
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		help, err := exec.Command(binary, append(strings.Fields(queue[0]), "--help")...).Output()
		if err != nil {
			t.Fatal(queue[0], err)
		}
		_, commands, isGroup := strings.Cut(string(help), "\nCommands:\n")
		commands, _, _ = strings.Cut(commands, "\n\n")
		for _, name := range listedName.FindAllStringSubmatch(commands, -1) {
			queue = append(queue, queue[0]+" "+name[1])
		}
		examples := exampleLines.FindStringSubmatch(string(help))
		switch {
		case examples == nil && !isGroup:
			t.Errorf("pecdm%s has no example", queue[0])
		case examples == nil, queue[0] == " completion":
		case queue[0] == " provision":
			provision = examples[1] + "\n"
		case queue[0] == " destroy":
			destroy = examples[1] + "\n"
		case onMachines.MatchString(queue[0]):
			between += examples[1] + "\n"
		default:
			t.Run("pecdm"+queue[0], func(t *testing.T) { runExample(t, examples[1]) })
		}
	}
	t.Run("on machines", func(t *testing.T) { runExample(t, provision+between+destroy) })
}

func TestManualsCommandsRunOnlyIfRight(t *testing.T) {
	need(t, haveTerraform())
	t.Parallel()
	for _, mistake := range []string{
		"pecdm status --stat s3://acme-infra/pe",
		"pecdm state migrat s3://acme-infra/pe",
		"pecdm status",
		"pecdm provision provider=aws cloud_regoin=eu-west-1 'firewall_allow=[\"203.0.113.7/32\"]'",
		"pecdm provision provider=existing primary_host=pe1.example.com ssh_usr=deploy",
		"pecdm adopt ~/puppetlabs-pecdm pe_release=2021.7.1",
		"PECDM_STANDIN_FAIL=1 pecdm provision provider=locl",
		"pecdm plan graph provision --formt dot | cat",
	} {
		if out, err := tryExample(t, mistake); err == nil || !strings.Contains(string(out), "This example failed") {
			t.Errorf("%s: got %v\n%s", mistake, err, out)
		}
	}
}
