package counts_test

import (
	"testing"
	"time"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/counts"
	"github.com/payonce/payonce/internal/operator/counts/reconcile"
	ot "github.com/payonce/payonce/internal/operator/operatortest"
	"github.com/payonce/payonce/internal/operator/payouts"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

func statement(id string) reconcile.Rows {
	return ot.Rows(reconcile.Row{Reference: "po_9", ID: id, Amount: ot.Amount, Recipient: "acct_" + id, Status: "paid"})
}

func TestCountingNeedsAnOperator(t *testing.T) {
	s, ctx := ot.New(t), t.Context()
	s.WantRole(operator.Viewer, map[string]func(operator.Actor) error{
		"List": func(a operator.Actor) error { return ot.Err(s.Counts.List(ctx, a)) },
		"Get":  func(a operator.Actor) error { return ot.Err(s.Counts.Get(ctx, a, "bank", "payout", time.Time{})) },
		"Findings": func(a operator.Actor) error {
			return s.Counts.Findings(ctx, a, new(reconcile.Report), reconcile.Unresolved, 0, 1, nil)
		},
		"Counted": func(a operator.Actor) error { return ot.Err(s.Counts.Counted(ctx, a)) },
	})
	s.WantRole(operator.Operator, map[string]func(operator.Actor) error{
		"Reconcile": func(a operator.Actor) error {
			return ot.Err(s.Counts.Reconcile(ctx, a, counts.Reconciliation{Provider: "bank"}))
		},
		"ImportPayouts": func(a operator.Actor) error {
			return ot.Err(s.Counts.ImportPayouts(ctx, a, counts.PayoutImport{Provider: "bank", Reason: "history"}, statement("old"), nil))
		},
	})
}

func TestACountThatMakesNoSenseIsRefused(t *testing.T) {
	s, ctx := ot.New(t), t.Context()
	for words, req := range map[string]counts.Reconciliation{
		"use one of: bank":       {Provider: "bnak"},
		"no action has the kind": {Provider: "bank", Kind: "refund"},
		"the basis is":           {Provider: "bank", Basis: "invoices"},
		"the period is empty":    {Provider: "bank", Since: time.Unix(2, 0), Until: time.Unix(1, 0)},
		"a reason is needed":     {Provider: "bank", Apply: true},
	} {
		ot.WantError(t, ot.Err(s.Counts.Reconcile(ctx, ot.Operator, req)), operator.Invalid, words)
	}
}

func TestOnlyApplySettlesAPayout(t *testing.T) {
	s, ctx := ot.New(t), t.Context()
	ref := s.LoseRequest("inv-1")
	req := counts.Reconciliation{Provider: "bank", Statement: statement("inv-1"), Reason: "month end"}
	earlier := must.Get(s.Counts.Reconcile(ctx, ot.Operator, req))
	s.WantState(ref, payout.Unknown)
	if c := must.Get(s.Payouts.Counted(ctx, ot.Viewer, ref)); c == nil || c.Reference != "po_9" || c.By != "olga" {
		t.Fatalf("the count found %+v", c)
	}
	s.Advance(time.Hour)
	writeOff := payouts.Resolution{Ref: ref, As: payout.Failed, Reason: "never arrived"}
	ot.WantError(t, ot.Err(s.Resolver.Resolve(ctx, ot.Operator, writeOff)), operator.Refused, "last counted")

	req.Apply, req.DryRun = true, true
	must.Get(s.Counts.Reconcile(ctx, ot.Operator, req))
	s.WantState(ref, payout.Unknown)
	must.Get(s.Counts.Get(ctx, ot.Viewer, "bank", "payout", earlier.At))

	req.DryRun = false
	must.Get(s.Counts.Reconcile(ctx, ot.Operator, req))
	s.WantState(ref, payout.Paid)
	ot.WantStale(t, ot.Err(s.Counts.Get(ctx, ot.Viewer, "bank", "payout", earlier.At)), "olga has counted again")
}

func TestAnImportRecordsOnlyPayoutsThatHaveNoRecord(t *testing.T) {
	s, ctx := ot.New(t), t.Context()
	req, known := counts.PayoutImport{Provider: "bank", Reason: "history"}, s.LoseRequest("inv-1")
	if got := must.Get(s.Counts.ImportPayouts(ctx, ot.Operator, req, statement("inv-1"), nil)); got.Imported != 0 || got.Known != 1 {
		t.Fatalf("a known payout: %+v", got)
	}
	s.WantState(known, payout.Unknown)
	must.Get(s.Counts.ImportPayouts(ctx, ot.Operator, req, statement("old"), nil))
	s.WantState(operator.Ref{ID: "old"}, payout.Paid)
}

func TestCountsAreReadWithoutAScan(t *testing.T) {
	s, ctx := ot.New(t), t.Context()
	ref := s.LoseRequest("inv-1")
	must.Succeed(t, s.Ledger.Update(ctx, func(tx *ledger.Tx) error {
		tx.Put(ledger.CountsKey("former", "payout"), []byte(`{"provider":"former","kind":"payout"}`))
		return nil
	}))
	s.WantNoScan("one count", func() { must.Get(s.Counts.Get(ctx, ot.Viewer, "former", "payout", time.Time{})) })
	s.WantNoScan("an unknown payout's page", func() { must.Get(s.Payouts.Counted(ctx, ot.Viewer, ref)) })
	must.Get(s.Counts.List(ctx, ot.Viewer))
	must.Get(s.Counts.Reconcile(ctx, ot.Operator, counts.Reconciliation{Provider: "bank", Statement: statement("inv-1")}))
	s.WantNoScan("a later list", func() {
		if got := must.Get(s.Counts.List(ctx, ot.Viewer)); len(got) != 2 || got[0].Provider != "bank" || got[1].Provider != "former" {
			t.Errorf("listed %+v", got)
		}
	})
}
