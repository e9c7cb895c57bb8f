package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/lab/testbank"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/history"
	"github.com/payonce/payonce/internal/operator/payouts"
	"github.com/payonce/payonce/internal/payout"
	st "github.com/payonce/payonce/internal/server/servertest"
)

// reversedIsFailed is a Profile for a bank that shows a reversed payment as it
// shows one that the recipient's bank returned.
func reversedIsFailed(profile string) string {
	return strings.Replace(profile, "failed: [failed]\n      reversed: [reversed]", "failed: [failed, reversed]", 1)
}

func reversalOf(reference string, step payouts.Step) payouts.Reversal {
	return payouts.Reversal{Ref: operator.Ref{ID: "inv-1"}, Reference: reference, Step: step, Owner: "finance-oncall", Reason: "paid in error"}
}

func lookAgain(t *testing.T, s *st.Stack) *payouts.Detail {
	t.Helper()
	return try(s.Admin.Check(t.Context(), operator.Ref{ID: "inv-1"})).done(t)
}

// payTwice leaves inv-1 paid, with a duplicate whose reference it returns.
func payTwice(t *testing.T, s *st.Stack) string {
	t.Helper()
	s.Pay(st.Payment{ID: "inv-1", Key: "k1"}).Want(http.StatusOK, payout.ReasonNew)
	second := s.Bank.Pay("inv-1", 12500, "USD", "acct_inv-1")
	lookAgain(t, s)
	wantNeeds(t, s, "map[duplicate:1]")
	return second.ID
}

func wantNeeds(t *testing.T, s *st.Stack, want string) {
	t.Helper()
	if got := fmt.Sprint(try(s.Admin.Attention(t.Context(), 0)).done(t).Counts); got != want {
		t.Fatalf("the needs are %s, want %s", got, want)
	}
}

func TestReversingADuplicateLeavesThePayoutPaid(t *testing.T) {
	st.Everywhere(t, st.Setup{}, func(t *testing.T, s *st.Stack) {
		duplicate := payTwice(t, s)
		try(s.Admin.Reverse(t.Context(), reversalOf("", ""))).refused(t, "say which")
		try(s.Admin.Reverse(t.Context(), reversalOf("po_other", ""))).refused(t, "has no payment")
		var all sync.WaitGroup
		for range 10 {
			all.Go(func() { _, _ = s.Admin.Reverse(t.Context(), reversalOf(duplicate, "")) })
		}
		all.Wait()
		try(s.Admin.Reverse(t.Context(), reversalOf(duplicate, ""))).done(t)
		if n := s.Bank.Requests(); n != 2 {
			t.Errorf("the bank got %d requests, want the payout and one reversal", n)
		}
		s.WantPayments("inv-1", 1)
		if d := lookAgain(t, s); d.State != payout.Paid || len(d.Duplicates) != 1 {
			t.Errorf("the payout is %+v", d)
		}
		wantNeeds(t, s, "map[]")
	})
}

func TestAReversalIsFoundWithoutItsKind(t *testing.T) {
	s := st.Start(t, st.Setup{})
	s.Pay(st.Payment{ID: "inv-1", Key: "k1"})
	try(s.Admin.Reverse(t.Context(), reversalOf("", ""))).done(t)
	reversal := operator.Ref{ID: receiptsFor(s, "reversal_sent")[0].PayoutID}
	try(s.Admin.Show(t.Context(), reversal, false)).done(t)
	if entries, err := s.Admin.Timeline(t.Context(), reversal); err != nil || len(entries) == 0 {
		t.Errorf("its timeline has %d entries: %v", len(entries), err)
	}
	if err := s.Admin.Export(t.Context(), history.Export{Payout: reversal}, t.TempDir(), nil); err != nil {
		t.Errorf("its export: %v", err)
	}
}

func TestAReversalWhoseReplyIsLostNeverFreesThePayout(t *testing.T) {
	for name, profile := range map[string]func(string) string{"shown as failed": reversedIsFailed, "shown as reversed": nil} {
		t.Run(name, func(t *testing.T) {
			s := st.Start(t, st.Setup{Profile: profile})
			s.Bank.FailLookups(true)
			again := st.Payment{ID: "inv-1", Key: "k2"}
			s.Pay(st.Payment{ID: "inv-1", Key: "k1"})
			s.Bank.Inject(testbank.LoseReply)
			try(s.Admin.Reverse(t.Context(), reversalOf("", ""))).refused(t, "is unknown")
			s.Pay(again).Want(http.StatusForbidden, payout.ReasonAlreadySent)
			wantNeeds(t, s, "map[return:1]")
			try(s.Admin.Reverse(t.Context(), reversalOf("", payouts.StepAbandoned))).refused(t, "is unknown")
			s.Clock.Advance(pastQuietPeriod)
			writeOff := resolution("inv-1", payout.Failed)
			writeOff.IfVersion = shown(t, s, "inv-1").Version
			try(s.Admin.Resolve(t.Context(), writeOff)).refused(t, "asked back")

			try(s.Admin.Reverse(t.Context(), reversalOf("", ""))).done(t)
			if sent := receiptsFor(s, "reversal_sent"); len(sent) != 2 || sent[0].ProviderKey != sent[1].ProviderKey || sent[0].ProviderKey == "" {
				t.Errorf("the reversal was sent %d times, or under another key", len(sent))
			}
			s.Bank.FailLookups(false)
			lookAgain(t, s)
			s.Pay(again).Want(http.StatusForbidden, payout.ReasonReversed)
			s.WantPayments("inv-1", 0)

			// Once reopened and paid again, the old payment is no duplicate.
			try(s.Admin.Resolve(t.Context(), resolution("inv-1", payout.Failed))).done(t)
			lookAgain(t, s)
			s.Pay(again).Want(http.StatusOK, payout.ReasonReissue)
			lookAgain(t, s)
			wantNeeds(t, s, "map[]")
			s.WantPayments("inv-1", 1)
		})
	}
}

func TestAReversalWhoseReplyIsLostIsSettledByWhatTheProviderShows(t *testing.T) {
	s := st.Start(t, st.Setup{Profile: reversedIsFailed})
	leaseAwayPolls(t, s, time.Hour)
	s.Pay(st.Payment{ID: "inv-1", Key: "k1"})
	s.Bank.Inject(testbank.LoseReply)
	try(s.Admin.Reverse(t.Context(), reversalOf("", ""))).refused(t, "is unknown")
	s.Clock.Advance(time.Hour)
	settlesAs(t, s, "inv-1", payout.Reversed)
	s.Clock.Advance(48 * time.Hour)
	wantNeeds(t, s, "map[]")
	s.Pay(st.Payment{ID: "inv-1", Key: "k2"}).Want(http.StatusForbidden, payout.ReasonReversed)
	s.WantPayments("inv-1", 0)
}

func TestAReversalIsNotRepeatedWhereKeysAreIgnored(t *testing.T) {
	s := st.Start(t, st.Setup{Profile: func(p string) string { return strings.ReplaceAll(p, "checked_for: 24h", "checked_for: 0s") }})
	leaseAwayPolls(t, s, time.Hour) // or one could see the reversal before it is asked for again
	s.Pay(st.Payment{ID: "inv-1", Key: "k1"})
	s.Bank.Inject(testbank.LoseReply)
	for range 2 {
		try(s.Admin.Reverse(t.Context(), reversalOf("", ""))).refused(t, "needs_reconciliation")
	}
	if n := s.Bank.Requests(); n != 2 {
		t.Errorf("the bank got %d requests, want the payout and one reversal", n)
	}
	try(s.Admin.Reverse(t.Context(), reversalOf("", payouts.StepRecovered))).done(t)
	s.WantState("inv-1", payout.Reversed)
	wantNeeds(t, s, "map[]")
}

func TestARefusedReversalLeavesThePayoutAsItWas(t *testing.T) {
	s := st.Start(t, st.Setup{})
	s.Pay(st.Payment{ID: "inv-1", Key: "k1"})
	s.Bank.Inject(testbank.Refuse(http.StatusBadRequest))
	try(s.Admin.Reverse(t.Context(), reversalOf("", ""))).refused(t, "answered 400")
	s.WantState("inv-1", payout.Paid)
	wantNeeds(t, s, "map[]")

	try(s.Admin.Reverse(t.Context(), reversalOf("", payouts.StepRequested))).done(t)
	try(s.Admin.Reverse(t.Context(), reversalOf("", ""))).refused(t, "must not come back twice")
	try(s.Admin.Reverse(t.Context(), reversalOf("", payouts.StepAbandoned))).done(t)
	try(s.Admin.Reverse(t.Context(), reversalOf("", ""))).done(t)
	s.WantState("inv-1", payout.Reversed)
}

func TestAReturnByHandHasAnOwnerAndEndsTheAlarm(t *testing.T) {
	s := st.Start(t, st.Setup{Profile: func(p string) string {
		return regexp.MustCompile(`(?m)^    reverse:\n(      .*\n)+`).ReplaceAllString(p, "")
	}})
	duplicate := payTwice(t, s)
	try(s.Admin.Reverse(t.Context(), reversalOf(duplicate, ""))).refused(t, "--requested --owner")
	ownerless := reversalOf(duplicate, payouts.StepRequested)
	ownerless.Owner = ""
	wantTurnedDown(t, try(s.Admin.Reverse(t.Context(), ownerless)).err, operator.Invalid, "needs an owner")
	if e := try(s.Admin.Reverse(t.Context(), reversalOf(duplicate, payouts.StepRequested))).done(t).Duplicates[0]; e.Owner != "finance-oncall" || e.Standing != payout.DuplicateRequested {
		t.Errorf("the duplicate is %+v", e)
	}
	wantNeeds(t, s, "map[duplicate:1]")
	try(s.Admin.Reverse(t.Context(), reversalOf(duplicate, payouts.StepRecovered))).done(t)
	lookAgain(t, s) // the bank still shows both as paid
	wantNeeds(t, s, "map[]")
	s.WantState("inv-1", payout.Paid)
}

func TestAnEarlierGenerationsDuplicateIsReversedOnlyWhereItIsShown(t *testing.T) {
	s := st.Start(t, st.Setup{})
	s.Bank.Inject(testbank.Refuse(http.StatusPaymentRequired))
	s.Pay(st.Payment{ID: "inv-1", Key: "k0"})
	s.Pay(st.Payment{ID: "inv-1", Key: "k1"}).Want(http.StatusOK, payout.ReasonReissue)
	duplicate := s.Bank.Pay("inv-1", 12500, "USD", "acct_inv-1").ID
	lookAgain(t, s)
	s.Bank.FailLookups(true)
	try(s.Admin.Reverse(t.Context(), reversalOf(duplicate, ""))).refused(t, "does not show")
	s.WantPayments("inv-1", 2)
	s.Bank.FailLookups(false)
	try(s.Admin.Reverse(t.Context(), reversalOf(duplicate, ""))).done(t)
	s.WantPayments("inv-1", 1)
}

func TestTheStarterProfileKnowsAPaymentThatTheBankReversed(t *testing.T) {
	s := st.Start(t, st.Setup{})
	s.Pay(st.Payment{ID: "inv-1", Key: "k1"}).Want(http.StatusOK, payout.ReasonNew)
	s.Bank.Settle(s.Bank.All()[0].ID, testbank.Reversed)
	if d := lookAgain(t, s); d.State != payout.Reversed {
		t.Errorf("the payout is %s", d.State)
	}
	s.Pay(st.Payment{ID: "inv-1", Key: "k2"}).Want(http.StatusForbidden, payout.ReasonReversed)
	s.WantPayments("inv-1", 0)
}
