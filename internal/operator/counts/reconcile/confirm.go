package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/evidence"
	"github.com/payonce/payonce/internal/payout"
)

// confirmTime bounds the lookups for the payouts of one commit.
const confirmTime = 2 * time.Minute

// looseRow returns a row that only the payout's id ties to it, or nil.
// A payment by hand to someone else can quote that id too.
func looseRow(g *group, record *payout.Record) (loose *Effect) {
	if record == nil || record.Issue == nil || record.Issue.Call.Recipient == "" || record.Imported() && record.Attempts == 0 {
		return nil
	}
	issue := record.Issue
	for i := range g.live {
		e := &g.live[i]
		if e.Reference != "" && e.Reference == bare(issue.Reference) {
			return nil // the rules take no other row for its own
		}
		_, told := compareRecipients(e, issue.Call.Recipient, record)
		if e.Row > 0 && (e.Recipient == "" || !told) && (e.Key == "" || e.Key != issue.ProviderKey) {
			loose = e
		}
	}
	return loose
}

// unprovedRow returns the number of a loose row whose payout the provider is not known to have, or 0.
// One without any recipient is let pass where nothing could tell more.
func (r *run) unprovedRow(g *group, record *payout.Record) int {
	if e := looseRow(g, record); e != nil && !record.State.Accepted() && (e.Recipient != "" || r.Providers.TermsOf(record).HasLookup) {
		return e.Row
	}
	return 0
}

// needsConfirming reports whether a change takes what may be a loose row for the payout's own
// payment, or frees it by the failure of a payment that may not be.
// Of a provider that cannot be asked, the row is the operator's word.
func (r *run) needsConfirming(g *group, after *payout.Record) bool {
	then := g.record
	adopts := after.Reference() != then.Reference() || after.State != then.State && after.Issue.Cause != payout.CauseStrayItem
	frees := then.Issue.Assumed && after.State.Free() && !then.State.Free()
	return (frees || adopts && looseRow(g, then) != nil) && r.Providers.TermsOf(then).HasLookup
}

// confirm drops each change that needs the provider's word, and does not get it.
func (r *run) confirm(ctx context.Context, groups []*group, plans []plan) {
	var doubted []*plan
	var records []*payout.Record
	for i := range plans {
		if plans[i].unconfirmed != nil {
			doubted, records = append(doubted, &plans[i]), append(records, groups[i].record)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTime)
	defer cancel()
	for i, seen := range r.Recorder.Lookup(ctx, records) {
		p := doubted[i]
		// A lookup by the payout's id misses a payment that has no stamp.
		r.Recorder.LookupReferences(ctx, records[i], &seen, p.unconfirmed.Reference())
		switch {
		case r.bearsOut(records[i], p.unconfirmed, &seen):
		case p.unconfirmed.State.Free():
			*p = plan{held: "the failed payment may not be its own, and the provider does not show that there is no other"}
		case seen.Err != nil:
			*p = plan{held: "the statement does not show that it went to the payout's recipient, and the provider could not be asked"}
		default:
			*p = plan{held: "neither the statement nor the provider shows that it is the payout's own payment"}
		}
	}
}

// bearsOut reports whether a lookup shows the payout's own payment, and nothing less of it than after has.
// If after is free, the lookup must free it too.
func (r *run) bearsOut(then, after *payout.Record, seen *evidence.Observation) bool {
	asked := then.Clone()
	asked.Observe(then.Generation(), then.Attempts, seen.Items, r.Providers.TermsOf(then), r.Ledger.Now())
	if after.State.Free() {
		return asked.State.Free()
	}
	if differs := after.Issue.Differs; differs != nil && (asked.Issue.Differs == nil || *asked.Issue.Differs != *differs) {
		return false
	}
	return (after.State != payout.Paid || asked.State == payout.Paid) && slices.ContainsFunc(seen.Items, func(item payout.Item) bool {
		own := item.Named(asked.Reference()) || item.Reference == "" && asked.State.Accepted()
		return own && item.Live() && (after.Reference() == "" || item.Reference == "" || item.Named(after.Reference()))
	})
}
