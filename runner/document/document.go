// Package document reads YAML and JSON files as people save them, and says
// on which line, and why, one cannot be read.
package document

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

const (
	maxSize  = 8 << 20
	maxDepth = 100
)

// BuiltIn starts the name of a file that is part of the program. Nobody can open one, so messages give no place in it.
const BuiltIn = "(built in) "

// Problem is something wrong at one place in a file.
type Problem struct {
	File string
	// Line counts from 1; 0 means the file as a whole.
	Line int
	Msg  string
}

func (p Problem) Error() string {
	switch {
	case p.File == "" && p.Line == 0, strings.HasPrefix(p.File, BuiltIn):
		return p.Msg
	case p.File == "":
		return fmt.Sprintf("line %d: %s", p.Line, p.Msg)
	case p.Line == 0:
		return p.File + ": " + p.Msg
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Msg)
}

const noSuchFile = "no such file"

// Is lets errors.Is(err, fs.ErrNotExist) recognise a missing file.
func (p Problem) Is(target error) bool {
	return target == fs.ErrNotExist && p.Msg == noSuchFile
}

// Read returns the bytes of a file of at most 8 MiB.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, readProblem(path, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, Problem{File: path, Msg: "is a directory, not a file"}
	}
	return ReadFrom(path, file)
}

// ReadFrom is Read for a stream, which errors call name.
func ReadFrom(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return nil, readProblem(name, err)
	}
	if len(data) > maxSize {
		return nil, tooLarge(name)
	}
	return data, nil
}

func readProblem(name string, err error) Problem {
	if errors.Is(err, fs.ErrNotExist) {
		return Problem{File: name, Msg: noSuchFile}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Problem{File: name, Msg: "cannot be read: " + err.Error()}
}

func tooLarge(name string) Problem {
	return Problem{File: name, Msg: fmt.Sprintf("is larger than the limit of %d MiB", maxSize>>20)}
}

func tooDeep(name string, line int) Problem {
	return Problem{name, line, fmt.Sprintf("lists and maps are nested deeper than the limit of %d", maxDepth)}
}

func duplicateKey(name string, line int, key string, first int) Problem {
	return Problem{name, line, fmt.Sprintf("duplicate key '%s', first given on line %d; remove one of them", key, first)}
}
