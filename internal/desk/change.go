package desk

import (
	"context"
	"strings"

	"github.com/payonce/payonce/internal/book"
	"github.com/payonce/payonce/internal/payout"
)

// current returns a payout's record, aged. If a version is given, the record
// must still be at it.
func (d *Desk) current(tx *book.Tx, s book.Stored, version string) (*payout.Record, error) {
	tx.FetchPayouts(s.Lock)
	r := tx.Payout(s.Lock, s.ID)
	if now := versionText(tx.Version(book.PayoutKey(s.Lock))); version != "" && !strings.EqualFold(version, now) {
		return nil, changedSince(r)
	}
	d.settler.Age(tx, r)
	return r, nil
}

func changedSince(r *payout.Record) error {
	return Errorf(Refused, "payout %q is %s, and has changed since the version that you saw; look at it again", r.ID, r.State)
}

// reread returns a payout as it is after an action.
func (d *Desk) reread(ctx context.Context, s book.Stored) (*Detail, error) {
	return d.Show(ctx, Ref{s.ID, s.Lock.Kind()}, false)
}
