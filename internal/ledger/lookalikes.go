package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/payout"
)

// defaultLookalikeWindow is how long a settled payout counts as a lookalike.
const defaultLookalikeWindow = 24 * time.Hour

// A lookalikeSet is a stored set, with the records that it was refreshed from.
type lookalikeSet struct {
	payout.Lookalikes
	records map[payout.Lock]*payout.Record
}

// lookalikes returns a set, brought up to date from its members' records. The
// commit expects it, so racing calls cannot both find it empty.
func (tx *Tx) lookalikes(key string) *lookalikeSet {
	if set := tx.sets[key]; set != nil {
		return set
	}
	set := new(lookalikeSet)
	if tx.sets == nil {
		tx.sets = map[string]*lookalikeSet{}
	}
	if tx.sets[key] = set; !tx.Get(key, &set.Lookalikes) {
		return set
	}
	if set.CrowdedUntil > tx.Now {
		tx.ledger.crowds[slotOf(key, crowdSlots)].Store(&crowd{key, tx.Status.Epoch, set.CrowdedUntil})
	}
	// These are read afresh on each attempt and not expected. A change that makes a
	// member live again also writes the set.
	members, err := tx.ledger.Payouts(tx.ctx, set.Doubtful()...)
	tx.Fail(err)
	set.records = make(map[payout.Lock]*payout.Record, len(members))
	for _, m := range members {
		set.records[m.Lock] = m.Record
	}
	belongs := func(r *payout.Record) bool { return slices.Contains(LookalikeSetsOf(r.Lock, &r.Issue.Call), key) }
	set.Refresh(set.records, belongs, tx.ledger.LookalikeWindow, tx.Clock, tx.Now)
	return set
}

const crowdSlots = 64

// A crowd is a set that was stored as crowded. That holds until its time,
// whatever is written since, so no commit needs to check it.
type crowd struct {
	key   string
	epoch int64
	until payout.Instant
}

// Crowded reports whether the set with a payout.LookalikeKey is known to have payout.MaxLookalikes.
func (tx *Tx) Crowded(set payout.Digest) bool {
	key := lookalikesKey(set)
	c := tx.ledger.crowds[slotOf(key, crowdSlots)].Load()
	return c != nil && c.key == key && c.epoch == tx.Status.Epoch && payout.Crowded(c.until, tx.ledger.LookalikeWindow, tx.Clock, tx.Now)
}

// LookalikeSetsOf returns the keys of the sets that a payout joins with a call.
func LookalikeSetsOf(lock payout.Lock, call *payout.Call) []string {
	keys := similarIDSetsOf(lock)
	if digest := payout.LookalikeKey(lock.Kind(), call); !digest.IsZero() {
		keys = append(keys, lookalikesKey(digest))
	}
	return keys
}

func similarIDSetsOf(lock payout.Lock) (keys []string) {
	for _, digest := range payout.SimilarIDKeys(lock) {
		keys = append(keys, lookalikesKey(digest))
	}
	return keys
}

// Lookalikes returns the payouts, other than own, with a call's recipient,
// amount and currency.
func (tx *Tx) Lookalikes(kind string, call *payout.Call, own map[payout.Lock]bool) []payout.Lock {
	digest := payout.LookalikeKey(kind, call)
	if digest.IsZero() {
		return nil
	}
	set, named := tx.lookalikes(lookalikesKey(digest)), call.Counterpart() != ""
	var locks []payout.Lock
	for _, m := range set.Members {
		resembles := named || !m.Paid
		if r := set.records[m.Lock]; r != nil {
			resembles = r.Resembles()
		}
		if resembles && !own[m.Lock] {
			locks = append(locks, m.Lock)
		}
	}
	if !named {
		return locks
	}
	// The set counts a payout from its send, but its agent may have been waiting for days when it was found.
	noted := tx.list(tx.listKey(kind, call)).NotesOf(call.Amount)
	found, err := tx.ledger.Payouts(tx.ctx, slices.DeleteFunc(noted, func(lock payout.Lock) bool { return own[lock] || slices.Contains(locks, lock) })...)
	tx.Fail(err)
	for _, m := range found {
		if !m.State.Free() && payout.LookalikeKey(kind, &m.Issue.Call) == digest && !slices.Contains(locks, m.Lock) {
			locks = append(locks, m.Lock)
		}
	}
	return locks
}

// SimilarIDs returns the payouts, other than own, whose id is similar to a lock's.
func (tx *Tx) SimilarIDs(lock payout.Lock, own map[payout.Lock]bool) (locks []payout.Lock) {
	for _, digest := range payout.SimilarIDKeys(lock) {
		for _, other := range tx.lookalikes(lookalikesKey(digest)).Others(own) {
			if payout.SimilarIDs(lock, other) && !slices.Contains(locks, other) {
				locks = append(locks, other)
			}
		}
	}
	return locks
}

// joinLookalikes adds to its sets each payout that was sent, or that turned out
// to be paid in another way, as by an import or a late arrival.
func (tx *Tx) joinLookalikes() {
	window, sent := tx.ledger.LookalikeWindow, tx.latest()
	joining := map[string]map[payout.Lock]payout.Instant{}
	mayCrowd := map[string]bool{}
	for _, t := range tx.order {
		r := t.record
		if !t.changed || t.restored || r.State.Free() || t.before.live && t.before.attempts == r.Attempts && !r.Straggles() {
			continue
		}
		if r.Imported() && tx.Now.Sub(r.LookalikeSince()) >= window {
			continue
		}
		keys := similarIDSetsOf(r.Lock)
		if call, inCrowd := &r.Issue.Call, r.Issue.InCrowd && r.State == payout.InFlight; call.Amount != nil && !inCrowd {
			key := lookalikesKey(payout.LookalikeKey(r.Lock.Kind(), call))
			keys, mayCrowd[key] = append(keys, key), call.Counterpart() != ""
		}
		begun := setGroup{sent: sent}
		for _, key := range keys {
			if joining[key] == nil {
				joining[key] = map[payout.Lock]payout.Instant{}
				if tx.Version(key) == store.Absent {
					begun.keys = append(begun.keys, key)
				} else {
					tx.Place(ExpiryIndex, key, tx.Now.Add(window))
				}
			}
			joining[key][r.Lock] = sent
		}
		if len(begun.keys) > 0 {
			tx.Place(ExpiryIndex, begun.member(), tx.Now.Add(window))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(joining)) {
		set := tx.lookalikes(key)
		if set.Add(joining[key]); mayCrowd[key] {
			set.NoteCrowd(window, tx.Clock, tx.Now)
		}
		tx.Put(key, &set.Lookalikes)
	}
}
