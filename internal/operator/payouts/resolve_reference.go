package payouts

import (
	"cmp"
	"context"
	"slices"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/payout"
)

// findHolders notes the payouts that already have the references which the
// drafts name. A resolution must not rest on the index, so it reads
// them all, once.
func (rv *Resolver) findHolders(ctx context.Context, drafts []*draft) error {
	naming := map[string][]*draft{}
	for _, s := range drafts {
		if s.namesPayment() && !s.stored.Holds(s.Reference) && s.shown() == nil {
			naming[s.Reference] = append(naming[s.Reference], s)
		}
	}
	if len(naming) == 0 {
		return nil
	}
	for _, rivals := range naming {
		for _, s := range rivals[1:] {
			s.noteHolder(rivals[0].stored.Record)
		}
	}
	return rv.ledger.EachPayout(ctx, func(other ledger.Stored) error {
		for _, reference := range other.References() {
			for _, s := range naming[reference] {
				s.noteHolder(other.Record)
			}
		}
		return nil
	})
}

// noteHolder passes over another provider, which numbers its payments by
// itself, and another kind, as a charge and its capture are one object.
func (s *draft) noteHolder(other *payout.Record) {
	ours, theirs := s.stored.Latest().Provider, other.Latest().Provider
	if other.Lock != s.stored.Lock && other.Lock.Kind() == s.stored.Lock.Kind() && cmp.Or(ours, theirs) == cmp.Or(theirs, ours) {
		s.holder = other.ID
	}
}

func (s *draft) namesPayment() bool { return s.As == payout.Paid && s.Reference != "" }

func (s *draft) namesAnothers() bool {
	return s.holder != "" || s.seen != nil && len(s.seen.Strangers) > 0
}

// shown returns the provider's item that the reference names, if it shows it as this payout's.
func (s *draft) shown() *payout.Item {
	if s.seen == nil {
		return nil
	}
	i := slices.IndexFunc(s.seen.Items, func(item payout.Item) bool { return item.Named(s.Reference) })
	if i < 0 {
		return nil
	}
	return &s.seen.Items[i]
}

// checkReference refuses a reference that is another payout's, or that the
// provider contradicts. One that the provider does not know may be of a payment
// made by other means; it stays unproved.
func (s *draft) checkReference(r *payout.Record) error {
	refuse := func(format string, args ...any) error {
		return operator.Errorf(operator.Refused, "cannot resolve payout %q as paid with the reference %q: "+format, append([]any{r.ID, s.Reference}, args...)...)
	}
	shown := s.shown()
	switch {
	case slices.Contains(r.Strays(), s.Reference) && (shown == nil || shown.Live()) && (r.State == payout.Paid || !s.namesAnothers()):
		// Whoever's payment a stray is, only naming it can account for it. But it is not what makes this payout paid.
		return nil
	case s.holder != "":
		return refuse("that is the payment of payout %q; check the reference, or leave it out if one payment covers both", s.holder)
	case s.seen != nil && len(s.seen.Strangers) > 0:
		return refuse("the provider shows that it is %s; check the reference", s.seen.Strangers[0])
	case shown != nil && !shown.Live():
		return refuse("the provider shows that payment as %s; if it was paid by other means, give that payment's reference, or none", shown.Status)
	case shown != nil || r.Holds(s.Reference):
		return nil
	}
	if theirs := s.paymentAtProvider(r); theirs != "" {
		return refuse("the provider shows its payment as %q; give that reference, or none", theirs)
	}
	return nil
}

// paymentAtProvider returns a live payment of the payout: one that the provider
// shows now or, if it could not be asked, the one that it showed last.
func (s *draft) paymentAtProvider(r *payout.Record) string {
	if s.seen != nil {
		for _, item := range s.seen.Items {
			if item.Live() && item.Status != payout.StatusTroubled && !r.GotBack(item.Reference) {
				return item.Reference
			}
		}
		if len(s.seen.Items) > 0 {
			return ""
		}
	}
	if r.State == payout.Pending || r.State == payout.Paid && !r.Unproved() || r.Issue != nil && r.Issue.Cause == payout.CauseAmountDiffers {
		return r.Reference()
	}
	return ""
}
