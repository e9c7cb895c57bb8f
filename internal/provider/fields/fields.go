// Package fields reads request bodies and query strings so strictly that no
// other parser can see a different call in them. It also finds, fingerprints
// and replaces fields, leaving every other byte alone.
//
// A parsed value is a map[string]any, []any, string, json.Number, bool or nil.
package fields

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"unicode"
)

// Limits of one parsed document.
const (
	maxDepth     = 32
	maxNameBytes = 255
	maxValues    = 500_000 // 15,000 batch items of 33 values each
)

// An Error says why a document was refused.
type Error struct {
	Path     Path // empty if the document as a whole is at fault
	Problem  string
	TooLarge bool
}

func (e *Error) Error() string {
	if len(e.Path) == 0 {
		return "the request " + e.Problem
	}
	return e.Path.String() + " " + e.Problem
}

// under records that the error arose inside the named field.
func (e *Error) under(name string) *Error {
	e.Path = append(Path{name}, e.Path...)
	return e
}

func tooDeep() *Error {
	return &Error{Problem: fmt.Sprintf("is nested more than %d levels deep", maxDepth)}
}

func tooMany() *Error {
	return &Error{Problem: fmt.Sprintf("goes past the limit of %d values", maxValues), TooLarge: true}
}

// Text returns a string, number or boolean as it was written.
func Text(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case json.Number:
		return string(v), true
	case bool:
		return strconv.FormatBool(v), true
	}
	return "", false
}

// HasControl reports whether s holds a control character.
func HasControl(s string) bool {
	return strings.ContainsFunc(s, unicode.IsControl)
}

// fold maps together all names that some parser takes for the same. Going
// through upper case catches the long s and the dotless i.
func fold(name string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, name)
}

// A nameGuard admits the names of one object.
type nameGuard struct {
	folded map[string]bool // of only those names that folding changes, so it is mostly nil
}

// admit checks a name that is about to be added to object.
func (g *nameGuard) admit(object map[string]any, name string) *Error {
	if len(name) > maxNameBytes || HasControl(name) {
		return &Error{Problem: fmt.Sprintf("has a field name that is over %d bytes or holds a control character", maxNameBytes)}
	}
	if _, repeated := object[name]; repeated {
		return repeatedField(name)
	}
	folded := fold(name)
	if _, taken := object[folded]; taken || g.folded[folded] {
		return &Error{Path: Path{name}, Problem: "appears twice, in different letter case"}
	}
	if folded != name {
		if g.folded == nil {
			g.folded = map[string]bool{}
		}
		g.folded[folded] = true
	}
	return nil
}

func repeatedField(name string) *Error {
	return &Error{Path: Path{name}, Problem: "appears twice"}
}

// Merge returns the fields of a body and a query together. It refuses a name
// that is in both, since providers differ on which one wins.
func Merge(body, query map[string]any) (map[string]any, *Error) {
	if len(query) == 0 {
		return body, nil
	}
	inQuery := make(map[string]bool, len(query))
	for name := range query {
		inQuery[fold(name)] = true
	}
	for name := range body {
		if inQuery[fold(name)] {
			return nil, &Error{Path: Path{name}, Problem: "is in both the query and the body"}
		}
	}
	merged := maps.Clone(query)
	maps.Copy(merged, body)
	return merged, nil
}
