package book

import (
	"context"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/payout"
)

// Lookalikes returns a set, brought up to date from its members' records.
func (tx *Tx) Lookalikes(key string, window time.Duration) *payout.Lookalikes {
	var set payout.Lookalikes
	if !tx.Get(key, &set) {
		return &set
	}
	// These are read afresh on each attempt and not expected. A member can
	// only become live again by a send, which also writes the set.
	members, err := tx.book.Payouts(tx.ctx, set.Doubtful()...)
	tx.Fail(err)
	records := make(map[payout.Lock]*payout.Record, len(members))
	for _, m := range members {
		records[m.Lock] = m.Record
	}
	belongs := func(r *payout.Record) bool {
		return LookalikesKey(payout.LookalikeKey(r.Lock.Kind(), &r.Issue.Call)) == key
	}
	set.Refresh(records, belongs, window, tx.Now)
	return &set
}

// Expire drops up to limit replies and lookalike sets that have had their
// time, and returns how many it looked at. A set stays while it has members.
func (b *Book) Expire(ctx context.Context, window time.Duration, limit int) (int, error) {
	due, err := b.Ledger.Range(ctx, ExpiryIndex, int64(b.Now()), 0, limit)
	if err != nil || len(due) == 0 {
		return 0, err
	}
	var sets []string
	for _, d := range due {
		if strings.HasPrefix(d.Member, lookalikePrefix) {
			sets = append(sets, d.Member)
		}
	}
	return len(due), b.Update(ctx, func(tx *Tx) error {
		tx.Fetch(sets...)
		for _, d := range due {
			if strings.HasPrefix(d.Member, lookalikePrefix) && len(tx.Lookalikes(d.Member, window).Members) > 0 {
				tx.Place(ExpiryIndex, d.Member, tx.Now.Add(window))
				continue
			}
			tx.Delete(d.Member)
			tx.Unplace(ExpiryIndex, d.Member)
		}
		return nil
	})
}
