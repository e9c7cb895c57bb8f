package sheet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A layout says where a header puts each of the caller's columns.
type layout struct {
	headers  []string
	index    []int    // by column; -1 if absent
	units    []string // by column: the USD of "Amount (USD)"
	matched  int
	complete bool // every required column is there
	err      error
}

// fold keeps what matters in a header: its letters and digits, in lower case.
func fold(header string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(header))
}

var headerUnit = regexp.MustCompile(`^(.+?)(?: in |[ _(\[]+)([A-Za-z]{3}|\pL{0,2}\p{Sc})[)\]]?$`)

// splitUnit takes only a currency for a unit, so "Amount (cents)" matches nothing.
func splitUnit(header string) (name, unit string) {
	if m := headerUnit.FindStringSubmatch(header); m != nil && (isCurrency(m[2]) || strings.ContainsFunc(m[2], unicode.IsSymbol)) {
		return m[1], m[2]
	}
	return header, ""
}

func (f *File) match(headers []string) *layout {
	for len(headers) > 0 && headers[len(headers)-1] == "" {
		headers = headers[:len(headers)-1]
	}
	l := &layout{headers: headers, units: make([]string, len(f.columns))}
	var missing []string
	for i, column := range f.columns {
		places := f.find(column, headers)
		if len(places) == 0 {
			l.index = append(l.index, -1)
			if chosen := f.settings.headers[column.Name]; column.Required || chosen != "" {
				missing = append(missing, cmp.Or(chosen, column.Name))
			}
			continue
		}
		l.index = append(l.index, places[0])
		l.matched++
		if column.Type == Amount {
			_, l.units[i] = splitUnit(headers[places[0]])
		}
		if len(places) > 1 {
			l.err = fmt.Errorf("both %s and %s could be the %s: remove one, or choose with --column %s=Header",
				quote(headers[places[0]]), quote(headers[places[1]]), column.Name, column.Name)
		}
	}
	if l.complete = len(missing) == 0; !l.complete {
		l.err = fmt.Errorf("no column %s among %s: rename one, or pass --column name=Header", quoteAll(missing), quoteAll(headers))
	}
	return l
}

// find returns the places of the user's header, else of the name, else of the aliases.
func (f *File) find(column Column, headers []string) []int {
	if chosen, ok := f.settings.headers[column.Name]; ok {
		if chosen == "" {
			return nil
		}
		if exact := where(headers, func(h string) bool { return h == chosen }); len(exact) > 0 {
			return exact
		}
		return where(headers, func(h string) bool { return fold(h) == fold(chosen) })
	}
	for _, names := range [][]string{{column.Name}, column.Aliases} {
		places := where(headers, func(header string) bool {
			if f.claimed(header) {
				return false
			}
			if column.Type == Amount {
				header, _ = splitUnit(header)
			}
			header = fold(header)
			return slices.ContainsFunc(names, func(name string) bool { return fold(name) == header })
		})
		if len(places) > 0 {
			return places
		}
	}
	return nil
}

// claimed tells whether --column gave the header to some column.
func (f *File) claimed(header string) bool {
	for _, chosen := range f.settings.headers {
		if fold(chosen) == fold(header) {
			return true
		}
	}
	return false
}

func where(headers []string, match func(string) bool) (places []int) {
	for i, header := range headers {
		if match(header) {
			places = append(places, i)
		}
	}
	return places
}

// notes names the aliases that were used and the columns that were not.
func (l *layout) notes(columns []Column) (notes []string) {
	var unread []string
	for place, header := range l.headers {
		if i := slices.Index(l.index, place); i < 0 && header != "" {
			unread = append(unread, header)
		} else if i >= 0 && fold(header) != fold(columns[i].Name) {
			notes = append(notes, fmt.Sprintf("%s was read from the column %s", columns[i].Name, quote(header)))
		}
	}
	if len(unread) > 0 {
		notes = append(notes, "columns not read: "+quoteAll(unread))
	}
	return notes
}
