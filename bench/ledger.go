package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/config/stores"
	"github.com/payonce/payonce/internal/keyring"
	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/ledger/index"
	"github.com/payonce/payonce/internal/ledger/store/backend"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/payout/money"
)

func openLedger(ctx context.Context, cfg *config.Config) (*ledger.Ledger, error) {
	options, err := stores.LedgerOptions(cfg.Ledger)
	if err != nil {
		return nil, err
	}
	keys, err := keyring.Open(cfg.SigningKey)
	if err != nil {
		return nil, err
	}
	l, err := backend.Open(ctx, options)
	return ledger.New(l, cfg.Ledger.Namespace, keys.Signer), err
}

// audit makes sure that each allow was stored, has its receipts, and paid once.
func (t *target) audit(ctx context.Context) error {
	if payments := int64(t.stack.bank.Total()); payments != t.allowed {
		return fmt.Errorf("%d allows made %d payments", t.allowed, payments)
	}
	if t.bound == boundNoStore || t.bound == boundBare {
		return nil // they leave no ledger
	}
	// A file ledger has one user at a time.
	if process, err := os.FindProcess(t.stack.pid); err != nil || process.Signal(syscall.SIGTERM) != nil {
		return fmt.Errorf("it is not running: %w", err)
	}
	var b *ledger.Ledger
	var err error
	if await(ctx, time.Minute, func() bool { b, err = openLedger(ctx, t.stack.config); return err == nil }) != nil {
		return err
	}
	defer b.Store.Close() //nolint:errcheck // It was only read.
	calls, paid := t.serial.Load(), int64(0)
	if t.bound == boundFloor {
		paid = t.allowed // its records have no state
	}
	for n := range t.allowed - paid {
		p := unique(n + 1)
		if t.payment != nil {
			p = t.payment(n + 1)
		}
		stored, err := b.Find(ctx, p.id, []string{"payout"})
		if err != nil {
			return err
		}
		if len(stored) == 1 && stored[0].State == payout.Paid {
			paid++
		}
	}
	status, err := b.Health(ctx)
	if err != nil {
		return err
	}
	if paid != t.allowed || status.LogSize != calls+t.allowed {
		return fmt.Errorf("%d calls and %d allows left %d paid records and %d receipts", calls, t.allowed, paid, status.LogSize)
	}
	fmt.Printf("%s: %d calls, %d allows, each stored and paid once.\n", t.name, calls, t.allowed)
	return nil
}

// awaitTidy waits until a Redis ledger's log is archived, and the indexes are empty.
func awaitTidy(ctx context.Context, cfg *config.Config, indexes ...string) error {
	b, err := openLedger(ctx, cfg)
	if err != nil {
		return err
	}
	defer b.Store.Close() //nolint:errcheck // It was only read.
	filled := func(index string) bool { n, err := b.Count(ctx, index); return err != nil || n > 0 }
	err = await(ctx, 5*time.Minute, func() bool {
		status, err := b.Health(ctx)
		return err == nil && status.Backlog() == 0 && !slices.ContainsFunc(indexes, filled)
	})
	if err != nil {
		return fmt.Errorf("the ledger was not tidied: %w", err)
	}
	return nil
}

const (
	prefillPerCommit = 2000
	// prefillFrom keeps stored payouts apart from those that a run makes.
	prefillFrom = 500_000_000
)

// prefill stores settled payouts and their keys, as they stay once archived, and indexes them.
func prefill(ctx context.Context, cfg *config.Config, count int) error {
	b, err := openLedger(ctx, cfg)
	if err != nil {
		return err
	}
	defer b.Store.Close() //nolint:errcheck // Each commit has reported for itself.
	var group errgroup.Group
	group.SetLimit(2)
	for from := 0; from < count; from += prefillPerCommit {
		group.Go(func() error {
			return b.Update(ctx, func(tx *ledger.Tx) error {
				for n := from; n < min(from+prefillPerCommit, count); n++ {
					p := unique(int64(prefillFrom + n))
					if n%max(count/soughtPayouts, 1) == 0 && n < count-count%soughtPayouts {
						p.recipient = soughtRecipient
					}
					r := settled(p, tx.Now)
					tx.Put(ledger.PayoutKey(r.Lock), r)
					tx.Put(ledger.KeyOwnerKey("bank", p.key), ledger.OwnerOf([]payout.Lock{r.Lock}))
				}
				return nil
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	started := time.Now()
	if err := index.Build(ctx, b.Store); err != nil {
		return err
	}
	fmt.Printf("indexing %d payouts in %s took %s\n", count, cfg.Ledger.URL, time.Since(started).Round(time.Millisecond))
	return nil
}

func settled(p payment, now payout.Instant) *payout.Record {
	r := payout.NewRecord(payout.LockOf("payout", p.id, false), p.id)
	digest := payout.Hash(p.id)
	r.Send(&payout.Call{
		Agent: "treasury-agent", Provider: "bank", Action: "payout.create", Key: p.key, Args: digest,
		Amount: &money.Amount{Minor: p.amount, Currency: "USD"}, Recipient: p.recipient,
	}, "po1_"+digest.String()[:32], 1, payout.Terms{}, now)
	item := &payout.Item{Reference: "po_" + p.id, Status: payout.StatusPaid, Detail: "paid"}
	r.Conclude(payout.Outcome{Send: 1, Result: payout.Answered, Item: item}, payout.Terms{}, now)
	r.RestoreChain(2, digest)
	return r
}
