package main

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/ledger/store/storetest"
	"github.com/payonce/payonce/internal/server"
)

// serveNoStore runs payonce itself, on a store that costs next to nothing.
func serveNoStore(ctx context.Context, cfg *config.Config) error {
	replace := func(store.Store) store.Store { return forgetful{storetest.NewMemory()} }
	return server.Run(ctx, cfg, server.Options{Log: cfg.Log.Logger(os.Stderr), WrapLedger: replace})
}

// A forgetful store checks nothing. It keeps only payouts, which their outcomes need.
type forgetful struct{ store.Store }

func (f forgetful) Commit(ctx context.Context, txn *store.Txn) (store.Version, error) {
	payouts := slices.DeleteFunc(slices.Clone(txn.Writes), func(w store.Write) bool { return !strings.HasPrefix(w.Key, ledger.PayoutKeys) })
	return f.Store.Commit(ctx, &store.Txn{Writes: payouts})
}
