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

// vouchForStrays drops the strays that a person accounts for by calling the payout paid. That is all of
// them if they were asked to reconcile it, and else the one that they named and any that has no name.
func (r *Record) vouchForStrays() {
	r.Issue.Strays = slices.DeleteFunc(r.Strays(), func(reference string) bool { return reference == "" || r.State == NeedsReconciliation })
}

// noteStrays takes the items that are not the generation's own, once they have been applied.
func (r *Record) noteStrays(others []*Item) {
	if r.State.Free() || r.State == Reversed {
		return
	}
	strays := r.Strays()
	for _, item := range others {
		unnamedDuplicate := item.Reference == "" && r.Alarmed()
		switch {
		case item.gone():
			strays = slices.DeleteFunc(strays, item.Named)
		case !item.Live() || r.isDuplicate(item) || unnamedDuplicate || slices.Contains(strays, item.Reference):
		case len(strays) < maxDuplicates:
			strays = append(strays, item.Reference)
		}
	}
	r.Issue.Strays = strays
}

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
