package fields

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// SetJSON returns body with value at path and all other bytes unchanged. The
// body must be empty or have passed ParseJSON and CheckSettable. The value is
// a string or a json.Number.
func SetJSON(body []byte, path Path, value any) []byte {
	if len(body) == 0 {
		body = []byte("{}")
	}
	p := jsonParser{text: string(body)}
	for ; len(path) > 0 && p.take('{'); path = path[1:] {
		opened, empty := p.at, p.peek() == '}'
		if p.seek(path[0]) {
			continue
		}
		object := nest(path, value)
		field := object[1 : len(object)-1]
		if !empty {
			field = append(field, ',')
		}
		return slices.Concat(body[:opened], field, body[opened:])
	}
	p.peek()
	start := p.at
	_, _ = p.value(0)
	return slices.Concat(body[:start], nest(path, value), body[p.at:])
}

// seek moves to the value of the named field of the object that was just opened.
func (p *jsonParser) seek(name string) bool {
	for p.peek() == '"' {
		if found, _ := p.name(); found == name {
			return true
		}
		_, _ = p.value(0)
		p.take(',')
	}
	return false
}

func nest(path Path, value any) []byte {
	if len(path) > 0 {
		value = path.With(nil, value)
	}
	encoded, _ := json.Marshal(value) // strings and valid numbers always encode
	return encoded
}

// SetForm is SetJSON for a form or a query that has passed ParseForm.
func SetForm(form string, path Path, value string) string {
	name := url.QueryEscape(path[0])
	for _, step := range path[1:] {
		name += "[" + url.QueryEscape(step) + "]"
	}
	field := name + "=" + url.QueryEscape(value)
	if form == "" {
		return field
	}
	pairs := strings.Split(form, "&")
	for i, pair := range pairs {
		if found, _, _ := parsePair(pair); slices.Equal(found, path) {
			pairs[i] = field
			return strings.Join(pairs, "&")
		}
	}
	return form + "&" + field
}
