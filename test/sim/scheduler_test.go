package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing/synctest"
	"time"
)

// tick passes after each step. Product timers run for whole milliseconds, so
// those of different steps never fire together.
const tick = 10 * time.Nanosecond

// An event is one hop of a message. Product goroutines only post events and
// wait. The scheduler runs them one at a time, and it alone draws random
// numbers and touches the ledger and the banks, so a seed fixes the whole run.
type event struct {
	label string
	owner *process // whose crash or pause it is part of; may be nil
	run   func()
	due   time.Time // if set, it happens no later than this
	// tender marks a step just before or after a send, where a long stall does most harm.
	tender bool

	posted    time.Time
	heldUntil int // a turn
}

// A scheduler owns the order of events, the clock and the dice.
type scheduler struct {
	dice  *rand.Rand
	start time.Time
	turn  int // how many things the cast has done
	steps int
	queue []*event
	trace *[]string // nil unless it is wanted

	mu    sync.Mutex
	inbox []*event
}

func (s *scheduler) post(e *event) {
	e.posted = time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inbox = append(s.inbox, e)
}

// sleep lets time pass, and queues what the goroutines posted before they all blocked.
func (s *scheduler) sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	// Goroutines that one step woke post in any order.
	slices.SortStableFunc(s.inbox, func(a, b *event) int {
		return cmp.Or(a.posted.Compare(b.posted), cmp.Compare(a.label, b.label))
	})
	s.queue, s.inbox = append(s.queue, s.inbox...), s.inbox[:0]
}

func (s *scheduler) step(e *event) {
	s.queue = slices.DeleteFunc(s.queue, func(queued *event) bool { return queued == e })
	s.steps++
	s.note("  %s", e.label)
	e.run()
	s.sleep(tick)
}

// ready returns one of the events that are not held back, or nil.
func (s *scheduler) ready() *event {
	var chosen *event
	seen := 0
	for _, e := range s.queue {
		if e.heldUntil > s.turn || e.owner != nil && e.owner.pausedUntil > s.turn {
			continue
		}
		if seen++; s.dice.IntN(seen) == 0 {
			chosen = e
		}
	}
	return chosen
}

// skip moves the clock on, and stops on the way for each event that falls due.
func (s *scheduler) skip(d time.Duration) {
	s.note("%s pass", d)
	for end := time.Now().Add(d); ; {
		var first *event
		for _, e := range s.queue {
			if !e.due.IsZero() && e.due.Before(end) && (first == nil || e.due.Before(first.due)) {
				first = e
			}
		}
		if first == nil {
			s.sleep(time.Until(end).Round(time.Millisecond) + tick)
			return
		}
		s.sleep(time.Until(first.due).Truncate(time.Millisecond))
		s.step(first)
	}
}

func (s *scheduler) note(format string, args ...any) {
	if s.trace != nil {
		*s.trace = append(*s.trace, fmt.Sprintf("%12s  ", time.Since(s.start).Truncate(time.Millisecond))+fmt.Sprintf(format, args...))
	}
}

func (s *scheduler) chance(p float64) bool { return s.dice.Float64() < p }

// pick returns one of the options. Repeat one to make it likelier.
func pick[T any](s *scheduler, options ...T) T { return options[s.dice.IntN(len(options))] }
