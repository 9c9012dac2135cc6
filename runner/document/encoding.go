package document

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\ufeff"

// cleanText returns data as UTF-8 with no byte order mark, and with every
// line, the last too, ended by a line feed.
func cleanText(name string, data []byte) (string, error) {
	text, err := Template(name, data)
	if err != nil || strings.HasSuffix(text, "\n") {
		return text, err
	}
	return text + "\n", nil
}

// Template is Text for a file that becomes part of other text, so its last line is left as it ends.
func Template(name string, data []byte) (string, error) {
	if len(data) > maxSize {
		return "", tooLarge(name)
	}
	text, err := decode(name, data)
	if err != nil {
		return "", err
	}
	text = strings.TrimLeft(text, byteOrderMark)
	text = strings.TrimSuffix(text, "\x1a") // the end-of-file mark of DOS tools
	text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	for i, r := range text {
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)):
			return "", Problem{name, lineAt(text, i), "this line is not valid UTF-8; save the file as UTF-8"}
		case r < ' ' && r != '\n' && r != '\t':
			return "", Problem{name, lineAt(text, i), fmt.Sprintf("control character %U is not allowed in a text file; remove it", r)}
		}
	}
	return text, nil
}

// decode knows UTF-16 by its mark, or else by the zero half of its first
// character, which in YAML and JSON is nearly always ASCII.
func decode(name string, data []byte) (string, error) {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case len(data) < 2:
		return string(data), nil
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return "", Problem{File: name, Msg: "is saved as UTF-32; save it as UTF-8"}
	case starts("\xff\xfe"), data[0] != 0 && data[1] == 0:
		return decodeUTF16(name, data, unicode.LittleEndian)
	case starts("\xfe\xff"), data[0] == 0 && data[1] != 0:
		return decodeUTF16(name, data, unicode.BigEndian)
	}
	return string(data), nil
}

func decodeUTF16(name string, data []byte, order unicode.Endianness) (string, error) {
	text, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().String(string(data))
	// The library does not fail at what is not UTF-16, but puts the replacement character there.
	if at := strings.IndexRune(text, utf8.RuneError); at >= 0 {
		return "", Problem{name, lineAt(text, at), "this line is not valid UTF-16; save the file as UTF-8"}
	}
	return text, err
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:offset], "\n")
}
