package config

import (
	"context"
	"fmt"

	"github.com/payonce/payonce/internal/ledger"
)

// Options returns what ledger.Open needs. Passwords are read on each connection.
func (l Ledger) Options() (ledger.Options, error) {
	opts := ledger.Options{
		URL: l.URL, Namespace: l.Namespace, CaseSensitive: l.CaseSensitive,
		Relaxed: l.Durability == DurabilityRelaxed, Replicas: l.Replicas, Timeout: l.Timeout, Username: l.Username,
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
			return ledger.Options{}, fmt.Errorf("ledger: %w", err)
		}
	}
	return opts, nil
}

// CreateLedger is ledger.Create, unless the archive shows that there has been one.
func (cfg *Config) CreateLedger(ctx context.Context) (ledger.Status, error) {
	opts, err := cfg.Ledger.Options()
	if err != nil {
		return ledger.Status{}, err
	}
	used := cfg.Archive.MustBeUnused(ctx)
	if used == nil {
		return ledger.Create(ctx, opts)
	}
	switch exists, err := ledger.Exists(ctx, opts); {
	case err != nil:
		return ledger.Status{}, err
	case exists:
		return ledger.Status{}, ledger.ErrExists
	}
	return ledger.Status{}, used
}
