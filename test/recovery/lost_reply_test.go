package recovery

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/lab/testbank"
	"github.com/payonce/payonce/internal/ledger/rebuild"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/server/servertest"
	"github.com/payonce/payonce/internal/x/testenv"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

// startAsShipped is start with the starter policy and the bank's whole profile.
func startAsShipped(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := &world{servertest.Start(t, servertest.Setup{Redis: true, Config: func(cfg *config.Config) {
		cfg.Archive.Interval = time.Hour
	}}), t}
	w.Sidecar.AwaitFirstArchiving()
	w.Unaudited = true
	return w
}

func (w *world) loseAndRebuild() {
	w.t.Helper()
	w.Redis.Do("FLUSHALL")
	w.rebuild(rebuild.Options{})
	w.awaitReady()
}

// payAgain pays the recipient of the payout "first" under a fresh id.
func (w *world) payAgain(id string, amount int64) *servertest.Answer {
	return w.Pay(servertest.Payment{ID: id, Key: id, Recipient: "acct_first", Amount: amount})
}

func TestARebuildForgetsNoLostReply(t *testing.T) {
	for name, lose := range map[string]func(*world){
		"found by a lookup": func(w *world) {
			w.Bank.Inject(testbank.LoseReply)
			w.Pay(payment("first")).Want(http.StatusBadGateway, payout.ReasonNew)
			_, err := w.Admin.Check(w.t.Context(), operator.Ref{ID: "first"})
			must.Succeed(w.t, err)
			w.archive()
		},
		"hung up on": func(w *world) {
			ctx, hangUp := context.WithCancel(w.t.Context())
			w.Bank.Inject(testbank.Hold)
			go w.PayContext(ctx, payment("first"))
			testenv.Eventually(w.t, "the call to reach the bank", func() bool { return w.Bank.Held() == 1 })
			hangUp()
			w.payAgain("in flight", 12502).Want(http.StatusForbidden, payout.ReasonApprovalRequired)
			w.Bank.Release()
			w.AwaitState("first", payout.Paid)
			w.archive()
		},
		"sent in the gap": func(w *world) {
			w.pay("earlier")
			w.archive()
			w.Bank.Inject(testbank.LoseReply)
			w.Pay(payment("first")).Want(http.StatusBadGateway, payout.ReasonNew)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := startAsShipped(t)
			lose(w)
			w.payAgain("before", 12499).Want(http.StatusForbidden, payout.ReasonApprovalRequired)
			// The second rebuild starts from the first one's receipts.
			for _, id := range []string{"after one", "after two"} {
				w.loseAndRebuild()
				w.WantState("first", payout.Paid)
				repeat := w.payAgain(id, 12501)
				w.WantPayments(id, 0)
				repeat.Want(http.StatusForbidden, payout.ReasonApprovalRequired).Says("unknown outcome")
			}
			w.payAgain("the next bill", 9900).Want(http.StatusOK, payout.ReasonNew)
			w.Clock.Advance(25 * time.Hour)
			w.payAgain("the next day", 12501).Want(http.StatusOK, payout.ReasonNew)
		})
	}
}

func TestAfterARebuildAPayoutIsStillRecentFromWhenItWasFound(t *testing.T) {
	w := startAsShipped(t)
	w.Clock.Advance(-25 * time.Hour) // a rebuild goes by the real clock
	w.Bank.FailLookups(true)
	w.Bank.Inject(testbank.LoseReply)
	w.Pay(payment("first")).Want(http.StatusBadGateway, payout.ReasonNew)
	w.Clock.Advance(25 * time.Hour)
	w.Bank.FailLookups(false)
	_, err := w.Admin.Check(t.Context(), operator.Ref{ID: "first"})
	must.Succeed(t, err)
	w.archive()
	w.loseAndRebuild()
	repeat := w.payAgain("the same", 12500)
	w.WantPayments("the same", 0)
	repeat.Want(http.StatusForbidden, payout.ReasonApprovalRequired).Says("same recipient, amount and currency")
}

func TestARebuildKeepsLostRepliesForTheConfiguredWindow(t *testing.T) {
	w := start(t, servertest.Setup{
		Redis: true, Policy: "allow := true\ndeny contains \"lost\" if input.payout.lost_replies > 0",
		Config: func(cfg *config.Config) { cfg.LookalikeWindow = 72 * time.Hour },
	})
	w.Clock.Advance(-48 * time.Hour)
	w.pay("first")
	w.Clock.Advance(48 * time.Hour)
	w.archive()
	w.loseAndRebuild()
	w.payAgain("within", 12501).Want(http.StatusForbidden, payout.ReasonPolicy)
	w.Clock.Advance(25 * time.Hour) // the rebuild has not started the window again
	w.payAgain("after", 12501).Want(http.StatusOK, payout.ReasonNew)
}
