package authz

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/payonce/payonce/internal/config"
)

const (
	// callOverheadBytes is charged beside each body, for the rest of a ticket.
	callOverheadBytes = 1 << 10
	// heldBodies is how many bodies of the largest size the gate holds at once.
	heldBodies   = 4
	minHeldBytes = 32 << 20
)

var (
	errBusy     = errors.New("it is handling too many calls at once")
	errDraining = errors.New("it is shutting down")
)

// load bounds the work that the gate has taken on, and knows when it is done.
type load struct {
	maxActive, maxBytes int64
	active              atomic.Int64 // calls being decided or sent

	mu       sync.Mutex
	bytes    int64 // of calls being decided, waiting as tickets, sent or recorded
	draining bool
	idle     chan struct{} // closed once draining and empty
}

func newLoad(limits config.Limits) *load {
	return &load{
		maxActive: int64(limits.Concurrency),
		maxBytes:  max(heldBodies*int64(limits.Body), minHeldBytes),
		idle:      make(chan struct{}),
	}
}

// A hold is one call's share of the load, until its last user releases it.
type hold struct {
	load  *load
	bytes int64
	users atomic.Int32
}

// admit takes a call on. The caller must release the hold, and leave.
func (l *load) admit(bodyBytes int) (*hold, error) {
	h := &hold{load: l, bytes: int64(bodyBytes) + callOverheadBytes}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.draining:
		return nil, errDraining
	case l.active.Load() >= l.maxActive || l.bytes > 0 && l.bytes+h.bytes > l.maxBytes:
		return nil, errBusy
	}
	l.bytes += h.bytes
	l.enter()
	return h.share(), nil
}

// enter counts a call that must not be turned away, since it is allowed already.
func (l *load) enter() { l.active.Add(1) }

func (l *load) leave() { l.active.Add(-1) }

func (h *hold) share() *hold {
	h.users.Add(1)
	return h
}

// grow adds bytes to the hold, and reports whether the load can bear them.
func (h *hold) grow(bytes int) bool {
	l := h.load
	l.mu.Lock()
	defer l.mu.Unlock()
	h.bytes += int64(bytes)
	l.bytes += int64(bytes)
	return l.bytes <= l.maxBytes
}

func (h *hold) release() {
	if h.users.Add(-1) > 0 {
		return
	}
	l := h.load
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bytes -= h.bytes; l.bytes == 0 && l.draining {
		close(l.idle)
	}
}

// drain must be called once.
func (l *load) drain(ctx context.Context) error {
	l.mu.Lock()
	l.draining = true
	if l.bytes == 0 {
		close(l.idle)
	}
	l.mu.Unlock()
	select {
	case <-l.idle:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("calls were still under way, and their payouts will become unknown: %w", ctx.Err())
	}
}
