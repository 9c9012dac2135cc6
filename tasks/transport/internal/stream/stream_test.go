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
	for size, want := range map[int]int{20 << 10: 2 << 10, 1 << 20: 32 << 10} {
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
