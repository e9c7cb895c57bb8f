// Package rekey changes keys in the files and in the ledger, in an order that
// leaves no call failed and that a second run finishes after a crash.
package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/payonce/payonce/internal/admin"
	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/desk"
	"github.com/payonce/payonce/internal/keyring"
	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/sidecar"
	"github.com/payonce/payonce/receipts"
)

// A Site is where a set-up keeps its keys.
type Site struct {
	Config                *config.Config // nil where there are only the files
	Signing, Public, Root string
}

// Of returns the site of a configuration. The root is beside the key set.
func Of(cfg *config.Config) Site {
	return Site{cfg, cfg.SigningKey, cfg.PublicKeys, filepath.Join(filepath.Dir(cfg.PublicKeys), keyring.RootFile)}
}

// In returns the site of a bare folder of keys.
func In(dir string) Site {
	return Site{nil, filepath.Join(dir, keyring.SigningFile), filepath.Join(dir, keyring.PublicFile), filepath.Join(dir, keyring.RootFile)}
}

// A keyDesk is a running payonce, or a desk opened for the occasion.
type keyDesk interface {
	Keys(context.Context) (*desk.KeyStatus, error)
	RecordKey(context.Context, desk.KeyChange) (*desk.KeyStatus, error)
	RevokeKey(context.Context, desk.KeyChange) (*desk.Revocation, error)
}

var (
	errOnlyFiles = errors.New("--dir reaches no ledger")
	errNoLedger  = errors.New("payonce is not running, and its ledger does not exist")
)

func (s Site) running(ctx context.Context) bool {
	if s.Config == nil {
		return false
	}
	conn, err := s.Config.Admin.Dial(ctx)
	if err == nil {
		_ = conn.Close()
	}
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ECONNREFUSED)
}

func (s Site) atDesk(ctx context.Context, work func(context.Context, keyDesk) error) error {
	if s.Config == nil {
		return errOnlyFiles
	}
	if s.running(ctx) {
		return work(ctx, admin.NewClient(s.Config.Admin))
	}
	opts, err := s.Config.Ledger.Options()
	if err != nil {
		return err
	}
	if exists, err := ledger.Exists(ctx, opts); !exists {
		return cmp.Or(err, errNoLedger)
	}
	ctx = desk.WithActor(ctx, desk.Actor{Name: admin.OwnName(), Role: desk.Operator})
	return sidecar.WithKeyDesk(ctx, s.Config, func(d *desk.Desk) error { return work(ctx, d) })
}

// Added describes a new key.
type Added struct {
	KeyID    string `json:"kid"`
	Replaces string `json:"replaces,omitempty"`
	File     string `json:"file"`
	// InUse means that the running payonce already signs with it.
	InUse bool `json:"in_use"`
	// Unrecorded says why the change has no receipt, if it has none.
	Unrecorded string `json:"unrecorded,omitempty"`
}

// Rotate replaces the key in the Signing file. The old one stays valid.
func (s Site) Rotate(ctx context.Context, reason string) (*Added, error) {
	authority, err := keyring.OpenAuthority(s.Root, s.Public)
	if err != nil {
		return nil, err
	}
	old, next, err := authority.Rotate(s.Signing)
	if err != nil {
		return nil, err
	}
	return s.recorded(ctx, &Added{KeyID: next.ID, Replaces: old.ID, File: s.Signing}, reason), nil
}

// Issue writes a new key to a file: a gate key for an agent, or without one a control key.
func (s Site) Issue(ctx context.Context, file, agent, reason string) (*Added, error) {
	authority, err := keyring.OpenAuthority(s.Root, s.Public)
	if err != nil {
		return nil, err
	}
	roles := []receipts.Role{receipts.RoleGate}
	if agent == "" {
		roles = []receipts.Role{receipts.RoleOperator, receipts.RoleLog}
	}
	key, err := authority.Issue(file, roles, agent)
	if err != nil {
		return nil, err
	}
	return s.recorded(ctx, &Added{KeyID: key.ID, File: file}, reason), nil
}

// recorded does not fail, because the files have changed whatever it finds.
func (s Site) recorded(ctx context.Context, added *Added, reason string) *Added {
	status, err := s.Record(ctx, desk.KeyChange{KeyID: added.KeyID, Replaces: added.Replaces, Reason: reason})
	if err != nil {
		added.Unrecorded = err.Error()
	}
	added.InUse = err == nil && status.Signing == added.KeyID && s.running(ctx)
	return added
}

// Record has a receipt signed for a key that is in the key set.
func (s Site) Record(ctx context.Context, change desk.KeyChange) (status *desk.KeyStatus, _ error) {
	err := s.atDesk(ctx, func(ctx context.Context, d keyDesk) (err error) {
		status, err = d.RecordKey(ctx, change)
		return err
	})
	return status, err
}

// A Listed is a key of the set.
type Listed struct {
	KeyID     string          `json:"kid"`
	Roles     []receipts.Role `json:"roles"`
	Agent     string          `json:"agent,omitempty"`
	Signing   bool            `json:"signing"` // it is the key in the Signing file
	RevokedAt *int64          `json:"revoked_at_size,omitempty"`
	// Unpublished means that the ledger refuses the key, and the key set does not say so yet.
	Unpublished bool `json:"unpublished,omitempty"`
}

// List returns the keys, oldest first. It asks the ledger only through a running payonce.
func (s Site) List(ctx context.Context) ([]Listed, error) {
	set, err := keyring.ReadSet(s.Public)
	if err != nil {
		return nil, err
	}
	var refused map[string]int64
	if s.running(ctx) {
		if status, err := admin.NewClient(s.Config.Admin).Keys(ctx); err == nil {
			refused = status.Refused
		}
	}
	signing, keys := s.signingID(), make([]Listed, len(set.Keys))
	for i, k := range set.Keys {
		keys[i] = Listed{KeyID: k.ID, Roles: k.Roles, Agent: k.Agent, Signing: k.ID == signing, RevokedAt: k.RevokedAt}
		if size, ok := refused[k.ID]; ok && k.RevokedAt == nil {
			keys[i].RevokedAt, keys[i].Unpublished = &size, true
		}
	}
	return keys, nil
}

// signingID is empty where the private key is not at hand.
func (s Site) signingID() string {
	ring, err := keyring.Open(s.Signing)
	if err != nil {
		return ""
	}
	return ring.Key().ID
}

// Revoked describes a revocation.
type Revoked struct {
	desk.Revocation
	Rotated *Added `json:"rotated,omitempty"` // set if the key was the signing key
}

// ErrUnpublished means that the ledger refuses a key, and the key set is yet to say so.
var ErrUnpublished = errors.New("verifiers still trust it")

// Revoke makes the ledger refuse a key, and then has the key set name the log
// size at which that happened. It first replaces a key that is in use here.
func (s Site) Revoke(ctx context.Context, keyID, reason string) (*Revoked, error) {
	set, err := keyring.ReadSet(s.Public)
	if err != nil {
		return nil, err
	}
	if _, listed := set.Find(keyID); !listed {
		return nil, desk.Errorf(desk.NotFound, "%s has no key %q; \"payonce keys list\" shows them", s.Public, keyID)
	}
	done := &Revoked{Revocation: desk.Revocation{KeyID: keyID}}
	rotateIfInUse := func() (err error) {
		if s.signingID() != keyID {
			return nil
		}
		if done.Rotated, err = s.Rotate(ctx, reason); err != nil {
			return fmt.Errorf("%s is the signing key, and must be replaced first: %w\nHalt if others may be using it. "+
				"Run \"payonce keys rotate\" where the root key is, deploy the key set and the new key, and revoke again", keyID, err)
		}
		return nil
	}
	err = s.atDesk(ctx, func(ctx context.Context, d keyDesk) error { _, err := d.Keys(ctx); return err })
	unused := errors.Is(err, errNoLedger) && s.neverUsed(ctx, set)
	if err != nil && !unused {
		return nil, fmt.Errorf("%w\nA revocation starts in the ledger: run it with control's config, and then here with the --log-size that it prints", err)
	}
	if err := rotateIfInUse(); err != nil {
		return nil, err
	}
	if !unused {
		err = s.atDesk(ctx, func(ctx context.Context, d keyDesk) error {
			revocation, err := d.RevokeKey(ctx, desk.KeyChange{KeyID: keyID, Reason: reason})
			if err == nil {
				done.Revocation = *revocation
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	published, err := s.Publish(keyID, done.LogSize)
	if err != nil {
		return nil, fmt.Errorf("the ledger refuses %s from log size %d on, but %w: %w\nWhere the root key is, run:\n"+
			"  payonce keys revoke --dir KEYS --log-size %[2]d -- %[1]s\nThen deploy the key set", keyID, done.LogSize, ErrUnpublished, err)
	}
	done.Revocation = published.Revocation
	return done, nil
}

// neverUsed reports whether the keys can have signed nothing. A set with issued
// keys serves other machines, whose ledger this config may know nothing of.
func (s Site) neverUsed(ctx context.Context, set *receipts.KeySet) bool {
	issued := slices.ContainsFunc(set.Keys, func(k receipts.Key) bool { return !k.Has(receipts.RoleGate) || !k.Has(receipts.RoleLog) })
	target, _ := s.Config.Ledger.Target()
	return !issued && target.Kind == config.LedgerFile && s.Config.Archive.MustBeUnused(ctx) == nil
}

// Publish is the root's step of a revocation: it changes the key set alone.
func (s Site) Publish(keyID string, logSize int64) (*Revoked, error) {
	authority, err := keyring.OpenAuthority(s.Root, s.Public)
	if err != nil {
		return nil, err
	}
	if logSize, err = authority.Revoke(keyID, logSize); err != nil {
		return nil, err
	}
	return &Revoked{Revocation: desk.Revocation{KeyID: keyID, LogSize: logSize}}, nil
}
