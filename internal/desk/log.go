package desk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/archive"
	"github.com/payonce/payonce/internal/book"
	"github.com/payonce/payonce/internal/keyring"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/receipts"
)

// UseLog gives the desk its archive and the key that it signs with. Call it
// before the desk is used.
func (d *Desk) UseLog(archiver *archive.Archiver, keys *keyring.Ring) {
	d.archiver, d.keys = archiver, keys
}

// An Entry is a receipt in its place in the log.
type Entry struct {
	Position int64            `json:"position"`
	Receipt  string           `json:"receipt"`
	KeyID    string           `json:"kid"`
	Claims   *receipts.Claims `json:"claims"`
	// Problem says why the entry does not verify. Its Claims are then only what it asserts.
	Problem     string                `json:"problem,omitempty"`
	Attachments []receipts.Attachment `json:"-"`
}

func verified(logged archive.Logged, keys *receipts.KeySet) Entry {
	e := Entry{Position: logged.Position, Receipt: logged.Receipt, Attachments: logged.Attachments}
	var err error
	if e.Claims, e.KeyID, err = receipts.Peek(e.Receipt); err != nil {
		e.Claims = new(receipts.Claims)
	}
	if _, err := keys.VerifyAt(e.Receipt, e.Position); err != nil {
		e.Problem = err.Error()
	}
	bound := map[string]string{receipts.KindInput: e.Claims.InputSHA256, receipts.KindEvidence: e.Claims.EvidenceSHA256}
	for _, a := range e.Attachments {
		if e.Problem == "" && bound[a.Kind] != receipts.Digest(a.Data) {
			e.Problem = fmt.Sprintf("its %s is not the one that it binds", a.Kind)
		}
	}
	return e
}

func (d *Desk) publicKeys() ([]byte, *receipts.KeySet, error) {
	data, err := os.ReadFile(d.config.PublicKeys)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the public keys: %w; public_keys must name the key set", err)
	}
	set, err := receipts.ParseKeySet(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", d.config.PublicKeys, err)
	}
	return data, set, nil
}

// flush archives all that is committed, and returns the size of the log.
func (d *Desk) flush(ctx context.Context) (int64, error) {
	if err := d.book.CheckKey(ctx); err != nil {
		return 0, err
	}
	return d.archiver.Flush(ctx)
}

// openLog brings the archive up to date for a viewer, and returns the keys to verify it with.
func (d *Desk) openLog(ctx context.Context) (*receipts.KeySet, error) {
	if _, err := Authorize(ctx, Viewer); err != nil {
		return nil, err
	}
	if _, err := d.flush(ctx); err != nil {
		return nil, err
	}
	_, keys, err := d.publicKeys()
	return keys, err
}

// Timeline returns a payout's entries up to the moment of the call, oldest
// first. It also finds a payout that was only ever denied, and so has no record.
func (d *Desk) Timeline(ctx context.Context, ref Ref) ([]Entry, error) {
	keys, err := d.openLog(ctx)
	if err != nil {
		return nil, err
	}
	_, logged, err := d.findLogged(ctx, ref)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(logged))
	for i, l := range logged {
		entries[i] = verified(l, keys)
	}
	return entries, nil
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

// An Export says what a bundle holds. The zero value is the whole log.
type Export struct {
	Payout Ref       `json:"payout,omitzero"`
	Since  time.Time `json:"since,omitzero"`
	Until  time.Time `json:"until,omitzero"`
	// Extends is the size of a checkpoint that the bundle must be shown to extend.
	Extends    int64 `json:"extends,omitempty"`
	NoPolicies bool  `json:"no_policies,omitempty"`
	// AsArchived does not ask the ledger, for when it is lost or down.
	AsArchived bool `json:"as_archived,omitempty"`
}

// Export writes a bundle as a tar stream, for bundle.Unpack.
func (d *Desk) Export(ctx context.Context, w io.Writer, e Export) error {
	if _, err := Authorize(ctx, Viewer); err != nil {
		return err
	}
	if e.Payout.ID == "" && e.Payout.Kind != "" {
		return Errorf(Invalid, "a kind only narrows a payout's id; name the payout too")
	}
	jwks, _, err := d.publicKeys()
	if err != nil {
		return err
	}
	if !e.AsArchived {
		if _, err := d.flush(ctx); errors.Is(err, archive.ErrElsewhere) || errors.Is(err, book.ErrRevoked) {
			return err
		} else if err != nil {
			return fmt.Errorf("%w\n--as-archived exports what the archive already holds", err)
		}
	}
	selection := archive.Selection{From: e.Since, To: e.Until, Since: e.Extends, NoPolicies: e.NoPolicies, AsArchived: e.AsArchived}
	if e.Payout.ID != "" {
		lock, _, err := d.findLogged(ctx, e.Payout)
		if err != nil {
			return err
		}
		selection.Lock = string(lock)
	}
	if err := selection.Check(); err != nil {
		return Errorf(Invalid, "%v", err)
	}
	return d.archiver.Export(ctx, w, selection, jwks)
}
