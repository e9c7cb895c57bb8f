package sheet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Options are the user's answers to what a file leaves open. The zero value
// detects everything.
type Options struct {
	Columns   []string // each is name=Header; an empty Header leaves the column out
	Decimal   string   // point or comma
	DateOrder string   // dmy or mdy
	Separator string
	Encoding  string
	Sheet     string
	Currency  string // for amounts that name none
}

// Bind declares a flag for each option.
func (o *Options) Bind(flags *pflag.FlagSet) {
	flags.StringArrayVar(&o.Columns, "column", nil, "read a column from another header, as `name=Header` (repeatable)")
	flags.StringVar(&o.Decimal, "decimal", "", "decimal mark of amounts: `point|comma` (default: what the file proves)")
	flags.StringVar(&o.DateOrder, "date-order", "", "order of day and month: `dmy|mdy` (default: what the file proves)")
	flags.StringVar(&o.Separator, "separator", "", "`character` between CSV cells, or tab (default: detected)")
	flags.StringVar(&o.Encoding, "encoding", "", "`name` of the text encoding, such as windows-1250 (default: detected)")
	flags.StringVar(&o.Sheet, "sheet", "", "`name` of the xlsx sheet (default: the one with the header)")
	flags.StringVar(&o.Currency, "currency", "", "ISO 4217 `code` for amounts that name no currency")
}

// settings are validated Options.
type settings struct {
	headers   map[string]string // by column name
	stated    conventions
	separator byte
	encoding  encoding.Encoding
	sheet     string
	currency  string
}

func (o *Options) parse(columns []Column) (s settings, err error) {
	s.sheet = o.Sheet
	if s.headers, err = parseColumnFlags(o.Columns, columns); err != nil {
		return s, err
	}
	var ok bool
	if s.stated.decimal, ok = map[string]reading{"": 0, "point": decimalPoint, "comma": decimalComma}[strings.ToLower(o.Decimal)]; !ok {
		return s, fmt.Errorf("--decimal %q: use point or comma", o.Decimal)
	}
	if s.stated.order, ok = map[string]reading{"": 0, "dmy": dayFirst, "mdy": monthFirst}[strings.ToLower(o.DateOrder)]; !ok {
		return s, fmt.Errorf("--date-order %q: use dmy or mdy", o.DateOrder)
	}
	if s.separator, ok = parseSeparator(o.Separator); !ok {
		return s, fmt.Errorf("--separator %q: use one punctuation mark, or tab", o.Separator)
	}
	if o.Encoding != "" {
		if s.encoding, err = htmlindex.Get(o.Encoding); err != nil {
			return s, fmt.Errorf("--encoding %q is unknown: use a name such as utf-8, utf-16le, windows-1250 or shift_jis", o.Encoding)
		}
	}
	if o.Currency != "" {
		if s.currency, err = parseCurrency(o.Currency); err != nil {
			return s, fmt.Errorf("--currency %w", err)
		}
	}
	return s, nil
}

func parseColumnFlags(flags []string, columns []Column) (map[string]string, error) {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	headers := map[string]string{}
	for _, flag := range flags {
		name, header, ok := strings.Cut(flag, "=")
		i := slices.IndexFunc(names, func(n string) bool { return fold(n) == fold(name) })
		if !ok || i < 0 {
			return nil, fmt.Errorf("--column %q: use name=Header, where name is one of %s", flag, strings.Join(names, ", "))
		}
		if _, repeated := headers[names[i]]; repeated {
			return nil, fmt.Errorf("--column names %s twice: keep one", names[i])
		}
		headers[names[i]] = strings.TrimSpace(header)
	}
	return headers, nil
}

func parseSeparator(text string) (byte, bool) {
	switch strings.ToLower(text) {
	case "":
		return 0, true
	case "tab", `\t`:
		return '\t', true
	}
	return text[0], len(text) == 1 && strings.ContainsAny(text, ",;\t|:~^!#/ ")
}
