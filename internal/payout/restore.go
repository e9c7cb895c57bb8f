package payout

import (
	"cmp"
	"slices"

	"github.com/payonce/payonce/receipts"
)

// The Restore methods put a record together again after the ledger was lost.
// Receipts can be missing and their attachments erased, so these methods take
// any state, and signed claims overrule the rules. No live call may use them.

// RestoreLock sets the lock, which an encoded record does not hold.
func (r *Record) RestoreLock(lock Lock) { r.Lock = lock }

// RestoreChain sets the record's place in its chain of receipts.
func (r *Record) RestoreChain(change int, prev Digest) { r.Change, r.Prev = change, prev }

// RestoreIssue gives the record a first generation, if it has none.
func (r *Record) RestoreIssue(call *Call) {
	if r.Issue == nil {
		r.Issue = &Issue{Call: *call}
	}
}

// RestoreRecipient names the recipient, if the latest generation has none.
func (r *Record) RestoreRecipient(recipient string) {
	if r.Issue != nil {
		r.Issue.Call.Recipient = cmp.Or(r.Issue.Call.Recipient, recipient)
	}
}

// RestoreRebuilt replays the receipt of an earlier rebuild, whose copy of the
// record has been erased.
func (r *Record) RestoreRebuilt(c *receipts.Claims, call *Call, at Instant) {
	r.Escalation, r.Attempts = nil, c.Send
	if c.Details["issued"] == "" {
		return
	}
	if r.Issue == nil || r.Issue.Generation != c.Generation {
		r.Issue = &Issue{Call: *call, Generation: c.Generation, FirstSend: at, LastSend: at}
	}
	r.Issue.ProviderKey = c.ProviderKey
}

// RestoreSend replays an allow. The payout becomes InFlight.
func (r *Record) RestoreSend(c *receipts.Claims, call *Call, send SendID, terms Terms, at Instant) {
	r.becomeInFlight(call, c.ProviderKey, send, terms, at)
	r.Issue.Generation, r.Issue.ProviderKey, r.Attempts = c.Generation, c.ProviderKey, c.Send
}

// RestoreRejection replays the rejection of the record's escalation.
func (r *Record) RestoreRejection(c *receipts.Claims, at Instant) {
	by := Rejection{Actor: c.Actor, Reason: c.Note}
	if r.Reject(by, at) != nil { // the call is rejected already
		r.Escalation.Rejection = &by
	}
}

// RestoreResolution replays a person's resolution.
func (r *Record) RestoreResolution(c *receipts.Claims, call *Call, seen []Item, at Instant) {
	r.RestoreIssue(call)
	// If erased evidence makes the rules refuse, RestoreClaims still sets the state.
	_ = r.Resolve(Resolution{As: State(c.State), Actor: c.Actor, Reference: c.Details["reference"], Seen: seen}, 0, at)
	r.Issue.ResolvedBy = c.Actor
}

// RestoreClaims makes the record say what a receipt says. It ends the replay
// of every receipt.
func (r *Record) RestoreClaims(c *receipts.Claims, call *Call, at Instant) {
	state := State(c.State)
	if r.Issue == nil && !state.Free() {
		r.Issue = &Issue{Call: *call, Generation: c.Generation}
	}
	r.enter(state, at)
	issue := r.Issue
	if issue == nil || c.Type == receipts.TypeDecision || c.Type == receipts.TypeObservation || c.Type == receipts.TypeApproval {
		return
	}
	issue.Reference, issue.Handle = c.Reference, cmp.Or(c.Details["handle"], issue.Handle)
	if c.Type != receipts.TypeOperator {
		issue.Payable = cmp.Or(c.Details["payable"], issue.Payable)
	}
	if state == NeedsReconciliation {
		issue.Cause = cmp.Or(Cause(c.Details["cause"]), issue.Cause)
	}
	switch {
	case !c.Duplicate:
		for i := range r.Duplicates {
			if r.Duplicates[i].Standing.Out() {
				r.Duplicates[i].Standing = DuplicateRecovered
			}
		}
	case !r.Alarmed():
		r.Duplicates = append(r.Duplicates, Extra{Seen: at, Standing: DuplicateOpen})
	}
}

// RestoreDuplicate adds a duplicate, unless the record has that payment. One
// with no standing is open.
func (r *Record) RestoreDuplicate(extra Extra) {
	if extra.Reference != r.Reference() && !slices.ContainsFunc(r.Duplicates, func(e Extra) bool { return e.Reference == extra.Reference }) {
		extra.Standing = cmp.Or(extra.Standing, DuplicateOpen)
		r.Duplicates = append(r.Duplicates, extra)
	}
}

// RestoreStrays replaces the strays.
func (r *Record) RestoreStrays(references []string) {
	if r.Issue != nil {
		r.Issue.Strays = references
	}
}

// RestoreUnknown puts a payout in flight in doubt: its reply was lost with the ledger.
func (r *Record) RestoreUnknown(now Instant) {
	if r.State == InFlight {
		r.endFlight(nil, now)
	}
}

// RestoreLost makes the payout NeedsReconciliation, since it may have been sent
// in the gap that began at gapStart. A write-off must wait out the quiet period
// from now, as nobody knows when that was.
func (r *Record) RestoreLost(gapStart, now Instant) {
	if r.State.Free() {
		// This generation has no key, so no old failure can speak for it.
		r.assumeSend(*r.Latest(), gapStart, now)
		r.Attempts--
	}
	r.Issue.SeenLive = r.ownIsLive()
	cause := CauseLedgerLost
	if len(r.Strays()) > 0 {
		cause = CauseStrayItem // which keeps the failure of its own item from freeing it
	}
	r.becomeNeedsReconciliation(cause, now)
	r.Issue.LastSend = max(r.Issue.LastSend, now)
}

// RestoreListed starts a generation for a payment that the provider lists and
// that a free record does not know. The payout becomes InFlight.
func (r *Record) RestoreListed(call Call, item *Item, gapStart, now Instant) {
	r.assumeSend(call, gapStart, now)
	r.ID, r.Issue.ProviderKey, r.Issue.Reference = item.ID, item.Key, item.Reference
}

// skippedGenerations exceeds the reissues that fit into a gap, so that a new
// send never has the provider key of a failure that the ledger forgot.
const skippedGenerations = 100

// RestoreListedFailure is RestoreListed for a payment that did not go through.
// The payout becomes Failed.
func (r *Record) RestoreListedFailure(call Call, item *Item, gapStart, now Instant) {
	r.RestoreListed(call, item, gapStart, now)
	r.enter(Failed, now)
	r.Issue.Open = nil
	if item.Key != "" {
		r.Issue.Generation += skippedGenerations
	}
}

// assumeSend starts a generation that was sent at some time in the gap.
func (r *Record) assumeSend(call Call, gapStart, now Instant) {
	r.becomeInFlight(&call, "", 0, Terms{}, now)
	r.Issue.FirstSend, r.Created = gapStart, min(r.Created, gapStart)
}
