package e2e

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/config/setup"
	"github.com/payonce/payonce/internal/lab/standin"
	"github.com/payonce/payonce/internal/lab/standin/paypal"
	"github.com/payonce/payonce/internal/lab/standin/standintest"
	"github.com/payonce/payonce/internal/lab/testbank"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/counts/reconcile"
	"github.com/payonce/payonce/internal/payout"
	st "github.com/payonce/payonce/internal/server/servertest"
	"github.com/payonce/payonce/internal/x/testenv"
)

func check(t *testing.T, s *st.Stack, id string) {
	t.Helper()
	try(s.Admin.Check(t.Context(), operator.Ref{ID: id})).done(t)
}

// reissuedInABatch leaves the payout "a" pending in a batch whose items nobody has read, and returns its item's id.
// It is a reissue, since a first generation takes any payment to its recipient for its own.
func reissuedInABatch(t *testing.T) (s *st.Stack, standIn *paypal.Server, own string) {
	t.Helper()
	standIn = newPayPal()
	s = st.Start(t, st.Setup{}.With("paypal", standIn))
	leaseAwayPolls(t, s, 24*time.Hour)
	standIn.Holds("EUR")
	sendBatch(t, s, "k1", "a")
	s.WantState("a", payout.Failed)
	standIn.Holds()
	sendBatch(t, s, "k2", "a").Want(http.StatusCreated, payout.ReasonReissue)
	s.WantState("a", payout.Pending)
	return s, standIn, standIn.All()[0].ID
}

func TestAPaymentByHandThatIsSeenBeforeABatchsItemsAreNamedIsRemembered(t *testing.T) {
	for status, atPayPal := range map[string]string{"paid": "SUCCESS", "pending": "PENDING"} {
		t.Run(status, func(t *testing.T) {
			t.Parallel()
			s, standIn, own := reissuedInABatch(t)
			// It is in no batch, so only a statement shows it.
			standIn.Edit(func(records *standin.Records) {
				records.Add(standin.Payment{ID: "HAND1", Reference: "a", Amount: 1250, Currency: "USD", Recipient: "a@example.com", Status: atPayPal})
			})
			countAt(t, s, statementHeader+"HAND1,a,12.50,USD,a@example.com,"+status+"\n", applying)
			s.WantState("a", payout.Pending)
			standIn.Settle(own, "RETURNED")
			check(t, s, "a")

			again := sendBatch(t, s, "k3", "a")
			standintest.Equal(t, "payments", standIn.Payments("a"), 1)
			again.Want(http.StatusUnprocessableEntity, payout.ReasonNeedsReconciliation)
		})
	}
}

// slowRead holds back the answer to one read, which the bank has already given.
type slowRead struct {
	*testbank.Bank
	armed             atomic.Bool
	answered, release chan struct{}
}

func (b *slowRead) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet || !b.armed.CompareAndSwap(true, false) {
		b.Bank.ServeHTTP(w, r)
		return
	}
	answer := httptest.NewRecorder()
	b.Bank.ServeHTTP(answer, r)
	close(b.answered)
	select {
	case <-b.release:
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	case <-r.Context().Done():
	}
}

func TestAPaymentByHandCountsThoughAReissueOvertookTheLookup(t *testing.T) {
	t.Parallel()
	bank := &slowRead{Bank: testbank.New(testbank.Options{Token: setup.BankToken}), answered: make(chan struct{}), release: make(chan struct{})}
	s := st.Start(t, st.Setup{Destination: bank})
	leaseAwayPolls(t, s, 24*time.Hour)
	refusal := testbank.Refuse(http.StatusUnprocessableEntity)
	bank.Inject(refusal, refusal, refusal)
	s.Pay(st.Payment{ID: "a", Key: "k1"}).Want(http.StatusUnprocessableEntity, payout.ReasonNew)
	s.Pay(st.Payment{ID: "a", Key: "k2"}).Want(http.StatusUnprocessableEntity, payout.ReasonReissue)

	bank.Pay("a", 12500, "USD", "acct_a")
	bank.armed.Store(true)
	checked := make(chan error, 1)
	go func() { checked <- try(s.Admin.Check(t.Context(), operator.Ref{ID: "a"})).err }()
	select {
	case <-bank.answered:
	case err := <-checked:
		t.Fatalf("the check ended without asking the bank: %v", err)
	}
	bank.FailLookups(true) // so only the slow lookup ever sees the payment
	s.Pay(st.Payment{ID: "a", Key: "k3"}).Want(http.StatusUnprocessableEntity, payout.ReasonReissue)
	close(bank.release)
	if err := <-checked; err != nil {
		t.Fatal(err)
	}

	again := s.Pay(st.Payment{ID: "a", Key: "k4"})
	standintest.Equal(t, "payments", bank.Payments("a"), 1)
	again.Want(http.StatusForbidden, payout.ReasonNeedsReconciliation)
}

// PayPal's reports know an item by its transaction id.
func TestAPayoutsOwnPaymentUnderAnotherIDIsNoStray(t *testing.T) {
	t.Parallel()
	s, standIn, own := reissuedInABatch(t)
	const row = ",a,12.50,USD,a@example.com,paid\n"
	countAt(t, s, statementHeader+standIn.TransactionID(own)+row, applying)
	check(t, s, "a")
	s.WantState("a", payout.Paid)
	countAt(t, s, statementHeader+own+row, applying)
	if got := shown(t, s, "a").Duplicates; len(got) > 0 {
		t.Fatalf("one payment gave the duplicates %+v", got)
	}

	standIn.Settle(own, "RETURNED")
	check(t, s, "a")
	sendBatch(t, s, "k3", "a").Want(http.StatusCreated, payout.ReasonReissue)
	standintest.Equal(t, "payments", standIn.Payments("a"), 1)
}

// showUnnamed applies a statement whose row for "a" has no id.
func showUnnamed(t *testing.T, s *st.Stack, payment string) {
	t.Helper()
	applied := countAt(t, s, statementHeader+",a,"+payment+",paid\n", applying).List(reconcile.Applied)
	if len(applied) != 1 || applied[0].Note != "a stray payment is noted" {
		t.Fatalf("applied %+v", applied)
	}
}

func TestAStrayWithoutAReferenceLeavesAWayToWriteOff(t *testing.T) {
	t.Parallel()
	s, _, _ := reissuedInABatch(t)
	showUnnamed(t, s, "-12.50,USD,a@example.com")
	check(t, s, "a")
	s.WantState("a", payout.Paid)
	s.Clock.Advance(pastQuietPeriod)

	// The money came back by other means, so no lookup will ever show an end.
	writeOff := resolution("a", payout.Failed)
	writeOff.IfVersion = shown(t, s, "a").Version
	try(s.Admin.Resolve(t.Context(), writeOff)).refused(t, "resolve it as paid")
	writeOff.IfVersion = try(s.Admin.Resolve(t.Context(), resolution("a", payout.Paid))).done(t).Version
	try(s.Admin.Resolve(t.Context(), writeOff)).done(t)
	sendBatch(t, s, "k3", "a").Want(http.StatusCreated, payout.ReasonReissue)
}

func TestAStrayWithoutAReferenceOutlastsTheNamingOfThePayoutsOwnPayment(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Setup{})
	leaseAwayPolls(t, s, 24*time.Hour)
	s.Bank.Inject(testbank.Refuse(http.StatusUnprocessableEntity), testbank.Stall.And(testbank.Pending))
	s.Pay(st.Payment{ID: "a", Key: "k1"}).Want(http.StatusUnprocessableEntity, payout.ReasonNew)
	reissue := make(chan *st.Answer, 1)
	go func() { reissue <- s.Pay(st.Payment{ID: "a", Key: "k2"}) }()
	testenv.Eventually(t, "the call to reach the bank", func() bool { return s.Bank.Held() == 1 })
	s.Bank.Pay("a", 12500, "USD", "acct_a")
	showUnnamed(t, s, "-125.00,USD,acct_a")
	s.Bank.Release()
	(<-reissue).Want(http.StatusOK, payout.ReasonReissue)
	wantNoReissueOnceItsOwnFails(t, s)
}

// wantNoReissueOnceItsOwnFails fails the own payment of the payout "a", which also has one by hand.
func wantNoReissueOnceItsOwnFails(t *testing.T, s *st.Stack) {
	t.Helper()
	// Lookups show the payout's own payment, and miss the other.
	own := s.Status("a").Reference
	s.Bank.Backdate(own, 2*time.Hour)
	s.Bank.HideRecent(time.Hour)
	s.Bank.Settle(own, testbank.Failed)
	check(t, s, "a")
	again := s.Pay(st.Payment{ID: "a", Key: "k3"})
	s.WantPayments("a", 1)
	again.Want(http.StatusForbidden, payout.ReasonNeedsReconciliation)
}

func TestAStrayThatPaidAnotherPayoutLeavesAWayToWriteOff(t *testing.T) {
	t.Parallel()
	s, standIn, own := reissuedInABatch(t)
	countAt(t, s, statementHeader+"HAND1,a,12.50,USD,a@example.com,paid\n", applying)
	standIn.Settle(own, "RETURNED")
	check(t, s, "a")
	standIn.Holds("EUR")
	sendBatch(t, s, "k3", "b")
	s.Clock.Advance(pastQuietPeriod)
	b, a := resolution("b", payout.Paid), resolution("a", payout.Paid)
	b.Reference, a.Reference = "HAND1", "HAND1"
	try(s.Admin.Resolve(t.Context(), b)).done(t)
	try(s.Admin.Resolve(t.Context(), a)).refused(t, `the payment of payout "b"`)
	try(s.Admin.Resolve(t.Context(), resolution("a", payout.Paid))).done(t)
	try(s.Admin.Resolve(t.Context(), a)).done(t)
	try(s.Admin.Resolve(t.Context(), resolution("a", payout.Failed))).done(t)
}
