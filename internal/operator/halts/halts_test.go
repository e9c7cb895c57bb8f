package halts_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/payonce/payonce/internal/auditlog/logentry"
	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/ledger/index"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/halts"
	ot "github.com/payonce/payonce/internal/operator/operatortest"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/x/testenv/must"
	"github.com/payonce/payonce/receipts"
)

func TestHaltingNeedsAnOperator(t *testing.T) {
	s, ctx := ot.New(t), t.Context()
	s.WantRole(operator.Viewer, map[string]func(operator.Actor) error{
		"List":   func(a operator.Actor) error { return ot.Err(s.Halts.List(ctx, a)) },
		"Names":  func(a operator.Actor) error { return ot.Err(s.Halts.Names(ctx, a)) },
		"Doubts": func(a operator.Actor) error { return ot.Err(s.Halts.Doubts(ctx, a, halts.Scope{})) },
	})
	s.WantRole(operator.Operator, map[string]func(operator.Actor) error{
		"Halt":   func(a operator.Actor) error { return ot.Err(s.Halts.Halt(ctx, a, halts.Scope{}, "leak")) },
		"Resume": func(a operator.Actor) error { return ot.Err(s.Halts.Resume(ctx, a, halts.Scope{}, "over", "")) },
	})
}

func TestAResumeDoesNotLiftAHaltThatWasRenewedSince(t *testing.T) {
	s, ctx := ot.New(t), t.Context()
	scope := halts.Scope{Provider: "bank"}
	seen := must.Get(s.Halts.Halt(ctx, ot.Operator, scope, "outage"))[0].Version
	must.Get(s.Halts.Halt(ctx, ot.Operator, scope, "outage"))
	if n := s.LogSize(); n != 1 {
		t.Fatalf("a halt and its repeat signed %d receipts", n)
	}
	renewed := must.Get(s.Halts.Halt(ctx, ot.Person("otto", operator.Operator), halts.Scope{Provider: "BANK"}, "fraud"))
	ot.WantStale(t, ot.Err(s.Halts.Resume(ctx, ot.Operator, scope, "over", seen)), "otto has halted")
	ot.WantError(t, ot.Err(s.Halts.Resume(ctx, ot.Operator, halts.Scope{}, "over", "")), operator.Refused, "by its own scope")
	if left := must.Get(s.Halts.Resume(ctx, ot.Operator, scope, "over", renewed[0].Version)); len(left) != 0 {
		t.Fatalf("still in force: %+v", left)
	}
	ot.WantStale(t, ot.Err(s.Halts.Resume(ctx, ot.Operator, scope, "over", renewed[0].Version)), "lifted already, by olga")
}

func TestAMisspeltScopeIsRefusedOrDoubted(t *testing.T) {
	s, ctx := ot.New(t), t.Context()
	s.LoseRequest("inv-1")
	ot.WantError(t, ot.Err(s.Halts.Halt(ctx, ot.Operator, halts.Scope{Provider: "bnak"}, "leak")), operator.Invalid, "use one of: bank")
	ot.WantError(t, ot.Err(s.Halts.Halt(ctx, ot.Operator, halts.Scope{Agent: " "}, "leak")), operator.Invalid, "leave it out")
	doubts := must.Get(s.Halts.Doubts(ctx, ot.Viewer, halts.Scope{Agent: s.Config.Agent, Recipient: "acct_inv1"}))
	if want := (halts.Doubt{Field: "recipient", Name: "acct_inv1", Closest: "acct_inv-1"}); len(doubts) != 1 || doubts[0] != want {
		t.Fatalf("got %+v, want %+v", doubts, want)
	}
}

// A scan of a large ledger would run out of time, and doubt a name that is right.
func TestAKnownNameIsFoundInTheIndex(t *testing.T) {
	s, ctx := ot.New(t), t.Context()
	s.LoseRequest("inv-1")
	must.Succeed(t, s.Ledger.Update(ctx, func(tx *ledger.Tx) error {
		intent := &ledger.Intent{ID: "inv-2", Amount: ot.Amount, Recipient: "acct_unpaid"}
		tx.PutIntents(&receipts.Claims{Type: receipts.TypeOperator}, []ledger.IntentChange{{Lock: payout.LockOf("payout", intent.ID, false), Intent: intent}})
		return nil
	}))
	must.Succeed(t, index.Build(ctx, s.Ledger.Store))
	control := halts.New(s.Ledger, []string{"bank"}, "")
	for _, scope := range []halts.Scope{{Recipient: "ACCT_inv-1"}, {Recipient: "acct_unpaid"}, {Agent: s.Config.Agent}} {
		s.WantNoScan(fmt.Sprint(scope), func() {
			if doubts := must.Get(control.Doubts(ctx, ot.Viewer, scope)); len(doubts) != 0 {
				t.Errorf("doubted %+v", doubts)
			}
		})
	}
	doubts := must.Get(control.Doubts(ctx, ot.Viewer, halts.Scope{Recipient: "acct_inv1"}))
	if want := (halts.Doubt{Field: "recipient", Name: "acct_inv1", Closest: "acct_inv-1"}); len(doubts) != 1 || doubts[0] != want {
		t.Errorf("got %+v, want %+v", doubts, want)
	}
}

func TestEverythingCanBeHaltedWhenNoOtherHaltFits(t *testing.T) {
	s, ctx := ot.New(t), t.Context()
	halt := func(scope halts.Scope) error { return ot.Err(s.Halts.Halt(ctx, ot.Operator, scope, "fraud")) }
	for i := range 100 {
		must.Succeed(t, halt(halts.Scope{Recipient: fmt.Sprint("acct_", i)}))
	}
	ot.WantError(t, halt(halts.Scope{Recipient: "one more"}), operator.Refused, "100 halts")
	must.Succeed(t, halt(halts.Scope{}))
}

func TestAHaltsReceiptDoesNotNameTheRecipient(t *testing.T) {
	s, ctx := ot.New(t), t.Context()
	must.Get(s.Halts.Halt(ctx, ot.Operator, halts.Scope{Provider: "bank", Recipient: "acct_1"}, "fraud"))
	var entry logentry.Entry
	must.Succeed(t, entry.UnmarshalBinary(must.Get(s.Ledger.Store.Entries(ctx, 0, 1))[0]))
	c, _, err := receipts.Peek(entry.Receipt)
	must.Succeed(t, err)
	if want := map[string]string{"provider": "bank", "recipient": "attached"}; !maps.Equal(c.Details, want) || c.Actor != "olga" || len(entry.Attachments) != 1 {
		t.Fatalf("claims %+v with %d attachments", c, len(entry.Attachments))
	}
}
