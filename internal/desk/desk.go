// Package desk is what people do with payouts. The admin API, and through it
// the commands and the console, only carry these operations.
package desk

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/archive"
	"github.com/payonce/payonce/internal/book"
	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/keyring"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/settle"
)

// lookupTime bounds a lookup that a person waits for.
const lookupTime = 20 * time.Second

// A Desk serves the people who look after one namespace.
type Desk struct {
	config  *config.Config
	settler *settle.Settler
	book    *book.Book

	archiver *archive.Archiver
	keys     *keyring.Ring
}

// New returns a desk that signs with the settler's key.
func New(cfg *config.Config, settler *settle.Settler) *Desk {
	return &Desk{config: cfg, settler: settler, book: settler.Book}
}

// Code says how a request was wrong. Any error that has none means that the
// desk could not do its work.
type Code string

// The codes.
const (
	Invalid  Code = "invalid"   // the request makes no sense
	NotFound Code = "not_found" // there is no such thing
	Refused  Code = "refused"   // the rules do not permit it

	Unauthenticated Code = "unauthenticated" // nobody is signed in
	Forbidden       Code = "forbidden"       // the person's role does not permit it
)

// An Error is a request that the desk turned down. Its message names flags and
// commands only in brackets, which the console leaves out.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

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
