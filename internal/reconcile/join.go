package reconcile

import (
	"context"
	"strconv"
	"strings"

	"github.com/payonce/payonce/internal/book"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/spill"
)

// A part is one value in a join. Whatever is from the ledger is added before
// any effect, so it comes first among the parts with one key.
type part struct {
	Intent *book.Intent   `cbor:"1,keyasint,omitempty"`
	Record *payout.Record `cbor:"2,keyasint,omitempty"`
	Effect *Effect        `cbor:"3,keyasint,omitempty"`
	// Owner, alone, is the payout that the ledger knows a key or reference
	// for. With an Effect, it is the payout that the effect is tied to.
	Owner payout.Lock `cbor:"4,keyasint,omitempty"`
}

// A join brings each payout's intent, record and effects together. An effect
// belongs to the payout that has its provider id, else to the one that has its
// key, else to the one that it names.
type join struct {
	kind          string
	caseSensitive bool
	leftOut       LeftOut

	byKey, byReference, byLock spill.Sorter[part]
	anyKey                     bool
	serial                     int
}

func (j *join) close() {
	j.byKey.Close()
	j.byReference.Close()
	j.byLock.Close()
}

// addOwner notes the keys and references that a payout has had.
func (j *join) addOwner(r *payout.Record) error {
	issue, owner := r.Issue, &part{Owner: r.Lock}
	keys, references := []string{issue.ProviderKey}, []string{issue.Reference}
	for _, past := range r.Past {
		keys, references = append(keys, past.ProviderKey), append(references, past.Reference)
	}
	for _, extra := range r.Duplicates {
		references = append(references, extra.Reference)
	}
	for _, key := range keys {
		// All members of a batch have the same key.
		if key != "" && issue.Call.Batch.IsZero() {
			if err := j.byKey.Add(key, owner); err != nil {
				return err
			}
		}
	}
	for _, reference := range references {
		if reference != "" {
			if err := j.byReference.Add(bare(reference), owner); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *join) addEffect(e *Effect) error {
	if e.Key != "" {
		j.anyKey = true
		return j.byKey.Add(e.Key, &part{Effect: e})
	}
	return j.toReference(&part{Effect: e})
}

// alone returns a key that no other part has.
func (j *join) alone() string {
	j.serial++
	return "\x00" + strconv.Itoa(j.serial)
}

func (j *join) toReference(p *part) error {
	if p.Effect.Reference = bare(p.Effect.Reference); p.Effect.Reference == "" {
		return j.byReference.Add(j.alone(), p)
	}
	return j.byReference.Add(p.Effect.Reference, p)
}

// owners finds the one payout that claims a key.
type owners struct {
	lock    payout.Lock
	several bool
}

func (o *owners) add(lock payout.Lock) {
	o.several = o.several || o.lock != "" && o.lock != lock
	o.lock = lock
}

func (o *owners) or(fallback payout.Lock) payout.Lock {
	if o.lock == "" || o.several {
		return fallback
	}
	return o.lock
}

// runs visits a sorter's parts, and calls end after the last with each key.
func runs(ctx context.Context, s *spill.Sorter[part], visit func(key string, p *part) error, end func() error) error {
	current, started := "", false
	err := s.Each(ctx, func(key string, p *part) error {
		if started && key != current {
			if err := end(); err != nil {
				return err
			}
		}
		current, started = key, true
		return visit(key, p)
	})
	if err != nil || !started {
		return err
	}
	return end()
}

func (j *join) tieByKey(ctx context.Context) error {
	defer j.byKey.Close()
	if !j.anyKey {
		return nil
	}
	var o owners
	return runs(ctx, &j.byKey, func(_ string, p *part) error {
		if p.Effect == nil {
			o.add(p.Owner)
			return nil
		}
		p.Owner = o.or("")
		return j.toReference(p)
	}, func() error { o = owners{}; return nil })
}

// A payment gathers the rows with one provider id.
type payment struct {
	owners
	first   *part
	credits Sums
}

func (j *join) tieByReference(ctx context.Context, step func()) error {
	defer j.byReference.Close()
	var pay payment
	return runs(ctx, &j.byReference, func(_ string, p *part) error {
		step()
		switch {
		case p.Effect == nil:
			pay.add(p.Owner)
		case p.Effect.Status == credit:
			if j.leftOut[outCredits]++; pay.credits == nil {
				pay.credits = Sums{}
			}
			pay.credits.Add(p.Effect.Amount)
		case pay.first == nil:
			pay.first = p
		default:
			j.leftOut[outRepeated]++
			pay.first.Effect.absorb(p.Effect)
		}
		return nil
	}, func() error {
		defer func() { pay = payment{} }()
		if pay.first == nil {
			return nil
		}
		return j.toLock(&pay)
	})
}

func (j *join) toLock(pay *payment) error {
	e := pay.first.Effect
	if e.Live() && pay.credits.equal(e.Amount) {
		e.Status = takenBack
	}
	lock := pay.or(pay.first.Owner)
	if lock == "" && payout.CheckID(e.ID) == nil {
		lock = payout.LockOf(j.kind, e.ID, j.caseSensitive)
	}
	if lock == "" {
		return j.byLock.Add(j.alone(), &part{Effect: e})
	}
	return j.byLock.Add(string(lock), &part{Effect: e})
}

// maxEffects bounds the live effects, and the others, that a group holds.
// Beyond it they are only counted and summed.
const maxEffects = 100

// A group is all that is known about one payout.
type group struct {
	lock    payout.Lock // empty for an effect that names no payout
	intent  *book.Intent
	record  *payout.Record // as it was before the evidence was read
	live    []Effect
	dead    []Effect
	beyond  int64 // live effects that are not held
	surplus Sums  // their amounts
}

func (g *group) count() int64 { return int64(len(g.live)) + g.beyond }

// groups visits each payout, in the order of their locks.
func (j *join) groups(ctx context.Context, progress func(step string, total int64) func(), visit func(*group) error) error {
	if err := j.tieByKey(ctx); err != nil {
		return err
	}
	if err := j.tieByReference(ctx, progress("matching", j.byReference.Len())); err != nil {
		return err
	}
	g, step := new(group), progress("comparing", j.byLock.Len())
	return runs(ctx, &j.byLock, func(key string, p *part) error {
		step()
		if !strings.HasPrefix(key, "\x00") {
			g.lock = payout.Lock(key)
		}
		switch {
		case p.Intent != nil:
			g.intent = p.Intent
		case p.Record != nil:
			g.record, p.Record.Lock = p.Record, g.lock
		default:
			j.hold(g, p.Effect)
		}
		return nil
	}, func() error {
		done := g
		g = new(group)
		return visit(done)
	})
}

func (j *join) hold(g *group, e *Effect) {
	switch {
	case !e.Live():
		j.leftOut[outFailed]++
	case recovered(g.record, e):
		j.leftOut[outRecovered]++
		e.Status = takenBack
	case len(g.live) < maxEffects:
		g.live = append(g.live, *e)
		return
	default:
		if g.beyond++; g.surplus == nil {
			g.surplus = Sums{}
		}
		g.surplus.Add(e.Amount)
		return
	}
	if len(g.dead) < maxEffects {
		g.dead = append(g.dead, *e)
	}
}

// recovered reports whether the ledger says that an effect's money came back.
// A provider goes on showing a payment that was returned by other means.
func recovered(r *payout.Record, e *Effect) bool {
	if r == nil || e.Reference == "" {
		return false
	}
	for _, extra := range r.Duplicates {
		if extra.Standing == payout.DuplicateRecovered && bare(extra.Reference) == e.Reference {
			return true
		}
	}
	return r.State == payout.Reversed && bare(r.Reference()) == e.Reference
}
