package desk

import (
	"context"
	"errors"
	"io"

	"github.com/payonce/payonce/internal/ledger"
)

// LedgerState is the ledger as a running payonce sees it.
type LedgerState struct {
	ledger.Status
	Stopped string `json:"stopped,omitempty"` // why it waits for a rebuild
}

// Ledger describes the ledger, also if it is stopped.
func (d *Desk) Ledger(ctx context.Context) (*LedgerState, error) {
	if _, err := Authorize(ctx, Viewer); err != nil {
		return nil, err
	}
	status, err := d.book.Ledger.Check(ctx)
	if errors.Is(err, ledger.ErrLost) {
		return &LedgerState{status, err.Error()}, nil
	}
	return &LedgerState{Status: status}, err
}

// Backup writes a consistent copy of a file ledger.
func (d *Desk) Backup(ctx context.Context, w io.Writer) error {
	if _, err := Authorize(ctx, Operator); err != nil {
		return err
	}
	return ledger.Backup(d.book.Ledger, w)
}
