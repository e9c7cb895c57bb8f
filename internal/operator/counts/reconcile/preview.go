package reconcile

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/payonce/payonce/internal/operator/sheet"
	"github.com/payonce/payonce/internal/payout"
)

// ErrNotPreviewed means that a person agreed to other changes than a run would make.
var ErrNotPreviewed = errors.New("what this would change is no longer what you saw, so nothing was changed; run it again, and look anew")

// withPlan adds a payout's change, if it has one, to a digest of the changes before it.
func withPlan(planned payout.Digest, g *group, p plan) payout.Digest {
	if p.change == "" {
		return planned
	}
	return payout.Hash(planned.String(), string(g.lock), strconv.Itoa(g.record.Attempts), p.change)
}

// versionOf is never empty, so that a preview without changes binds too.
func versionOf(planned payout.Digest) string { return payout.Hash(planned.String()).String() }

// checkPlans plans every change before the first is made. The plans rest on
// the join alone, so the pass that applies them finds the same. Its lookups can only drop some.
func (r *run) checkPlans(ctx context.Context) error {
	previewed := r.Previewed != "" && r.Authorize != nil
	assumed := r.File.AssumedOut && (r.Authorize != nil || r.DryRun)
	if !previewed && !assumed {
		return nil
	}
	// The next pass counts what is left out.
	r.join.leftOut = LeftOut{}
	defer func() { r.join.leftOut = r.report.LeftOut }()
	var planned payout.Digest
	err := r.join.groups(ctx, r.progress("planning", r.join.byLock.Len()), func(g *group) error {
		if g.record == nil {
			return nil
		}
		if v := r.judge(g, g.record); !v.mayChange() {
			return nil
		}
		p := r.plan(g)
		if planned = withPlan(planned, g, p); assumed && p.change != "" {
			return r.doubtDirection(g)
		}
		return nil
	})
	if err == nil && previewed && versionOf(planned) != r.Previewed {
		return ErrNotPreviewed
	}
	return err
}

// doubtDirection asks about a row that could be money coming in, if the group has one.
func (r *run) doubtDirection(g *group) error {
	row := r.possibleCredit(g)
	if row == 0 {
		return nil
	}
	return &sheet.Question{
		Cause:   fmt.Sprintf("row %d would change the payout %s, and the file does not show whether its money went out or came in", row, sheet.Quote(g.record.ID)),
		Cure:    "pass --outgoing positive if every row went out, or name the column that shows it with --column direction=Header",
		Setting: sheet.SetOutgoing, Choices: []string{"positive"},
	}
}

// possibleCredit returns the number of a sent payout's row that could be money coming in, or 0.
// The payout's id does not rule that out, since a customer may quote the same invoice number.
func (r *run) possibleCredit(g *group) int {
	record := g.record
	if !r.File.AssumedOut || record == nil || record.Issue == nil {
		return 0
	}
	for i := range g.live {
		e := &g.live[i]
		toRecipient := !r.File.EitherParty && e.Recipient != "" && payout.Normalize(e.Recipient, false) == payout.Normalize(record.Issue.Call.Recipient, false)
		if !toRecipient && (e.Key == "" || e.Key != record.Issue.ProviderKey) && !record.Holds(respell(record, e.Item()).Reference) {
			return e.Row
		}
	}
	return 0
}
