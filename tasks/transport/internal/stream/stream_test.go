package stream

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"
)

type recorder struct {
	bytes.Buffer
	sizes []int
}

func (r *recorder) Write(p []byte) (int, error) {
	r.sizes = append(r.sizes, len(p))
	return r.Buffer.Write(p)
}

func TestPumpGrowsOnlyForMuchData(t *testing.T) {
	for size, want := range map[int]int{20 << 10: 512, 1 << 20: 32 << 10} {
		data, out := make([]byte, size), &recorder{}
		rand.Read(data)
		n, err := pump(out, bytes.NewReader(data))
		if err != nil || n != int64(size) || !bytes.Equal(out.Bytes(), data) || slices.Max(out.sizes) != want {
			t.Errorf("%d bytes: copied %d in writes of up to %d, want %d (%v)", size, n, slices.Max(out.sizes), want, err)
		}
	}
}

func TestPumpKeepsWhatComesWithAnError(t *testing.T) {
	var out recorder
	_, err := pump(&out, iotest.DataErrReader(io.MultiReader(bytes.NewReader([]byte("last words")), iotest.ErrReader(io.ErrClosedPipe))))
	if !errors.Is(err, io.ErrClosedPipe) || out.String() != "last words" {
		t.Errorf("copied %q, with %v", out.String(), err)
	}
}

func TestWritesArriveInOrderThoughTheirBufferIsReused(t *testing.T) {
	r, w := io.Pipe()
	s := New(r, w, EOF, func() { w.Close() })
	defer s.Close()
	data := make([]byte, 10*large+100)
	rand.Read(data)
	go func() { _, _ = io.Copy(s, struct{ io.Reader }{bytes.NewReader(data)}) }()
	got := make([]byte, len(data))
	if _, err := io.ReadFull(s, got); err != nil || !bytes.Equal(got, data) {
		t.Errorf("the data differs (%v)", err)
	}
}

func TestAWriterThatWaitsIsToldOfTheEnd(t *testing.T) {
	lost := errors.New("lost")
	for name, want := range map[string]error{"closed": io.ErrClosedPipe, "reading ends": lost, "writing fails": lost} {
		r, peerOut := io.Pipe()
		peerIn, w := io.Pipe()
		s := New(r, w, func() error { return lost }, func() { _, _ = peerIn.Close(), peerOut.Close() })
		if _, err := s.Write([]byte("never read")); err != nil {
			t.Fatal(err)
		}
		go map[string]io.Closer{"closed": s, "reading ends": peerOut, "writing fails": peerIn}[name].Close()
		if _, err := s.Write([]byte("waits")); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
		s.Close()
	}
}
