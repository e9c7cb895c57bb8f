package desk

import (
	"context"

	"github.com/payonce/payonce/internal/book"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/receipts"
)

const intentsPerRead = 500

// An Intent is an approved payout, and what became of it.
type Intent struct {
	ID          string       `json:"id"`
	Kind        string       `json:"kind"`
	Amount      string       `json:"amount"` // major units
	AmountMinor int64        `json:"amount_minor"`
	Currency    string       `json:"currency"`
	Recipient   string       `json:"recipient"`
	State       payout.State `json:"state"` // of its payout; new if there is none
}

func intentView(lock payout.Lock, i *book.Intent, state payout.State) Intent {
	return Intent{i.ID, lock.Kind(), i.Amount.Major(), i.Amount.Minor, i.Amount.Currency, i.Recipient, state}
}

// Intents visits the intents of a kind, or all if it is empty, in no set order.
func (d *Desk) Intents(ctx context.Context, kind string, visit func(Intent) error) (err error) {
	if _, err := Authorize(ctx, Viewer); err != nil {
		return err
	}
	if kind != "" {
		if kind, err = kindAmong(d.settler.Rails.Kinds(), kind); err != nil {
			return err
		}
	}
	reads := chunker[book.IntentChange]{size: intentsPerRead, flush: func(page []book.IntentChange) error {
		locks := make([]payout.Lock, len(page))
		for i := range page {
			locks[i] = page[i].Lock
		}
		payouts, err := d.book.Payouts(ctx, locks...)
		for i := 0; i < len(page) && err == nil; i++ {
			err = visit(intentView(locks[i], page[i].Intent, payouts[i].State))
		}
		return err
	}}
	err = d.book.EachIntent(ctx, kind, func(lock payout.Lock, intent *book.Intent) error {
		return reads.add(book.IntentChange{Lock: lock, Intent: intent})
	})
	if err != nil {
		return err
	}
	return reads.finish()
}

// WithdrawIntent removes an intent, and returns it. It recalls no payment.
func (d *Desk) WithdrawIntent(ctx context.Context, ref Ref, reason string) (*Intent, error) {
	act, err := begin(ctx, Operator, reason)
	if err != nil {
		return nil, err
	}
	kinds, err := ref.kindsAmong(d.settler.Rails.Kinds())
	if err != nil {
		return nil, err
	}
	var view Intent
	err = d.book.Update(ctx, func(tx *book.Tx) error {
		var found []string
		for _, kind := range kinds {
			lock, intent := payout.LockOf(kind, ref.ID, tx.Status.CaseSensitive), new(book.Intent)
			if tx.Fetch(book.IntentKey(lock), book.PayoutKey(lock)); tx.Get(book.IntentKey(lock), intent) {
				found, view = append(found, kind), intentView(lock, intent, tx.Payout(lock, ref.ID).State)
				tx.WithdrawIntent(act.on(&receipts.Claims{Type: receipts.TypeOperator}), lock, intent)
			}
		}
		switch len(found) {
		case 0:
			return Errorf(NotFound, "no intent has the id %q; \"payonce intents list\" shows them all", ref.ID)
		case 1:
			return nil
		}
		return ref.ambiguous("intents", found)
	})
	if err != nil {
		return nil, err
	}
	return &view, nil
}
