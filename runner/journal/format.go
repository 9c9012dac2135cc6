package journal

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	magic   = "pecdm journal "
	version = "2"
	header  = magic + version + "\n"
	// firstVersion has the same records. The number was raised to keep a pecdm
	// that reads only that one from misreading today's keys and values.
	firstVersion = "1"

	checksumWidth = len("01234567 ")
)

// record is one line of the file, after its checksum.
type record struct {
	Clock  int64                      `json:"clock"`
	Time   time.Time                  `json:"time"`
	Delete []string                   `json:"delete,omitempty"`
	Put    map[string]json.RawMessage `json:"put,omitempty"`
}

// extent is what reading a file found.
type extent struct {
	records int
	// clean is false when the file has no header or ends in a torn record, so
	// that it cannot be appended to as it is.
	clean bool
	// old is set when it is of the first version.
	old bool
}

func checksum(body []byte) []byte {
	sum := binary.BigEndian.AppendUint32(make([]byte, 0, 4), crc32.ChecksumIEEE(body))
	return append(hex.AppendEncode(make([]byte, 0, checksumWidth), sum), ' ')
}

// encode gives a record's line. JSON escapes line feeds, so the one at the end is the only one.
func encode(r record) ([]byte, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return slices.Concat(checksum(body), body, []byte("\n")), nil
}

// decode uses the second version of encoding/json, which reads a line once where the first reads it twice.
// It is told to accept all that the first may have written.
func decode(line []byte) (r record, ok bool) {
	if len(line) < checksumWidth || !bytes.HasPrefix(line, checksum(line[checksumWidth:])) {
		return r, false
	}
	err := jsonv2.Unmarshal(line[checksumWidth:], &r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return r, err == nil
}

// replay passes each complete record of a file to apply.
func replay(data []byte, apply func(record)) (extent, error) {
	if len(data) < len(header) && (strings.HasPrefix(header, string(data)) || string(data) == magic+firstVersion) {
		return extent{}, nil
	}
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	written, ours := strings.CutPrefix(string(first), magic)
	switch {
	case !ours:
		return extent{}, errors.New("this is not a pecdm journal; move it aside, and the next run will check what is there")
	case written != version && written != firstVersion:
		return extent{}, fmt.Errorf("its format is version %.20s and this pecdm reads version %s; use a newer pecdm", written, version)
	}
	found := extent{old: written == firstVersion}
	for len(rest) > 0 {
		line, after, complete := bytes.Cut(rest, []byte("\n"))
		r, ok := decode(line)
		switch {
		case ok:
			apply(r)
			found.records++
			if !complete {
				return found, nil
			}
		case len(after) == 0 && (!complete || bytes.IndexByte(line, 0) >= 0):
			// A crash leaves a last line that is cut short, or has blocks that
			// never reached the disk and read as zeros.
			return found, nil
		default:
			return extent{}, fmt.Errorf("line %d is damaged, and the file was left as it is; restore it from a backup, "+
				"or move it aside: steps with a check then adopt what is there, and the others run again", found.records+2)
		}
		rest = after
	}
	found.clean = true
	return found, nil
}
