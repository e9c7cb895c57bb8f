package payout

import (
	"slices"
	"strings"
)

// pickOwn separates the current generation's item from the others. One that nothing
// identifies is not taken beside one that has a reference, since no later lookup could follow it.
func (r *Record) pickOwn(items []Item) (own *Item, others []*Item) {
	best := 0
	named := slices.ContainsFunc(items, func(item Item) bool { return item.Reference != "" })
	for i := range items {
		item := &items[i]
		others = append(others, item)
		if rank := r.rankTie(item); rank > best && (item.Reference != "" || !named || r.carriesCurrent(item)) {
			own, best = item, rank
		}
	}
	return own, slices.DeleteFunc(others, func(item *Item) bool {
		return item == own || own != nil && own.Reference != "" && item.Reference == own.Reference
	})
}

// rankTie ranks how well an item is tied to the current generation; 0 is not at
// all. Among equals a live item wins, so that a failure never hides a payment.
func (r *Record) rankTie(item *Item) int {
	issue := r.Issue
	switch {
	case issue.Reference != "" && item.Named(issue.Reference):
		return 4
	case issue.Reference != "" || r.takenBack(item):
		return 0
	case r.isDuplicate(item) && !r.carriesCurrent(item):
		// A duplicate that does carry this generation's key was misjudged, and can still be its own.
		return 0
	case !item.Live() && !r.carriesCurrent(item) && slices.ContainsFunc(issue.Strays, item.Named):
		// The end of a stray is not the end of the send.
		return 0
	case !r.carriesCurrent(item) && (issue.Generation > 0 || item.Key != ""):
		return 0
	case (!r.carriesCurrent(item) || issue.KeyKnownSince != 0) && item.paysAnother(&issue.Call):
		// It was not sent from here, and shares only an id or a key with this payout.
		return 0
	case item.Live():
		return 3
	case item.Revivable:
		return 2
	}
	return 1
}

// carriesCurrent reports whether an item has the current generation's key, batch or reference.
func (r *Record) carriesCurrent(item *Item) bool {
	issue := r.Issue
	return issue != nil && (sameNonEmpty(item.Key, issue.ProviderKey) || sameNonEmpty(item.Parent, issue.Handle) || issue.names(item.Reference))
}

// names reports whether a reference is that of the generation's own object.
func (i *Issue) names(reference string) bool {
	return sameNonEmpty(reference, i.Reference) || sameNonEmpty(reference, i.Call.Object) || sameNonEmpty(reference, i.Payable)
}

// owns reports whether an item is the generation's own object, by any id of either.
func (i *Issue) owns(item *Item) bool {
	return i.names(item.Reference) || item.Named(i.Reference) || slices.ContainsFunc(i.Aliases, item.Named)
}

func (r *Record) isPast(item *Item) bool {
	return slices.ContainsFunc(r.Past, func(p PastIssue) bool {
		return sameNonEmpty(item.Key, p.ProviderKey) || sameNonEmpty(item.Reference, p.Reference)
	})
}

// Vouches reports whether the record itself ties an item to the payout,
// whatever id the item shows. An agent's key does not, since it may have served
// another payment before. Nor does a key that a batch's payouts share, or a
// reference that a person typed.
func (r *Record) Vouches(item *Item) bool {
	issue := r.Issue
	keyIsUnique := !issue.UnderOwnKey() && !issue.Call.sharesBatch()
	return keyIsUnique && sameNonEmpty(item.Key, issue.ProviderKey) || issue.names(item.Reference) && !r.Unproved()
}

// AllSendsRefused reports whether the generation was sent, and every send is proved to have done nothing.
func (r *Record) AllSendsRefused() bool {
	return r.Issue != nil && r.Attempts > 0 && len(r.Issue.Open) == 0 && !r.Imported()
}

// NeverSent reports whether an item that the record has weighed came from none of
// its sends, and is neither a duplicate nor a payment that a person has vouched for.
func (r *Record) NeverSent(item *Item) bool {
	issue := r.Issue
	switch {
	case issue == nil || r.OnAPersonsWord() || r.isPast(item) || r.isDuplicate(item):
		return false
	case sameNonEmpty(item.Key, issue.ProviderKey) || sameNonEmpty(item.Reference, issue.Call.Object):
		return false
	case item.Named(issue.Reference):
		return r.AllSendsRefused()
	}
	return issue.Cause == CauseStrayItem && !r.carriesCurrent(item) && (issue.Reference != "" || r.AllSendsRefused())
}

// References lists the provider's ids of the payout's payments, of any generation.
func (r *Record) References() []string {
	if r.Issue == nil {
		return nil
	}
	all := append([]string{r.Issue.Reference, r.Issue.Call.Object, r.Issue.Payable}, r.Issue.Aliases...)
	for _, p := range r.Past {
		all = append(all, p.Reference)
	}
	for _, e := range r.Duplicates {
		all = append(all, e.Reference)
	}
	return slices.DeleteFunc(all, func(reference string) bool { return reference == "" })
}

// Holds reports whether a reference is among References.
func (r *Record) Holds(reference string) bool { return slices.Contains(r.References(), reference) }

// Knows reports whether the record names a provider's payment, as its own or
// as an earlier or an extra one.
func (r *Record) Knows(reference string) bool {
	return reference != "" && (reference == r.Reference() ||
		slices.ContainsFunc(r.Past, func(p PastIssue) bool { return p.Reference == reference }) ||
		slices.ContainsFunc(r.Duplicates, func(e Extra) bool { return e.Reference == reference }) ||
		slices.ContainsFunc(r.Recalls, func(c Recall) bool { return c.Reference == reference }))
}

func sameNonEmpty(a, b string) bool { return a != "" && a == b }

// Live reports whether the item may stand for money that is out.
func (i *Item) Live() bool { return i.Status != StatusFailed && i.Status != StatusReversed }

func (i *Item) accepted() bool { return i.Status == StatusPaid || i.Status == StatusPending }

// gone reports whether the item's money is not out, and never will be.
func (i *Item) gone() bool { return !i.Live() && !i.Revivable }

// paysAnother reports whether the item names a recipient, and not the call's.
func (i *Item) paysAnother(call *Call) bool {
	same := func(name string) bool {
		return !differentRecipients(name, call.Recipient) || IsTailOf(name, call.Recipient)
	}
	return !sameNonEmpty(i.Reference, call.Object) && !same(i.Recipient) && !slices.ContainsFunc(i.Parties, same)
}

// IsTailOf reports whether an item's recipient is a secret one's token without its MAC.
func IsTailOf(shown, token string) bool {
	return strings.HasPrefix(shown, "****") && strings.HasPrefix(token, shown+"-")
}

// Contradicts reports whether the item shows another amount or recipient than the call.
func (i *Item) Contradicts(call *Call) bool {
	return i.paysAnother(call) || i.Amount != nil && call.Amount != nil && *i.Amount != *call.Amount
}

// differentRecipients holds only if both are known. Providers respell account
// numbers and addresses.
func differentRecipients(a, b string) bool {
	plain := func(name string) string { return strings.ReplaceAll(Normalize(name, false), " ", "") }
	return a != "" && b != "" && a != b && plain(a) != plain(b)
}

// Contradicts reports whether two calls differ in an amount or a recipient that both state.
func (c *Call) Contradicts(other *Call) bool {
	return c.Amount != nil && other.Amount != nil && *c.Amount != *other.Amount || differentRecipients(c.Recipient, other.Recipient)
}

// Covers reports whether the call states each of amount and recipient that the
// other does, so that Contradicts has compared them.
func (c *Call) Covers(other *Call) bool {
	return (c.Amount != nil || other.Amount == nil) && (c.Recipient != "" || other.Recipient == "")
}
