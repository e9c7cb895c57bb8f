package rebuild

import (
	"slices"
	"testing"

	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/receipts"
)

// Older receipts do not list the strays.
func TestACheckThatFoundNothingForgetsNoStray(t *testing.T) {
	for _, result := range []string{"not_found", "lookup_failed"} {
		ch := chain{Record: payout.NewRecord("payout/a", "a")}
		ch.Send(&payout.Call{Args: payout.Hash("arguments")}, "own", 1, payout.Terms{}, 1)
		ch.Conclude(payout.Outcome{Send: 1, Result: payout.Answered, Item: &payout.Item{Status: payout.StatusPending}}, payout.Terms{}, 1)
		ch.Observe(0, 1, []payout.Item{{Status: payout.StatusPaid, Reference: "p2", Key: "another"}}, payout.Terms{}, 1)
		ch.follow(&step{Claims: receipts.Claims{Type: receipts.TypeCheck, Reason: result, State: string(payout.Pending)}, At: 2}, nil)
		if got := ch.Strays(); !slices.Equal(got, []string{"p2"}) {
			t.Errorf("after %s the strays are %q", result, got)
		}
	}
}
