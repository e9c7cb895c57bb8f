package desk

import (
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
}

func (f *Filter) matches(r *payout.Record) bool {
	call, created := r.Latest(), r.Created.Time()
	is := func(want, got string) bool {
		return want == "" || payout.Normalize(want, false) == payout.Normalize(got, false)
	}
	return (len(f.States) == 0 || slices.Contains(f.States, r.State)) &&
		is(f.Kind, r.Lock.Kind()) && is(f.Provider, call.Provider) && is(f.Agent, call.Agent) && is(f.Recipient, call.Recipient) &&
		!created.Before(f.Since) && (f.Until.IsZero() || created.Before(f.Until))
}

// List visits the payouts that match, in no set order.
func (d *Desk) List(ctx context.Context, f Filter, visit func(Payout) error) error {
	if _, err := Authorize(ctx, Viewer); err != nil {
		return err
	}
	for _, state := range f.States {
		if !slices.Contains(payout.States, state) {
			return Errorf(Invalid, "%q is not a state; use one of %v", state, payout.States)
		}
	}
	return d.book.EachPayout(ctx, func(s book.Stored) error {
		if !f.matches(s.Record) {
			return nil
		}
		return visit(d.View(s))
	})
}
