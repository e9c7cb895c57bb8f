package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/lab/testbank"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/counts"
	"github.com/payonce/payonce/internal/payout"
	st "github.com/payonce/payonce/internal/server/servertest"
)

func TestAPaymentByHandToSomeoneElseIsNotTakenForThePayouts(t *testing.T) {
	const (
		byName = "reference,amount,currency,payee\na,-125.00,USD,Bob Else\n"
		byID   = "id,reference,amount,currency,payee\nBY_HAND,a,-125.00,USD,Bob Else\n"
	)
	lost := func(s *st.Stack) { payWithFault(s, testbank.LoseRequest, "a") }
	for name, c := range map[string]struct {
		send      func(*st.Stack)
		stamp     string // what a lookup knows the payment by hand by
		then      func(*testing.T, *st.Stack)
		statement string
	}{
		"a name":           {send: lost, stamp: "a", statement: byName},
		"a name and an id": {send: lost, stamp: "a", statement: byID},
		"no recipient":     {send: lost, stamp: "a", statement: "reference,amount,currency\na,-125.00,USD\n"},
		"another amount":   {send: func(s *st.Stack) { payWithFault(s, testbank.LoseReply, "a") }, statement: strings.Replace(byName, "125", "99", 1)},
		"no stamp":         {send: lost, statement: byName},
		"no stamp, an id":  {send: lost, statement: byID},
		"a known stray, and no answer now": {send: lost, stamp: "a", statement: byID, then: func(t *testing.T, s *st.Stack) {
			try(s.Admin.Check(t.Context(), operator.Ref{ID: "a"})).done(t)
			s.Bank.FailLookups(true)
		}},
		"after a refusal": {statement: byName, send: func(s *st.Stack) {
			s.Bank.Inject(testbank.Refuse(http.StatusUnprocessableEntity))
			s.Pay(st.Payment{ID: "a", Key: "k1"})
		}},
		"after a failure": {statement: "Bank reference,reference,amount,currency,payee\n7731,a,-125.00,USD,Bob Else\n", send: func(s *st.Stack) {
			payOnce(s, "a")
			s.Bank.Settle(s.Status("a").Reference, testbank.Failed)
		}, then: func(t *testing.T, s *st.Stack) { try(s.Admin.Check(t.Context(), operator.Ref{ID: "a"})).done(t) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := st.Start(t, st.Setup{})
			leaseAwayPolls(t, s, 24*time.Hour)
			c.send(s)
			statement := strings.Replace(c.statement, "BY_HAND", s.Bank.Pay(c.stamp, 12500, "USD", "acct_else").ID, 1)
			if c.then != nil {
				c.then(t, s)
			}
			before := shown(t, s, "a").State
			for _, req := range []counts.Reconciliation{{}, applying} {
				if countAt(t, s, statement, req).Match {
					t.Errorf("the counts match (applied: %v), though its recipient got %d", req.Apply, s.Bank.Moved("acct_a"))
				}
			}
			s.WantState("a", before)
		})
	}
}

// Were the first row taken for its own, a person would be told to reverse the right payment.
func TestThePayoutsOwnPaymentIsNoDuplicateOfOneToSomeoneElse(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Setup{})
	leaseAwayPolls(t, s, 24*time.Hour)
	byHand := s.Bank.Pay("", 12500, "USD", "acct_else").ID
	payWithFault(s, testbank.LoseReply, "a")
	own := s.Bank.All()[1].ID
	countAt(t, s, "id,reference,amount,currency,payee\n"+byHand+",a,-125.00,USD,Bob Else\n"+own+",a,-125.00,USD,Ada Example\n", applying)
	if got := try(s.Admin.Check(t.Context(), operator.Ref{ID: "a"})).done(t); got.Reference != own {
		t.Errorf("its payment is %q, want %s; the duplicates are %+v", got.Reference, own, got.Duplicates)
	}
}

// startWithMeanwhile starts a stack that runs what meanwhile holds, once, before a request reaches the bank.
func startWithMeanwhile(t *testing.T, meanwhile *atomic.Pointer[func()]) *st.Stack {
	t.Helper()
	return st.Start(t, st.Setup{Config: func(c *config.Config) {
		p := c.Providers["bank"]
		bank := httputil.NewSingleHostReverseProxy(try(url.Parse(p.URL)).done(t))
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if do := meanwhile.Swap(nil); do != nil {
				(*do)()
			}
			bank.ServeHTTP(w, r)
		}))
		t.Cleanup(front.Close)
		p.URL = front.URL
		c.Providers["bank"] = p
	}})
}

func TestARowIsNoDuplicateOfThePaymentThatIsFoundMeanwhile(t *testing.T) {
	t.Parallel()
	var meanwhile atomic.Pointer[func()]
	s := startWithMeanwhile(t, &meanwhile)
	leaseAwayPolls(t, s, 24*time.Hour)
	payWithFault(s, testbank.LoseReply, "a")
	meanwhile.Store(new(func() {
		if _, err := s.Admin.Check(t.Context(), operator.Ref{ID: "a"}); err != nil {
			t.Error(err)
		}
	}))
	countAt(t, s, "reference,amount,currency,payee\na,-125.00,USD,Ada Example\n", applying)
	if got := shown(t, s, "a"); got.State != payout.Paid || len(got.Duplicates) > 0 || meanwhile.Load() != nil {
		t.Errorf("it is %s, with the duplicates %+v", got.State, got.Duplicates)
	}
	s.WantPayments("a", 1)
}

func TestWithoutALookupARowIsTheOperatorsWord(t *testing.T) {
	t.Parallel()
	s := st.Start(t, noLookup)
	payWithFault(s, testbank.LoseReply, "a")
	const statement = "reference,amount,currency,payee\na,-125.00,USD,Ada Example\n"
	if countAt(t, s, statement, counts.Reconciliation{}).Match {
		t.Error("the counts match before anyone has given that word")
	}
	report := countAt(t, s, statement, applying)
	s.WantState("a", payout.Paid)
	if notes := strings.Join(report.Notes, "; "); !strings.Contains(notes, "not compared") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestTheProviderBearsOutARowThatNamesThePayee(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Setup{Profile: func(profile string) string {
		return strings.Replace(profile, "    lookup:\n", "    lookup:\n      by_reference: /v1/payouts/{reference}\n", 1)
	}})
	leaseAwayPolls(t, s, 24*time.Hour)
	payWithFault(s, testbank.LoseReply, "lost")
	payWithFault(s, testbank.LoseRequest, "by-hand")
	unstamped := s.Bank.Pay("", 12500, "USD", "acct_by-hand").ID
	statement := "id,reference,amount,currency,payee\n" + s.Bank.All()[0].ID + ",lost,-125.00,USD,Ada Example\n" + unstamped + ",by-hand,-125.00,USD,Bo Example\n"

	s.Bank.FailLookups(true)
	if held := countAt(t, s, statement, applying); held.Match || len(held.Unresolved) != 2 || !strings.Contains(held.Unresolved[0].Note, "could not be asked") {
		t.Errorf("got %+v", held)
	}
	s.Bank.FailLookups(false)
	confirmed := applying
	confirmed.Previewed = countAt(t, s, statement, counts.Reconciliation{Apply: true, DryRun: true}).Version
	wantCounts(t, countAt(t, s, statement, confirmed), 2, 2, "applied by-hand", "applied lost")
}
