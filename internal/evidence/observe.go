package evidence

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/receipts"
)

// recordsPerCommit keeps a commit of findings short, and its conflicts cheap.
const recordsPerCommit = 200

// Refresh looks payouts up, records what it finds, and schedules the next
// lookup. lookupTime bounds the lookups, so that a provider that hangs
// still leaves time to record that.
func (rec *Recorder) Refresh(ctx context.Context, records []*payout.Record, lookupTime time.Duration) ([]Observation, error) {
	return rec.refresh(ctx, records, lookupTime, len(records), false)
}

// refresh gives the first loud records a receipt even if nothing has changed.
func (rec *Recorder) refresh(ctx context.Context, records []*payout.Record, lookupTime time.Duration, loud int, deciding bool) ([]Observation, error) {
	lookupCtx, cancel := context.WithTimeout(ctx, lookupTime)
	seen := rec.Lookup(lookupCtx, records)
	cancel()
	for i := range seen {
		seen[i].quiet, seen[i].deciding = i >= loud, deciding
	}
	for from := 0; from < len(records); from += recordsPerCommit {
		to := min(from+recordsPerCommit, len(records))
		if err := rec.Observe(ctx, records[from:to], seen[from:to]); err != nil {
			return seen, err
		}
	}
	return seen, nil
}

// RefreshShared is Refresh for an agent's call. Concurrent calls about the same
// sends share one lookup, which goes on if a caller leaves. An agent can retry
// at will, so a lookup that changes nothing gets one receipt, and only if mayLog agrees.
func (rec *Recorder) RefreshShared(ctx context.Context, records []*payout.Record, lookupTime time.Duration, mayLog func() bool) ([]Observation, error) {
	// The key leaves out Prev: each caller may have aged the record in an attempt
	// that was never stored, and so hold a Prev of its own.
	parts := make([]string, 0, 2*len(records))
	for _, r := range records {
		parts = append(parts, string(r.Lock), strconv.Itoa(r.Attempts))
	}
	flight := rec.lookups.DoChan(payout.Hash(parts...).String(), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*lookupTime)
		defer cancel()
		if mayLog() {
			return rec.refresh(ctx, records, lookupTime, 1, true)
		}
		return rec.refresh(ctx, records, lookupTime, 0, true)
	})
	select {
	case result := <-flight:
		seen, _ := result.Val.([]Observation)
		return seen, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Observe records observations. asked holds each payout as it was before the
// provider was asked: the evidence belongs to that generation, whatever has
// happened since.
func (rec *Recorder) Observe(ctx context.Context, asked []*payout.Record, seen []Observation) error {
	locks := make([]payout.Lock, len(asked))
	for i, r := range asked {
		locks[i] = r.Lock
	}
	var transitions []transition
	err := rec.ledger.Update(ctx, func(tx *ledger.Tx) error {
		transitions = transitions[:0]
		tx.FetchPayouts(locks...)
		for i, then := range asked {
			r := tx.Payout(then.Lock, then.ID)
			if r.Issue == nil || then.Issue == nil {
				continue
			}
			transitions = append(transitions, transitionFrom(r))
			rec.observe(tx, r, then, seen[i])
		}
		return nil
	})
	if err != nil {
		return err
	}
	rec.logTransitions(transitions)
	for _, t := range transitions {
		if up := rec.providers[t.record.Issue.Call.Provider]; up != nil && t.from == payout.Unknown && t.record.Reference() != "" {
			// The payout arrived: the provider loses replies, but it is not down.
			up.Breaker.Worked()
		}
	}
	return nil
}

// withoutLoneUnnamed drops the only live item, if it has no reference. A first issue took it
// for its own payment, and it would pass for a stray now that another source has named that.
func withoutLoneUnnamed(items []payout.Item) []payout.Item {
	ended := slices.DeleteFunc(slices.Clone(items), func(item payout.Item) bool { return item.Live() })
	if len(ended) == len(items)-1 && slices.ContainsFunc(items, func(item payout.Item) bool { return item.Live() && item.Reference == "" }) {
		return ended
	}
	return items
}

func (rec *Recorder) observe(tx *ledger.Tx, r, then *payout.Record, o Observation) {
	// A record that has changed since may have a lookup now: it may have gained
	// a batch's id, or gone to another provider.
	outdated := o.Result == NoLookup && r.Prev != then.Prev
	if rec.Retime(tx, r); r.State == payout.InFlight {
		rec.Age(tx, r)
	}
	stale := !o.deciding && overtaken(r, then)
	if stale {
		o.Items = slices.DeleteFunc(slices.Clone(o.Items), func(item payout.Item) bool { return item.Named(r.Reference()) })
	}
	if then.Reference() == "" && r.Reference() != "" && r.Generation() == 0 {
		o.Items = withoutLoneUnnamed(o.Items)
	}
	doubtful, returning, accepted := r.State.Unresolved(), r.Returning(), r.State.Accepted()
	o.Items = r.Storable(rec.withoutUnfinishedReturns(tx, r, o.Items))
	r.Observe(then.Issue.Generation, then.Attempts, o.Items, rec.providers.TermsOf(r), tx.Now)
	// A settled payout is looked up many times, so only a change gets a receipt.
	if o.Result != NoLookup && ((doubtful && !o.quiet || len(o.Events) > 0 && !o.Repeat) && !stale || tx.Changed(r)) {
		content := Content{Result: o.Result, Items: o.Items}
		if o.Err != nil {
			content.Error = o.Err.Error()
		}
		claims := rec.claims(r, receipts.TypeCheck, o.Result)
		claims.Generation, claims.ProviderKey = then.Issue.Generation, then.Issue.ProviderKey
		if len(o.Events) > 0 {
			claims.Details["event"] = strings.Join(o.Events, " ")
		}
		ledger.ListStrays(r, claims.Details)
		tx.Record(r, claims, content.attachment(r.Issue.Call.Recipient))
	}
	rec.Age(tx, r)
	rec.followReturns(tx, r, returning)
	up := rec.providers[r.Issue.Call.Provider]
	if up == nil || outdated {
		return
	}
	if !accepted && r.State.Accepted() && !r.Issue.Erased && o.reply != nil && r.Generation() == then.Generation() {
		// The call's own reply was lost, so a retry gets the provider's object in its place.
		keepReply(tx, r, up, veiledReply(up, o.reply(r.Reference())))
	}
	if o.Result == NoLookup && o.searched {
		o.Result = NotFound
	}
	schedule(tx, r, up, o.Result)
	if rec.relax(tx, r, up, &o); stale && r.State.Free() {
		tx.Place(ledger.WatchIndex(up.Name()), string(r.Lock), tx.Now.Add(minDueWait))
	}
}
