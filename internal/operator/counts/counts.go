// Package counts compares the ledger with a provider's listing or statement,
// keeps the latest result, and imports payments that were made without payonce.
package counts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/payonce/payonce/internal/auditlog/logentry"
	"github.com/payonce/payonce/internal/evidence"
	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/bulk"
	"github.com/payonce/payonce/internal/operator/counts/reconcile"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/provider/profile"
	"github.com/payonce/payonce/internal/provider/upstream"
	"github.com/payonce/payonce/receipts"
)

// reasonReconciled is the reason of a count's receipt.
const reasonReconciled = "reconciled"

// A Service makes counts and keeps them.
type Service struct {
	ledger    *ledger.Ledger
	providers upstream.Set
	recorder  *evidence.Recorder
	throttle  bulk.Throttle

	mu       sync.Mutex
	subjects []subject // nil until the first List
}

func New(l *ledger.Ledger, providers upstream.Set, recorder *evidence.Recorder, throttle bulk.Throttle) *Service {
	return &Service{ledger: l, providers: providers, recorder: recorder, throttle: throttle}
}

// A Reconciliation asks for the two counts. Only Provider is needed.
type Reconciliation struct {
	Provider string    `json:"provider"`
	Kind     string    `json:"kind,omitempty"`
	Basis    string    `json:"basis,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	Until    time.Time `json:"until,omitzero"` // exclusive
	// Apply settles what the evidence proves, and needs a Reason.
	Apply  bool   `json:"apply,omitempty"`
	Reason string `json:"reason,omitempty"`
	// DryRun applies nothing and keeps no report. With Apply, the report lists what would be applied.
	DryRun bool             `json:"dry_run,omitempty"`
	File   reconcile.Origin `json:"file,omitzero"` // of the Statement
	// Previewed, if set, is the Version of a dry run. No other changes are applied.
	Previewed string `json:"previewed,omitempty"`

	// Statement, if set, is used in place of the provider's listing.
	Statement reconcile.Rows `json:"-"`
	// Found, if set, hears of every finding. The report lists only the first.
	Found    func(*reconcile.Finding) error `json:"-"`
	Progress reconcile.Progress             `json:"-"`
}

// Reconcile makes the two counts, and keeps their summary for List.
func (svc *Service) Reconcile(ctx context.Context, actor operator.Actor, req Reconciliation) (*reconcile.Report, error) {
	if !req.Apply || req.DryRun {
		req.Reason = cmp.Or(req.Reason, "count only")
	}
	act, err := actor.Begin(operator.Operator, req.Reason)
	if err != nil {
		return nil, err
	}
	if req.Kind = cmp.Or(req.Kind, svc.kindOfFile(req.Provider, req.File)); req.Kind == "" {
		if req.Kind, err = svc.usualKind(ctx, req.Provider); err != nil {
			return nil, err
		}
	}
	job := reconcile.Job{
		Ledger: svc.ledger, Providers: svc.providers, Recorder: svc.recorder,
		Basis: req.Basis, Since: req.Since, Until: req.Until,
		Statement: checkedRows(req.Statement), Found: req.Found, Progress: req.Progress, DryRun: req.Apply && req.DryRun,
		Previewed: req.Previewed,
	}
	if err := svc.admitFile(&job, req.Provider, req.File); err != nil {
		return nil, err
	}
	switch job.Provider, job.Kind, err = svc.providerAndKind(req.Provider, req.Kind); {
	case err != nil:
		return nil, err
	case !slices.Contains([]string{"", reconcile.BasisIntents, reconcile.BasisPayouts}, req.Basis):
		return nil, operator.Errorf(operator.Invalid, "the basis is intents or payouts, not %.64q", req.Basis)
	case !req.Until.IsZero() && !req.Since.Before(req.Until):
		return nil, operator.Errorf(operator.Invalid, "the period is empty: it must start (--since) before it ends (--until)")
	}
	id := ledger.NewReceiptID()
	if req.Apply && !req.DryRun {
		job.Authorize = func(ctx context.Context, records []*payout.Record) error {
			return svc.authorizeApply(ctx, act, id, records)
		}
	}
	findings := keepingFindings(&job)
	report, err := reconcile.Run(ctx, job)
	if errors.Is(err, reconcile.ErrNoListing) {
		return nil, operator.Errorf(operator.Invalid, "the payments at %s cannot be read: %v", req.Provider, err)
	}
	if errors.Is(err, reconcile.ErrNotPreviewed) {
		return nil, operator.Errorf(operator.Refused, "%v", err)
	}
	if err != nil {
		return nil, fileError(err)
	}
	if report.By, report.DryRun = act.Name, req.DryRun; req.DryRun {
		return report, nil
	}
	if err := svc.keepFindings(ctx, report, findings); err != nil {
		return nil, err
	}
	return report, svc.keepCounts(ctx, act, id, report)
}

// usualKind returns the kind that was sent to a provider, if that is not the
// default one. Counting a kind that is not in use would match, and prove nothing.
func (svc *Service) usualKind(ctx context.Context, provider string) (string, error) {
	if up := svc.providers[provider]; up == nil || len(up.Profile().Kinds()) == 1 {
		return "", nil
	}
	var used []string
	err := svc.ledger.EachPayout(ctx, func(s ledger.Stored) error {
		if kind := s.Lock.Kind(); s.Issue != nil && s.Issue.Call.Provider == provider && kind != profile.KindReversal && !slices.Contains(used, kind) {
			used = append(used, kind)
		}
		return nil
	})
	switch slices.Sort(used); {
	case err != nil || len(used) == 0 || slices.Contains(used, operator.DefaultKind):
		return "", err
	case len(used) > 1:
		return "", operator.Errorf(operator.Invalid, "several kinds were sent to %s; choose one of %s (--kind)", provider, strings.Join(used, ", "))
	}
	return used[0], nil
}

// authorizeApply names the person in the log of each payout that evidence is about to change.
func (svc *Service) authorizeApply(ctx context.Context, act operator.Act, reconciliation string, records []*payout.Record) error {
	if err := svc.throttle.Wait(ctx); err != nil {
		return err
	}
	locks := make([]payout.Lock, len(records))
	for i, r := range records {
		locks[i] = r.Lock
	}
	return svc.ledger.Update(ctx, func(tx *ledger.Tx) error {
		tx.FetchPayouts(locks...)
		for _, lock := range locks {
			r := tx.Payout(lock, "")
			claims := ledger.About(r, receipts.TypeOperator, operator.EvidenceApplied)
			claims.Details = map[string]string{"reconciliation": reconciliation}
			tx.Record(r, act.On(claims))
		}
		return nil
	})
}

func (svc *Service) keepCounts(ctx context.Context, act operator.Act, id string, report *reconcile.Report) error {
	kept, err := json.Marshal(report.ForKeeping())
	if err != nil {
		return err
	}
	details := map[string]string{
		"source": report.Source, "basis": report.Basis, "match": strconv.FormatBool(report.Match),
		"intents": strconv.FormatInt(report.Intents, 10), "effects": strconv.FormatInt(report.Effects, 10),
	}
	for class, n := range report.Counts {
		if n > 0 {
			details[string(class)] = strconv.FormatInt(n, 10)
		}
	}
	return svc.ledger.Update(ctx, func(tx *ledger.Tx) error {
		tx.Put(ledger.CountsKey(report.Provider, report.Kind), kept)
		claims := &receipts.Claims{ID: id, Type: receipts.TypeOperator, Reason: reasonReconciled, Provider: report.Provider, Kind: report.Kind, Details: details}
		tx.Sign(act.On(claims), logentry.NewAttachment(receipts.KindEvidence, "", kept))
		return nil
	})
}
