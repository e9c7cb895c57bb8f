package authz

import (
	"time"

	"github.com/payonce/payonce/internal/book"
	"github.com/payonce/payonce/internal/payout"
)

// lookalikeSets holds the sets that a call's members belong to, by ledger key.
type lookalikeSets map[string]*lookalikeSet

type lookalikeSet struct {
	stored   *payout.Lookalikes
	siblings map[payout.Lock]bool // this call's members
	members  []*member
}

// countLookalikes tells the policy how many other payouts each member
// resembles. The commit expects each set, so racing calls cannot both count none.
func (d *decision) countLookalikes(tx *book.Tx) lookalikeSets {
	sets := lookalikeSets{}
	for _, m := range d.members {
		digest := payout.LookalikeKey(d.call.Kind, &m.call)
		if digest.IsZero() {
			continue
		}
		key := book.LookalikesKey(digest)
		set := sets[key]
		if set == nil {
			set = &lookalikeSet{stored: tx.Lookalikes(key, d.opts.Config.LookalikeWindow), siblings: map[payout.Lock]bool{}}
			sets[key] = set
		}
		set.siblings[m.lock] = true
		set.members = append(set.members, m)
	}
	for _, set := range sets {
		count := min(set.stored.Others(set.siblings)+len(set.siblings)-1, payout.MaxLookalikes)
		for _, m := range set.members {
			m.input.Payout.Lookalikes = count
		}
	}
	return sets
}

func (sets lookalikeSets) save(tx *book.Tx, window time.Duration) {
	for key, set := range sets {
		set.stored.Add(set.siblings, tx.Now)
		tx.Put(key, set.stored)
		tx.Place(book.ExpiryIndex, key, tx.Now.Add(window))
	}
}
