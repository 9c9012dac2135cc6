package builtin

import (
	"encoding/binary"
	"math/bits"
)

const twisterSize = 624

// twister is the Mersenne Twister MT19937, seeded and drawn from as Ruby's
// Random is, so that seeded_rand gives the numbers that it gave in Bolt.
type twister struct {
	state [twisterSize]uint32
	next  int
}

// newTwister takes a digest as one large number.
func newTwister(seed []byte) *twister {
	var key []uint32
	for end := len(seed); end > 0; end -= 4 {
		key = append(key, binary.BigEndian.Uint32(seed[end-4:end]))
	}
	t := &twister{}
	s := &t.state
	spread := func(i int) uint32 { return s[i-1] ^ s[i-1]>>30 }
	s[0] = 19650218
	for i := 1; i < twisterSize; i++ {
		s[i] = 1812433253*spread(i) + uint32(i)
	}
	i := 1
	for round := range 2*twisterSize - 1 {
		if j := round % len(key); round < twisterSize {
			s[i] = (s[i] ^ spread(i)*1664525) + key[j] + uint32(j)
		} else {
			s[i] = (s[i] ^ spread(i)*1566083941) - uint32(i)
		}
		i++
		if i == twisterSize {
			s[0], i = s[twisterSize-1], 1
		}
	}
	s[0] = 1 << 31
	return t
}

func (t *twister) draw() uint32 {
	s, i := &t.state, t.next
	t.next = (i + 1) % twisterSize
	y := s[i]&(1<<31) | s[t.next]&(1<<31-1)
	s[i] = s[(i+397)%twisterSize] ^ y>>1 ^ (y&1)*0x9908b0df
	y = s[i] ^ s[i]>>11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// below draws just enough bits, the high ones first, until they make a number under limit.
func (t *twister) below(limit uint64) uint64 {
	mask := uint64(1)<<bits.Len64(limit-1) - 1
	for {
		var number uint64
		if mask>>32 != 0 {
			number = uint64(t.draw()) << 32 & mask
		}
		if mask != 0 && number < limit {
			number |= uint64(t.draw()) & mask
		}
		if number < limit {
			return number
		}
	}
}
