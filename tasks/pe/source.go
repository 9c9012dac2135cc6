package pe

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"pecdm/runner/document"
	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/machines"
)

// The keys that Puppet has signed PE with. They are pinned, so it does not
// matter who serves them.
const (
	currentKey = "D6811ED3ADEEB8441AF5AA8F4528B6CD9E61EF26"
	formerKey  = "6F6B15509CF8E59E6E469F327F438280EF8D349F"
)

// source says where the installer comes from, and how it reaches the nodes
// that need it. Unless a mirror names a key of its own, only Puppet's will do.
func (s situation) source(needed bool, deployment machines.Deployment) (*value.Hash, error) {
	const keyServer = "https://keyserver.ubuntu.com/pks/lookup?op=get&options=mr&search=0x"
	// The provider's own mirror serves nodes alone, so nothing is fetched from it here.
	mirror, tarball := cmp.Or(s.parameters.Hash("mirror"), s.built.Hash("mirror")), s.parameters.Text("installer_tarball")
	nodesOnly := s.parameters.Get("mirror") == nil && s.built.Get("mirror") != nil
	uploaded := tarball != "" || s.parameters.Text("download_mode") == "bolthost" && !nodesOnly
	if tarball != "" && nodesOnly {
		mirror = nil
	}
	version, folder := s.parameters.Get("version"), s.options.uploadDir()
	task := value.NewHash().Set("version", version).Set("platform", s.platform()).
		Set("base_url", cmp.Or(params.MirrorURL(s.parameters, mirror, "url"),
			value.Value(value.String("https://s3.amazonaws.com/pe-builds/released")))).
		Set("url", cmp.Or(s.options.Get("pe_installer_source"), value.Value(value.String("")))).
		Set("key_urls", value.Strings([]string{"https://yum-puppetcore.puppet.com/public/RPM-GPG-KEY-puppet", keyServer + currentKey,
			keyServer + formerKey})).
		Set("fingerprints", value.Strings([]string{currentKey, formerKey})).
		Set("uploaded", value.Boolean(uploaded)).Set("folder", value.String(folder))
	if mirror.Has("key_url") {
		task.Set("key_urls", value.Array{params.MirrorURL(s.parameters, mirror, "key_url")})
	}
	if mirror.Has("fingerprint") {
		task.Set("fingerprints", value.Array{mirror.Get("fingerprint")})
	}
	if file := mirror.Text("key_file"); file != "" && needed {
		key, err := document.Read(document.ExpandHome(file))
		if err != nil {
			return nil, badInput(fmt.Errorf("parameter 'mirror': 'key_file': %w", err))
		}
		task.Set("key", value.String(key))
	}
	fetch := task.Without("uploaded", "folder").Set("tarball", value.String(document.ExpandHome(tarball)))
	// Named after what it holds, so that another source is never taken for this one.
	staged := filepath.Join(cmp.Or(document.ExpandHome(s.options.Text("stagingdir")),
		filepath.Join(deployment.Dir(), machines.StagingFolder)),
		fmt.Sprintf("pecdm-%.8x", sha256.Sum256(append(value.JSON(value.Reveal(fetch)), stampOf(fetch.Text("tarball"))...))))
	return value.NewHash().
		Set("task", task).
		Set("fetch", fetch.Set("folder", value.String(staged))).
		Set("uploaded", value.Boolean(uploaded)).
		Set("destination", value.String(path.Join(folder, "pecdm-upload"))), nil
}

// stampOf tells a tarball and its signature from others that have had their names.
func stampOf(tarball string) []byte {
	var stamp []byte
	for _, name := range []string{tarball, tarball + ".asc"} {
		if info, err := os.Stat(name); err == nil && tarball != "" {
			stamp = fmt.Append(stamp, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp
}
