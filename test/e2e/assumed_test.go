package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/lab/standin/standintest"
	"github.com/payonce/payonce/internal/lab/testbank"
	"github.com/payonce/payonce/internal/payout"
	st "github.com/payonce/payonce/internal/server/servertest"
)

// lostADayAgo leaves the payout "a" unknown, and so old that a payment of it is read by its reference.
func lostADayAgo(t *testing.T) *st.Stack {
	t.Helper()
	s := st.Start(t, st.Setup{Profile: func(profile string) string {
		return strings.Replace(profile, "    lookup:\n", "    lookup:\n      by_reference: /v1/payouts/{reference}\n", 1)
	}})
	leaseAwayPolls(t, s, 24*time.Hour)
	s.Clock.Advance(-25 * time.Hour)
	payWithFault(s, testbank.LoseReply, "a")
	return s
}

func TestTheFailureOfAPaymentThatPassedForThePayoutsOwnHidesNoOther(t *testing.T) {
	t.Parallel()
	s := lostADayAgo(t)
	hand := s.Bank.Pay("a", 12500, "USD", "acct_a").ID
	s.Bank.Backdate(hand, 2*time.Hour)
	s.Bank.HideRecent(time.Hour)
	check(t, s, "a")
	standintest.Equal(t, "reference", s.Status("a").Reference, hand)

	s.Bank.HideRecent(0)
	s.Bank.Settle(hand, testbank.Failed)
	check(t, s, "a")
	again := s.Pay(st.Payment{ID: "a", Key: "k2"})
	s.WantPayments("a", 1)
	again.Want(http.StatusForbidden, payout.ReasonNeedsReconciliation)
}

func TestTheFailureOfTheOnlyPaymentThatALookupFoundFreesThePayout(t *testing.T) {
	t.Parallel()
	s := lostADayAgo(t)
	check(t, s, "a")
	s.Bank.Settle(s.Status("a").Reference, testbank.Failed)
	check(t, s, "a")
	s.WantState("a", payout.Failed)
}
