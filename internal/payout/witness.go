package payout

import (
	"cmp"
	"slices"
)

// While a provider is only observed, calls leave whatever Admit says. These
// rules record such sends, so that the record is true once it is enforced.

// A Sighting is a send that left without a decision.
type Sighting struct {
	Call Call
	Send SendID
	At   Instant // when it left
	// Credential is the fingerprint of the agent's own credential, or "" if it
	// went under the configured one.
	Credential string
	// ResentUnder is set if the call left as its generation had. See Record.ResendKey.
	ResentUnder string
}

// ProviderKey returns the key under which the call left.
func (s Sighting) ProviderKey() string { return cmp.Or(s.ResentUnder, s.Call.Key) }

// ResendKey returns the provider key of a generation that was enforced, if the call
// is a retry of it, and else "". The provider knows that call only as it left: under
// a key that may be derived, with stamps, and under the configured credential.
func (r *Record) ResendKey(call *Call, terms Terms) string {
	if r.State.Free() || r.Issue.Bare || terms.KeyCheckedFor == 0 || r.compare(call, terms) != sameCall {
		return ""
	}
	return r.Issue.ProviderKey
}

// SeenAs says what a sighting is to its payout. It is the reason of its receipt.
type SeenAs string

// Only a repeat can pay a second time.
const (
	SeenSent     SeenAs = "sent"     // the payout was free
	SeenResent   SeenAs = "resent"   // under a key that the provider still remembers
	SeenRepeated SeenAs = "repeated" // in any other way
)

// CauseRepeated says that the generation failed, and that a repeat may have paid.
const CauseRepeated Cause = "repeated"

// A Repeat is an observed send of a payout that was not free. It may have made a
// payment of its own.
type Repeat struct {
	Send SendID `cbor:"1,keyasint,omitempty"`
	// Call has no recipient, so that there is none to erase.
	Call           Call    `cbor:"2,keyasint"`
	OtherRecipient bool    `cbor:"3,keyasint,omitempty"`
	ProviderKey    string  `cbor:"4,keyasint,omitempty"`
	Credential     string  `cbor:"5,keyasint,omitempty"`
	At             Instant `cbor:"6,keyasint,omitempty"`
	// Reference is the provider's id for what it made, if the reply named one.
	Reference string `cbor:"7,keyasint,omitempty"`
}

// maxRepeats bounds a record.
const maxRepeats = 16

// Witness records a send that nothing could stop.
func (r *Record) Witness(s Sighting, terms Terms, now Instant) SeenAs {
	as := SeenRepeated
	switch {
	case r.State.Free():
		as = SeenSent
	case r.State != NeedsReconciliation && r.resends(s, terms):
		as = SeenResent
	}
	r.RestoreSighting(s, as, terms, now)
	return as
}

// resends reports whether the provider will take a send for the generation's own.
func (r *Record) resends(s Sighting, terms Terms) bool {
	issue := r.Issue
	terms.Adopt = s.ResentUnder != ""
	return sameNonEmpty(s.ProviderKey(), issue.ProviderKey) && r.compare(&s.Call, terms) == sameCall &&
		terms.sameCredential(s.Credential, issue.Credential) && issue.KeyKnownSince == 0 &&
		terms.KeyCheckedFor > 0 && s.At < resendUntil(issue.FirstSend, terms)
}

// RestoreSighting applies a sighting whose kind is settled, as by its receipt.
func (r *Record) RestoreSighting(s Sighting, as SeenAs, terms Terms, now Instant) {
	switch issue := r.Issue; {
	case issue == nil || as == SeenSent && r.State.Free():
		r.becomeInFlight(&s.Call, s.ProviderKey(), s.Send, terms, s.At)
		r.Issue.Bare, r.Issue.Credential, r.Issue.Grant = s.ResentUnder == "", s.Credential, nil
	case as != SeenResent:
		r.addRepeat(Repeat{
			Send: s.Send, Call: s.Call, OtherRecipient: differentRecipients(s.Call.Recipient, issue.Call.Recipient),
			ProviderKey: s.ProviderKey(), Credential: s.Credential, At: s.At,
		})
		issue.LastSend = max(issue.LastSend, now) // a write-off waits for it too
		r.Attempts++
	case (r.State == InFlight || r.State == Unknown) && len(issue.Open) < maxOpenSends:
		// A sighting that was stored late can be the key's first use.
		issue.FirstSend, issue.ResendUntil = min(issue.FirstSend, s.At), min(issue.ResendUntil, resendUntil(s.At, terms))
		r.Created = min(r.Created, s.At)
		r.becomeInFlight(&s.Call, s.ProviderKey(), s.Send, terms, s.At)
	default:
		r.Attempts++
	}
}

// RestoreCount sets the generation and the number of sends, as a receipt states them.
func (r *Record) RestoreCount(generation, sends int) {
	r.Issue.Generation, r.Attempts = generation, sends
}

func (r *Record) addRepeat(repeat Repeat) {
	repeat.Call.Recipient = ""
	r.Repeats = append(slices.Clip(r.Repeats), repeat)
	if len(r.Repeats) > maxRepeats {
		// The first now stands for the one that is dropped too, so nothing may close it.
		r.Repeats = slices.Delete(r.Repeats, 1, 2)
		r.Repeats[0].Send, r.Repeats[0].ProviderKey = 0, ""
	}
}

// Witnessed reports whether the record holds a send whose effect is not known.
func (r *Record) Witnessed(send SendID) bool { return r.Awaits(send) || r.repeatOf(send) >= 0 }

func (r *Record) repeatOf(send SendID) int {
	return slices.IndexFunc(r.Repeats, func(repeat Repeat) bool { return send != 0 && repeat.Send == send })
}

// sameCredential compares fingerprints, of which "" stands for the configured credential's.
func (t Terms) sameCredential(a, b string) bool {
	return a == b || (a == "" || b == "") && t.Credential != nil && t.Credential() == a+b
}

// concludeRepeat applies an outcome if it is a repeat's, and reports whether it is.
func (r *Record) concludeRepeat(o Outcome, terms Terms, now Instant) bool {
	i := r.repeatOf(o.Send)
	if i < 0 {
		return false
	}
	r.Repeats = slices.Clone(r.Repeats)
	repeat, item := r.Repeats[i], o.Item
	// An answer that the provider keeps under a key is the answer to each send with it.
	drop := func(underItsKey bool) {
		r.Repeats = slices.DeleteFunc(r.Repeats, func(other Repeat) bool {
			return other.Send == repeat.Send || underItsKey && terms.KeyCheckedFor > 0 &&
				sameNonEmpty(other.ProviderKey, repeat.ProviderKey) && other.Call.Provider == repeat.Call.Provider &&
				other.Credential == repeat.Credential && now < resendUntil(other.At, terms)
		})
	}
	switch {
	case o.Result == NotSent || o.Result == Challenged || o.Result == Refused && o.Leftover == "":
		drop(o.Replayed)
	case item == nil:
		r.Repeats[i].Reference = cmp.Or(o.Leftover, o.Handle)
	case item.gone():
		drop(true)
	case item.Live() && r.yieldsTo(repeat, item):
		drop(true)
		r.adoptRepeat(repeat, o, terms, now)
	case r.carriesCurrent(item) && (item.Reference == "" || r.Issue.names(item.Reference)):
		drop(true) // it is the generation's own payment
	case item.Live() && item.Reference != "" && r.Issue.Reference != "" && !r.Unproved():
		drop(true)
		if item.Amount == nil {
			item = new(*item)
			item.Amount = repeat.Call.Amount
		}
		r.openDuplicate(item, now)
		if j := slices.IndexFunc(r.Duplicates, func(e Extra) bool { return e.Reference == item.Reference }); j >= 0 {
			r.Duplicates[j].Answered = true
		}
	default:
		r.Repeats[i].Reference = cmp.Or(item.Reference, o.Handle)
	}
	if len(r.Repeats) == 0 {
		if r.Repeats = nil; r.Issue.Cause == CauseRepeated {
			r.becomeFailed(now)
		}
	}
	return true
}

// yieldsTo reports whether a repeat's payment is the only one that is known, and
// so becomes the payout's own.
func (r *Record) yieldsTo(repeat Repeat, item *Item) bool {
	issue := r.Issue
	switch {
	case r.OnAPersonsWord() || r.State == Reversed || r.Recall() != nil:
		return false
	case issue.Cause == CauseRepeated || issue.Reference == "" && !r.State.Accepted():
		return true
	}
	// A lookup has taken the repeat's payment for that of the generation's key.
	return issue.names(item.Reference) && len(issue.Open) > 0 && repeat.ProviderKey != issue.ProviderKey && r.Since >= repeat.At
}

// adoptRepeat changes places: the repeat becomes the generation's send, and the
// generation's sends that are unaccounted for become repeats.
func (r *Record) adoptRepeat(repeat Repeat, o Outcome, terms Terms, now Instant) {
	old := r.Issue
	if old.Cause == CauseRepeated {
		if reference := cmp.Or(old.Reference, old.Payable); reference != "" {
			r.Past = append(slices.Clip(r.Past), PastIssue{old.Generation, old.ProviderKey, reference})
			r.Past = r.Past[max(0, len(r.Past)-maxPast):]
		}
	} else if terms.KeyCheckedFor == 0 || !sameNonEmpty(old.ProviderKey, repeat.ProviderKey) ||
		!terms.sameCredential(old.Credential, repeat.Credential) || repeat.At >= resendUntil(old.FirstSend, terms) {
		for _, send := range old.Open {
			r.addRepeat(Repeat{
				Send: send, Call: old.Call, OtherRecipient: repeat.OtherRecipient,
				ProviderKey: old.ProviderKey, Credential: old.Credential, At: old.FirstSend, Reference: old.Handle,
			})
		}
	}
	issue := &Issue{
		Call: repeat.Call, Generation: old.Generation, ProviderKey: repeat.ProviderKey, Handle: o.Handle, Open: []SendID{repeat.Send},
		FirstSend: old.FirstSend, LastSend: old.LastSend, ResendUntil: old.FirstSend, ReconcileAt: old.LastSend.Add(terms.ReconcileAfter),
		Bare: true, Credential: repeat.Credential, Erased: old.Erased, Strays: r.Strays(),
	}
	if issue.Call.Recipient = old.Call.Recipient; repeat.OtherRecipient && !old.Erased {
		issue.Call.Recipient = o.Item.Recipient
	}
	if a, b := old.Call.Amount, repeat.Call.Amount; a != nil && b != nil && *a == *b {
		issue.Charges = old.Charges
	}
	r.Issue = issue
	if r.State != NeedsReconciliation && !r.State.Accepted() {
		r.enter(Unknown, now)
	} else if r.State == NeedsReconciliation {
		issue.Cause = CauseUnclearStatus // unless the item settles it
	}
	r.applyItems(o.Item, nil, terms, now)
}

// PaidTwice returns the duplicates that are proved: the provider has shown each
// as live, beside a live payment of the payout's own with another reference.
func (r *Record) PaidTwice() (proved []Extra) {
	if r.Reference() == "" || r.Unproved() || !r.State.Accepted() && r.Issue.Cause != CauseAmountDiffers {
		return nil
	}
	for _, e := range r.Duplicates {
		if e.Reference != "" && !r.Issue.names(e.Reference) && e.Standing != DuplicateRecovered {
			proved = append(proved, e)
		}
	}
	return proved
}

// PerhapsPaidTwice returns how many more payments may exist than are proved. It
// takes each duplicate that a lookup found to be the work of a repeat.
func (r *Record) PerhapsPaidTwice() int {
	keys, sends, found := map[string]bool{}, 0, 0
	for _, repeat := range r.Repeats {
		if repeat.ProviderKey == "" || !keys[repeat.ProviderKey] {
			keys[repeat.ProviderKey], sends = true, sends+1
		}
	}
	unproved := -len(r.PaidTwice())
	for _, e := range r.Duplicates {
		if e.Standing != DuplicateRecovered {
			unproved++
		}
		if !e.Answered {
			found++
		}
	}
	if r.Issue != nil && r.Issue.Cause == CauseRepeated {
		return max(sends-1, 0) // the first that paid is no duplicate
	}
	return max(sends-found, 0) + unproved
}

// AnsweredBy reports whether a send's reply describes the payout's own payment,
// and not one that a repeat has made.
func (r *Record) AnsweredBy(send SendID, item *Item) bool {
	return r.Awaits(send) || r.Issue.names(item.Reference)
}

// UnderCredentialOf reports whether the latest generation went out under the configured credential.
func (r *Record) UnderCredentialOf(terms Terms) bool {
	return terms.sameCredential(r.Issue.Credential, "")
}
