package counts

import (
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/counts/reconcile"
	"github.com/payonce/payonce/internal/payout"
)

// A Counted is a live payment that the latest count found for a payout whose
// outcome is open. Of a provider with no lookup it is the only evidence.
type Counted struct {
	Reference string        `json:"reference"`
	Status    payout.Status `json:"status"`
	Source    string        `json:"source"` // listing or statement
	At        time.Time     `json:"at"`
	By        string        `json:"by"`
}

// Counted returns what the latest counts found for those records whose outcome is open.
func (svc *Service) Counted(ctx context.Context, actor operator.Actor, records ...*payout.Record) (map[payout.Lock]*Counted, error) {
	if err := actor.Need(operator.Viewer); err != nil {
		return nil, err
	}
	type name struct{ provider, kind, id string }
	open, found := map[name]*payout.Record{}, map[payout.Lock]*Counted{}
	var subjects []subject
	for _, r := range records {
		if r.State.Unresolved() {
			open[name{r.Latest().Provider, r.Lock.Kind(), r.ID}] = r
			subjects = append(subjects, subject{r.Latest().Provider, r.Lock.Kind()})
		}
	}
	reports, err := svc.latest(ctx, inOrder(subjects)...)
	if err != nil {
		return nil, err
	}
	for _, report := range reports {
		note := func(_ int, f *reconcile.Finding) error {
			r := open[name{report.Provider, report.Kind, f.ID}]
			if i := slices.IndexFunc(f.Effects, func(e reconcile.Effect) bool { return r != nil && mayBeOut(r, &e) }); i >= 0 {
				found[r.Lock] = &Counted{f.Effects[i].Reference, f.Effects[i].Status, report.Source, report.At, report.By}
			}
			return nil
		}
		// After a rebuild, only the findings that the report itself lists are left.
		listed := report.List(reconcile.Unresolved)
		for i := range listed {
			_ = note(i, &listed[i]) // It cannot fail.
		}
		if err := svc.Findings(ctx, actor, report, reconcile.Unresolved, len(listed), MaxFindings, note); err != nil && !operator.HasCode(err, operator.Refused) {
			return nil, err
		}
	}
	return found, nil
}

// mayBeOut leaves out a payment that is back, or that an earlier generation made.
func mayBeOut(r *payout.Record, e *reconcile.Effect) bool {
	earlier := func(past payout.PastIssue) bool { return e.Reference != "" && past.Reference == e.Reference }
	return (&payout.Item{Status: e.Status}).Live() && !r.GotBack(e.Reference) && !slices.ContainsFunc(r.Past, earlier)
}
