package recovery

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/keyring"
	"github.com/payonce/payonce/internal/lab/standin"
	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/counts"
	"github.com/payonce/payonce/internal/operator/halts"
	"github.com/payonce/payonce/internal/operator/history"
	"github.com/payonce/payonce/internal/operator/intake"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/server/servertest"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

func TestAStrayOutlivesARebuild(t *testing.T) {
	for name, erase := range map[string]bool{"with its evidence": false, "erased": true} {
		t.Run(name, func(t *testing.T) {
			w, paypal := imitating(t, "paypal")
			ctx := t.Context()
			keys := must.Get(keyring.Open(w.Config.SigningKey))
			if !must.Get(ledger.New(w.Ledger, "default", keys.Signer).Lease(ctx, "poll/bank", "test", 24*time.Hour)) {
				t.Fatal("control has begun to poll")
			}
			send := func(key string) *servertest.Answer {
				return w.Do(ctx, http.MethodPost, "/v1/payments/payouts", fmt.Sprintf(`{"sender_batch_header":{"sender_batch_id":%q,"recipient_type":"EMAIL"},
					"items":[{"sender_item_id":"a","receiver":"a@example.com","amount":{"value":"12.50","currency":"USD"}}]}`, key))
			}
			paypal.Inject(standin.Refuse(http.StatusTooManyRequests))
			send("k1")
			send("k2").Want(http.StatusCreated, payout.ReasonReissue)
			paypal.Edit(func(records *standin.Records) {
				records.Add(standin.Payment{ID: "HAND1", Reference: "a", Amount: 1250, Currency: "USD", Recipient: "a@example.com", Status: "SUCCESS"})
			})
			const statement = "id,reference,amount,currency,recipient,status\nHAND1,a,12.50,USD,a@example.com,paid\n"
			file := must.Get(intake.Read(ctx, strings.NewReader(statement), intake.Statement, intake.Options{}, nil))
			defer func() { _ = file.Close() }()
			must.Get(w.Admin.Reconcile(ctx, counts.Reconciliation{Provider: "bank", Statement: file.Payments(ctx), File: file.Origin(), Apply: true, Reason: "month end"}))
			w.WantState("a", payout.Pending)
			if erase {
				must.Get(w.Admin.Erase(ctx, history.Erasure{Recipient: "a@example.com", Reason: "request 7"}))
			}

			// With no lookup before the failure, the stray cannot have become a duplicate.
			paypal.Settle(paypal.All()[0].ID, "RETURNED")
			paypal.FailLookups(true)
			w.flushAndRebuild()
			paypal.FailLookups(false)
			must.Get(w.Admin.Resume(ctx, halts.Scope{Provider: "bank"}, "nothing was sent in the gap"))
			must.Get(w.Admin.Check(ctx, operator.Ref{ID: "a"}))
			again := send("k3")
			if got := paypal.Payments("a"); got != 1 {
				t.Errorf("it was paid %d times", got)
			}
			again.Want(http.StatusUnprocessableEntity, payout.ReasonNeedsReconciliation)
		})
	}
}
