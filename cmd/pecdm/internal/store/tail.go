package store

import (
	"bytes"
	"fmt"
	"slices"
)

// An append goes into the head, and so takes one request. Since every write uploads the tail again,
// one beyond shortTail is copied to a part on the side, and one beyond maxTail before the append returns.
const shortTail, maxTail = 16 << 10, 256 << 10

// spill is a copy of a file's tail in a part that the head does not name yet.
type spill struct {
	name string
	// of is the file as it was, and part is empty until the store has confirmed it.
	of   file
	part string
}

// Append implements Store.
func (s *S3) Append(name string, data []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.writable(); err != nil {
		return err
	}
	f, found := s.current().Files[name]
	if !found || s.options.Sealed(name) {
		return fmt.Errorf("%s cannot be appended to", s.Where(name))
	}
	if len(f.Tail)+len(data) > maxTail {
		return s.appendPart(name, f, data)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.commit(s.ctx, func(h *head) {
		h.Files[name] = file{Parts: h.Files[name].Parts, Tail: slices.Concat(h.Files[name].Tail, data)}
	})
	if err == nil && s.spill == nil && len(s.head.Files[name].Tail) > shortTail {
		s.startSpill(name)
	}
	return err
}

func (s *S3) appendPart(name string, f file, data []byte) error {
	part, err := s.upload(slices.Concat(f.Tail, data))
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.commit(s.ctx, func(h *head) {
		// The new part has the whole tail, so a spill of it that has come in meanwhile is not needed.
		if len(h.Files[name].Parts) > len(f.Parts) {
			s.littered.Store(true)
		}
		h.Files[name] = file{Parts: append(slices.Clip(f.Parts), part)}
	})
}

// startSpill uploads a file's tail. If that fails nothing is lost, and the next append tries again. The caller holds s.mu.
func (s *S3) startSpill(name string) {
	started := &spill{name: name, of: s.head.Files[name]}
	s.spill = started
	s.chores.Go(func() {
		part, err := s.upload(started.of.Tail)
		s.mu.Lock()
		defer s.mu.Unlock()
		if err != nil {
			s.spill = nil
			s.littered.Store(true)
			return
		}
		started.part = part
	})
}

func (p *spill) isStored() bool { return p != nil && p.part != "" }

// moveInto has the head name the part in place of the bytes that it holds.
// It reports false if the file has been replaced, and no longer has them there.
func (p *spill) moveInto(h *head) bool {
	now := h.Files[p.name]
	rest, starts := bytes.CutPrefix(now.Tail, p.of.Tail)
	if !starts || !slices.Equal(now.Parts, p.of.Parts) {
		return false
	}
	h.Files[p.name] = file{Parts: append(slices.Clip(now.Parts), p.part), Tail: rest}
	return true
}
