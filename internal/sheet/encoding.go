package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// detectEncoding trusts a byte order mark, then the user, then the bytes.
func (f *File) detectEncoding(head []byte) (encoding.Encoding, error) {
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), nil
	case bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM, nil
	case f.settings.encoding != nil:
		return f.settings.encoding, nil
	}
	var zeros [2]int // at even and odd offsets
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case zeros[1] > len(head)/4:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), nil
	case zeros[0] > len(head)/4:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), nil
	}
	return f.detectByteEncoding()
}

// detectByteEncoding reads the whole file, since the first accent may be on its last line.
func (f *File) detectByteEncoding() (encoding.Encoding, error) {
	input := bufio.NewReader(f.data.stream())
	line, validLine, invalidLine := 1, 0, 0
	for validLine == 0 || invalidLine == 0 {
		r, size, err := input.ReadRune()
		switch {
		case errors.Is(err, io.EOF) && invalidLine == 0:
			return unicode.UTF8, nil
		case errors.Is(err, io.EOF):
			f.notes = append(f.notes, "the file is not UTF-8 and was read as Windows-1252; --encoding names another")
			return charmap.Windows1252, nil
		case err != nil:
			return nil, err
		case r == '\n':
			line++
		case size > 1:
			validLine = line
		case r == utf8.RuneError:
			invalidLine = line
		}
	}
	return nil, fmt.Errorf("line %d looks like UTF-8 but line %d does not: save the file as UTF-8, or pass --encoding", validLine, invalidLine)
}
