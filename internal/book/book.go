// Package book keeps payouts and their receipts in a ledger.
//
// It gives the ledger's opaque records their types, and makes one thing hard
// to get wrong: a payout's record changes only together with the signed
// receipt that says so, and with the indexes and budgets that follow from it.
package book

import (
	"context"
	"errors"
	"hash/crc32"
	"sync/atomic"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/tracing"
	"github.com/payonce/payonce/receipts"
)

// A Book is one process's view of a namespace. It is safe for concurrent use.
type Book struct {
	Ledger    ledger.Ledger
	Namespace string
	// OnRevoked, if set, may find a new key just before the revoked one fails an update.
	OnRevoked func()

	signer func() *receipts.Signer
	// switches is the last seen copy of the record that every commit expects.
	switches atomic.Pointer[ledger.Record]
	// turns queues updates that keep colliding on one record.
	turns [64]turn
}

// New returns a book whose receipts are signed by the key that signer returns
// at the time.
func New(l ledger.Ledger, namespace string, signer func() *receipts.Signer) *Book {
	b := &Book{Ledger: l, Namespace: namespace, signer: signer}
	b.switches.Store(&ledger.Record{Key: switchesKey})
	for i := range b.turns {
		b.turns[i] = make(turn, 1)
	}
	return b
}

// Now reads the ledger's clock.
func (b *Book) Now() payout.Instant { return payout.At(b.Ledger.Now()) }

// Status returns the ledger's status, and reaches the ledger only if it never has.
func (b *Book) Status(ctx context.Context) (ledger.Status, error) {
	if status := b.Ledger.Status(); status.ID != "" {
		return status, nil
	}
	return b.Ledger.Check(ctx)
}

// Lock returns the lock of a payout, by the namespace's rule for letter case.
func (b *Book) Lock(ctx context.Context, kind, id string) (payout.Lock, error) {
	status, err := b.Status(ctx)
	return payout.LockOf(kind, id, status.CaseSensitive), err
}

const (
	// maxConflicts bounds how often one update is decided again.
	maxConflicts = 200
	// conflictsBeforeQueue is more than the conflicts that merely reveal records.
	conflictsBeforeQueue = 3
)

// Update runs change and commits what it staged. If a record that change saw
// has moved on, it runs change again, so change must have no other effects,
// and no receipt that it signed may be used unless Update returns nil.
func (b *Book) Update(ctx context.Context, change func(*Tx) error) error {
	status, err := b.Status(ctx)
	if err != nil {
		return err
	}
	known := map[string]ledger.Record{switchesKey: *b.switches.Load()}
	var held turn
	defer held.release()
	for conflicts := 1; conflicts <= maxConflicts; conflicts++ {
		err := b.attempt(ctx, status, known, change, &held)
		conflict, ok := errors.AsType[*ledger.Conflict](err)
		if !ok {
			return err
		}
		for _, record := range conflict.Current {
			known[record.Key] = record
			if record.Key == switchesKey {
				b.switches.Store(&record)
			}
		}
		if conflicts >= conflictsBeforeQueue && held == nil {
			next := b.turns[crc32.ChecksumIEEE([]byte(conflict.Current[0].Key))%uint32(len(b.turns))]
			select {
			case next <- struct{}{}:
				held = next
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return errors.New("the records kept changing while this one was being decided")
}

// A turn lets one update at a time try for a contested record.
type turn chan struct{}

func (t *turn) release() {
	if *t != nil {
		<-*t
		*t = nil
	}
}

func (b *Book) attempt(ctx context.Context, status ledger.Status, known map[string]ledger.Record, change func(*Tx) error, held *turn) error {
	tx := newTx(ctx, b, status, known)
	err := change(tx)
	if tx.err != nil {
		return tx.err
	}
	if err != nil {
		return err
	}
	txn, err := tx.finish()
	if err != nil || txn == nil {
		return err
	}
	if len(txn.Writes) == 0 {
		// Denials cannot collide with each other, so they share a commit
		// instead of each waiting for the disk in turn.
		held.release()
	}
	ctx, span := tracing.Start(ctx, "ledger commit")
	_, err = b.Ledger.Commit(ctx, txn)
	span.End(isFault(err))
	return err
}

// isFault tells a commit that went wrong from one that the ledger turned down.
func isFault(err error) bool {
	_, conflict := errors.AsType[*ledger.Conflict](err)
	_, overLimit := errors.AsType[*ledger.OverLimit](err)
	return err != nil && !conflict && !overLimit
}
