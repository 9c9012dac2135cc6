package machines

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gopkg.in/yaml.v3"

	"pecdm/runner"
	"pecdm/runner/journal"
	"pecdm/runner/value"
)

const (
	inventoryFile = "inventory.yaml"
	// keyFile holds the deployment's own key, since Bolt reads keys only from files.
	keyFile = "ssh_key"
	// StagingFolder, in the deployment's, holds what is on its way to the machines.
	StagingFolder = "staging"
)

type inventoryTarget struct {
	Name   string `yaml:"name"`
	Alias  string `yaml:"alias"`
	Config struct {
		SSH struct {
			Host string `yaml:"host"`
			Port int    `yaml:"port,omitempty"`
			User string `yaml:"user,omitempty"`
		} `yaml:"ssh"`
	} `yaml:"config"`
	Vars map[string]string `yaml:"vars"`
}

// inventoryGroup describes its targets, or only names them.
type inventoryGroup[T inventoryTarget | string] struct {
	Name    string `yaml:"name"`
	Targets []T    `yaml:"targets"`
}

type inventory struct {
	Config struct {
		SSH struct {
			PrivateKey   string `yaml:"private-key,omitempty"`
			ProxyJump    string `yaml:"proxyjump,omitempty"`
			RunAs        string `yaml:"run-as"`
			HostKeyCheck *bool  `yaml:"host-key-check,omitempty"`
		} `yaml:"ssh"`
	} `yaml:"config"`
	Groups []any `yaml:"groups"`
}

// isOurs reports whether the inventory at path may be written or removed.
func (m *Machines) isOurs(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return errors.Is(err, fs.ErrNotExist)
	}
	written := ReadWritten(filepath.Dir(path))
	return written.Author == m.Deployment.ID() && !written.edited
}

// writeInventory is the chore that writes a Bolt inventory of the machines, with the original's groups
// and those by role. It gives the file's path.
func (m *Machines) writeInventory(_ context.Context, args []value.Value) (value.Value, error) {
	hashes, err := Hashes(args, 1)
	if err != nil {
		return nil, err
	}
	targets := Targets(hashes[0])
	if len(targets) == 0 {
		return nil, errors.New("expects what the plan pecdm::machines returned")
	}
	body, err := m.inventoryOf(targets)
	if err != nil {
		return nil, err
	}
	usual := filepath.Join(m.InventoryDir, inventoryFile)
	path, content := usual, append(signature(m.Deployment.ID(), body), body...)
	if !m.isOurs(usual) {
		path = filepath.Join(m.Deployment.Dir(), inventoryFile)
	}
	keyPath, key := filepath.Join(m.Deployment.Dir(), keyFile), ownKeyOf(targets[0])

	chore := &runner.Chore{Value: value.String(path)}
	if holds(path, content) && (key == nil || holds(keyPath, key)) {
		return chore, nil
	}
	chore.What = "write the inventory " + path
	chore.Do = func() error {
		if path != usual && !exists(path) {
			m.Warn(fmt.Sprintf("%s is not this deployment's, or has been edited, so the inventory is in %s instead", usual, path))
		}
		// The machines are there either way.
		if err := journal.ReplaceFile(path, content); err != nil {
			m.Warn(fmt.Sprintf("cannot write the inventory %s: %v", path, err))
		}
		if key == nil {
			return nil
		}
		return journal.ReplaceFile(keyPath, key)
	}
	return chore, nil
}

func holds(path string, content []byte) bool {
	held, err := os.ReadFile(path)
	return err == nil && bytes.Equal(held, content)
}

// ownKeyOf is nil unless the machine is reached with the deployment's own key.
func ownKeyOf(target *value.Target) []byte {
	key := target.Settings.Hash("private-key").Get("key-data")
	if key == nil {
		return nil
	}
	return []byte(value.Text(value.Reveal(key)))
}

func (m *Machines) inventoryOf(targets []*value.Target) ([]byte, error) {
	infrastructure, agents := inventoryGroup[inventoryTarget]{Name: infrastructureGroup}, inventoryGroup[inventoryTarget]{Name: agentGroup}
	for _, target := range targets {
		entry := inventoryTarget{Name: target.Name, Alias: target.Label, Vars: map[string]string{"role": target.Vars.Text("role")}}
		port, _ := target.Settings.Get("port").(value.Integer)
		ssh := &entry.Config.SSH
		ssh.Host, ssh.Port, ssh.User = target.Settings.Text("host"), int(port), target.Settings.Text("user")
		group := &infrastructure
		if target.Vars.Text("role") == "agent" {
			group = &agents
		}
		group.Targets = append(group.Targets, entry)
	}
	all := inventory{Groups: []any{infrastructure, agents}}
	for _, name := range Groups() {
		byRole := inventoryGroup[string]{Name: name}
		for _, target := range Select(targets, name) {
			byRole.Targets = append(byRole.Targets, target.Name)
		}
		// An inventory may not give a group the name of a target.
		if !slices.Contains(byRole.Targets, name) {
			all.Groups = append(all.Groups, byRole)
		}
	}
	shared, ssh := targets[0].Settings, &all.Config.SSH
	ssh.PrivateKey, ssh.ProxyJump, ssh.RunAs = shared.Text("private-key"), shared.Text("proxyjump"), shared.Text("run-as")
	if ownKeyOf(targets[0]) != nil {
		ssh.PrivateKey = filepath.Join(m.Deployment.Dir(), keyFile)
	}
	// Machines without an id are the user's own, whose SSH configuration says how their host keys are checked.
	body := &bytes.Buffer{}
	if targets[0].ID != "" {
		ssh.HostKeyCheck = new(false)
		body.WriteString("# Bolt cannot read the host keys that pecdm has pinned, so with this file they are not checked.\n")
	}
	body.WriteString(groupsLine(targets))
	encoder := yaml.NewEncoder(body)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(all), encoder.Close())
	return body.Bytes(), err
}

// Forget removes the inventory of machines that have been destroyed, and what was on its way to them.
func (m *Machines) Forget() error {
	if err := os.RemoveAll(filepath.Join(m.Deployment.Dir(), StagingFolder)); err != nil {
		return err
	}
	if path := filepath.Join(m.InventoryDir, inventoryFile); m.isOurs(path) {
		return os.RemoveAll(path)
	}
	return nil
}
