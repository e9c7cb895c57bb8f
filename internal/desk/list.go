package desk

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/book"
	"github.com/payonce/payonce/internal/payout"
)

// A Filter selects payouts. An empty field selects all.
type Filter struct {
	States    []payout.State
	Kind      string
	Provider  string
	Agent     string
	Recipient string
	// Since and Until bound when the payout was created; Until is exclusive.
	Since, Until time.Time
	// Limit keeps only so many of the newest.
	Limit int
}

// MaxLimit bounds a limit, since that many payouts are held in memory.
const MaxLimit = 10_000

func checkLimit(limit int) error {
	if limit < 0 || limit > MaxLimit {
		return Errorf(Invalid, "the limit must be from 1 to %d", MaxLimit)
	}
	return nil
}

// indexes returns indexes that hold all of the payouts that match, or nil.
func (f *Filter) indexes() (indexes []string) {
	for _, state := range f.States {
		switch {
		case state == payout.AwaitingApproval:
			indexes = append(indexes, book.RequestsIndex)
		case slices.Contains(book.IndexedStates, state):
			indexes = append(indexes, book.StateIndex(state))
		default:
			return nil
		}
	}
	return indexes
}

func (f *Filter) matches(r *payout.Record) bool {
	call, created := r.Latest(), r.Created.Time()
	is := func(want, got string) bool {
		return want == "" || alike(want, got)
	}
	return (len(f.States) == 0 || slices.Contains(f.States, r.State)) &&
		is(f.Kind, r.Lock.Kind()) && is(f.Provider, call.Provider) && is(f.Agent, call.Agent) && is(f.Recipient, call.Recipient) &&
		!created.Before(f.Since) && (f.Until.IsZero() || created.Before(f.Until))
}

// List visits the payouts that match, in no set order. With a limit, the
// newest comes first.
func (d *Desk) List(ctx context.Context, f Filter, visit func(Payout) error) error {
	if _, err := Authorize(ctx, Viewer); err != nil {
		return err
	}
	for _, state := range f.States {
		if !slices.Contains(payout.States, state) {
			return Errorf(Invalid, "%q is not a state; use one of %v", state, payout.States)
		}
	}
	if err := checkLimit(f.Limit); err != nil {
		return err
	}
	if f.Limit == 0 {
		return d.each(ctx, &f, visit)
	}
	newest := top[Payout]{limit: f.Limit, order: func(a, b Payout) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.ID, a.ID)) }}
	if err := d.each(ctx, &f, func(p Payout) error { newest.add(p); return nil }); err != nil {
		return err
	}
	for _, p := range newest.sorted() {
		if err := visit(p); err != nil {
			return err
		}
	}
	return nil
}

func (d *Desk) each(ctx context.Context, f *Filter, visit func(Payout) error) error {
	matching := func(s book.Stored) error {
		if !f.matches(s.Record) {
			return nil
		}
		return visit(d.View(s))
	}
	if indexes := f.indexes(); indexes != nil {
		return d.book.EachAmong(ctx, indexes, matching)
	}
	return d.book.EachPayout(ctx, matching)
}
