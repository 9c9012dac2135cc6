// Package stream makes any two-way byte stream one that can be closed at once.
// Closing an SSH channel or a terminal does not wake those blocked on it until
// the other side answers, which a busy or dead peer never does.
package stream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
)

// large is the size of io.Copy's buffer.
const large = 32 << 10

// Stream is safe for one reader and one writer, and Close from anywhere.
type Stream struct {
	in    *io.PipeReader
	out   io.Writer
	ended func() error
	// turn is held while a write is under way, and guards bulk, the buffer that large writes share.
	turn chan struct{}
	bulk []byte
	// writable ends, with the reason, when nothing more can be written.
	writable    context.Context
	stopWriting context.CancelCauseFunc
	release     func()
}

// New joins r and w. When r ends, Read and Write fail with what ended returns.
// Close calls release once, in the background; it must in time end r and w.
func New(r io.Reader, w io.Writer, ended func() error, release func()) *Stream {
	in, received := io.Pipe()
	s := &Stream{in: in, out: w, ended: ended, turn: make(chan struct{}, 1), release: sync.OnceFunc(func() { go release() })}
	s.writable, s.stopWriting = context.WithCancelCause(context.Background())
	go func() {
		_, _ = pump(received, r)
		cause := ended()
		s.stopWriting(forWriter(cause))
		received.CloseWithError(cause)
	}()
	return s
}

// pump is io.Copy for thousands of streams that mostly wait. Its buffer is
// small until so much comes that a large one is worth keeping.
func pump(w io.Writer, r io.Reader) (copied int64, err error) {
	const small, patience = 512, 64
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

// Write waits for the write before it, and leaves this one to a goroutine that lasts no longer.
// So a failure shows in the next call.
func (s *Stream) Write(p []byte) (int, error) {
	select {
	case s.turn <- struct{}{}:
	case <-s.writable.Done():
	}
	if err := context.Cause(s.writable); err != nil {
		return 0, err
	}
	data := s.copyOf(p)
	go func() {
		if _, err := s.out.Write(data); err != nil {
			s.stopWriting(forWriter(s.ended()))
		}
		<-s.turn
	}()
	return len(p), nil
}

// copyOf keeps no buffer for a stream that has only small writes, and makes no garbage for one that copies a file.
func (s *Stream) copyOf(p []byte) []byte {
	if len(p) < large {
		return bytes.Clone(p)
	}
	s.bulk = append(s.bulk[:0], p...)
	return s.bulk
}

// Close unblocks Read and Write, and never waits.
func (s *Stream) Close() error {
	s.in.Close()
	s.stopWriting(io.ErrClosedPipe)
	s.release()
	return nil
}
