package builtin

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash/crc32"

	"github.com/google/uuid"

	"pecdm/runner/value"
)

var digestFunctions = table{
	"md5":    digest(func(data []byte) any { return md5.Sum(data) }),
	"sha1":   digest(func(data []byte) any { return sha1.Sum(data) }),
	"sha256": digest(func(data []byte) any { return sha256.Sum256(data) }),
	"digest": digest(func(data []byte) any { return sha256.Sum256(data) }),
	"crc32":  digest(func(data []byte) any { return crc32.ChecksumIEEE(data) }),
	"fqdn_uuid": {takes: "String", deep: true, run: func(c *Call) (value.Value, error) {
		return value.String(uuid.NewSHA1(uuid.NameSpaceDNS, []byte(c.text(0))).String()), nil
	}},
	"seeded_rand": {takes: "Integer String", deep: true, run: func(c *Call) (value.Value, error) {
		if c.integer(0) < 1 {
			return nil, c.fail("needs a maximum of at least 1")
		}
		seed := md5.Sum([]byte(c.text(1)))
		return value.Integer(newTwister(seed[:]).below(uint64(c.integer(0)))), c.charge(twisterSize)
	}},
	"seeded_rand_string": {takes: "Integer String String?", deep: true, run: seededText},
}

func digest(sum func([]byte) any) function {
	return function{takes: "String|Integer|Float|Boolean|Sensitive|Binary", deep: true, run: func(c *Call) (value.Value, error) {
		text := rubyText(value.Reveal(c.Args[0]))
		return value.String(fmt.Sprintf("%x", sum([]byte(text)))), c.AllowText(len(text))
	}}
}

func seededText(c *Call) (value.Value, error) {
	if c.integer(0) < 1 {
		return nil, c.fail("needs a length of at least 1")
	}
	if err := cmp.Or(c.AllowItems(c.integer(0)), c.charge(twisterSize)); err != nil {
		return nil, err
	}
	seed := sha256.Sum256([]byte(c.text(1)))
	random := newTwister(seed[:])
	alphabet := []rune(cmp.Or(c.text(2), "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"))
	text := make([]rune, c.integer(0))
	for i := range text {
		text[i] = alphabet[random.below(uint64(len(alphabet)))]
	}
	return value.String(text), nil
}
