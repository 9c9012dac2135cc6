package project

import (
	"fmt"
	"path/filepath"
	"slices"

	"pecdm/runner/value"
)

// ignoredSettings change what Bolt does. Each is given with what happens here.
var ignoredSettings = map[string]string{
	"apply-settings":           "an apply block shows no diffs, and its log is in its result",
	"future":                   "pecdm follows Bolt 4",
	"inventoryfile":            "give --inventoryfile",
	"log":                      "no log is written, so redirect standard error to keep one",
	"plans":                    "'plan show' lists every plan that is not private",
	"plugin-cache":             "plugins run anew for each command",
	"plugin-hooks":             "apply_prep installs Puppet only with the task puppet_agent::install",
	"policies":                 "include the policy's class in an apply block",
	"puppetdb":                 "PuppetDB is not queried",
	"puppetdb-instances":       "PuppetDB is not queried",
	"rerunfile":                "run the same plan again to retry the targets that failed",
	"save-rerun":               "run the same plan again to retry the targets that failed",
	"stream":                   "a step's output is shown once it has ended",
	"tasks":                    "'task show' lists every task that is not private",
	"trusted-external-command": "$trusted['external'] is empty",
}

func (p *Project) checkSettings(file string, config *value.Hash) error {
	for key, setting := range config.All() {
		if here, ignored := ignoredSettings[key]; ignored && value.Truthy(setting) {
			p.warn(fmt.Sprintf("%s: '%s' is ignored; %s", file, key, here))
		}
	}
	if config.Get("format") != nil && !slices.Contains([]string{"human", "json", "rainbow"}, config.Text("format")) {
		return fmt.Errorf("%s: 'format' must be human or json", file)
	}
	return nil
}

// File is the path of bolt-project.yaml, which need not exist. It is empty when there is no project.
func (p *Project) File() string {
	if p.Dir == "" {
		return ""
	}
	return filepath.Join(p.Dir, configFile)
}

// WantsJSON reports whether the project's 'format' is json. It can be asked
// before anything else, since it leaves the project's faults for Open to report.
func WantsJSON(opts Options) bool {
	dir, err := locate(opts)
	if err != nil || dir == "" {
		return false
	}
	config, _ := readConfig(filepath.Join(dir, configFile))
	return config.Text("format") == "json"
}
