package pe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"pecdm/runner/value"
	"pecdm/tasks/internal/params"
	"pecdm/tasks/remote"
)

// The files of an upload, beside its keys. The task pecdm::download knows them by these names.
const (
	tarballFile   = "installer.tar"
	signatureFile = "installer.tar.asc"
	buildFile     = "build"
)

// fetch is the task pecdm::fetch. It keeps only what is well signed, so that a
// bad download is tried again. Each node still verifies for itself.
func fetch(ctx context.Context, parameters *value.Hash, _ remote.TaskRunner) (*value.Hash, error) {
	source, _ := value.Reveal(parameters.Get("source")).(*value.Hash)
	folder := source.Text("folder")
	build := "puppet-enterprise-" + source.Text("version") + "-" + source.Text("platform")
	if parameters.Text("action") == "check" {
		// A cleaner of temporary files may have taken some of them.
		for _, name := range []string{tarballFile, signatureFile, buildFile} {
			if _, err := os.Stat(filepath.Join(folder, name)); err != nil {
				return finding("absent", build+" has not been fetched"), nil
			}
		}
		return finding("ok", build+" is in "+folder), nil
	}
	// The folder appears whole or not at all.
	partial := folder + ".partial"
	err := errors.Join(os.RemoveAll(partial), os.MkdirAll(partial, 0o700))
	defer os.RemoveAll(partial)
	if err == nil {
		err = gather(ctx, source, build, partial)
	}
	if err == nil {
		err = errors.Join(os.RemoveAll(folder), os.Rename(partial, folder))
	}
	if err != nil && ctx.Err() == nil {
		return nil, value.AsError(err, "pecdm/download-failed")
	}
	return value.NewHash(), err
}

func gather(ctx context.Context, source *value.Hash, build, folder string) error {
	if err := gatherKeys(ctx, source, folder); err != nil {
		return fmt.Errorf("cannot get the signing key; mirror's key_file can name a copy of it: %w", err)
	}
	get := downloadInstaller
	if source.Text("tarball") != "" {
		get = linkInstaller
	}
	if err := get(ctx, source, build, folder); err != nil {
		return err
	}
	if err := verify(folder, params.Texts(source.Get("fingerprints"))); err != nil {
		return &value.Error{Kind: "pecdm/bad-signature",
			Msg: fmt.Sprintf("the signature of %s could not be verified, so it was not used: %v", build, err)}
	}
	return os.WriteFile(filepath.Join(folder, buildFile), []byte(build), 0o600)
}

func noSignature(build string, cause error) error {
	return &value.Error{Kind: "pecdm/bad-signature", Msg: fmt.Sprintf("cannot get the signature of %s: %v", build, cause)}
}

func linkInstaller(_ context.Context, source *value.Hash, build, folder string) error {
	if err := link(source.Text("tarball")+".asc", filepath.Join(folder, signatureFile)); err != nil {
		return noSignature(build, err)
	}
	if err := link(source.Text("tarball"), filepath.Join(folder, tarballFile)); err != nil {
		return fmt.Errorf("cannot get %s: %w", build, err)
	}
	return nil
}

// downloadInstaller takes the first signature that it finds. The key is pinned, so any source will do.
func downloadInstaller(ctx context.Context, source *value.Hash, build, folder string) error {
	usual := extended(source.Text("base_url"), "/"+source.Text("version")+"/"+build+".tar.gz")
	given := cmp.Or(source.Text("url"), usual)
	reached, err := download(ctx, given, filepath.Join(folder, tarballFile))
	if err != nil {
		return fmt.Errorf("cannot get %s: %w", build, err)
	}
	// Puppet's download links only lead to the tarball, and a presigned link opens no other file.
	var problems []error
	for _, beside := range slices.Compact([]string{given, reached, usual}) {
		address, file := extended(beside, ".asc"), filepath.Join(folder, signatureFile)
		_, err := download(ctx, address, file)
		if err == nil {
			_, err = readSignature(file)
			if err == nil {
				return nil
			}
			err = fmt.Errorf("%s is not a signature", params.WithoutCredentials(address))
		}
		problems = append(problems, err)
	}
	return noSignature(build, errors.Join(problems...))
}

// extended adds to an address's path, and keeps its query.
func extended(address, suffix string) string {
	end := strings.IndexAny(address, "?#")
	if end < 0 {
		return address + suffix
	}
	return address[:end] + suffix + address[end:]
}

// gatherKeys gets all the keys that it can, since any of them may be the signer's.
func gatherKeys(ctx context.Context, source *value.Hash, folder string) error {
	if key := source.Text("key"); key != "" {
		return os.WriteFile(filepath.Join(folder, "key-0.asc"), []byte(key), 0o600)
	}
	urls := params.Texts(source.Get("key_urls"))
	var problems []error
	for i, address := range urls {
		if _, err := download(ctx, address, filepath.Join(folder, fmt.Sprintf("key-%d.asc", i))); err != nil {
			problems = append(problems, err)
		}
	}
	if len(problems) < len(urls) {
		return nil
	}
	return errors.Join(problems...)
}

// retryingClient tries four times. Its three waits add up to 1.5 seconds, so a dead mirror is soon reported.
// It has no logger, since the library's would print the addresses with their queries.
func retryingClient() *retryablehttp.Client {
	return &retryablehttp.Client{
		HTTPClient:   http.DefaultClient,
		RetryMax:     3,
		RetryWaitMin: 250 * time.Millisecond,
		// The default backoff would wait for as long as a Retry-After header says, in silence.
		Backoff: retryablehttp.LinearJitterBackoff,
		// The default error would show the address, and hide the last answer.
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
		CheckRetry: func(ctx context.Context, response *http.Response, err error) (bool, error) {
			// Downloading again does not mend a full disk.
			if _, local := errors.AsType[*os.PathError](err); local {
				return false, nil
			}
			return retryablehttp.DefaultRetryPolicy(ctx, response, err)
		},
	}
}

// download returns the address that its redirects led to.
func download(ctx context.Context, address, to string) (reached string, err error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", fmt.Errorf("%s is not a URL", params.WithoutCredentials(address))
	}
	// The signature is of the bytes as they are served.
	request.Header.Set("Accept-Encoding", "identity")
	// Saving is part of each try, so that a connection that breaks half way is tried again too.
	request.SetResponseHandler(func(response *http.Response) error {
		if response.StatusCode != http.StatusOK {
			return nil
		}
		return save(response.Body, to)
	})
	response, err := retryingClient().Do(request)
	if response != nil {
		defer response.Body.Close()
	}
	// This kind of error quotes the whole address.
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return "", fmt.Errorf("%s: %w", params.WithoutCredentials(address), failure.Err)
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "", fmt.Errorf("the download of %s was cut short", params.WithoutCredentials(address))
	case err != nil:
		return "", err
	case response.StatusCode != http.StatusOK:
		return "", fmt.Errorf("%s answers %s", params.WithoutCredentials(address), response.Status)
	}
	return response.Request.URL.String(), nil
}

// link spares a copy of a gigabyte where it can.
func link(from, to string) error {
	if real, err := filepath.EvalSymlinks(from); err == nil && os.Link(real, to) == nil {
		return nil
	}
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return save(file, to)
}

func save(content io.Reader, to string) error {
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
