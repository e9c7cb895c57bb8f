package payout

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Reason is the Payonce-Reason of a decision.
type Reason string

// The reasons. Agents and dashboards match on them, so they never change.
const (
	ReasonNew          Reason = "new"
	ReasonSameKeyRetry Reason = "same_key_retry"
	ReasonReissue      Reason = "reissue"
	ReasonReplayed     Reason = "replayed"

	ReasonApprovalRequired Reason = "approval_required"

	ReasonInFlight     Reason = "in_flight"
	ReasonUnavailable  Reason = "unavailable"
	ReasonProviderDown Reason = "provider_down"

	ReasonPolicy              Reason = "policy"
	ReasonOutcomeUnknown      Reason = "outcome_unknown"
	ReasonNeedsReconciliation Reason = "needs_reconciliation"
	ReasonAlreadySent         Reason = "already_sent"
	ReasonArgumentsChanged    Reason = "arguments_changed"
	ReasonStillPayable        Reason = "still_payable"
	ReasonReversed            Reason = "reversed"
	ReasonKeyReused           Reason = "key_reused"
	ReasonApprovalRejected    Reason = "approval_rejected"
	ReasonOverBudget          Reason = "over_budget"
	ReasonHalted              Reason = "halted"
	ReasonUnknownRoute        Reason = "unknown_route"

	ReasonMissingKey      Reason = "missing_key"
	ReasonMissingIdentity Reason = "missing_identity"
	ReasonMalformed       Reason = "malformed"
	ReasonTooLarge        Reason = "too_large"
)

// Sends reports whether the reason lets a call leave, if the policy agrees.
func (r Reason) Sends() bool {
	return r == ReasonNew || r == ReasonReissue || r == ReasonSameKeyRetry
}

// Sent reports whether the reason says that the provider has this very payment.
func (r Reason) Sent() bool { return r == ReasonAlreadySent || r == ReasonReplayed }

// Admit is the decision table. It says what the record permits for a call;
// the policy can only make that stricter. The caller applies Age first, or an
// overdue send still counts as in flight.
func (r *Record) Admit(call *Call, terms Terms, now Instant) Reason {
	reason := r.admitByState(call, terms, now)
	switch {
	case !reason.Sends():
		return reason
	case r.paidOtherwise():
		// Another payment for it exists: one more would be a duplicate.
		return ReasonNeedsReconciliation
	case len(r.Repeats) > 0:
		return ReasonOutcomeUnknown
	case slices.Contains(r.Rejected, call.Args):
		return ReasonApprovalRejected
	case r.abandonsPayable(call):
		return ReasonStillPayable
	}
	return reason
}

func (r *Record) admitByState(call *Call, terms Terms, now Instant) Reason {
	switch r.State {
	case New, AwaitingApproval, Failed:
		if r.Issue == nil {
			return ReasonNew
		}
		return ReasonReissue
	case InFlight:
		if call.Args != r.Issue.Call.Args && call.Contradicts(&r.Issue.Call) {
			// An agent that was told to wait would next hear "done", about another payment.
			return ReasonArgumentsChanged
		}
		return ReasonInFlight
	case Reversed:
		return ReasonReversed
	case Unknown:
		switch r.compare(call, terms) {
		case otherArguments:
			return ReasonArgumentsChanged
		case sameCall:
			if r.Issue.canResend(terms, now) {
				return ReasonSameKeyRetry
			}
		case otherKey:
		}
		return ReasonOutcomeUnknown
	case Pending, Paid:
		switch r.compare(call, terms) {
		case otherArguments:
			return ReasonArgumentsChanged
		case sameCall:
			if call.Agent == r.Issue.Call.Agent {
				return ReasonReplayed
			}
		case otherKey:
		}
		return ReasonAlreadySent
	case NeedsReconciliation:
	}
	// This also covers a state that a later version wrote.
	return ReasonNeedsReconciliation
}

type likeness int

const (
	sameCall likeness = iota
	otherKey
	otherArguments
)

func (r *Record) compare(call *Call, terms Terms) likeness {
	first := &r.Issue.Call
	switch {
	case first.Args.IsZero() && call.Contradicts(first):
		return otherArguments
	case first.Args.IsZero():
		// An imported payout has no arguments, so no call repeats it.
		return otherKey
	case call.Provider != first.Provider || call.Action != first.Action || call.Args != first.Args:
		return otherArguments
	case call.Batch != first.Batch:
		// The same item in another batch reaches the provider under another key.
		return otherKey
	case call.Key != first.Key && !terms.Adopt:
		return otherKey
	}
	return sameCall
}

// canResend applies the current terms as well as the stored time, so that
// correcting a profile protects the payouts that are already unknown.
func (i *Issue) canResend(terms Terms, now Instant) bool {
	if i.Challenged && len(i.Open) == 0 {
		return true // no send has done anything, so the key does not matter
	}
	if !terms.sameCredential(i.Credential, "") {
		return false // a provider may keep keys apart for each credential
	}
	return terms.Clock.measures(i.FirstSend, now) && i.notBeforeLastSend(now) < min(i.ResendUntil, resendUntil(i.FirstSend, terms)) && len(i.Open) < maxOpenSends
}

// notBeforeLastSend corrects a time that was read before the record was
// written, or on a clock that is behind. Where no resend is ever safe,
// ResendUntil equals FirstSend, and an earlier time would seem to permit one.
func (i *Issue) notBeforeLastSend(now Instant) Instant {
	return max(now, i.FirstSend, i.LastSend)
}

const (
	// maxOpenSends bounds a record, and an agent that never stops retrying.
	maxOpenSends = 100
	// recordingGrace is the time that a relay gets to record a reply.
	recordingGrace = 2 * time.Second
)

// resendUntil leaves a margin before the provider forgets the key, since a
// resend takes time to arrive.
func resendUntil(firstSend Instant, terms Terms) Instant {
	margin := max(terms.KeyCheckedFor/10, terms.SendWindow+terms.Timeout)
	return firstSend.Add(max(terms.KeyCheckedFor-margin, 0))
}

// CanResend reports whether the original call may be sent again now.
func (r *Record) CanResend(terms Terms, now Instant) bool {
	return r.State == Unknown && r.Admit(&r.Issue.Call, terms, now) == ReasonSameKeyRetry
}

// AdmitBatch combines the reasons of a call's members: all of them go, or none.
// It returns the call's reason and the index of the member that decides it.
func AdmitBatch(records []*Record, calls []*Call, reasons []Reason, terms Terms) (Reason, int) {
	if i := slices.Index(reasons, ReasonInFlight); i >= 0 {
		return ReasonInFlight, i
	}
	if i := slices.Index(reasons, ReasonReplayed); i >= 0 && repeatsBatch(records, calls, records[i].Issue.ProviderKey, terms) {
		// The stored reply is the batch's, whatever became of each item since.
		return ReasonReplayed, i
	}
	if reason, i := Obstacle(reasons); i >= 0 {
		return reason, i
	}
	if i := slices.Index(reasons, ReasonSameKeyRetry); i >= 0 {
		// A batch is resent only whole, under the one key that it had.
		for j, r := range records {
			if reasons[j] != ReasonSameKeyRetry || r.Issue.ProviderKey != records[i].Issue.ProviderKey {
				return ReasonOutcomeUnknown, i
			}
		}
		return ReasonSameKeyRetry, i
	}
	if i := slices.Index(reasons, ReasonReissue); i >= 0 {
		return ReasonReissue, i
	}
	return ReasonNew, 0
}

func repeatsBatch(records []*Record, calls []*Call, providerKey string, terms Terms) bool {
	for i, r := range records {
		if r.Issue == nil || r.Issue.ProviderKey != providerKey || r.compare(calls[i], terms) != sameCall {
			return false
		}
	}
	return true
}

// Obstacle returns the reason that keeps a call's members from being sent, and
// the index of its member, or -1. "Already sent" ranks last, so that it hides
// no member whose outcome is in doubt.
func Obstacle(reasons []Reason) (Reason, int) {
	if i := slices.IndexFunc(reasons, func(r Reason) bool { return !r.Sends() && !r.Sent() }); i >= 0 {
		return reasons[i], i
	}
	i := slices.IndexFunc(reasons, Reason.Sent)
	if j := slices.Index(reasons, ReasonSameKeyRetry); i >= 0 && j >= 0 {
		return ReasonOutcomeUnknown, j
	}
	return ReasonAlreadySent, i
}

// Send records an allow, and the payout becomes InFlight: in its next generation
// if it is free, or with one more send of the current one if it is Unknown.
//
// Admit permits a send in no other state, so in any other Send panics. A call
// leaves only after its record is committed, so that panic pays nothing.
func (r *Record) Send(call *Call, providerKey string, send SendID, terms Terms, now Instant) {
	if !r.State.Free() && r.State != Unknown {
		panic(fmt.Sprintf("payout: %s is %s, and must not be sent", r.Lock, r.State))
	}
	r.becomeInFlight(call, providerKey, send, terms, now)
}

func (r *Record) becomeInFlight(call *Call, providerKey string, send SendID, terms Terms, now Instant) {
	grant := r.grantFor(call, now)
	if r.State.Free() {
		r.startGeneration(call, providerKey, terms, now)
	}
	issue := r.Issue
	issue.Grant, issue.Challenged = grant, false
	issue.Call.Agent = call.Agent
	issue.Open = append(issue.Open, send)
	now = issue.notBeforeLastSend(now)
	issue.LastSend = now
	if terms.Clock.Ahead > 0 {
		issue.LastSendAtLatest = now.Add(terms.Clock.Ahead)
	}
	issue.Deadline = now.Add(terms.SendWindow + terms.Timeout + recordingGrace)
	issue.ReconcileAt = issue.reconcileAt(terms)
	issue.InCrowd = false // a crowd stands in only for the send that joined it
	r.Attempts++
	r.enter(InFlight, now)
}

func (i *Issue) reconcileAt(terms Terms) Instant {
	if terms.HasLookup {
		return max(i.ResendUntil, i.LastSend.Add(terms.ReconcileAfter))
	}
	return i.ResendUntil
}

// maxPast bounds a record. An item of a forgotten generation is still never
// taken for the current one's.
const maxPast = 16

func (r *Record) startGeneration(call *Call, providerKey string, terms Terms, now Instant) {
	if old := r.Issue; old != nil && old.mayHaveItem() {
		r.Past = append(r.Past, PastIssue{old.Generation, old.ProviderKey, cmp.Or(old.Reference, old.Payable)})
		r.Past = r.Past[max(0, len(r.Past)-maxPast):]
	}
	r.Issue = &Issue{
		Call:        *call,
		Generation:  r.NextGeneration(),
		ProviderKey: providerKey,
		FirstSend:   now,
		ResendUntil: resendUntil(now, terms),
	}
}

// Age applies the passing of time, and reports whether the state changed.
// Time only ever adds doubt: it never frees a payout.
func (r *Record) Age(now Instant) bool {
	before := r.State
	if r.State == InFlight && now >= r.Issue.Deadline {
		r.endFlight(nil, now)
	}
	if r.State == Unknown && now >= r.Issue.ReconcileAt {
		r.becomeNeedsReconciliation(CauseNoEvidence, now)
	}
	return r.State != before
}
