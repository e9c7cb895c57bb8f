package desk

import (
	"context"
	"strings"

	"github.com/payonce/payonce/internal/archive"
	"github.com/payonce/payonce/internal/book"
	"github.com/payonce/payonce/internal/payout"
)

// A Ref names a payout. Kind is needed only where ID alone is ambiguous.
type Ref struct {
	ID   string `json:"id"`
	Kind string `json:"kind,omitempty"`
}

// find returns the one payout that ref names.
func (d *Desk) find(ctx context.Context, ref Ref) (book.Stored, error) {
	if _, err := Authorize(ctx, Viewer); err != nil {
		return book.Stored{}, err
	}
	if err := payout.CheckID(ref.ID); err != nil {
		return book.Stored{}, Errorf(Invalid, "%q is not a payout id: %v", ref.ID, err)
	}
	kinds := append(d.settler.Rails.Kinds(), reversalKind)
	if ref.Kind != "" {
		kinds = []string{ref.Kind}
	}
	found, err := d.book.Find(ctx, ref.ID, kinds)
	switch {
	case err != nil:
		return book.Stored{}, err
	case len(found) == 0:
		return book.Stored{}, Errorf(NotFound, "no payout has the id %q (kinds tried: %s); look for it in the list (payonce payouts list)", ref.ID, strings.Join(kinds, ", "))
	case len(found) > 1:
		kinds = kinds[:0]
		for _, s := range found {
			kinds = append(kinds, s.Lock.Kind())
		}
		return book.Stored{}, Errorf(Invalid, "several payouts have the id %q; choose a kind (--kind %s)", ref.ID, strings.Join(kinds, " or --kind "))
	}
	return found[0], nil
}

// findLogged is find in the archive alone.
func (d *Desk) findLogged(ctx context.Context, ref Ref) (lock payout.Lock, entries []archive.Logged, _ error) {
	if err := payout.CheckID(ref.ID); err != nil {
		return "", nil, Errorf(Invalid, "%q is not a payout id: %v", ref.ID, err)
	}
	identity, err := d.archiver.Identity(ctx)
	if err != nil {
		return "", nil, err
	}
	kinds := d.settler.Rails.Kinds()
	if ref.Kind != "" {
		kinds = []string{ref.Kind}
	}
	var found []string
	for _, kind := range kinds {
		candidate := payout.LockOf(kind, ref.ID, identity.CaseSensitive)
		logged, err := d.archiver.Payout(ctx, string(candidate))
		if err != nil {
			return "", nil, err
		}
		if len(logged) > 0 {
			lock, entries, found = candidate, logged, append(found, kind)
		}
	}
	switch len(found) {
	case 0:
		return "", nil, Errorf(NotFound, "no receipt is about the payout %q (kinds tried: %s)", ref.ID, strings.Join(kinds, ", "))
	case 1:
		return lock, entries, nil
	}
	return "", nil, Errorf(Invalid, "several payouts have the id %q; choose with --kind %s", ref.ID, strings.Join(found, " or --kind "))
}
