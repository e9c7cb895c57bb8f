package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/ledger/store/boltstore"
	"github.com/payonce/payonce/internal/ledger/store/redisstore"
	"github.com/payonce/payonce/internal/ledger/store/storeurl"
)

// The causes that a namespace is stopped for meanwhile.
const (
	rebuildCause = "a rebuild has not finished"
	moveCause    = "a move from a file has not finished; run the move again"
)

// Rebuild stops a namespace, lets fill restore it, and opens it in a higher
// epoch. The store may be empty, lost or restored from a backup. If Rebuild
// fails or is interrupted, the namespace stays stopped and it can be run again.
//
// fill sees the records, indexes and counters that survived, and must merge
// with them. (A charge of -store.MaxNumber empties a bucket.) Its Status has the new
// epoch. Its log is the surviving one at its old positions, and what it commits
// is appended to that. It must not trim or close the ledger.
//
// After fill, the log holds only what fill appended, numbered from seed.LogSize
// on, so fill must append once more each surviving entry that the archive lacks.
// What an interrupted run appended is dropped, since nobody could read it. The
// records that it wrote stay.
func Rebuild(ctx context.Context, opts store.Options, seed store.Seed, fill func(store.Store) error) error {
	return rebuild(ctx, opts, seed, rebuildCause, fill)
}

func rebuild(ctx context.Context, opts store.Options, seed store.Seed, cause string, fill func(store.Store) error) (err error) {
	if seed.LogSize < 0 {
		return errors.New("a rebuild cannot start the log at a negative position")
	}
	seed.Epoch = max(seed.Epoch, 1)
	var r store.Rebuilder
	if isFile(opts) {
		r, err = boltstore.BeginRebuild(opts, seed, cause)
	} else {
		r, err = redisstore.BeginRebuild(ctx, opts, seed, cause)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	if err := cmp.Or(fill(r), ctx.Err()); err != nil {
		return fmt.Errorf("the ledger stays stopped until a rebuild completes: %w", err)
	}
	return r.Finish(ctx, seed.LogSize)
}

// Move copies a file ledger, with its id, into a Redis namespace that is new or
// unused, and retires the file. At no moment can both be used. If it is
// interrupted, run it again with the same destination.
func Move(ctx context.Context, from, to store.Options) (err error) {
	from, fromErr := from.Complete()
	to, toErr := to.Complete()
	switch {
	case fromErr != nil || toErr != nil:
		return cmp.Or(fromErr, toErr)
	case !isFile(from) || isFile(to):
		return errors.New("a move goes from a file: ledger to Redis")
	case from.Namespace != to.Namespace:
		return fmt.Errorf("a move must keep the namespace %q, because the providers' keys derive from it", from.Namespace)
	}
	destination, _ := storeurl.Parse(to.URL) // Complete has checked it
	source, err := boltstore.OpenSource(from, destination.String())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	seed := source.Seed()
	arrived, err := redisstore.CanReceive(ctx, to, seed.ID, source.Begun(), moveCause)
	if err != nil {
		return err
	}
	if !arrived {
		if err := source.Begin(); err != nil {
			return err
		}
		if err := rebuild(ctx, to, seed, moveCause, func(s store.Store) error { return source.CopyTo(ctx, s) }); err != nil {
			return err
		}
	}
	return source.Finish()
}
