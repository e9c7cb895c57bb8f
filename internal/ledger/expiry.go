package ledger

import (
	"context"
	"strings"
)

// Expire handles up to limit due members of ExpiryIndex, and returns how many. It drops
// replies, lookalike sets and found payouts. A set stays while it has members.
func (l *Ledger) Expire(ctx context.Context, limit int) (int, error) {
	due, err := l.Store.Range(ctx, ExpiryIndex, int64(l.Now()), 0, limit)
	if err != nil || len(due) == 0 {
		return 0, err
	}
	var read []string
	for _, d := range due {
		if group, ok := parseSetGroup(d.Member); ok {
			read = append(read, group.keys...)
		} else if strings.HasPrefix(d.Member, lookalikePrefix) || strings.HasPrefix(d.Member, unaccountedPrefix) {
			read = append(read, d.Member)
		}
	}
	return len(due), l.Update(ctx, func(tx *Tx) error {
		tx.Fetch(read...)
		for _, d := range due {
			tx.expire(d.Member)
		}
		return nil
	})
}

func (tx *Tx) expire(member string) {
	switch group, isGroup := parseSetGroup(member); {
	case isGroup:
		tx.Unplace(ExpiryIndex, member)
		for _, key := range tx.untouched(group) {
			if !tx.keepSet(key) {
				tx.Delete(key)
			}
		}
	case strings.HasPrefix(member, unaccountedPrefix):
		list := tx.list(member)
		if list.changed = true; !list.HasNotes() {
			tx.Unplace(ExpiryIndex, member)
		}
	case strings.HasPrefix(member, lookalikePrefix) && tx.keepSet(member):
	default:
		tx.Delete(member)
		tx.Unplace(ExpiryIndex, member)
	}
}

// keepSet gives a set another window, if it still has members.
func (tx *Tx) keepSet(key string) bool {
	set := tx.lookalikes(key)
	if len(set.Members) == 0 {
		return false
	}
	// This also stores the times that were mended as it was read.
	tx.Put(key, &set.Lookalikes)
	tx.Place(ExpiryIndex, key, tx.Now.Add(tx.ledger.LookalikeWindow))
	return true
}
