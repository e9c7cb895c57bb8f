package ledger

import (
	"errors"
	"slices"
	"testing"

	"github.com/payonce/payonce/internal/ledger/store/storetest"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/receipts"
)

func TestNothingFollowsFromAStaleGuess(t *testing.T) {
	const lock = payout.Lock("payout/inv-1")
	refusal := errors.New("refused")
	for name, test := range map[string]struct {
		end  func(*Tx) error
		want error
	}{
		"it commits":        {end: func(tx *Tx) error { tx.Place("index", "member", tx.Now); return nil }},
		"it stages nothing": {end: func(*Tx) error { return nil }},
		"it refuses":        {end: func(*Tx) error { return refusal }, want: refusal},
	} {
		t.Run(name, func(t *testing.T) {
			shared := storetest.NewMemory()
			ours, theirs := ledgerOn(shared), ledgerOn(shared)
			for _, l := range []*Ledger{ours, theirs} {
				err := l.Update(t.Context(), func(tx *Tx) error {
					r := tx.Payout(lock, "inv-1")
					r.State, r.Attempts = payout.Failed, r.Attempts+1
					tx.Record(r, &receipts.Claims{})
					return nil
				})
				if err != nil {
					t.Fatal(err)
				}
			}

			var seen []int
			err := ours.Update(t.Context(), func(tx *Tx) error {
				tx.GuessPayout(lock)
				seen = append(seen, tx.Payout(lock, "inv-1").Attempts)
				return test.end(tx)
			})
			if !errors.Is(err, test.want) || !slices.Equal(seen, []int{1, 2}) {
				t.Errorf("got %v after seeing writes %v, want %v after the guess and then the truth", err, seen, test.want)
			}
		})
	}
}
