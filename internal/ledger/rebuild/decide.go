package rebuild

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/policy"
)

const (
	// retriedWithin is how long after a failure an agent may well try again.
	retriedWithin = 24 * time.Hour
	// maxItems bounds the listed items of one payout that are weighed.
	maxItems = 1000
)

// A dossier gathers one payout's parts.
type dossier struct {
	chain
	survivor *payout.Record // New if none survived
	items    []listed
}

func newDossier(lock payout.Lock) *dossier {
	return &dossier{chain: chain{Record: payout.NewRecord(lock, "")}, survivor: payout.NewRecord(lock, "")}
}

func (r *run) file(d *dossier, p *part) {
	switch {
	case p.Step != nil:
		d.follow(p.Step, r.providers)
	case p.Listed != nil:
		// Pages shift while they are read, and two providers can be one account.
		repeated := slices.ContainsFunc(d.items, func(l listed) bool { return l.Reference != "" && l.Reference == p.Listed.Reference })
		if !repeated && (len(d.items) < maxItems || p.Listed.live() && len(d.items) < 2*maxItems) {
			d.items = append(d.items, *p.Listed)
		}
	case ledger.Decode("", p.Survivor, d.survivor) != nil:
		d.survivor, d.broken = payout.NewRecord(d.Lock, ""), true
	}
}

// A ruling is a payout's record as it will be stored.
type ruling struct {
	record, old *payout.Record
	budgets     []policy.Budget
	observed    payout.State // by its receipts
	differs     bool         // from what its receipts say
	items       []listed
}

func (r *run) decide(d *dossier) *ruling {
	out := &ruling{old: d.survivor, observed: d.State, items: d.items}
	before := outline(d.Record)
	record, fromSurvivor := d.merge(r.now)
	if !fromSurvivor {
		out.budgets = d.budgets
	}
	if out.record = record; record.ID == "" {
		record.Respell(record.Lock.ID())
	}
	if q := record.Escalation; q != nil && len(q.Approvals) > 0 {
		// It may have been used in the gap.
		r.report.DroppedApprovals += int64(len(q.Standing(r.now)))
		out.differs = record.VoidApprovals(func(payout.Approval) bool { return true })
	}
	generation := record.Generation()
	r.bridge(record, d)
	if record.Generation() != generation {
		out.budgets = nil
	}
	out.differs = out.differs || d.broken || outline(record) != before
	return out
}

// outline is what receipts say of a record, for telling whether two differ.
func outline(r *payout.Record) string {
	text := fmt.Sprint(r.State, " ", r.Generation(), " ", r.Reference(), " ", r.Recalling())
	for _, e := range r.Duplicates {
		if e.Standing != payout.DuplicateRecovered {
			text += " " + e.Reference
		}
	}
	return text
}

// merge chooses between the receipts' record and the surviving one. If each
// holds a payment, one stays the payout's own and the other is a duplicate.
func (d *dossier) merge(now payout.Instant) (_ *payout.Record, fromSurvivor bool) {
	told, s := d.Record, d.survivor
	switch {
	case s.State == payout.New:
		return told, false
	case s.Prev == told.Prev:
		return s.Clone(), true
	case slices.Contains(d.links, s.Prev): // an older copy
		return told, false
	}
	later := s.Generation() >= told.Generation()
	samePayment := told.Reference() == s.Reference() && s.Change > told.Change
	unsettled := told.State.Unresolved() && told.Reference() == ""
	winner, loser := told, s
	if told.State.Free() && (later || !s.State.Free()) || !s.State.Free() && later && (samePayment || unsettled) {
		winner, loser, fromSurvivor = s.Clone(), told, true
		winner.RestoreChain(told.Change, told.Prev)
	}
	if loser.Reference() != "" && !loser.State.Free() && loser.State != payout.Reversed && !winner.Knows(loser.Reference()) {
		winner.RestoreDuplicate(payout.Extra{Reference: loser.Reference(), Amount: loser.Issue.Call.Amount, Seen: now})
	}
	for _, e := range loser.Duplicates {
		if e.Standing != payout.DuplicateRecovered && winner.Issue != nil {
			winner.RestoreDuplicate(e)
		}
	}
	strays := winner.Strays()
	winner.RestoreStrays(append(strays, slices.DeleteFunc(loser.Strays(), func(stray string) bool { return slices.Contains(strays, stray) })...))
	return winner, fromSurvivor
}

// bridge takes a record across the gap. It never leaves free one that was not.
func (r *run) bridge(record *payout.Record, d *dossier) {
	wasFree, wasDoubtful := record.State.Free(), record.State == payout.NeedsReconciliation
	suspect := !wasFree || d.broken || r.failedLately(record)
	if wasFree && r.adopt(record, d.items) {
		r.report.Found.add(record)
		suspect = true
	}
	r.observe(record, d.items)
	maybeSent := record.State.Free() && (suspect || r.gap.blind[record.Lock.Kind()])
	if maybeSent || record.State == payout.InFlight || record.State == payout.Unknown {
		record.RestoreLost(r.gap.start, r.now)
	}
	if record.State == payout.NeedsReconciliation && !wasDoubtful {
		r.report.Doubtful.add(record)
	}
}

// failedLately reports whether a reissue is too likely to take the listings'
// silence for proof that there was none.
func (r *run) failedLately(record *payout.Record) bool {
	return record.State == payout.Failed && record.Issue != nil && record.Since.Add(retriedWithin) >= r.gap.start
}

// adopt gives a free record the generations that listed items reveal, and
// reports whether one of them is live.
func (r *run) adopt(record *payout.Record, items []listed) bool {
	var live *listed
	for i := range items {
		switch l := &items[i]; {
		case record.Knows(l.Reference):
		case l.live():
			live = cmp.Or(live, l)
		default:
			record.RestoreListedFailure(l.call(), &l.Item, r.gap.start, r.now)
		}
	}
	if live != nil {
		record.RestoreListed(live.call(), &live.Item, r.gap.start, r.now)
	}
	return live != nil
}

// call leaves the arguments unknown, so that no agent's call counts as a retry.
func (l *listed) call() payout.Call {
	return payout.Call{Provider: l.Provider, Action: l.Action, Amount: l.Amount, Recipient: l.Recipient, Account: l.Account}
}

// observe hands the listed items to the rules that weigh a lookup.
func (r *run) observe(record *payout.Record, items []listed) {
	if record.Issue == nil || len(items) == 0 {
		return
	}
	record.RestoreUnknown(r.now)
	var own []payout.Item
	for _, l := range items {
		switch call := &record.Issue.Call; {
		case l.live() && l.Reference == record.Reference() && !record.State.Unresolved() && record.Issue.ResolvedBy != "":
			// A person has had the last word on this payment.
		case l.Provider == call.Provider || record.Knows(l.Reference):
			if len(call.Hints) > 1 || len(call.Hints) == 1 && !call.HadNoPayee() || record.State == payout.Paid {
				l.Amount = nil // a listing may state another of the call's amounts
			}
			own = append(own, l.Item)
		case l.Live():
			record.RestoreDuplicate(payout.Extra{Reference: l.Reference, Amount: l.Amount, Seen: r.now})
		}
	}
	record.Observe(record.Generation(), record.Attempts, own, r.providers.TermsOf(record), r.now)
}
