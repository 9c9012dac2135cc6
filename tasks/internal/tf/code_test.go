package tf

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestBackendsAreFound(t *testing.T) {
	const backend = "terraform {\n  backend \"s3\" {}\n}\n"
	for name, c := range map[string]struct {
		text string
		want bool
	}{
		"plain.tf":          {backend, true},
		"plain.tofu":        {backend, true},
		"windows.tf":        {"\ufeff" + strings.ReplaceAll(backend, "\n", "\r\n"), true},
		"bare_label.tf":     {"terraform {\n  backend s3 { bucket = \"b\" }\n}", true},
		"cloud.tf":          {"terraform {\n  cloud {}\n}", true},
		"after_comment.tf":  {"terraform {\n  /* ours */ backend \"s3\" {}\n}", true},
		"second_block.tf":   {"terraform { required_version = \">= 1\" }\n" + backend, true},
		"object.tf.json":    {`{"terraform": {"backend": {"s3": {}}}}`, true},
		"list.tofu.json":    {`{"terraform": [{"cloud": [{}]}]}`, true},
		"empty.tf":          {"", false},
		"comment.tf":        {"/*\n" + backend + "*/\n", false},
		"heredoc.tf":        {"locals {\n  text = <<END\n" + backend + "END\n}\n", false},
		"other_block.tf":    {"resource \"a\" \"b\" {\n  cloud {}\n}\n", false},
		"key.tf":            {`locals { x = { "backend" : {} } }`, false},
		"elsewhere.tf.json": {`{"locals": {"backend": {"s3": {}}}}`, false},
		"notes.txt":         {backend, false},
		"settings.json":     {`{"terraform": {"backend": {"s3": {}}}}`, false},
		"infra/.hidden.tf":  {backend, false},
	} {
		var code Code
		err := code.Add(name, []byte(c.text))
		if found := code.BackendFile == name; err != nil || found != c.want {
			t.Errorf("%s: found is %t, want %t; error: %v", name, found, c.want, err)
		}
	}
}

func TestBrokenCodeIsAnErrorThatNamesItsLine(t *testing.T) {
	for name, text := range map[string]string{
		"unclosed.tf":    "\nterraform {\n  backend \"s3\" {}\n",
		"no_label.tf":    "terraform {\n  backend {}\n}\n",
		"one_line.tf":    "\nterraform { backend \"s3\" {} }\n", // Terraform too allows no block inside a one-line block.
		"broken.tf.json": "{\n\"terraform\": }",
	} {
		var code Code
		if err := code.Add(name, []byte(text)); err == nil || !strings.HasPrefix(err.Error(), name+":2,") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBlocksAndProvidersAreGatheredFromEachFile(t *testing.T) {
	var code Code
	for name, text := range map[string]string{
		"more.tf.json": `{"variable": {"size": {}}, "terraform": {"required_providers": {"r": {"source": "a/r", "version": "1.0"}}}}`,
		"main.tf": `
			terraform {
			  required_providers {
			    old = "2.0"
			    aws = { version = "~> 4.1", configuration_aliases = [aws.west], source = "hashicorp/aws" }
			  }
			}
			resource aws_vpc "pe" {}
			/*
			variable "unused" {}
			*/`,
	} {
		if err := code.Add(name, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	slices.Sort(code.Blocks)
	if !slices.Equal(code.Blocks, []string{"resource aws_vpc pe", "variable size"}) {
		t.Errorf("blocks: %q", code.Blocks)
	}
	if !maps.Equal(code.ProviderVersions, map[string]string{"a/r": "1.0", "hashicorp/aws": "~> 4.1"}) {
		t.Errorf("providers: %q", code.ProviderVersions)
	}
}
