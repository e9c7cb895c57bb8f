package ledger

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/ledger/store/storetest"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/payout/money"
	"github.com/payonce/payonce/receipts"
)

func ledgerOn(s store.Store) *Ledger {
	signer := must(receipts.NewSigner(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	return New(s, "default", func() *receipts.Signer { return signer })
}

func callOf(minor int64) *payout.Call {
	return &payout.Call{Recipient: "acct_1", Amount: &money.Amount{Minor: minor, Currency: "USD"}}
}

// pay stores paid payouts of one amount in one commit.
func pay(t *testing.T, l *Ledger, minor int64, ids ...string) {
	t.Helper()
	err := l.Update(t.Context(), func(tx *Tx) error {
		for _, id := range ids {
			r := tx.Payout(payout.LockOf("payout", id, false), id)
			r.Send(callOf(minor), "key", 1, payout.Terms{}, tx.Now)
			paid := &payout.Item{Reference: "tr_" + id, Status: payout.StatusPaid}
			r.Conclude(payout.Outcome{Send: 1, Result: payout.Answered, Item: paid}, payout.Terms{}, tx.Now)
			tx.Record(r, About(r, receipts.TypeOutcome, string(payout.Answered)))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func expireAll(t *testing.T, l *Ledger) {
	t.Helper()
	for n, err := 1, error(nil); n > 0; {
		if n, err = l.Expire(t.Context(), 3); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLookalikeSetsLastForTheirWindowAndLeaveNothing(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			l, random := ledgerOn(storetest.NewMemory()), rand.New(rand.NewPCG(seed, 0))
			lastPaid := map[int64]time.Time{}
			for n := range 60 {
				minor, ids := 1000+random.Int64N(4), []string{fmt.Sprint("inv-", n), fmt.Sprint("inv-0", n)}
				pay(t, l, minor, ids[:1+random.IntN(2)]...)
				lastPaid[minor] = time.Now()
				time.Sleep(time.Duration(random.IntN(3)) * 7 * time.Hour)
				expireAll(t, l)
				for minor, at := range lastPaid {
					kept := must(l.Read(t.Context(), lookalikesKey(payout.LookalikeKey("payout", callOf(minor))), new(payout.Lookalikes)))
					if age := time.Since(at); kept != (age < l.LookalikeWindow) {
						t.Fatalf("seed %d: after %s, the set of %d is kept: %v", seed, age, minor, kept)
					}
				}
			}
			time.Sleep(l.LookalikeWindow)
			expireAll(t, l)
			err := l.Store.Scan(t.Context(), lookalikePrefix, func(r store.Record) error { return fmt.Errorf("the set %q is left", r.Key) })
			if left := must(l.Count(t.Context(), ExpiryIndex)); err != nil || left > 0 {
				t.Fatalf("seed %d: %d members of the index are left; %v", seed, left, err)
			}
		})
	}
}

// raced is a store on which something else commits just before each commit.
type raced struct {
	store.Store
	rival func()
}

func (r raced) Commit(ctx context.Context, txn *store.Txn) (store.Version, error) {
	r.rival()
	return r.Store.Commit(ctx, txn)
}

func TestABusySetDoesNotHoldUpExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, serial := ledgerOn(storetest.NewMemory()), 0
		payAgain := func() { serial++; pay(t, gate, 1000, fmt.Sprint("inv-", serial)) }
		payAgain()
		time.Sleep(gate.LookalikeWindow)
		payAgain()
		before := serial
		if n, err := ledgerOn(raced{gate.Store, payAgain}).Expire(t.Context(), 10); n != 1 || err != nil || serial != before+1 {
			t.Errorf("it handled %d members in %d tries, and ended with %v; want one in one", n, serial-before, err)
		}
	})
}
