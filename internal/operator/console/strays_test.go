package console_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/keyring"
	"github.com/payonce/payonce/internal/lab/standin"
	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/server/servertest"
	"github.com/payonce/payonce/internal/x/testenv/must"
	"github.com/payonce/payonce/receipts"
)

// showPayments records live payments for inv-1, as applying a statement would.
func showPayments(t *testing.T, s *servertest.Stack, references ...string) {
	t.Helper()
	var items []payout.Item
	for _, reference := range references {
		items = append(items, payout.Item{Reference: reference, Status: payout.StatusPaid})
	}
	keys, lock := must.Get(keyring.Open(s.Config.SigningKey)), payout.LockOf("payout", "inv-1", false)
	must.Succeed(t, ledger.New(s.Ledger, "default", keys.Signer).Update(t.Context(), func(tx *ledger.Tx) error {
		tx.FetchPayouts(lock)
		r := tx.Payout(lock, "inv-1")
		r.Observe(r.Generation(), r.Attempts, items, payout.Terms{}, tx.Now)
		tx.Record(r, ledger.About(r, receipts.TypeCheck, "found"))
		return nil
	}))
}

func strayPayments(t *testing.T, b *browser) {
	const markup = `"><img src="/x"><b>hand`
	s := servertest.Start(t, servertest.Setup{})
	holdPolls(t, s)
	s.Bank.Inject(standin.Refuse(http.StatusPaymentRequired), standin.Refuse(http.StatusPaymentRequired))
	s.Pay(payment{ID: "inv-1", Key: "k0"})
	s.Pay(payment{ID: "inv-1", Key: "k1"})
	showPayments(t, s, "po_hand", markup, "")
	if got := must.Get(s.Admin.Show(t.Context(), operator.Ref{ID: "inv-1"}, false)).Strays; !slices.Equal(got, []string{"po_hand", markup, ""}) {
		t.Errorf("the API gives the strays %q", got)
	}
	s.Clock.Advance(11 * time.Minute)
	b.enter(linkTo(t, s))
	b.openPayout("inv-1")
	b.sees("#strays", "po_hand", markup, "No reference")
	b.tick("#resolve [value=paid]")
	b.write("#resolve [name=reference]", "po_hand")
	b.write("#resolve textarea", "Paid by hand")
	b.press("#resolve button")
	s.WantState("inv-1", payout.Paid)
	b.lacks("#strays", "po_hand")
	if b.count("#strays img, #strays b") > 0 {
		t.Error("a reference became markup")
	}

	writeOff := func() {
		b.openPayout("inv-1")
		b.tick("#correct summary")
		b.tick("#correct [value=failed]")
		b.write("#correct textarea", "All of it came back by cheque")
		b.press("#correct button")
	}
	for _, refusal := range []string{"resolve it as paid with that reference", "resolve it as paid with no reference"} {
		writeOff()
		b.sees("[role=alert]", "Nothing was changed", refusal)
		b.write("#strays form:first-of-type textarea", "That was ours")
		b.press("#strays form:first-of-type button")
	}
	if b.count("#strays") > 0 {
		t.Errorf("strays are left: %s", b.text("#strays"))
	}
	writeOff()
	s.Pay(payment{ID: "inv-1", Key: "k2"}).Want(http.StatusOK, payout.ReasonReissue)
}
