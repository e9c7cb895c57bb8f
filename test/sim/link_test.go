package sim

import (
	"cmp"
	"context"
	"errors"

	"github.com/payonce/payonce/internal/ledger"
)

var errLedgerDown = errors.New("the ledger did not answer")

// A link is one process's connection to the ledger.
type link struct {
	ledger.Ledger
	world   *world
	process *process
}

// hop takes a call to the ledger and its answer back, as two events. The caller
// does not wake when its context ends, so a held event is also a stalled goroutine.
func hop[T any](ctx context.Context, l *link, what string, effect func() (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	var none T
	w, p := l.world, l.process
	if !p.alive() || ctx.Err() != nil {
		return none, cmp.Or(ctx.Err(), errCrashed)
	}
	label, answered := p.label(ctx)+" "+what, make(chan answer, 1)
	reply := func(value T, err error, tender bool) {
		w.post(&event{label: label + " returns", owner: p, tender: tender, run: func() {
			if err != nil {
				err = cmp.Or(ctx.Err(), err)
			}
			answered <- answer{value, err}
		}})
	}
	// A gate records outcomes on a context of its own, which names no task.
	recording := ctx.Value(taskKey{}) == nil && what == "commit"
	w.post(&event{label: label, owner: p, tender: recording, run: func() {
		if cutOff := p.crashed || ctx.Err() != nil; !w.chance(w.odds.ledgerFault) && (!cutOff || w.chance(.3)) {
			allows := w.judge.seen[sendAllowed]
			value, err := effect()
			reply(value, err, w.judge.seen[sendAllowed] > allows && w.chance(.5))
			return
		}
		fate := pick(w.scheduler, "lost", "done, but reported failed", "done later, but reported failed")
		w.note("    %s", fate)
		w.saw("ledger call " + fate)
		switch fate {
		case "done, but reported failed":
			_, _ = effect()
		case "done later, but reported failed":
			w.post(&event{label: label + " lands", heldUntil: w.turn + w.dice.IntN(maxHoldTurns), run: func() { _, _ = effect() }})
		}
		reply(none, errLedgerDown, false)
	}})
	select {
	case a := <-answered:
		return a.value, a.err
	case <-p.dead:
		return none, errCrashed
	}
}

func (l *link) Commit(ctx context.Context, txn *ledger.Txn) (ledger.Version, error) {
	return hop(ctx, l, "commit", func() (ledger.Version, error) {
		version, err := l.Ledger.Commit(context.Background(), txn)
		if err != nil {
			l.world.note("    %v", err)
			return version, err
		}
		l.world.committed(txn)
		return version, nil
	})
}

func (l *link) Read(ctx context.Context, keys ...string) ([]ledger.Record, error) {
	return hop(ctx, l, "read", func() ([]ledger.Record, error) { return l.Ledger.Read(context.Background(), keys...) })
}

func (l *link) Range(ctx context.Context, index string, maxScore int64, offset, limit int) ([]ledger.Ranked, error) {
	return hop(ctx, l, "range "+index, func() ([]ledger.Ranked, error) {
		return l.Ledger.Range(context.Background(), index, maxScore, offset, limit)
	})
}
