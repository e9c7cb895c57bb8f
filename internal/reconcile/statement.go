package reconcile

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/payonce/payonce/internal/money"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/sheet"
)

// A Row is one row of a statement. Money that went out is positive.
type Row struct {
	Number    int    `json:"row,omitempty"`
	Reference string `json:"reference,omitempty"` // the provider's id
	ID        string `json:"id,omitempty"`        // the payout's id
	Key       string `json:"key,omitempty"`
	money.Amount
	Recipient string    `json:"recipient,omitempty"`
	Status    string    `json:"status"`
	Type      string    `json:"type,omitempty"`
	Date      time.Time `json:"date,omitzero"`
}

// Rows feeds rows to visit, and stops at its first error.
type Rows func(visit func(Row) error) error

// MaxTextBytes bounds each text of a row.
const MaxTextBytes = 1024

// Check says why a row cannot be used, if it cannot.
func (r *Row) Check() error {
	if max(len(r.Reference), len(r.ID), len(r.Key), len(r.Recipient), len(r.Status), len(r.Type)) > MaxTextBytes {
		return fmt.Errorf("a cell is longer than %d bytes", MaxTextBytes)
	}
	return CheckAmount(r.Amount)
}

// CheckAmount refuses what no file could have given.
func CheckAmount(a money.Amount) error {
	if zero, err := money.ParseMinor("0", a.Currency); err != nil || zero.Currency != a.Currency {
		return fmt.Errorf("currency %.16q is not an ISO 4217 code in upper case", a.Currency)
	}
	if a.Minor > money.MaxMinor || a.Minor < -money.MaxMinor {
		return errors.New("the amount is too large")
	}
	return nil
}

var (
	feeType = regexp.MustCompile(`(?i)(^|[^a-z])fees?($|[^a-z])`)
	feeID   = regexp.MustCompile(`^(?i:fee)[-_]`)
)

func (r *Row) isFee() bool { return feeType.MatchString(r.Type) || feeID.MatchString(r.Reference) }

// A Statement is a file of payments that has passed its check.
type Statement struct {
	Notes []string

	file *sheet.File
	// ownIDs is set for a file whose id is the payout's, not the provider's.
	ownIDs bool
	sign   int64
}

// CheckStatement checks a file with the columns of sheet.Statement. outgoing
// is the sign of money that went out: positive, negative, or empty to find out.
func CheckStatement(ctx context.Context, file *sheet.File, outgoing string) (*Statement, error) {
	return (&Statement{file: file}).check(ctx, outgoing)
}

// CheckPaid is CheckStatement for a file with the columns of sheet.Paid.
func CheckPaid(ctx context.Context, file *sheet.File, outgoing string) (*Statement, error) {
	return (&Statement{file: file, ownIDs: true}).check(ctx, outgoing)
}

// signs holds the number of the first row with each sign.
type signs struct{ positive, negative int }

func (s *signs) see(r *Row) {
	switch {
	case r.Minor > 0 && s.positive == 0:
		s.positive = r.Number
	case r.Minor < 0 && s.negative == 0:
		s.negative = r.Number
	}
}

// only returns the one sign seen, or 0.
func (s *signs) only() int64 { return int64(min(s.positive, 1) - min(s.negative, 1)) }

func (s *Statement) check(ctx context.Context, outgoing string) (*Statement, error) {
	var known bool
	if s.sign, known = map[string]int64{"": 0, "positive": 1, "negative": -1}[word(outgoing)]; !known {
		return nil, fmt.Errorf("--outgoing %q: use positive or negative", outgoing)
	}
	var all, named signs
	var noStatus int
	summary, err := s.file.Check(ctx, func(cells sheet.Row) error {
		if !cells.Has("status") {
			noStatus++
		}
		row := s.row(cells)
		if !row.isFee() {
			all.see(&row)
			if row.ID != "" {
				named.see(&row)
			}
		}
		if s.ownIDs {
			if err := payout.CheckID(row.ID); err != nil {
				return fmt.Errorf("id cannot name a payout: %w", err)
			}
		}
		return row.Check()
	})
	if s.Notes = summary.Notes; err != nil {
		return nil, err
	}
	if noStatus > 0 && noStatus < summary.Rows {
		s.Notes = append(s.Notes, fmt.Sprintf("rows with no status column count as paid: %d of %d", noStatus, summary.Rows))
	} else if noStatus > 0 {
		s.Notes = append(s.Notes, "the file has no status column, so each row counts as paid")
	}
	switch {
	case s.sign != 0:
	case all.negative == 0:
		s.sign = 1
	case all.positive == 0 || named.only() < 0:
		s.sign, s.Notes = -1, append(s.Notes, "negative amounts were read as payments; pass --outgoing positive if that is wrong")
	case named.only() > 0:
		s.sign, s.Notes = 1, append(s.Notes, "negative amounts were read as money coming in; pass --outgoing negative if that is wrong")
	default:
		return nil, fmt.Errorf("row %d is positive and row %d is negative: say which is money going out, with --outgoing positive or --outgoing negative",
			all.positive, all.negative)
	}
	return s, nil
}

func (s *Statement) row(cells sheet.Row) Row {
	row := Row{
		Number: cells.Number, ID: cells.Text("id"), Amount: cells.Amount("amount"),
		Recipient: cells.Text("recipient"), Status: cells.Text("status"), Date: cells.Date("date"),
	}
	if !cells.Has("status") {
		row.Status = string(payout.StatusPaid)
	}
	if s.ownIDs {
		row.Type = cells.Text("kind")
	} else {
		row.Reference, row.ID, row.Key, row.Type = row.ID, cells.Text("reference"), cells.Text("key"), cells.Text("type")
	}
	return row
}

// Rows reads the file again.
func (s *Statement) Rows(ctx context.Context) Rows {
	return func(visit func(Row) error) error {
		return s.file.Read(ctx, func(cells sheet.Row) error {
			row := s.row(cells)
			row.Minor *= s.sign
			return visit(row)
		})
	}
}
