// Package stream makes any two-way byte stream one that can be closed at once.
// Closing an SSH channel or a terminal does not wake those blocked on it until
// the other side answers, which a busy or dead peer never does.
package stream

import (
	"errors"
	"io"
	"sync"
)

// Stream is safe for one reader and one writer, and Close from anywhere.
type Stream struct {
	in      *io.PipeReader
	out     *io.PipeWriter
	release func()
}

// New joins r and w. When r ends, Read and Write fail with what ended returns.
// Close calls release once, in the background; it must in time end r and w.
func New(r io.Reader, w io.Writer, ended func() error, release func()) *Stream {
	in, received := io.Pipe()
	toSend, out := io.Pipe()
	go func() {
		_, _ = pump(received, r)
		cause := ended()
		toSend.CloseWithError(forWriter(cause))
		received.CloseWithError(cause)
	}()
	go func() {
		if _, err := pump(w, toSend); err != nil {
			toSend.CloseWithError(forWriter(ended()))
		}
	}()
	return &Stream{in: in, out: out, release: sync.OnceFunc(func() { go release() })}
}

// pump is io.Copy for thousands of streams that mostly wait. Its buffer is
// small until so much comes that a large one is worth keeping.
func pump(w io.Writer, r io.Reader) (copied int64, err error) {
	const small, large, patience = 2 << 10, 32 << 10, 16
	buffer := make([]byte, small)
	for filled := 0; ; {
		n, readErr := r.Read(buffer)
		if n > 0 {
			if _, err := w.Write(buffer[:n]); err != nil {
				return copied, err
			}
		}
		if copied += int64(n); errors.Is(readErr, io.EOF) {
			return copied, nil
		} else if readErr != nil {
			return copied, readErr
		}
		if filled++; n != small {
			filled = 0
		} else if filled == patience {
			buffer = make([]byte, large)
		}
	}
}

// forWriter keeps io.EOF, which only a reader expects, from a writer.
func forWriter(cause error) error {
	if errors.Is(cause, io.EOF) {
		return io.ErrClosedPipe
	}
	return cause
}

// EOF is the ended function of a stream whose end needs no explanation.
func EOF() error { return io.EOF }

func (s *Stream) Read(p []byte) (int, error) { return s.in.Read(p) }

func (s *Stream) Write(p []byte) (int, error) { return s.out.Write(p) }

// Close unblocks Read and Write, and never waits.
func (s *Stream) Close() error {
	s.in.Close()
	s.out.Close()
	s.release()
	return nil
}
