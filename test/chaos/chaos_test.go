package chaos

import (
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	payouts = flag.Int64("payouts", 0, "make at least this many payouts, at full speed")
	within  = flag.Duration("within", 24*time.Hour, "start no more payouts after this long")
	seed    = flag.Uint64("seed", 1, "the seed of the faults and of the agents' choices")
)

// A pace says how hard a run is. Faults are spaced by payments, not by time,
// so a slow machine takes longer and tests the same.
type pace struct {
	agents  int
	rest    time.Duration // of an agent between payouts
	calm    int64         // payments between two faults of a lane
	maxHold time.Duration
}

func chosenPace() pace {
	if *payouts == 0 {
		return pace{agents: 12, rest: 100 * time.Millisecond, calm: 30, maxHold: 500 * time.Millisecond}
	}
	return pace{agents: 24, calm: max(400, *payouts/40), maxHold: 3 * time.Second}
}

func (c *cluster) paid() (n int64) {
	for _, gate := range c.gates {
		n += gate.paid.Load()
	}
	return n
}

// awaitPayments fails the test if payouts stop for good, as they do when the
// ledger has lost a write and needs a rebuild.
func (c *cluster) awaitPayments(n int64, enough func() bool) {
	const patience = 2 * time.Minute
	last, moved := c.paid(), time.Now()
	for goal := last + n; last < goal && !enough(); sleep(c.t.Context(), 20*time.Millisecond) {
		if now := c.paid(); now > last {
			last, moved = now, time.Now()
		} else if time.Since(moved) > patience {
			c.t.Fatalf("no payout was made for %v", patience)
		}
	}
}

// strikeAll runs each fault once at least, and goes on until there is enough.
func (c *cluster) strikeAll(p pace, enough func() bool) map[string]int {
	var struck tally[string]
	var striking sync.WaitGroup
	for i, lane := range lanes {
		striking.Go(func() {
			s := &striker{cluster: c, random: rand.New(rand.NewPCG(^*seed, uint64(i))), maxHold: p.maxHold}
			for round := 0; ; round++ {
				over := func() bool { return c.t.Failed() || round > 0 && enough() }
				for _, next := range s.random.Perm(len(lane)) {
					if c.awaitPayments(p.calm/2+s.random.Int64N(p.calm), over); over() {
						return
					}
					lane[next].strike(s)
					struck.add(lane[next].name)
					c.t.Logf("%s at %d payments: %s", time.Now().Format(time.TimeOnly), c.paid(), lane[next].name)
				}
			}
		})
	}
	striking.Wait()
	return struck.all()
}

func TestNoPayoutIsPaidTwiceOrWithoutAReceipt(t *testing.T) {
	// Every replica can be promoted, so every replica must hold each commit.
	c, p := startCluster(t, replicaCount), chosenPace()
	a := newAgents(c.gates, *seed)
	ctx, stop := context.WithCancel(t.Context())
	defer a.working.Wait()
	defer stop()
	var over atomic.Bool
	for range p.agents {
		a.work(ctx, func() bool { sleep(ctx, p.rest); return !over.Load() })
	}
	began := time.Now()
	struck := c.strikeAll(p, func() bool { return a.started.Load() >= *payouts || time.Since(began) > *within })
	// Payonce must come back by itself: no ledger rebuild, and no restart.
	c.awaitPayments(int64(p.agents), t.Failed)
	if over.Store(true); t.Failed() {
		return
	}
	defer time.AfterFunc(2*time.Minute, stop).Stop()
	a.working.Wait()
	t.Logf("seed %d: %d payouts in %v\nfaults: %v\nanswers: %v", *seed, a.started.Load(), time.Since(began).Round(time.Second), struck, a.answers.all())

	e := c.gather(a)
	t.Logf("%d payouts were paid, by %d requests; %d receipts: %v", len(e.payments),
		c.banks.byName[keyed].Requests()+c.banks.byName[keyless].Requests(), len(e.logged), e.events)
	if found := e.violations(); len(found) > 0 {
		t.Errorf("%d broken promises, such as %q", len(found), found[:min(len(found), 10)])
	}
	// A payonce that refused everything would break no promise.
	if paid, all := int64(len(e.payments)), a.started.Load(); paid < all*3/4 {
		t.Errorf("only %d of %d payouts were paid", paid, all)
	}
	for _, f := range slices.Concat(lanes...) {
		if struck[f.name] == 0 {
			t.Errorf("there was no %s", f.name)
		}
	}
}
