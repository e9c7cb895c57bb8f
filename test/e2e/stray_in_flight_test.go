package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/lab/testbank"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/payout"
	st "github.com/payonce/payonce/internal/server/servertest"
	"github.com/payonce/payonce/internal/x/testenv"
)

func TestAPaymentByHandThatIsSeenDuringASendIsRemembered(t *testing.T) {
	for name, look := range map[string]func(*testing.T, *st.Stack){
		"lookup":    func(t *testing.T, s *st.Stack) { try(s.Admin.Check(t.Context(), operator.Ref{ID: "a"})).done(t) },
		"listing":   func(t *testing.T, s *st.Stack) { countAt(t, s, "", applying) },
		"statement": func(t *testing.T, s *st.Stack) { countAt(t, s, bankStatement(t, s), applying) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := st.Start(t, st.Setup{})
			leaseAwayPolls(t, s, 24*time.Hour)
			refusal := testbank.Refuse(http.StatusUnprocessableEntity)
			s.Bank.Inject(refusal, testbank.Stall.And(refusal))
			s.Pay(st.Payment{ID: "a", Key: "k1"}).Want(http.StatusUnprocessableEntity, payout.ReasonNew)
			reissue := make(chan *st.Answer, 1)
			go func() { reissue <- s.Pay(st.Payment{ID: "a", Key: "k2"}) }()
			testenv.Eventually(t, "the call to reach the bank", func() bool { return s.Bank.Held() == 1 })

			s.Bank.Pay("a", 12500, "USD", "acct_a")
			look(t, s)
			s.WantState("a", payout.InFlight)
			s.Bank.Release()
			(<-reissue).Want(http.StatusUnprocessableEntity, payout.ReasonReissue)

			s.Bank.FailLookups(true)
			s.Pay(st.Payment{ID: "a", Key: "k3"})
			s.WantPayments("a", 1)
			s.WantState("a", payout.NeedsReconciliation)
		})
	}
}
