package rail

import (
	"sync"
	"time"

	"github.com/payonce/payonce/internal/config"
)

// maxCooldownDoublings keeps a long outage down to a few trial payouts.
const maxCooldownDoublings = 5

// A Breaker keeps new payouts off a provider that is down, where each would
// become one more unknown. After a cooldown it lets one through as a trial.
type Breaker struct {
	settings config.Breaker

	mu       sync.Mutex
	failures int // new payouts in a row that got no usable answer
	trials   int
	until    time.Time
}

// NewBreaker returns a breaker that lets payouts through.
func NewBreaker(settings config.Breaker) *Breaker { return &Breaker{settings: settings} }

// Open reports whether the provider counts as down.
func (b *Breaker) Open() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.failures >= b.settings.Failures
}

// Wait returns how long new payouts must stay away. It takes no trial.
func (b *Breaker) Wait() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return max(0, time.Until(b.until))
}

// Admit reports whether a new payout may go now, and takes the trial if it is one.
func (b *Breaker) Admit() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failures < b.settings.Failures {
		return true
	}
	if time.Now().Before(b.until) {
		return false
	}
	b.trials = min(b.trials+1, maxCooldownDoublings)
	b.until = time.Now().Add(b.settings.Cooldown << b.trials)
	return true
}

// Failed notes a new payout that got no usable answer.
func (b *Breaker) Failed() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failures++; b.failures == b.settings.Failures {
		b.until = time.Now().Add(b.settings.Cooldown)
	}
}

// Worked notes evidence that the provider takes payouts.
func (b *Breaker) Worked() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failures, b.trials, b.until = 0, 0, time.Time{}
}
