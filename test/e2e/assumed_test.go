package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/lab/standin"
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

// failedByHand leaves the payout "a" paid by a payment by hand that has since failed, and its real payment unseen.
func failedByHand(t *testing.T) (*st.Stack, string) {
	t.Helper()
	s := lostADayAgo(t)
	hand := s.Bank.Pay("a", 12500, "USD", "acct_a").ID
	s.Bank.Backdate(hand, 2*time.Hour)
	s.Bank.HideRecent(time.Hour)
	check(t, s, "a")
	standintest.Equal(t, "reference", s.Status("a").Reference, hand)

	s.Bank.HideRecent(0)
	s.Bank.Settle(hand, testbank.Failed)
	return s, hand
}

func TestAStatementsFailureOfAnAssumedPaymentHidesNoOther(t *testing.T) {
	t.Parallel()
	s, hand := failedByHand(t)
	countAt(t, s, statementHeader+hand+",a,125.00,USD,acct_a,failed\n", applying)
	s.Pay(st.Payment{ID: "a", Key: "k2"})
	s.WantPayments("a", 1)
}

func TestAStatementFreesAnAssumedPaymentIfTheProviderAgrees(t *testing.T) {
	t.Parallel()
	s := lostADayAgo(t)
	check(t, s, "a")
	own := s.Status("a").Reference
	s.Bank.Settle(own, testbank.Failed)
	countAt(t, s, statementHeader+own+",a,125.00,USD,acct_a,failed\n", applying)
	s.WantState("a", payout.Failed)
}

func TestAResolutionRemembersTheOtherPaymentThatItSaw(t *testing.T) {
	t.Parallel()
	s := lostADayAgo(t)
	paid := resolution("a", payout.Paid)
	paid.Reference = s.Bank.Pay("a", 12500, "USD", "acct_a").ID
	try(s.Admin.Resolve(t.Context(), paid)).done(t)

	s.Bank.Settle(paid.Reference, testbank.Failed)
	s.Clock.Advance(pastQuietPeriod)
	_, err := s.Admin.Resolve(t.Context(), resolution("a", payout.Failed))
	s.Pay(st.Payment{ID: "a", Key: "k2"})
	s.WantPayments("a", 1)
	if err == nil || !strings.Contains(err.Error(), "could pay it twice") {
		t.Errorf("the write-off: %v", err)
	}
}

func TestTheFailureOfAPaymentThatPassedForThePayoutsOwnHidesNoOther(t *testing.T) {
	t.Parallel()
	s, _ := failedByHand(t)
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

// A busy account's listing since the send soon grows too long to be read.
func TestTheLateFailureOfAnAssumedPaymentShowsOnABusyAccount(t *testing.T) {
	const age = 72 * time.Hour
	for name, stamped := range map[string]bool{"with its key": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			standIn := newStripe()
			s := st.Start(t, st.Setup{Policy: st.AllowAll}.With("stripe", standIn))
			leaseAwayPolls(t, s, 24*time.Hour)
			s.Clock.Advance(-age)
			fault, othersAge := standin.LoseReply, age
			if !stamped {
				fault, othersAge = standin.LoseRequest, 0
			}
			standIn.Inject(fault)
			stripePost(t, s, "/v1/payouts", "amount=12500&currency=usd&destination=ba_1", "a", "k1")
			if !stamped { // as an observed call leaves it
				standIn.Pay("payout", "a", 12500, "USD", "ba_1")
			}
			own := standIn.All()[0]
			standIn.Backdate(own.ID, age)
			countAt(t, s, statementHeader+own.ID+",a,125.00,USD,ba_1,paid\n", applying)
			s.WantState("a", payout.Paid)

			for range 100 {
				standIn.Backdate(standIn.Pay(own.Kind, "", 100, "USD", "ba_2").ID, othersAge)
			}
			standIn.BreakLaterPages(true)
			standIn.Settle(own.ID, "failed")
			check(t, s, "a")
			s.WantState("a", payout.Failed)
		})
	}
}
