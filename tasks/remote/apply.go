package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"pecdm/runner"
	"pecdm/runner/plan"
	"pecdm/runner/value"
	"pecdm/tasks/project"
	"pecdm/tasks/remote/internal/shell"
)

// The kinds of Action that only plans in the Puppet language have.
const (
	kindApply     = "apply"
	kindApplyPrep = "apply_prep"
)

const blockFile = "block.pp"

// ownModules is the Puppet module that hands a block its data on the target.
//
//go:embed own
var ownModules embed.FS

type apply struct{ *Remote }

func (apply) Syntax() plan.Syntax {
	syntax := puppetSyntax(kindApply, map[string]string{
		kindApply: "String", "file": "Optional[String]", "line": "Optional[Integer]", "variables": "Optional[Hash]"})
	syntax.CodeOnly = true
	return syntax
}

// Validate leaves the code to Puppet.
func (apply) Validate(runner.Call) error { return nil }

func (a apply) Prepare(_ context.Context, call runner.Call) (runner.Work, error) {
	b := block{code: call.Inputs.Text(kindApply), target: call.Target, variables: call.Target.Vars.Merge(call.Inputs.Hash("variables"))}
	if a.Hiera != nil {
		var err error
		b.hierarchy, err = a.Hiera(b.variable)
		if err != nil {
			return nil, err
		}
	}
	modules, err := b.narrow(a.Project)
	if err != nil {
		return nil, err
	}
	a.Secrets.Learn(b.variables)
	value.Walk(value.Array{b.target, b.variables}, func(part value.Value) {
		if target, ok := part.(*value.Target); ok {
			a.Secrets.Learn(value.Array{target.Vars, target.Facts})
		}
	})
	data, err := b.data()
	if err != nil {
		return nil, err
	}
	archive, err := a.Project.Archive(modules)
	if err != nil {
		return nil, err
	}
	// The preamble shares the first line, so that the code keeps the lines that it has in the plan.
	line, _ := call.Inputs.Get("line").(value.Integer)
	code := "type TargetSpec = Boltlib::TargetSpec; boltlib::set_variables() " + strings.Repeat("\n", max(int(line)-1, 0)) + b.code + "\n"
	files, err := blockFiles(code, hieraConfig(b.hierarchy), archive)
	if err != nil {
		return nil, err
	}
	// Facts are left out, since some of them, such as the uptime, are never the same twice.
	sent := fmt.Appendf(nil, "%x %s", sha256.Sum256(archive), value.JSON(data.Without("facts", "target")))
	run := puppetRun{object: kindApply, stdin: value.JSON(data), files: files, sent: sent, interpret: a.readerFor(call).result}
	return a.puppetWork(call, run), nil
}

func (a apply) readerFor(call runner.Call) reportReader {
	target := call.Target.String()
	reader := a.reader(wording{
		noPuppet:   "Puppet is not installed on " + target + "; " + installRemedy,
		failed:     "Resources failed to apply for " + target,
		uncompiled: "Apply failed to compile for " + target,
		summary:    "changed: %d, failed: %d, unchanged: %d skipped: %d, noop: %d",
	})
	reader.source = cmp.Or(call.Inputs.Text("file"), "the apply block")
	reader.warn = warnOnce(call)
	return reader
}

// warnOnce is needed since the check and the run have the same warnings.
func warnOnce(call runner.Call) func(string) {
	var said sync.Map
	return func(text string) {
		if _, again := said.LoadOrStore(text, true); !again {
			call.Say("warning: " + text)
		}
	}
}

// blockFiles are what puppet.sh needs beside its input. None holds a variable's value or Hiera's data for the project.
func blockFiles(code string, hiera, archive []byte) ([]shell.File, error) {
	files := []shell.File{fileOf(blockFile, []byte(code)), fileOf("hiera.yaml", hiera)}
	if archive != nil {
		files = append(files, fileOf("modules.tar.gz", archive))
	}
	err := fs.WalkDir(ownModules, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := ownModules.ReadFile(path)
		files = append(files, fileOf(path, content))
		return err
	})
	return slices.Clip(files), err
}

// hieraConfig has Puppet search the files that were sent, which it knows by their numbers.
// Its first level has none, and looks whether they were picked rightly.
func hieraConfig(hierarchy project.Hierarchy) []byte {
	levels := value.Array{textHash("name", "the choice of files", "lookup_key", "boltlib::check_hierarchy")}
	sent := 0
	for _, files := range hierarchy.Levels {
		var uris []string
		for range files {
			uris = append(uris, fmt.Sprint("sent:", sent))
			sent++
		}
		backend := textHash("data_hash", "boltlib::sent_data")
		if slices.ContainsFunc(files, func(file project.DataFile) bool { return file.Refusal != "" }) {
			backend = textHash("lookup_key", "boltlib::sent_key")
		}
		levels = append(levels, backend.Set("name", value.String(uris[0])).Set("uris", value.Strings(uris)))
	}
	return value.JSON(value.NewHash().Set("version", value.Integer(5)).Set("hierarchy", levels))
}
