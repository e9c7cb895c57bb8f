package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/lab/standin/standintest"
	"github.com/payonce/payonce/internal/lab/testbank"
	"github.com/payonce/payonce/internal/payout"
	st "github.com/payonce/payonce/internal/server/servertest"
)

func TestAStatementClearsAStrayThatHasFailed(t *testing.T) {
	const row = ",a,12.50,USD,a@example.com,"
	for name, withOwn := range map[string]bool{"by itself": false, "beside the payout's own payment": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, _, own := reissuedInABatch(t)
			countAt(t, s, statementHeader+"HAND1"+row+"pending\n", applying)
			later := statementHeader + "HAND1" + row + "failed\n"
			if withOwn {
				later += own + row + "paid\n"
			}
			countAt(t, s, later, applying)
			wantNoDuplicate(t, s, "a")
			s.WantState("a", payout.Paid)
		})
	}
}

func TestARowWithoutAnIDCountsThoughTheReissueIsNamedMeanwhile(t *testing.T) {
	t.Parallel()
	var meanwhile atomic.Pointer[func()]
	s := startWithMeanwhile(t, &meanwhile)
	leaseAwayPolls(t, s, 24*time.Hour)
	s.Bank.Inject(testbank.Refuse(http.StatusUnprocessableEntity), testbank.LoseReply)
	s.Pay(st.Payment{ID: "a", Key: "k1"})
	s.Pay(st.Payment{ID: "a", Key: "k2"})
	s.WantState("a", payout.Unknown)
	// The row of "b" makes the count ask the bank, between its plan and its commit.
	payWithFault(s, testbank.LoseReply, "b")
	meanwhile.Store(new(func() {
		s.Bank.FailLookups(true) // so the resend's reply names the payment
		s.Pay(st.Payment{ID: "a", Key: "k2"})
		s.Bank.FailLookups(false)
		s.Bank.Pay("a", 12500, "USD", "acct_a")
	}))
	countAt(t, s, "reference,amount,currency,payee\na,-125.00,USD,acct_a\nb,-125.00,USD,\n", applying)
	s.WantState("a", payout.Paid)
	standintest.Equal(t, "duplicates", len(shown(t, s, "a").Duplicates), 0)
	wantNoReissueOnceItsOwnFails(t, s)
}

func TestTwoRowsWithoutIDsRaiseTheDuplicateAlarm(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Setup{})
	leaseAwayPolls(t, s, 24*time.Hour)
	payOnce(s, "a")
	const row = "a,-125.00,USD,acct_a\n"
	countAt(t, s, "reference,amount,currency,payee\n"+row+row, applying)
	standintest.Equal(t, "duplicates", len(shown(t, s, "a").Duplicates), 1)
	standintest.Equal(t, "payouts that need a person", len(needing(t, s)), 1)
}

func TestTheRowOfAFirstIssueIsNoStrayThoughItIsNamedMeanwhile(t *testing.T) {
	t.Parallel()
	var meanwhile atomic.Pointer[func()]
	s := startWithMeanwhile(t, &meanwhile)
	leaseAwayPolls(t, s, 24*time.Hour)
	payWithFault(s, testbank.LoseReply, "a")
	meanwhile.Store(new(func() { check(t, s, "a") }))
	countAt(t, s, "reference,amount,currency,payee\na,-125.00,USD,Ada Example\n", applying)

	s.Bank.Settle(s.Status("a").Reference, testbank.Failed)
	check(t, s, "a")
	s.Pay(st.Payment{ID: "a", Key: "k2"}).Want(http.StatusOK, payout.ReasonReissue)
	s.WantPayments("a", 1)
}
