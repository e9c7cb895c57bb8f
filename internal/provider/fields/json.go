package fields

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	maxNumberBytes    = 128
	maxExponentDigits = 4
)

// ParseJSON reads one JSON object. encoding/json is of no use here: it accepts
// repeated names and silently mends bad UTF-8.
func ParseJSON(data []byte) (map[string]any, *Error) {
	if !utf8.Valid(data) {
		return nil, &Error{Problem: "is not valid UTF-8"}
	}
	p := jsonParser{text: string(data)}
	if strings.HasPrefix(p.text, "\ufeff") {
		return nil, &Error{Problem: "starts with a byte order mark, which JSON does not allow"}
	}
	if p.peek() != '{' {
		return nil, &Error{Problem: "is not a JSON object"}
	}
	object, err := p.object(1)
	if err != nil {
		return nil, err
	}
	if p.peek(); p.at < len(p.text) {
		return nil, &Error{Problem: "has data after the end of its JSON object"}
	}
	return object, nil
}

type jsonParser struct {
	text   string // parsed strings share its memory
	at     int
	values int
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *jsonParser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// take consumes c if it comes next, after any white space.
func (p *jsonParser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

// takeAny consumes the very next byte if it is in set.
func (p *jsonParser) takeAny(set string) bool {
	if p.at == len(p.text) || strings.IndexByte(set, p.text[p.at]) < 0 {
		return false
	}
	p.at++
	return true
}

func (p *jsonParser) syntax() *Error {
	if p.at >= len(p.text) {
		return &Error{Problem: "is cut off before the end of the JSON"}
	}
	return &Error{Problem: fmt.Sprintf("is not valid JSON at byte %d", p.at+1)}
}

func (p *jsonParser) value(depth int) (any, *Error) {
	if p.values++; p.values > maxValues {
		return nil, tooMany()
	}
	switch p.peek() {
	case '{':
		return p.object(depth + 1)
	case '[':
		return p.array(depth + 1)
	case '"':
		return p.string()
	case 't':
		return true, p.literal("true")
	case 'f':
		return false, p.literal("false")
	case 'n':
		return nil, p.literal("null")
	}
	return p.number()
}

func (p *jsonParser) literal(word string) *Error {
	if !strings.HasPrefix(p.text[p.at:], word) {
		return p.syntax()
	}
	p.at += len(word)
	return nil
}

func (p *jsonParser) object(depth int) (map[string]any, *Error) {
	if depth > maxDepth {
		return nil, tooDeep()
	}
	p.at++
	object := map[string]any{}
	var guard nameGuard
	for !p.take('}') {
		if len(object) > 0 && !p.take(',') {
			return nil, p.syntax()
		}
		name, err := p.name()
		if err == nil {
			err = guard.admit(object, name)
		}
		if err != nil {
			return nil, err
		}
		if object[name], err = p.value(depth); err != nil {
			return nil, err.under(name)
		}
	}
	return object, nil
}

// name reads a field's name and its colon.
func (p *jsonParser) name() (string, *Error) {
	if p.peek() != '"' {
		return "", p.syntax()
	}
	name, err := p.string()
	if err == nil && !p.take(':') {
		err = p.syntax()
	}
	return name, err
}

func (p *jsonParser) array(depth int) ([]any, *Error) {
	if depth > maxDepth {
		return nil, tooDeep()
	}
	p.at++
	array := []any{}
	for !p.take(']') {
		if len(array) > 0 && !p.take(',') {
			return nil, p.syntax()
		}
		element, err := p.value(depth)
		if err != nil {
			return nil, err.under(strconv.Itoa(len(array)))
		}
		array = append(array, element)
	}
	return array, nil
}

func (p *jsonParser) digits() int {
	start := p.at
	for p.at < len(p.text) && '0' <= p.text[p.at] && p.text[p.at] <= '9' {
		p.at++
	}
	return p.at - start
}

func (p *jsonParser) number() (json.Number, *Error) {
	start, exponentDigits := p.at, 0
	p.takeAny("-")
	if !p.takeAny("0") && p.digits() == 0 || p.takeAny(".") && p.digits() == 0 {
		return "", p.syntax()
	}
	if p.takeAny("eE") {
		p.takeAny("+-")
		if exponentDigits = p.digits(); exponentDigits == 0 {
			return "", p.syntax()
		}
	}
	if p.at-start > maxNumberBytes || exponentDigits > maxExponentDigits {
		return "", &Error{Problem: "is a number that is too long to be read exactly"}
	}
	return json.Number(p.text[start:p.at]), nil
}

func (p *jsonParser) string() (string, *Error) {
	p.at++
	var unescaped []byte // nil until the first escape
	for start := p.at; p.at < len(p.text) && p.text[p.at] >= ' '; {
		switch p.text[p.at] {
		case '"':
			tail := p.text[start:p.at]
			p.at++
			if unescaped == nil {
				return tail, nil
			}
			return string(unescaped) + tail, nil
		case '\\':
			unescaped = append(unescaped, p.text[start:p.at]...)
			r, err := p.escape()
			if err != nil {
				return "", err
			}
			unescaped, start = utf8.AppendRune(unescaped, r), p.at
		default:
			p.at++
		}
	}
	return "", p.syntax()
}

func (p *jsonParser) escape() (rune, *Error) {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	r, ok := p.codeUnit()
	if !ok {
		if p.at++; !p.takeAny(letters) {
			return 0, p.syntax()
		}
		return rune(meanings[strings.IndexByte(letters, p.text[p.at-1])]), nil
	}
	if utf16.IsSurrogate(r) {
		low, _ := p.codeUnit()
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			return 0, &Error{Problem: "holds half of a UTF-16 surrogate pair"}
		}
	}
	return r, nil
}

// codeUnit consumes a \uXXXX escape if one comes next.
func (p *jsonParser) codeUnit() (rune, bool) {
	const width = len(`\uXXXX`)
	rest := p.text[p.at:]
	if len(rest) < width || !strings.HasPrefix(rest, `\u`) {
		return 0, false
	}
	unit, err := strconv.ParseUint(rest[2:width], 16, 16)
	if err != nil {
		return 0, false
	}
	p.at += width
	return rune(uint16(unit)), true
}
