// Package rebuild restores a lost ledger from its archive, from whatever
// survived, and from the providers' listings.
//
// Each source adds parts to a sort on disk, so memory does not grow with the
// log. Each payout is then decided from its parts alone. Only a receipt or a
// surviving record can show a payout as free; a listing can only lock one.
package rebuild

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/payonce/payonce/internal/auditlog/archive"
	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/config/stores"
	"github.com/payonce/payonce/internal/keyring"
	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/ledger/store/backend"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/provider/upstream"
	"github.com/payonce/payonce/internal/x/spill"
	"github.com/payonce/payonce/receipts"
)

// Options say how to rebuild.
type Options struct {
	Actor, Reason string
	// DryRun reports what a rebuild would find now, and changes nothing.
	DryRun bool
	// Force rebuilds a ledger that looks healthy, or one that has no archive.
	Force bool
	// SkipUnverified distrusts archived receipts that do not verify, rather than stop.
	SkipUnverified bool
	// Wait is the time that calls under way get to show in the listings. See DefaultWait.
	Wait time.Duration
	// Progress, if set, hears how far a step has come. total is 0 if not known.
	Progress func(step string, done, total int64)
}

// A Refusal says why no rebuild was begun. Nothing was changed.
type Refusal struct{ error }

func refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// A run is one rebuild.
type run struct {
	Options
	config    *config.Config
	holder    Holder
	ledger    store.Options
	key       *keyring.Ring
	trusted   *receipts.KeySet
	providers upstream.Set
	store     archive.Store    // nil if there is no archive
	archive   *archive.Archive // likewise
	identity  archive.Identity
	report    Report

	stoppedAt time.Time // from when no call was allowed
	now       payout.Instant

	log      logReader
	gap      gap
	switches switches
	parts    spill.Sorter[part]   // by lock
	plain    spill.Sorter[plain]  // by ledger key
	alike    spill.Sorter[alike]  // by set, then time
	setAside spill.Sorter[[]byte] // surviving entries that do not continue the archive
}

// Run rebuilds the ledger that cfg names. After an error other than a Refusal
// the ledger may be stopped, and Run can be repeated.
func Run(ctx context.Context, cfg *config.Config, holder Holder, opts Options) (report *Report, err error) {
	var stoppedAt time.Time
	for range maxAttempts {
		r := &run{Options: opts, config: cfg, holder: holder, report: newReport(opts), switches: newSwitches(), stoppedAt: stoppedAt}
		if report, err = r.attempt(ctx); !errors.Is(err, errArchiveGrew) {
			break
		}
		stoppedAt = r.stoppedAt
	}
	return report, err
}

// maxAttempts allows for controls that had read entries just before the stop.
const maxAttempts = 3

var errArchiveGrew = errors.New("a control was still writing to the archive; run the rebuild again")

func (r *run) attempt(ctx context.Context) (*Report, error) {
	defer r.close()
	if r.Progress == nil {
		r.Progress = func(string, int64, int64) {}
	}
	steps := []func(context.Context) error{r.open, r.admit, r.verifyArchive, r.stop, r.restore, r.archiveRest}
	if r.DryRun {
		steps = []func(context.Context) error{r.open, r.admit, r.verifyArchive, r.rehearse}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return &r.report, nil
}

func (r *run) close() {
	r.providers.Close()
	r.parts.Close()
	r.plain.Close()
	r.alike.Close()
	r.setAside.Close()
	r.gap.references.Close()
}

func (r *run) open(context.Context) (err error) {
	if r.ledger, err = stores.LedgerOptions(r.config.Ledger); err != nil {
		return err
	}
	if r.providers, err = upstream.Open(r.config, nil, nil); err != nil {
		return err
	}
	if r.store, err = stores.OpenExistingArchive(r.config.Archive); err != nil {
		return err
	}
	if r.store != nil {
		r.archive = archive.New(r.store)
	}
	if r.key, err = keyring.Open(r.config.SigningKey); err != nil {
		return err
	}
	if r.trusted, err = keyring.ReadSet(r.config.PublicKeys); err != nil {
		return fmt.Errorf("the archive cannot be verified without public_keys: %w", err)
	}
	if key, ok := r.trusted.Find(r.key.Key().ID); !ok || key.RevokedAt != nil || !key.Has(receipts.RoleOperator) {
		return fmt.Errorf("a rebuild signs receipts, so %s must be in %s, with the operator role and not revoked; use control's config",
			r.config.SigningKey, r.config.PublicKeys)
	}
	return nil
}

// admit refuses a rebuild that is more likely a mistake than a cure.
func (r *run) admit(ctx context.Context) error {
	s, err := Inspect(ctx, r.config, r.holder)
	switch {
	case err != nil:
		return err
	case s.archiveErr != nil:
		return Refusal{s.archiveErr}
	case s.InUse && (r.Force || r.DryRun || s.State != Healthy):
		return refuse("a running payonce holds the ledger file; stop it, rebuild, and start it again")
	case r.stoppedAt.IsZero() && (s.State == Missing || s.State == Stopped):
		r.stoppedAt = time.Now()
	}
	r.identity, r.report.Cause = s.identity, s.Cause
	foreign := s.ID != "" && r.identity.Ledger != "" && s.ID != r.identity.Ledger
	if foreign {
		r.report.note("Ledger %s had taken the place of %s. Restart each sidecar that was started on it.", s.ID, r.identity.Ledger)
	}
	switch {
	case r.Force || r.DryRun:
	case s.State == Healthy:
		return refuse("ledger %s is running and agrees with the archive, so nothing was changed; if it has lost writes all the same, pass --force", s.ID)
	case foreign && s.State == Disagrees && s.LogSize > 0:
		return refuse("%s, and it is in use; check ledger.url and archive.url, and pass --force if it did replace that one", s.Cause)
	case s.Marked && r.archiveWentWithLedger():
		r.report.note("The archive went with the ledger, so only the providers' listings tell what was paid, and the earlier receipts are gone.")
	case r.identity.Ledger == "" && (s.State == Missing || s.LogStart > 0):
		return refuse("%s holds no receipts, so nothing was changed; correct archive.url, or pass --force to rebuild without them. "+
			"For a set-up that has never paid, run `payonce ledger init`", r.config.Archive.URL)
	}
	return nil
}

// archiveWentWithLedger reports whether the archive's place is in the folder of a
// file ledger, and empty. Anywhere else, a wrong archive.url is as likely.
func (r *run) archiveWentWithLedger() bool {
	target, _ := r.config.Ledger.Target() // the config has been checked
	folder, isFolder := r.config.Archive.Folder()
	return r.identity.Ledger == "" && isFolder && filepath.Dir(folder) == filepath.Dir(target.Path)
}

// stop ends all commits and archiving, and reads what was archived meanwhile.
func (r *run) stop(ctx context.Context) error {
	if r.stoppedAt.IsZero() {
		l, err := backend.Open(ctx, r.ledger)
		if err != nil {
			return err
		}
		if err := errors.Join(l.MarkLost(ctx, "a rebuild was begun"), l.Close()); err != nil {
			return err
		}
		r.stoppedAt = time.Now()
	}
	return r.readArchive(ctx)
}

func (r *run) restore(ctx context.Context) error {
	seed := store.Seed{ID: r.identity.Ledger, CaseSensitive: r.caseSensitive(), LogSize: r.report.Archived, Epoch: r.identity.Epoch}
	if r.archive != nil {
		// The new epoch must leave behind what was vouched for or stopped in any other.
		vouch, _, _ := r.archive.LoadTrust(ctx)
		seed.Epoch = max(seed.Epoch, vouch.Epoch)
	}
	return backend.Rebuild(ctx, r.ledger, seed, func(l store.Store) error {
		status := l.Status()
		r.report.Ledger, r.report.Epoch = status.ID, status.Epoch
		w := &writer{ledger: ledger.New(l, r.config.Ledger.Namespace, r.key.Signer)}
		w.ledger.LookalikeWindow = r.config.LookalikeWindow
		if err := r.fill(ctx, l, w); err != nil {
			return err
		}
		if r.archive == nil {
			return nil
		}
		size, err := r.archive.Size(ctx)
		if err == nil && size != seed.LogSize {
			err = errArchiveGrew
		}
		return err
	})
}

func (r *run) caseSensitive() bool {
	if r.identity.Ledger != "" {
		return r.identity.CaseSensitive
	}
	return r.config.Ledger.CaseSensitive
}

func (r *run) rehearse(ctx context.Context) error {
	r.report.Ledger, r.stoppedAt = r.identity.Ledger, time.Now()
	view, err := backend.Peek(ctx, r.ledger)
	if errors.Is(err, store.ErrNotCreated) {
		return r.fill(ctx, nil, &writer{})
	} else if err != nil {
		return err
	}
	return errors.Join(r.fill(ctx, view, &writer{}), view.Close())
}

// fill does the work. survivor is nil if nothing survived.
func (r *run) fill(ctx context.Context, survivor store.Reader, w *writer) error {
	r.now = payout.At(time.Now())
	caseSensitive := r.caseSensitive()
	if survivor != nil {
		// Where the clocks differ, the earlier time opens nothing.
		r.now = min(r.now, payout.At(survivor.Now()))
		if r.identity.Ledger == "" {
			r.identity.Ledger, caseSensitive = survivor.Status().ID, survivor.Status().CaseSensitive
		}
	}
	// Surviving entries do not move this: nothing shows that none is missing among them.
	r.gap.open(r.config, r.now)
	r.report.ListedFrom = r.gap.since
	if survivor != nil {
		if err := errors.Join(r.readSurvivingLog(ctx, survivor, w), r.readSurvivingRecords(ctx, survivor)); err != nil {
			return err
		}
	}
	if err := r.searchGap(ctx, caseSensitive); err != nil {
		return err
	}
	for _, write := range []func(context.Context, *writer) error{dropIndex, r.writePayouts, r.writeLookalikes, r.writePlain, r.writeSecretKey, r.writeSummary, r.writeSetAside} {
		if err := write(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

// archiveRest spares the rebuild's own receipts from waiting for a control.
// The ledger is open by now, so a failure here is only worth a note.
func (r *run) archiveRest(ctx context.Context) error {
	if r.store == nil || !r.key.Has(receipts.RoleLog) {
		return nil
	}
	l, err := backend.Open(ctx, r.ledger)
	if err == nil {
		setup := archive.Config{Ledger: l, Namespace: r.config.Ledger.Namespace, Keys: r.key, Location: r.config.Archive.Location()}
		_, err = archive.NewArchiver(r.store, setup).Flush(ctx)
		err = errors.Join(err, l.Close())
	}
	if err != nil {
		r.report.note("The rebuild's receipts wait for control to archive them: %v", err)
	}
	return nil
}
