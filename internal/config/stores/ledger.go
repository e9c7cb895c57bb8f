// Package stores opens the ledger's store and the archive that a config names.
package stores

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/payonce/payonce/internal/auditlog/archive"
	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/ledger/store/backend"
	"github.com/payonce/payonce/internal/ledger/store/storeurl"
)

// ErrLedgerGone means that a new ledger would take the place of one that has been in use.
var ErrLedgerGone = errors.New("the ledger is gone")

// LedgerOptions returns what package backend needs. Passwords are read on each connection.
func LedgerOptions(l config.Ledger) (store.Options, error) {
	opts := store.Options{
		URL: l.URL, Namespace: l.Namespace, CaseSensitive: l.CaseSensitive, Mark: l.Mark,
		Relaxed: l.Durability == config.DurabilityRelaxed, Replicas: l.Replicas, Timeout: l.Timeout, Username: l.Username,
		Replicated: l.Durability == config.DurabilityReplicated,
	}
	if !l.Password.IsZero() {
		opts.Password = l.Password.Read
	}
	if !l.SentinelPassword.IsZero() {
		opts.SentinelPassword = l.SentinelPassword.Read
	}
	if !l.TLS.IsZero() {
		var err error
		if opts.TLS, err = l.TLS.Config(); err != nil {
			return store.Options{}, fmt.Errorf("ledger: %w", err)
		}
	}
	return opts, nil
}

// OpenLedger is backend.Open, except that a missing file does not create itself
// beside the archive of an earlier ledger.
func OpenLedger(ctx context.Context, cfg *config.Config) (store.Store, error) {
	opts, err := LedgerOptions(cfg.Ledger)
	if err != nil {
		return nil, err
	}
	// Opening reports any other trouble with the URL or the file.
	if target, _ := cfg.Ledger.Target(); target.Kind == storeurl.File {
		if _, err := os.Stat(target.Path); errors.Is(err, fs.ErrNotExist) {
			if err := MustBeUnused(ctx, cfg.Archive); err != nil {
				return nil, fmt.Errorf("%s does not exist, and was not created: %w", target.Path, err)
			}
		}
	}
	return backend.Open(ctx, opts)
}

// CreateLedger is backend.Create, unless the archive shows that there has been a ledger.
func CreateLedger(ctx context.Context, cfg *config.Config) (store.Status, error) {
	opts, err := LedgerOptions(cfg.Ledger)
	if err != nil {
		return store.Status{}, err
	}
	used := MustBeUnused(ctx, cfg.Archive)
	if used == nil {
		status, err := backend.Create(ctx, opts)
		if errors.Is(err, store.ErrLost) && opts.Mark != "" {
			err = fmt.Errorf("%w: %w", ErrLedgerGone, err)
		}
		return status, err
	}
	switch exists, err := backend.Exists(ctx, opts); {
	case err != nil:
		return store.Status{}, err
	case exists:
		return store.Status{}, store.ErrExists
	}
	return store.Status{}, used
}

// MustBeUnused returns ErrLedgerGone if the archive belongs to a ledger. It is
// for a caller that has found no ledger, and is about to create one.
func MustBeUnused(ctx context.Context, a config.Archive) error {
	existing, err := OpenExistingArchive(a)
	if err != nil || existing == nil {
		return err
	}
	id, err := archive.New(existing).LedgerID(ctx)
	if err != nil {
		return fmt.Errorf("cannot tell whether the archive holds an earlier ledger: %w\n"+
			"Check the settings under archive. A bucket must exist, and its server must be up", err)
	}
	if id == "" {
		return nil
	}
	return fmt.Errorf("%w: the archive %s belongs to ledger %s, and an empty ledger would allow its payouts again.\n"+
		"Correct ledger.url, or run `payonce ledger rebuild`. If that ledger was only a trial, move the archive aside, and a file ledger's mark too", ErrLedgerGone, a.URL, id)
}
