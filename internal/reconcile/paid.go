package reconcile

import (
	"context"

	"github.com/payonce/payonce/internal/payout"
)

// A Paid is what a file shows to have been paid for one payout.
type Paid struct {
	Lock   payout.Lock
	Effect       // the first, if there are several
	Count  int64 // of live effects
}

// EachPaid visits the payouts for which the job's statement shows a live
// payment, once it has read all of it. It returns what it left out.
func EachPaid(ctx context.Context, job Job, visit func(Paid) error) (LeftOut, error) {
	r, err := newRun(ctx, job)
	if err != nil {
		return nil, err
	}
	defer r.join.close()
	if err := r.readStatement(); err != nil {
		return nil, err
	}
	return r.report.LeftOut, r.join.groups(ctx, r.progress, func(g *group) error {
		switch {
		case len(g.live) == 0:
		case g.lock == "":
			r.report.LeftOut[outUnnamed]++
		default:
			return visit(Paid{g.lock, g.live[0], g.count()})
		}
		return nil
	})
}
