package fields

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// AppendCanonical appends an encoding of v that is the same for two values
// exactly if they differ only in field order or in the spelling of numbers.
// Digests of it are stored, so it must never change.
func AppendCanonical(b []byte, v any) []byte {
	switch v := v.(type) {
	case map[string]any:
		names := make([]string, 0, 16)
		for name := range v {
			names = append(names, name)
		}
		slices.Sort(names)
		b = append(b, '{')
		for _, name := range names {
			b = AppendCanonical(AppendString(b, name), v[name])
		}
		return append(b, '}')
	case []any:
		b = append(b, '[')
		for _, element := range v {
			b = AppendCanonical(b, element)
		}
		return append(b, ']')
	case string:
		return AppendString(b, v)
	case json.Number:
		return appendNumber(append(b, '#'), string(v))
	case bool:
		return strconv.AppendBool(b, v)
	}
	return append(b, "null"...)
}

// AppendString is AppendCanonical for a string.
func AppendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(append(b, '"'), uint64(len(s))), s...)
}

func appendNumber(b []byte, text string) []byte {
	text, negative := strings.CutPrefix(text, "-")
	text, power, _ := strings.Cut(strings.ToLower(text), "e")
	whole, fraction, _ := strings.Cut(text, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significand := strings.TrimRight(digits, "0")
	if significand == "" {
		return append(b, ';')
	}
	if negative {
		b = append(b, '-')
	}
	exponent := len(digits) - len(significand) - len(fraction)
	if power != "" {
		written, _ := strconv.Atoi(power) // the parser has bounded it
		exponent += written
	}
	b = append(append(b, significand...), 'e')
	return append(strconv.AppendInt(b, int64(exponent), 10), ';')
}
