package project

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// maxArchive bounds the files of an archive, which is kept in memory.
const maxArchive = 512 << 20

// Archive packs the modules for Puppet on a target, as a gzipped tar: the plugins of all, and the rest
// of those that are needed. It is built once in a run, and is nil if there is nothing to send.
func (p *Project) Archive(needed []string) ([]byte, error) {
	return p.cache.archives.get(strings.Join(needed, " "), func() ([]byte, error) {
		var entries []Entry
		for _, name := range p.puppetModules() {
			more, err := p.sentOf(p.modules[name], slices.Contains(needed, name))
			if err != nil {
				return nil, fmt.Errorf("cannot send the module %s: %w", name, err)
			}
			entries = append(entries, more...)
		}
		if len(entries) == 0 {
			return nil, nil
		}
		return pack(entries)
	})
}

// puppetModules names, in order, the modules that are not built in.
func (p *Project) puppetModules() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.modules)), func(name string) bool { return p.modules[name].dir == "" })
}

func (p *Project) sentOf(m *Module, needed bool) ([]Entry, error) {
	parts := []string{"lib", "facts.d"}
	if needed {
		data, err := p.dataParts(m)
		if err != nil {
			return nil, err
		}
		parts = slices.Concat(parts, []string{"manifests", "templates", "files", "scripts", "functions", "types"}, data)
	}
	entries, err := p.trees(m, parts, p.use)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	metadata, err := p.trees(m, []string{"metadata.json"}, p.use)
	return append(entries, metadata...), err
}

// dataParts names a module's hiera.yaml and the folders of its data.
func (p *Project) dataParts(m *Module) ([]string, error) {
	config := p.ModuleHieraConfig(m.Name)
	if config == "" {
		return nil, nil
	}
	dirs, err := p.dataDirs(config)
	if err != nil {
		return nil, err
	}
	parts := []string{hieraFile}
	for _, dir := range dirs {
		part, err := filepath.Rel(m.dir, dir)
		if err != nil || !filepath.IsLocal(part) {
			return nil, fmt.Errorf("%s has the datadir %s, outside the module; move that data into it", p.show(config), p.show(dir))
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// trees lists those parts of a module that exist, each of which it passes through note.
func (p *Project) trees(m *Module, parts []string, note func(File) File) ([]Entry, error) {
	var entries []Entry
	for _, part := range parts {
		file := p.moduleFile(m, m.Content, "", part)
		if !file.exists() {
			continue
		}
		tree, err := note(file).Tree(path.Join(m.Name, part))
		if err != nil {
			return nil, err
		}
		entries = append(entries, tree...)
	}
	return entries, nil
}

// pack leaves out times and owners, so that the same files always make the same archive.
func pack(entries []Entry) ([]byte, error) {
	var size int64
	largest := entries[0]
	for _, entry := range entries {
		size += entry.Info.Size()
		if entry.Info.Size() > largest.Info.Size() {
			largest = entry
		}
	}
	if size > maxArchive {
		return nil, fmt.Errorf("the modules that Puppet needs pass the limit of %d MiB; upload large files, such as %s, instead",
			maxArchive>>20, largest.Name)
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, entry := range entries {
		if err := packEntry(archive, entry); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", entry.Name, err)
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	if err := zipper.Close(); err != nil {
		return nil, err
	}
	return packed.Bytes(), nil
}

func packEntry(archive *tar.Writer, entry Entry) error {
	// GNU tar warns of a time of zero.
	header := &tar.Header{Name: entry.Path, Mode: int64(entry.Info.Mode().Perm()), ModTime: time.Unix(1e9, 0)}
	if entry.Info.IsDir() {
		header.Typeflag = tar.TypeDir
		header.Mode |= 0o700
		return archive.WriteHeader(header)
	}
	header.Size = entry.Info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	file, err := entry.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(archive, file)
	return err
}
