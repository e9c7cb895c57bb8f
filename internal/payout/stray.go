package payout

import "slices"

// Strays returns the references of the live payments that were seen for a payout,
// and are neither its own nor duplicates. One may be empty.
// They are kept because a later lookup can fail, or miss them.
func (r *Record) Strays() []string {
	if r.Issue == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Issue.Strays), func(reference string) bool {
		item := &Item{Reference: reference}
		return r.Issue.owns(item) || r.isDuplicate(item)
	})
}

// hasOtherPayment reports whether a duplicate or a stray may have paid the recipient.
func (r *Record) hasOtherPayment() bool {
	return r.paidOtherwise() || r.Issue.Cause == CauseStrayItem || len(r.Strays()) > 0
}

// keepStray remembers a live payment that the record holds in no other way. Those
// that find no room count as one without a reference, which only a person can account for.
func (r *Record) keepStray(reference string, now Instant) {
	if r.State.Free() {
		r.becomeNeedsReconciliation(CauseStrayItem, now)
	}
	strays := r.Strays()
	if len(strays) >= maxDuplicates && !slices.Contains(strays, reference) {
		reference = ""
	}
	if !slices.Contains(strays, reference) {
		strays = append(strays, reference)
	}
	r.Issue.Strays = strays
}

// dropStray forgets the one stray that a person has named. With no reference, they mean the one that has none.
func (r *Record) dropStray(reference string) {
	r.Issue.Strays = slices.DeleteFunc(r.Strays(), func(stray string) bool { return stray == reference })
}

// noteStrays takes the items that are not the generation's own, once they have been applied.
func (r *Record) noteStrays(others []*Item, now Instant) {
	r.Issue.Strays = r.Strays()
	for _, item := range others {
		switch {
		case item.gone():
			r.Issue.Strays = slices.DeleteFunc(r.Strays(), item.Named)
		case item.Live() && !r.lists(item):
			r.keepStray(item.Reference, now)
		}
	}
}

// lists reports whether an item is the generation's own payment, or has its place among the duplicates.
func (r *Record) lists(item *Item) bool {
	return r.isDuplicate(item) || r.Issue != nil && r.Issue.owns(item) ||
		slices.ContainsFunc(r.Duplicates, func(e Extra) bool { return e.Reference == item.Reference && e.Standing.Out() })
}

// ownIsLive reports whether the provider last showed the payment that the reference names as live.
func (r *Record) ownIsLive() bool { return r.Issue.SeenLive || r.acceptedByProvider() }

func (r *Record) acceptedByProvider() bool { return r.State.Accepted() && r.Issue.ResolvedBy == "" }

// endFlight puts a payout in doubt once no send is under way. A stray that was seen meanwhile
// now calls for a person, unless it may be the very payment that reply, if there is one, describes.
func (r *Record) endFlight(reply *Item, now Instant) {
	distinct := func(reference string) bool {
		return reply == nil || !reply.Named(reference) && (reply.Reference != "" || !reply.Live())
	}
	if slices.ContainsFunc(r.Strays(), distinct) {
		r.becomeNeedsReconciliation(CauseStrayItem, now)
		return
	}
	r.enter(Unknown, now)
}

// straysBecomeDuplicates does what a lookup that showed the strays beside the live own item would
// have done. They would otherwise be forgotten, and a later failure of that item would free the payout.
// A stray without a reference may be that very item, so it proves no duplicate.
func (r *Record) straysBecomeDuplicates(own *Item, others []*Item, now Instant) {
	if own.Reference == "" {
		return // any of them may be this item, so they wait until it is named
	}
	for _, reference := range r.Strays() {
		if reference != "" && !own.Named(reference) && !slices.ContainsFunc(others, func(item *Item) bool { return item.Named(reference) }) {
			r.openDuplicate(&Item{Reference: reference}, now)
		}
	}
}

// hasUnnamedRival reports whether a stray without a reference stands beside the generation's
// known payment. It may be a second one, and only a person can tell.
func (r *Record) hasUnnamedRival() bool {
	return r.Issue.Cause == CauseStrayItem && r.Issue.Reference != "" && slices.Contains(r.Issue.Strays, "")
}

// StraysBeside returns the strays whose end the items do not show. They bar a write-off.
func (r *Record) StraysBeside(items []Item) []string {
	return slices.DeleteFunc(r.Strays(), func(reference string) bool {
		return slices.ContainsFunc(items, func(item Item) bool { return item.Named(reference) && item.gone() })
	})
}
