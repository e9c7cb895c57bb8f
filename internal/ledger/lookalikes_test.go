package ledger

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/ledger/store/storetest"
	"github.com/payonce/payonce/internal/payout"
)

// skewed is a store whose clock is wrong.
type skewed struct {
	store.Store
	by time.Duration
}

func (s *skewed) Now() time.Time { return time.Now().Add(s.by) }

func (s *skewed) Skew() time.Duration { return s.by }

func TestAPaymentUnderAWrongClockCountsForItsWindowAndThenEnds(t *testing.T) {
	const month = 30 * 24 * time.Hour
	for _, skew := range []time.Duration{-month, month} {
		synctest.Test(t, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			s := &skewed{storetest.NewMemory(), skew}
			l := ledgerOn(s)
			const lock = payout.Lock("payout/inv-1")
			pay(t, l, 1000, "inv-1")
			check(l.NoteAbandoned(t.Context(), []payout.Lock{lock}))
			s.by = 0

			pass := func(d time.Duration) {
				time.Sleep(d)
				_, err := l.Expire(t.Context(), 10)
				check(err)
			}
			expect := func(want int) {
				var alike, lost int
				check(l.Update(t.Context(), func(tx *Tx) error {
					tx.Fetch(append(LookalikeSetsOf(lock, callOf(1000)), UnaccountedKey("payout", callOf(1001)))...)
					alike, lost = len(tx.Lookalikes("payout", callOf(1000), nil)), len(tx.LostReplies("payout", callOf(1001), nil))
					return nil
				}))
				if alike != want || lost != want {
					t.Errorf("skew %s: %d lookalikes and %d lost replies; want %d of each", skew, alike, lost, want)
				}
			}
			pass(l.LookalikeWindow - time.Minute)
			expect(1)
			pass(time.Minute)
			pass(l.LookalikeWindow)
			expect(0)
		})
	}
}
