package ledger

import (
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/payout/money"
	"github.com/payonce/payonce/receipts"
)

// The keys by which a rebuild finds what survived.
const (
	PayoutKeys  = payoutPrefix
	SwitchesKey = switchesKey
)

// LockOf returns the lock in the key of a payout's record.
func LockOf(record store.Record) payout.Lock {
	return payout.Lock(strings.TrimPrefix(record.Key, payoutPrefix))
}

// PutEncoded is Put for what Encode returned. A nil value deletes.
func (tx *Tx) PutEncoded(key string, value []byte) { tx.write(key, value) }

// Restore stages a record in place of old, which is New if none survived, with
// its indexes, note and budgets. It is for a rebuild, which has the ledger to itself.
// claims, unless nil, become the next link of the payout's chain.
func (tx *Tx) Restore(r, old *payout.Record, claims *receipts.Claims, attachments ...receipts.Attachment) {
	t := &tracked{record: r, before: footprintOf(old), state: r.State, changed: true, restored: true}
	// An index may have lost the member although the record survived.
	after := footprintOf(r).places
	t.before.places = slices.DeleteFunc(t.before.places, func(p place) bool { return slices.Contains(after, p) })
	tx.payouts[r.Lock], tx.order = t, append(tx.order, t)
	tx.noteMark(t, old)
	tx.remark(t)
	tx.restoreNote(r)
	if claims == nil {
		tx.Put(PayoutKey(r.Lock), r)
		return
	}
	t.state = payout.State(claims.Observed)
	tx.Record(r, claims, attachments...)
}

// restoreNote counts a payout that lately became known among LostReplies.
// No receipt shows that its agent heard the reply, so none is taken to have.
func (tx *Tx) restoreNote(r *payout.Record) {
	if r.State.Free() || r.State.InDoubt() || r.Imported() && r.Attempts == 0 ||
		r.Issue.Call.Recipient == "" || tx.Now.Sub(r.Since) >= tx.ledger.LookalikeWindow {
		return
	}
	list := tx.list(tx.listKey(r.Lock.Kind(), &r.Issue.Call))
	list.NoteFound(r, r.Since)
	list.changed = true
}

// BudgetAt is Budget for a send that was allowed earlier, and so has no limit.
func (tx *Tx) BudgetAt(name, currency string, window time.Duration, sent payout.Instant) payout.Charge {
	now := tx.Now
	defer func() { tx.Now = now }()
	tx.Now = sent
	return tx.Budget(name, currency, money.MaxMinor, window)
}
