package counts

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/counts/reconcile"
)

// A subject is what a count is of.
type subject struct{ provider, kind string }

// inOrder sorts subjects, and drops repeats.
func inOrder(subjects []subject) []subject {
	slices.SortFunc(subjects, func(a, b subject) int {
		return cmp.Or(cmp.Compare(a.provider, b.provider), cmp.Compare(a.kind, b.kind))
	})
	return slices.Compact(subjects)
}

// List returns the latest reconciliation of each provider and kind, in that
// order. Its lists are short and hold no recipients.
func (svc *Service) List(ctx context.Context, actor operator.Actor) ([]*reconcile.Report, error) {
	if err := actor.Need(operator.Viewer); err != nil {
		return nil, err
	}
	subjects, err := svc.allSubjects(ctx)
	if err != nil {
		return nil, err
	}
	return svc.latest(ctx, subjects...)
}

// allSubjects returns what can be counted here, and what was counted under another
// configuration. It looks for those only once, since Redis scans by passing over every record.
func (svc *Service) allSubjects(ctx context.Context) ([]subject, error) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	if svc.subjects != nil {
		return svc.subjects, nil
	}
	subjects := []subject{}
	for name, up := range svc.providers {
		for _, kind := range up.Profile().Kinds() {
			subjects = append(subjects, subject{name, kind})
		}
	}
	err := svc.ledger.EachCounts(ctx, func(kept []byte) error {
		var report reconcile.Report
		err := json.Unmarshal(kept, &report)
		subjects = append(subjects, subject{report.Provider, report.Kind})
		return err
	})
	if err == nil {
		svc.subjects = inOrder(subjects)
	}
	return svc.subjects, err
}

// latest leaves out the subjects that have not been counted.
func (svc *Service) latest(ctx context.Context, subjects ...subject) ([]*reconcile.Report, error) {
	reports := []*reconcile.Report{}
	for _, s := range subjects {
		var kept []byte
		found, err := svc.ledger.Read(ctx, ledger.CountsKey(s.provider, s.kind), &kept)
		if found && err == nil {
			reports = append(reports, new(reconcile.Report))
			err = json.Unmarshal(kept, reports[len(reports)-1])
		}
		if err != nil {
			return nil, err
		}
	}
	return reports, nil
}
