package remote

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// moveIn puts what has been downloaded at saved. Of what is there already, it
// deletes only what the last download to that place brought and this one has not.
func moveIn(staged, saved string) error {
	paths, isFolder, err := listTree(staged)
	if err != nil {
		return err
	}
	list := listOf(saved)
	earlier, _ := os.ReadFile(list) // without the list, nothing is deleted
	for _, path := range slices.Backward(strings.Split(string(earlier), "\x00")) {
		folder, brought := isFolder[path]
		info, err := os.Lstat(filepath.Join(saved, path))
		if path != "" && err == nil && (!brought || folder != info.IsDir()) {
			_ = os.Remove(filepath.Join(saved, path)) // a folder with someone's own files in it stays
		}
	}
	if list != "" && os.MkdirAll(filepath.Dir(list), 0o700) == nil {
		_ = os.WriteFile(list, []byte(strings.Join(paths, "\x00")), 0o600) // likewise
	}
	for _, path := range paths {
		if err := moveOne(filepath.Join(staged, path), filepath.Join(saved, path)); err != nil {
			return err
		}
	}
	return nil
}

// listTree lists each folder before what is in it.
func listTree(root string) (paths []string, isFolder map[string]bool, _ error) {
	isFolder = map[string]bool{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		relative, err := filepath.Rel(root, path)
		paths, isFolder[relative] = append(paths, relative), entry.IsDir()
		return err
	})
	return paths, isFolder, err
}

// listOf is the file, in the user's cache, that lists what was last downloaded to a place. It is empty if there is no cache.
func listOf(saved string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "pecdm", "downloads", fmt.Sprintf("%.12x", sha256.Sum256([]byte(saved))))
}

func moveOne(from, to string) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		err = os.MkdirAll(to, info.Mode().Perm())
	default:
		err = os.Rename(from, to)
	}
	if err != nil {
		return fmt.Errorf("%s is in the way, or cannot be written (%w); move it aside", to, errors.Unwrap(err))
	}
	return nil
}
