package chaos

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// One call in hastyEvery is given up early, and retried while it is under way.
	agentTimeout = 5 * time.Second
	hastyTimeout = 20 * time.Millisecond
	hastyEvery   = 20

	retryPause   = 100 * time.Millisecond
	maxDoublings = 4 // of the pause
	triesPerTurn = 5
	// maxLeftOver bounds the payouts that wait for a later turn, so that a slow
	// machine does not get ever more calls.
	maxLeftOver = 32
	// A later turn comes once a dead gate's in_flight payout has become unknown.
	laterTurns = 2
	turnPause  = 4 * time.Second
	// One confirmed payout in doubtEvery is sent again all the same.
	doubtEvery = 10
)

// agents pay, and retry in every wrong way. They ignore the advice that they get.
type agents struct {
	gates  []*node
	seed   uint64
	client *http.Client

	started   atomic.Int64
	confirmed tally[string]            // payouts that got a 200
	answers   tally[string]            // by reason
	receipts  tally[[sha256.Size]byte] // that came with an answer
	leftOver  chan struct{}
	working   sync.WaitGroup
}

func newAgents(gates []*node, seed uint64) *agents {
	transport := &http.Transport{MaxIdleConnsPerHost: 256}
	client := &http.Client{Transport: transport}
	return &agents{gates: gates, seed: seed, client: client, leftOver: make(chan struct{}, maxLeftOver)}
}

// A call is one try at a payout.
type call struct {
	payout, key, provider string
	gate                  *node
}

// work starts one agent, which takes new payouts while more says so.
func (a *agents) work(ctx context.Context, more func() bool) {
	a.working.Go(func() {
		for ctx.Err() == nil && more() {
			number := a.started.Add(1)
			random := rand.New(rand.NewPCG(a.seed, uint64(number)))
			id := fmt.Sprint("inv-", number)
			first := call{id, "key-" + id, pick(random, providers), pick(random, a.gates)}
			if a.turn(ctx, random, first) && random.IntN(doubtEvery) > 0 {
				continue
			}
			a.leftOver <- struct{}{}
			a.working.Go(func() {
				defer func() { <-a.leftOver }()
				for turn := 0; !a.turn(ctx, random, a.vary(random, first)) && turn < laterTurns; turn++ {
					sleep(ctx, turnPause)
				}
			})
		}
	})
}

// turn tries a payout a few times, and reports whether it is known to be sent.
// It sits out an outage.
func (a *agents) turn(ctx context.Context, random *rand.Rand, first call) bool {
	doublings := 0
	for c, tries := first, 0; tries < triesPerTurn && ctx.Err() == nil; c = a.vary(random, first) {
		timeout := agentTimeout
		if random.IntN(hastyEvery) == 0 {
			timeout = hastyTimeout
		}
		switch a.send(ctx, c, timeout) {
		case "paid", "already_sent":
			return true
		case "unavailable", "provider_down":
		default:
			tries++
		}
		sleep(ctx, (retryPause+time.Duration(random.Int64N(int64(retryPause))))<<doublings)
		doublings = min(doublings+1, maxDoublings)
	}
	return false
}

// vary makes a retry: through any gate, often under a new key, and now and
// then at any bank.
func (a *agents) vary(random *rand.Rand, c call) call {
	c.gate = pick(random, a.gates)
	if random.IntN(3) == 0 {
		c.key = fmt.Sprint("key-", random.Uint64())
	}
	if random.IntN(10) == 0 {
		c.provider = pick(random, providers)
	}
	return c
}

// send returns "paid", "no answer", or payonce's reason for anything else.
func (a *agents) send(ctx context.Context, c call, timeout time.Duration) (answer string) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer func() {
		a.answers.add(answer)
		switch answer {
		case "paid":
			a.confirmed.add(c.payout)
			c.gate.paid.Add(1)
		case "no answer", "no reply", "unavailable", "provider_down":
			c.gate.troubled.Add(1)
		}
	}()
	response, err := a.client.Do(payoutRequest(ctx, c.gate.doors[c.provider], c.payout, c.key))
	if err != nil && timeout == hastyTimeout {
		return "gave up"
	} else if err != nil {
		return "no answer"
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.Copy(io.Discard, response.Body)
	if receipt := response.Header.Get("Payonce-Receipt"); receipt != "" {
		a.receipts.add(sha256.Sum256([]byte(receipt)))
	}
	switch {
	case response.StatusCode == http.StatusOK:
		return "paid"
	case response.Header.Get("Payonce-Decision") == "allow":
		return "no reply"
	}
	return cmp.Or(response.Header.Get("Payonce-Reason"), "no answer")
}

func payoutRequest(ctx context.Context, door, payout, key string) *http.Request {
	body := fmt.Sprintf(`{"reference":%q,"amount":1000,"currency":"USD","recipient":"to-%[1]s"}`, payout)
	r, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+door+"/v1/payouts", strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Idempotency-Key", key)
	r.GetBody = nil // or Go would resend it unseen
	return r
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
