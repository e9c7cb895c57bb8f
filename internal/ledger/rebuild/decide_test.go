package rebuild

import (
	"slices"
	"testing"

	"github.com/payonce/payonce/internal/payout"
)

// A restored ledger can go on from an older copy of a record, so each history may have seen its own stray.
func TestMergingTwoHistoriesKeepsTheStraysOfBoth(t *testing.T) {
	pendingBeside := func(stray string, change int) *payout.Record {
		r := payout.NewRecord("payout/a", "a")
		r.Send(&payout.Call{Args: payout.Hash("arguments")}, "own", 1, payout.Terms{}, 1)
		r.Conclude(payout.Outcome{Send: 1, Result: payout.Answered, Item: &payout.Item{Status: payout.StatusPending}}, payout.Terms{}, 1)
		r.Observe(0, 1, []payout.Item{{Status: payout.StatusPaid, Reference: stray, Key: "another"}}, payout.Terms{}, 1)
		r.RestoreChain(change, payout.Hash(stray))
		return r
	}
	d := &dossier{chain: chain{Record: pendingBeside("p2", 3)}, survivor: pendingBeside("p3", 4)}
	merged, _ := d.merge(2)
	if got := slices.Sorted(slices.Values(merged.Strays())); !slices.Equal(got, []string{"p2", "p3"}) {
		t.Errorf("the strays are %q", got)
	}
}
