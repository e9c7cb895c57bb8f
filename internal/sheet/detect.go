package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const sniffBytes = 4096

var (
	separatorLine = regexp.MustCompile(`(?i)^"?sep=([^"\r\n])"?[,;\t]*[\r\n]`)
	jsonStart     = regexp.MustCompile(`^\s*((#|//).*\s*)*(\{\s*["'}]|\[\s*[{\]])`)
)

// A table is one way to read the file: a sheet, or a choice of separator.
type table struct {
	name      string // of the sheet
	open      func() source
	delimited bool
	headerRow int
	layout    *layout
}

// detect finds the format from the content, since names and extensions lie.
func (f *File) detect() error {
	head, err := io.ReadAll(io.LimitReader(f.data.stream(), sniffBytes))
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return f.detectSheet()
	case bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return errors.New("this is an old .xls or a password-protected workbook: save it as .xlsx without a password, or as CSV")
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return errors.New("the file is compressed with gzip: unpack it first")
	case bytes.HasPrefix(head, []byte("%PDF")):
		return errors.New("this is a PDF: export the table as CSV or xlsx")
	case f.settings.sheet != "":
		return errors.New("--sheet is for xlsx workbooks, and this file is not one")
	}
	return f.detectText(head)
}

func (f *File) detectText(head []byte) error {
	charset, err := f.detectEncoding(head)
	if err != nil {
		return err
	}
	decode := func() (*meter, *bufio.Reader) {
		raw := f.data.stream()
		return raw, bufio.NewReader(charset.NewDecoder().Reader(raw))
	}
	_, text := decode()
	head, _ = text.Peek(sniffBytes) // short for a short file; a real error recurs below
	head = bytes.TrimSpace(head)
	if bytes.HasPrefix(head, []byte("```")) {
		return errors.New("the file is wrapped in a Markdown code fence: delete the ``` lines")
	}
	if jsonStart.Match(head) {
		isArray := head[0] == '['
		if !isArray && head[0] != '{' {
			return errJSONComment
		}
		f.table.open = func() source {
			raw, text := decode()
			return newJSONSource(raw, text, isArray)
		}
		return nil
	}
	separators := []byte(",;\t|")
	if f.settings.separator != 0 {
		separators = []byte{f.settings.separator}
	} else if match := separatorLine.FindSubmatch(head); match != nil {
		separators = match[1][:1]
	}
	var tables []table
	for _, separator := range separators {
		tables = append(tables, table{delimited: true, open: func() source {
			raw, text := decode()
			return &csvSource{meter: raw, input: text, separator: separator}
		}})
	}
	found, err := f.withHeader(tables)
	if err != nil {
		return err
	}
	f.choose(slices.MinFunc(found, func(a, b table) int { return a.headerRow - b.headerRow }))
	return nil
}

func (f *File) detectSheet() error {
	tables, err := openWorkbook(f.data)
	if err != nil {
		return fmt.Errorf("cannot read the workbook: %w", err)
	}
	names := sheetNames(tables)
	if want := f.settings.sheet; want != "" {
		tables = slices.DeleteFunc(tables, func(t table) bool { return !strings.EqualFold(trim(t.name), trim(want)) })
		if len(tables) == 0 {
			return fmt.Errorf("--sheet %q: the workbook has only %s", want, quoteAll(names))
		}
	}
	found, err := f.withHeader(tables)
	if err != nil {
		return err
	}
	if len(found) > 1 {
		return fmt.Errorf("the sheets %s all have the header: choose one with --sheet", quoteAll(sheetNames(found)))
	}
	if len(names) > 1 {
		f.notes = append(f.notes, fmt.Sprintf("of the sheets %s, only %s was read", quoteAll(names), quote(found[0].name)))
	}
	f.choose(found[0])
	return nil
}

func sheetNames(tables []table) (names []string) {
	for _, t := range tables {
		names = append(names, t.name)
	}
	return names
}

func (f *File) choose(t table) {
	f.table = t
	if t.headerRow > 1 {
		f.notes = append(f.notes, fmt.Sprintf("the header is row %d; what stands above it was not read", t.headerRow))
	}
	f.notes = append(f.notes, t.layout.notes(f.columns)...)
}

// withHeader returns the tables that have a header. If none has, the error is
// about the row that came closest.
func (f *File) withHeader(tables []table) ([]table, error) {
	var found []table
	closest, best := errors.New("the file is empty"), 0
	for _, t := range tables {
		src := t.open()
		for range maxTitleRows + 1 {
			rec, err := src.next()
			if err != nil {
				if !errors.Is(err, io.EOF) && best <= maxColumns {
					closest, best = Problem{Row: rec.number, Err: err}, maxColumns
				}
				break
			}
			if rec.blank() {
				continue
			}
			l := f.match(rec.texts())
			if l.complete {
				if l.err != nil {
					return nil, Problem{Row: rec.number, Err: l.err}
				}
				t.headerRow, t.layout = rec.number, l
				found = append(found, t)
				break
			}
			if score := l.matched*maxColumns + len(rec.cells); score > best {
				closest, best = fmt.Errorf("found no header; the closest is row %d: %w", rec.number, l.err), score
			}
		}
	}
	if len(found) == 0 {
		return nil, closest
	}
	return found, nil
}
