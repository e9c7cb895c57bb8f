// Package operatortest runs the operator services for a test, on a ledger in
// memory and an in-process test bank. It opens no socket.
package operatortest

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/auditlog/archive"
	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/config/setup"
	"github.com/payonce/payonce/internal/config/stores"
	"github.com/payonce/payonce/internal/evidence"
	"github.com/payonce/payonce/internal/keyring"
	"github.com/payonce/payonce/internal/lab/testbank"
	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/ledger/store/storetest"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/payouts"
	"github.com/payonce/payonce/internal/operator/services"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/payout/money"
	"github.com/payonce/payonce/internal/provider/upstream"
	"github.com/payonce/payonce/internal/telemetry/metrics"
	"github.com/payonce/payonce/internal/x/testenv/must"
	"github.com/payonce/payonce/receipts"
)

// People who have signed in, one for each role.
var (
	Viewer   = Person("vera", operator.Viewer)
	Approver = Person("abe", operator.Approver)
	Operator = Person("olga", operator.Operator)
)

// Person returns someone who has signed in by single sign-on.
func Person(name string, role operator.Role) operator.Actor {
	return operator.Actor{Name: name, Role: role, Realm: "https://id.example.com", Subject: "id of " + name}
}

// Amount is what each payout of a Site is for.
var Amount = money.Amount{Minor: 12500, Currency: "USD"}

// A Site is the set-up that "payonce init" writes, without a gate.
type Site struct {
	*services.Set
	Config *config.Config
	Ledger *ledger.Ledger
	Bank   *testbank.Bank

	t     *testing.T
	store *shifted
	terms payout.Terms
	sends payout.SendID
}

// New returns a site with an empty ledger.
func New(t *testing.T) *Site {
	t.Helper()
	cfg := must.Get(setup.Init(t.TempDir(), setup.Options{BankURL: "http://127.0.0.1:1"}))
	ring, memory := must.Get(keyring.Open(cfg.SigningKey)), &shifted{Store: storetest.NewMemory()}
	l := ledger.New(memory, cfg.Ledger.Namespace, ring.Signer)
	l.LookalikeWindow = cfg.LookalikeWindow
	bank := testbank.New(testbank.Options{Token: setup.BankToken})
	providers := must.Get(upstream.Open(cfg, l, inProcess{bank}))
	recorder := evidence.NewRecorder(l, providers, metrics.New(), slog.New(slog.DiscardHandler), "")
	archiver := archive.NewArchiver(must.Get(stores.OpenArchive(cfg.Archive)), archive.Config{Ledger: memory, Namespace: cfg.Ledger.Namespace, Keys: ring})
	return &Site{
		Set: services.New(cfg, l, providers, recorder, archiver, ring), Config: cfg, Ledger: l, Bank: bank,
		t: t, store: memory, terms: providers["bank"].Terms(action),
	}
}

// shifted is a store whose clock can be put forward, and whose scans are counted.
type shifted struct {
	store.Store
	ahead time.Duration
	scans atomic.Int64
}

func (s *shifted) Scan(ctx context.Context, prefix string, visit func(store.Record) error) error {
	s.scans.Add(1)
	return s.Store.Scan(ctx, prefix, visit)
}

// WantNoScan fails the test if do scans the ledger. On Redis that passes over every record, whatever the prefix.
func (s *Site) WantNoScan(what string, do func()) {
	s.t.Helper()
	before := s.store.scans.Load()
	if do(); s.store.scans.Load() != before {
		s.t.Errorf("%s scanned the ledger", what)
	}
}

func (s *shifted) Now() time.Time { return s.Store.Now().Add(s.ahead) }

// Advance moves the ledger's clock as if the time had passed.
func (s *Site) Advance(d time.Duration) { s.store.ahead += d }

type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	p.ServeHTTP(reply, r)
	return reply.Result(), nil
}

const action = "payout.create"

// change stores an edit of a payout, whose recipient is "acct_" and its id.
func (s *Site) change(id string, edit func(*payout.Record, *payout.Call, payout.Instant)) operator.Ref {
	s.t.Helper()
	call := &payout.Call{Agent: s.Config.Agent, Provider: "bank", Action: action, Args: payout.Hash(id), Amount: new(Amount), Recipient: "acct_" + id}
	must.Succeed(s.t, s.Ledger.Update(s.t.Context(), func(tx *ledger.Tx) error {
		lock := payout.LockOf(operator.DefaultKind, id, false)
		tx.FetchPayouts(lock)
		r := tx.Payout(lock, id)
		edit(r, call, tx.Now)
		tx.Record(r, ledger.About(r, receipts.TypeOutcome, "test"))
		return nil
	}))
	return operator.Ref{ID: id}
}

// Escalate stores a payout that waits for so many approvers.
func (s *Site) Escalate(id string, approvers int) operator.Ref {
	s.t.Helper()
	return s.change(id, func(r *payout.Record, call *payout.Call, now payout.Instant) {
		r.Escalate(call, []string{"it is large"}, approvers, nil, now)
	})
}

// LoseRequest stores an unknown payout that never reached the bank.
func (s *Site) LoseRequest(id string) operator.Ref {
	s.t.Helper()
	return s.change(id, func(r *payout.Record, call *payout.Call, now payout.Instant) {
		s.sends++
		r.Send(call, "key-"+id, s.sends, s.terms, now)
		r.Conclude(payout.Outcome{Generation: r.Generation(), Send: s.sends, Result: payout.NoReply}, s.terms, now)
	})
}

// LoseReply stores an unknown payout that the bank has paid, and returns the bank's id for it too.
func (s *Site) LoseReply(id string) (_ operator.Ref, reference string) {
	s.t.Helper()
	return s.LoseRequest(id), s.Bank.Pay(id, Amount.Minor, Amount.Currency, "acct_"+id).ID
}

// Show returns a payout as it is stored.
func (s *Site) Show(ref operator.Ref) *payouts.Detail {
	s.t.Helper()
	detail, err := s.Payouts.Show(s.t.Context(), Viewer, ref, false)
	must.Succeed(s.t, err)
	return detail
}

// WantState fails the test unless a payout is in a state.
func (s *Site) WantState(ref operator.Ref, want payout.State) {
	s.t.Helper()
	if got := s.Show(ref).State; got != want {
		s.t.Fatalf("payout %s is %s, want %s", ref.ID, got, want)
	}
}

// LogSize returns how many receipts have been signed.
func (s *Site) LogSize() int64 { return must.Get(s.Ledger.Health(s.t.Context())).LogSize }

// WantRole fails the test unless each call turns down nobody and every lesser
// role without signing anything, and lets the role itself past that check.
func (s *Site) WantRole(role operator.Role, calls map[string]func(operator.Actor) error) {
	s.t.Helper()
	for name, call := range calls {
		before := s.LogSize()
		if err := call(operator.Actor{Role: operator.Operator}); !operator.HasCode(err, operator.Unauthenticated) {
			s.t.Errorf("%s by nobody: got %v", name, err)
		}
		for lesser := range role {
			if err := call(Person("someone", lesser)); !operator.HasCode(err, operator.Forbidden) {
				s.t.Errorf("%s with the role %s: got %v", name, lesser, err)
			}
		}
		if s.LogSize() != before {
			s.t.Errorf("%s was turned down, but signed a receipt", name)
		}
		if err := call(Person("someone", role)); operator.HasCode(err, operator.Forbidden) {
			s.t.Errorf("%s with the role %s: got %v", name, role, err)
		}
	}
}

// Err returns the error of a call that has a result too.
func Err[T any](_ T, err error) error { return err }

// WantError fails the test unless a request was turned down with a code and these words.
func WantError(t *testing.T, err error, code operator.Code, words string) {
	t.Helper()
	if !operator.HasCode(err, code) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %#v, want %s with %q", err, code, words)
	}
}

// WantStale fails the test unless a request was refused for its old version, with these words.
func WantStale(t *testing.T, err error, words string) {
	t.Helper()
	if !operator.IsStale(err) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %#v, want a stale version with %q", err, words)
	}
}

// Rows feeds rows to an import or a count.
func Rows[T any](rows ...T) func(func(T) error) error {
	return func(visit func(T) error) error {
		for _, row := range rows {
			if err := visit(row); err != nil {
				return err
			}
		}
		return nil
	}
}
