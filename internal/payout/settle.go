package payout

import (
	"cmp"
	"slices"

	"github.com/payonce/payonce/internal/x/text"
)

// The transitions. Only these methods change a State, and the Restore methods
// after the ledger was lost. "Free" is New, AwaitingApproval or Failed, and "in
// doubt" is Unknown or NeedsReconciliation.
//
//	method    from                    to                   when
//	Escalate  free                    AwaitingApproval     the policy asks for people
//	Reject    AwaitingApproval        Failed               a person says no
//	Import    New                     Paid or Pending      it was paid without payonce
//	Send      free                    InFlight             in the next generation
//	Send      Unknown                 InFlight             under the same key
//	Witness   free or Unknown         InFlight             an observed call has left
//	Age       InFlight                Unknown              at Deadline
//	Age       Unknown                 NeedsReconciliation  at ReconcileAt
//	Conclude  InFlight                Unknown              the send under way has ended
//	Conclude  in doubt                Failed               every send is proved to have done nothing
//	Resolve   any but InFlight        Paid                 a person says so
//	Resolve   any but free, InFlight  Failed               a person says so, after the quiet period
//	Recover   the provider has it     Reversed             its own payment is back
//	Fulfil    in doubt or Pending     Paid                 it is a reversal, and the payment is back
//
// Conclude and Observe also follow the provider's item for the generation:
//
//	the item is                  to                   but not
//	paid                         Paid
//	pending                      Pending              from Paid
//	failed                       Failed               from InFlight or a free state
//	reversed                     Reversed             from InFlight
//	troubled, of another amount  NeedsReconciliation
//	of a status not listed       NeedsReconciliation  from an unresolved state
//	not this generation's        NeedsReconciliation  from InFlight, Pending or Paid
//
// Seven rules overrule the tables:
//   - No item moves a payout that is Reversed or recalled, except to end the recall.
//   - No item frees a payout that a person called paid. It can only confirm or contradict them.
//   - While another payment for it exists, a payout becomes NeedsReconciliation in place of Failed or Reversed.
//   - A live item that is neither its own nor a duplicate is kept as a stray, and the payout is not free.
//   - A stray that was seen while it was InFlight makes it NeedsReconciliation in place of Unknown.
//   - No item settles a payout with a stray that has no reference, once its own payment is known.
//   - An outcome or a lookup of an earlier generation can open a duplicate or show a stray, but settles nothing.

// An Outcome is how one send ended for one payout.
type Outcome struct {
	Generation int
	Send       SendID
	Result     Result
	Item       *Item // nil unless the reply describes this payout
	Handle     string

	// These qualify a refusal.
	Replayed   bool   // it was saved under the key, so it is the answer to every send
	TurnedAway bool   // the provider refused before it looked at the key
	Leftover   string // an object that it leaves payable
}

// Conclude applies the outcome of a send.
func (r *Record) Conclude(o Outcome, terms Terms, now Instant) {
	if r.concludeRepeat(o, terms, now) {
		return
	}
	issue := r.Issue
	if issue == nil || o.Generation != issue.Generation {
		// An earlier generation never changes the state, but its payment is a duplicate.
		if o.Item != nil && o.Item.Live() && !r.carriesCurrent(o.Item) {
			r.openDuplicate(o.Item, now)
		}
		return
	}
	if (o.Result == NotSent || o.Result == Challenged) && r.Awaits(o.Send) {
		r.Unsent++
	}
	underWay := r.State == InFlight && len(issue.Open) > 0 && issue.Open[len(issue.Open)-1] == o.Send
	if o.Handle != "" {
		issue.Handle = o.Handle
	}
	if underWay {
		r.endFlight(o.Item, now)
		if o.Result != Challenged {
			issue.Grant = nil
		}
	}
	switch {
	case o.Result == Challenged && underWay:
		issue.challenge(o.Send, now)
	case o.Result == Refused || o.Result == NotSent || o.Result == Challenged:
		r.closeSend(o, now)
	case o.Result == Duplicate && underWay && len(issue.Open) == 1 && issue.UnderOwnKey():
		issue.noteKeyKnown(terms, now)
	case o.Item != nil && issue.Reference != "" && o.Item.Reference != "" && o.Item.Reference != issue.Reference:
		// One key made two items: the provider does not check keys after all.
		r.applyItems(nil, []*Item{o.Item}, terms, now)
	case o.Item != nil:
		r.applyItems(o.Item, nil, terms, now)
	}
	r.Age(now)
}

// Awaits reports whether a send is still unaccounted for.
func (r *Record) Awaits(send SendID) bool {
	return r.Issue != nil && slices.Contains(r.Issue.Open, send)
}

// closeSend notes that one send did nothing. That says nothing of the others,
// unless the provider has saved its refusal as the answer to all of them.
func (r *Record) closeSend(o Outcome, now Instant) {
	issue := r.Issue
	if !r.Awaits(o.Send) {
		return
	}
	issue.drop(o.Send)
	if o.Result == Refused && o.Replayed {
		issue.Open = nil
	}
	issue.KeySpent = issue.KeySpent || o.Result == Refused && (o.Replayed || !o.TurnedAway)
	if issue.Reference == "" {
		issue.Payable = cmp.Or(o.Leftover, issue.Payable, issue.Call.Object)
	}
	doubtful := r.State == Unknown || r.State == NeedsReconciliation && !r.OnAPersonsWord()
	if doubtful && len(issue.Open) == 0 && issue.Reference == "" {
		r.becomeFailed(now)
	}
}

func (i *Issue) drop(send SendID) {
	i.Open = slices.DeleteFunc(slices.Clone(i.Open), func(s SendID) bool { return s == send })
}

// Observe applies the items that a lookup found. The lookup was made when the
// payout was at the given generation and number of attempts. No items is no
// evidence: the first request may still be on its way.
func (r *Record) Observe(generation, attempts int, items []Item, terms Terms, now Instant) {
	if r.Issue == nil || generation != r.Issue.Generation {
		// Until the current generation's payment is known, an item with no key may be just that.
		known := r.Issue == nil || r.Issue.Reference != "" && !r.Unproved()
		var strays []*Item
		for i := range items {
			switch item := &items[i]; {
			case !item.Live() || r.lists(item):
			case r.carriesCurrent(item):
				r.keepStray(item.Reference, now) // until a lookup of this generation names it
			case generation == 0 && known || r.isPast(item):
				r.openDuplicate(item, now)
			default:
				strays = append(strays, item)
			}
		}
		if r.Issue != nil && strays != nil {
			r.applyItems(nil, strays, terms, now)
		}
		return
	}
	own, others := r.pickOwn(items)
	if own != nil && !own.Live() && attempts != r.Attempts {
		// A send made after the lookup may have fared differently.
		own = nil
	}
	untied := own != nil && !r.carriesCurrent(own) && r.Reference() == ""
	r.applyItems(own, others, terms, now)
	r.Issue.Assumed = r.Issue.Assumed || untied && r.Reference() != ""
}

// applyItems moves the state by this generation's own item, if there is one.
// The other items open or close duplicates, or call for a person.
func (r *Record) applyItems(own *Item, others []*Item, terms Terms, now Instant) {
	stray, rival, replaced := false, false, r.isReplaced(own, others)
	severalUnnamed := countUnnamed(others) > 1
	for _, item := range others {
		switch {
		case item.gone():
			r.closeDuplicate(item.Reference)
		case !item.Live() || r.isDuplicate(item):
		case (own == nil || !own.Live()) && r.Unproved():
			// A reference that a person typed proves no payment, so this item may be the only one.
			rival = true
		case r.isPast(item) || !replaced && (own != nil || r.Issue.Reference != "" && (item.Reference != "" || severalUnnamed)):
			// By itself, an item without a reference may be the payout's own payment, and so is only a stray.
			r.openDuplicate(item, now)
		default:
			stray = true
		}
	}
	if own != nil && (r.State == Reversed || r.Recall() != nil) && (own.Reference != "" || !r.carriesCurrent(own)) {
		others = append(others, own) // it is not adopted now, so nothing else would remember it
	}
	switch {
	case r.Recalling() && own != nil && own.gone():
		r.Recover(Payment{}, DuplicateRecovered, r.Recall().Owner, now)
	case r.State == Reversed || r.Recall() != nil:
	case rival:
		r.becomeNeedsReconciliation(CauseContradicted, now)
	case own != nil:
		if stray && !r.OnAPersonsWord() {
			// This cause keeps the failure of its own item from freeing it.
			r.becomeNeedsReconciliation(CauseStrayItem, now)
		}
		if own.Live() {
			if r.straysBecomeDuplicates(own, others, now); r.hasUnnamedRival() {
				break
			}
		}
		r.becomeAsShown(own, terms, now)
	case stray && r.State != InFlight && r.State != Paid && r.State != Pending:
		r.becomeNeedsReconciliation(CauseStrayItem, now)
	}
	if own != nil && own.Named(r.Reference()) {
		r.Issue.SeenLive = own.Live() && !r.acceptedByProvider()
	}
	r.noteStrays(others, now)
}

// countUnnamed counts the live items that have no reference.
func countUnnamed(items []*Item) (n int) {
	for _, item := range items {
		if item.Live() && item.Reference == "" {
			n++
		}
	}
	return n
}

// isReplaced reports whether the generation's own payment has failed or come
// back, and just one other is live. That one is no duplicate.
func (r *Record) isReplaced(own *Item, others []*Item) bool {
	live := slices.DeleteFunc(slices.Clone(others), func(item *Item) bool { return !item.Live() || r.GotBack(item.Reference) })
	switch {
	case len(live) != 1 || r.paidOtherwise() || r.State == Reversed || r.Recall() != nil:
		return false
	case own == nil:
		return r.State.Free() || r.Issue.Cause == CauseStrayItem
	}
	return !own.Live() && !r.outranks(own)
}

// outranks reports whether an own item says nothing of the payout as it is now. The
// send under way may still pay, so only its own outcome can end it. And a paid
// object becomes payable again only by coming back, so any other such item is stale.
func (r *Record) outranks(item *Item) bool {
	return r.State == InFlight && !item.Live() || r.State == Paid && item.Revivable && !item.Redraftable
}

// maxDetailBytes bounds the provider's text in a record.
const maxDetailBytes = 200

// becomeAsShown takes the state that the generation's own item shows.
func (r *Record) becomeAsShown(item *Item, terms Terms, now Instant) {
	issue := r.Issue
	if r.outranks(item) {
		return
	}
	r.copyDetails(item)
	switch {
	case r.OnAPersonsWord():
		r.becomeConfirmedOrContradicted(item, now)
	case !item.Live():
		r.becomeFailedOrReversed(item, now)
	case item.Status == StatusTroubled:
		r.becomeNeedsReconciliation(CauseBounced, now)
	case issue.Differs != nil && (terms.AcceptShort == nil || !terms.AcceptShort(*issue.Call.Amount, *issue.Differs)):
		r.becomeNeedsReconciliation(CauseAmountDiffers, now)
	case item.Status == StatusPaid:
		r.becomeKnown(Paid, now)
	case item.Status == StatusPending && r.State != Paid:
		r.becomeKnown(Pending, now)
	case item.Status == StatusUnrecognised && (r.State.Free() || r.State == Paid):
		r.becomeNeedsReconciliation(CauseUnclearStatus, now)
	}
}

// maxAliases bounds a record.
const maxAliases = 8

// copyDetails copies what the provider says of the generation's payment.
func (r *Record) copyDetails(item *Item) {
	issue := r.Issue
	if item.Reference != "" {
		r.adoptPayment(item.Reference)
	}
	if item.Parent != "" {
		issue.Handle = item.Parent
	}
	for _, alias := range item.Aliases {
		if len(issue.Aliases) < maxAliases && !slices.Contains(issue.Aliases, alias) {
			issue.Aliases = append(slices.Clip(issue.Aliases), alias)
		}
	}
	issue.Detail, issue.Returned = text.Clip(item.Detail, maxDetailBytes, ""), cmp.Or(item.Returned, issue.Returned)
	if asked := issue.Call.Amount; asked != nil && item.Amount != nil {
		issue.Differs = nil
		if *item.Amount != *asked {
			issue.Differs = item.Amount
		}
	}
}

// becomeConfirmedOrContradicted never frees a payout that a person called paid: they may
// know of a payment that this provider does not.
func (r *Record) becomeConfirmedOrContradicted(item *Item, now Instant) {
	switch issue := r.Issue; {
	case r.Unproved() && item.accepted() && item.Reference == "":
		// The acceptance of a batch does not confirm the reference that they typed.
	case item.accepted():
		issue.Confirmed = true
		r.enter(Paid, now)
	case issue.Confirmed && item.Status != StatusUnrecognised:
		r.becomeNeedsReconciliation(CauseContradicted, now)
	}
}

// becomeFailedOrReversed applies the generation's own item, which shows that
// the recipient does not have the money.
func (r *Record) becomeFailedOrReversed(item *Item, now Instant) {
	issue := r.Issue
	// A person who reopens a reversed payout knows of the reversal.
	paidUnseen := item.Status == StatusReversed && (issue.ResolvedBy == "" || issue.Payable != "")
	if issue.Payable = ""; item.Revivable {
		issue.Payable = item.Reference
	}
	// A pending item of a batch that fails is reported with its batch, not as a return.
	had := r.State == Paid || r.State == Pending && !issue.Call.sharesBatch()
	switch {
	case r.State.Free() && !paidUnseen:
		return
	case item.Status == StatusReversed && !r.hasOtherPayment():
		r.becomeKnown(Reversed, now)
	default:
		r.becomeFailed(now)
	}
	issue.CameBack = r.State == Reversed || r.State == Failed && had
}

// becomeKnown enters Pending, Paid, Failed or Reversed, and drops what only a
// payout in doubt needs.
func (r *Record) becomeKnown(state State, now Instant) {
	r.enter(state, now)
	issue := r.Issue
	issue.ResolvedBy, issue.Confirmed, issue.CameBack = "", false, false
	issue.Deadline, issue.ResendUntil, issue.ReconcileAt = 0, 0, 0
	issue.Grant, issue.Challenged = nil, false
	if state != Failed {
		issue.Payable = ""
	}
}

// becomeFailed frees the payout. If another payment for it exists, it becomes
// NeedsReconciliation instead; if it is recalled, it stays as it is.
func (r *Record) becomeFailed(now Instant) {
	if r.Recall() != nil {
		return
	}
	if r.hasOtherPayment() {
		r.becomeNeedsReconciliation(CauseStrayItem, now)
		return
	}
	if len(r.Repeats) > 0 {
		r.becomeNeedsReconciliation(CauseRepeated, now)
		return
	}
	r.becomeKnown(Failed, now)
}

// Watched reports whether the provider could still contradict a settled
// payout: a payment can come back, a written-off request can arrive, and an
// object that was left payable can be paid.
func (r *Record) Watched() bool {
	switch issue := r.Issue; {
	case issue == nil:
		return false
	case r.Alarmed() || r.Payable() != "":
		return true
	case r.State == Paid:
		return issue.ResolvedBy == "" || r.Attempts > 0 && !r.Imported()
	default:
		return r.State.Free() && len(issue.Open) > 0 && issue.Reference == ""
	}
}
