package payout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/x/text"
)

// A Resolution is the outcome that a person states.
type Resolution struct {
	As        State // Paid or Failed
	Actor     string
	Reference string // the provider's id for the payment, if they know it
	Seen      []Item // what the provider has just shown, if it was asked
	Clock     Clock
}

// Resolve settles a payout as a person states. A write-off must wait out the
// quiet period, because a delayed request can still arrive and be paid.
func (r *Record) Resolve(res Resolution, quietPeriod time.Duration, now Instant) error {
	switch {
	case res.As != Paid && res.As != Failed:
		return fmt.Errorf("a payout can be resolved as paid or failed, not as %q", res.As)
	case r.State == InFlight:
		return fmt.Errorf("its call is still under way; wait until %s at the latest", r.Issue.Deadline.Time().Format(time.RFC3339))
	case res.As == Failed && r.State == Failed && r.Unpaid():
		// This only acknowledges the return. An object that is payable stays so.
		r.Issue.CameBack = false
		return nil
	case res.As == Failed && r.Payable() != "" && r.State == Failed:
		// The person has made sure that the payable object will not be paid.
		r.Issue.Reference, r.Issue.Payable, r.Issue.ResolvedBy = r.Issue.Payable, "", res.Actor
		r.refreshDetail(res.Seen)
		return nil
	case r.State == Paid && res.As == Paid && res.Reference != "" && res.Reference != r.Reference():
		// This corrects the reference.
	case r.State == Paid && res.As == Paid && res.Reference == "" && slices.Contains(r.Strays(), ""):
		// No lookup can show the end of a stray without a reference, so this is the only way to a write-off.
	case r.State == res.As:
		return fmt.Errorf("it is already %s", r.State)
	case res.As == Failed && r.State.Free():
		return errors.New("no money has moved; reject the escalation instead")
	}
	if err := r.validateAgainstRecalls(res); err != nil {
		return err
	}
	if r.Issue == nil {
		// It was paid by other means before payonce ever sent it.
		r.Issue = &Issue{Call: *r.Latest()}
	}
	if res.As == Failed {
		if !res.Clock.Sound() {
			return fmt.Errorf("the ledger's clock and payonce's differ by %s, so nothing shows that the quiet period has ended; set the wrong clock right",
				res.Clock.Skew.Abs().Round(time.Second))
		}
		if left := r.Issue.quietLeft(quietPeriod, res.Clock, now); left > 0 {
			return fmt.Errorf("its last send could still arrive; the quiet period ends at %s, in %s",
				now.Add(left).Time().Format(time.RFC3339), left.Round(time.Second))
		}
		if r.paidOtherwise() {
			return errors.New("the provider holds another payment for it; resolve it as paid with that payment's reference, or recover that payment first")
		}
	}
	r.becomeResolved(res, now)
	return nil
}

func (r *Record) becomeResolved(res Resolution, now Instant) {
	issue := r.Issue
	former := issue.Reference
	formerLive := former != "" && r.ownIsLive() && !slices.ContainsFunc(res.Seen, func(item Item) bool { return item.Named(former) && !item.Live() })
	if r.Unproved() && (issue.Cause == CauseContradicted || res.As == Failed && !r.Imported()) {
		// The reference came only from the resolution that this one replaces.
		issue.Reference = ""
	}
	confirmed := slices.ContainsFunc(res.Seen, func(item Item) bool { return item.Named(res.Reference) && item.accepted() })
	if r.State == Paid && !r.Unproved() && issue.Reference != "" && cmp.Or(res.Reference, issue.Reference) == issue.Reference {
		confirmed = true // the provider has shown it before
	}
	if old := issue.Reference; res.As == Paid && res.Reference != "" && !slices.Contains(issue.Aliases, res.Reference) {
		// The payment that the record had becomes a duplicate only if the provider has shown both.
		both := old != "" && r.State.Accepted() && !r.Unproved() && (confirmed || r.isDuplicate(&Item{Reference: res.Reference})) &&
			!slices.ContainsFunc(res.Seen, func(item Item) bool { return item.Named(old) && !item.Live() })
		if r.adoptPayment(res.Reference); both {
			r.openDuplicate(&Item{Reference: old, Amount: issue.Call.Amount}, now)
		}
	}
	if res.As == Failed && issue.Reference == "" {
		issue.Payable = cmp.Or(issue.Payable, issue.Call.Object)
	}
	if slices.ContainsFunc(res.Seen, func(item Item) bool { return item.Revivable && item.Named(issue.Reference) }) {
		issue.Payable = issue.Reference
	}
	if res.As == Failed {
		r.Repeats = nil
	} else {
		r.dropStray(res.Reference)
	}
	r.becomeKnown(res.As, now)
	issue.SeenLive = res.As == Paid && formerLive && issue.Reference == former && res.Reference == ""
	if res.As == Paid && formerLive && !r.lists(&Item{Reference: former}) {
		r.keepStray(former, now) // naming another payment does not end this one
	}
	for i := range res.Seen {
		if item := &res.Seen[i]; res.As == Paid && item.Live() && !r.lists(item) {
			r.keepStray(item.Reference, now)
		}
	}
	issue.ResolvedBy, issue.Confirmed = res.Actor, confirmed && res.As == Paid
	r.refreshDetail(res.Seen)
}

// refreshDetail keeps only a status that the provider has just shown. An older
// one is of the state, or even the payment, that a person has overruled.
func (r *Record) refreshDetail(seen []Item) {
	r.Issue.Detail = ""
	for _, item := range r.Storable(seen) {
		if r.Issue.Reference != "" && item.Named(r.Issue.Reference) {
			r.Issue.Detail = text.Clip(item.Detail, maxDetailBytes, "")
		}
	}
}

// OnAPersonsWord reports whether a person has called the payout paid, and nobody has settled it since.
func (r *Record) OnAPersonsWord() bool {
	return r.Issue != nil && r.Issue.ResolvedBy != "" && (r.State == Paid || r.Issue.Cause == CauseContradicted)
}

// Unproved reports whether the payout's reference was typed by a person, and the
// provider has not confirmed it.
func (r *Record) Unproved() bool {
	return r.OnAPersonsWord() && r.Issue.Reference != "" && !r.Issue.Confirmed
}
