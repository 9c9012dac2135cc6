package shell

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"pecdm/tasks/quote"
)

const (
	// inlineLimit is the size up to which a text file travels inside the request.
	inlineLimit = 64 << 10
	// largeFile is the size from which a file is sent only as far as the machine lacks it.
	largeFile = 1 << 20
)

// Job is something to run.
type Job struct {
	// Files are put under Place.Files first.
	Files []File
	// Text, if not empty, is put in Place.Text. It costs less than a File.
	Text string
	// Script is sh code. It is never on a command line, so it may hold secrets.
	Script string
	Stdin  []byte
}

// File is a file or folder of a job.
type File struct {
	Path string
	// Mode without permissions leaves them to the user's umask.
	Mode fs.FileMode
	Size int64
	Open func() (io.ReadCloser, error)
	// Digest, if set, gives its SHA-256.
	Digest func() ([]byte, error)
	// Twins are shell words for the paths at which the machine may have it already.
	Twins []string
}

func fileOf(data []byte) File {
	return File{Size: int64(len(data)), Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

// Place is what a job may need to know of where it will run.
type Place struct {
	// Files is the folder of the job's files, if it has any, and State one that lasts.
	Files, State string
	Text         string
	LoginShell   string
}

// pending is code that has yet to be sent. Each piece ends a command, or ends in "&&" for whatever follows it.
type pending struct{ strings.Builder }

func (p *pending) add(code ...string) {
	for _, piece := range code {
		p.WriteString(piece)
	}
}

// take returns all of the code, with last after it, and leaves none.
func (p *pending) take(last string) string {
	defer p.Reset()
	p.add(last)
	return p.String()
}

// stage sends a job's large files, and adds code that writes the rest and starts it. It completes the trace.
func (u User) stage(ctx context.Context, s *session, code *pending, left *trace, durable bool, build func(Place) Job) (err error) {
	left.nonce = newID()[:8]
	own := left.claim + "." + left.nonce
	place := Place{Files: own + ".files", Text: own + ".command", State: s.stateDir, LoginShell: s.loginShell}
	job := build(place)
	left.urgent = u.holdsSecret(job.Text)

	folders, modes := layout(place.Files, job.Files)
	code.add(each("pecdm_private", []string{path.Dir(own)}), each("mkdir -p", folders))
	for _, file := range job.Files {
		destination := path.Join(place.Files, file.Path)
		switch {
		case file.Mode.IsDir():
		case file.Size >= largeFile && file.Digest != nil:
			left.urgent = true
			// A transient job leaves nothing that lasts, not even half a file.
			gathering := path.Dir(own)
			if durable {
				gathering = s.stateDir + "/partial"
			}
			err = u.sendLarge(ctx, s, code.take(""), gathering, destination, file)
		default:
			err = s.send(ctx, code, destination, file)
		}
		if err != nil {
			return err
		}
	}
	for mode, paths := range modes {
		code.add(each(fmt.Sprintf("chmod %o", mode), paths))
	}
	for suffix, content := range map[string]string{".command": job.Text, ".in": string(job.Stdin), ".run": job.function(own)} {
		if content == "" {
			continue
		}
		if err := s.send(ctx, code, own+suffix, fileOf([]byte(content))); err != nil {
			return err
		}
	}
	arguments := []string{left.claim, left.nonce}
	if durable {
		arguments = append(arguments, "durable")
	}
	code.add(each("pecdm_start", arguments))
	return nil
}

// function is the job as the supervisor calls it. Its input may hold secrets, and so goes as soon as it is open.
func (j Job) function(own string) string {
	opening := ""
	if len(j.Stdin) > 0 {
		opening = "exec <" + quote.All(own+".in") + "\nrm -f " + quote.All(own+".in") + "\n"
	}
	return "pecdm_job() {\n" + opening + j.Script + "\n}\n"
}

// layout lists the folders that files need, and their paths by permissions.
func layout(root string, files []File) (folders []string, modes map[fs.FileMode][]string) {
	modes = map[fs.FileMode][]string{}
	for _, file := range files {
		folder := path.Join(root, file.Path)
		if file.Mode.Perm() != 0 {
			modes[file.Mode.Perm()] = append(modes[file.Mode.Perm()], folder)
		}
		if !file.Mode.IsDir() {
			folder = path.Dir(folder)
		}
		folders = append(folders, folder)
	}
	return slices.Compact(slices.Sorted(slices.Values(folders))), modes
}

// each returns code that gives a command all the paths, a safe number at a time.
func each(command string, paths []string) string {
	var code strings.Builder
	for some := range slices.Chunk(paths, 200) {
		code.WriteString(command + " " + quote.All(some...) + " &&\n")
	}
	return code.String()
}

// send adds a small text file to the pending code. For any other it runs that
// code, and then streams the file.
func (s *session) send(ctx context.Context, code *pending, destination string, file File) error {
	content, err := file.Open()
	if err != nil {
		return refusal{err.Error()}
	}
	defer content.Close()
	var source io.Reader = content
	if file.Size <= inlineLimit && code.Len() <= 4*inlineLimit {
		data, err := io.ReadAll(io.LimitReader(content, file.Size))
		if err != nil {
			return refusal{err.Error()}
		}
		if isText(data) {
			code.add("printf %s ", quote.All(string(data)), " >", quote.All(destination), " &&\n")
			return nil
		}
		source = bytes.NewReader(data)
	}
	if code.Len() > 0 {
		if _, err := s.ask(ctx, code.take(":")); err != nil {
			return err
		}
	}
	return s.put(ctx, destination, file.Size, source)
}

// isText reports whether every shell passes data through a quoted word unchanged.
func isText(data []byte) bool {
	return utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}
