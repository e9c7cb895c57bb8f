package payout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A busyWorld is a world in which people also pay by hand, and settle payouts.
// It knows each payment by a true reference, which the record never sees if it starts with "unnamed".
type busyWorld struct {
	*world
	batches bool // a reply accepts a payment without naming it

	shown     map[string]bool // the record was given it as live
	accepted  map[string]bool // the record heard that the provider has it, but not which it is
	accounted map[string]bool // a person has answered for it
}

// bars reports whether a payment must keep the payout from being issued again.
func (w *busyWorld) bars(item Item) bool {
	return item.Live() && (w.shown[item.Reference] || w.accepted[item.Reference]) && !w.accounted[item.Reference]
}

func unnamed(reference string) bool { return strings.HasPrefix(reference, "unnamed") }

func (w *busyWorld) payByHand(t *rapid.T) {
	name := rapid.SampledFrom([]string{"hand", "unnamed"}).Draw(t, "name")
	w.items = append(w.items, Item{Reference: fmt.Sprint(name, len(w.items)), Status: StatusPaid})
}

// flood shows more payments than a record has room for. All but one then fail.
func (w *busyWorld) flood(t *rapid.T) {
	if w.record.Issue == nil || len(w.items) > maxDuplicates || rapid.IntRange(0, 40).Draw(t, "rarely") != 23 {
		t.Skip()
	}
	first := len(w.items)
	for range rapid.SampledFrom([]int{maxDuplicates + 1, 2*maxDuplicates + 1}).Draw(t, "payments") {
		w.items = append(w.items, Item{Reference: fmt.Sprint("hand", len(w.items)), Status: StatusPaid})
	}
	w.learn(lookup{w.record.Generation(), w.record.Attempts, slices.Clone(w.items[first:])})
	for i := first; i < len(w.items)-1; i++ {
		w.items[i].Status = StatusFailed
	}
	w.learn(lookup{w.record.Generation(), w.record.Attempts, slices.Clone(w.items[first : len(w.items)-1])})
}

func (w *busyWorld) change(t *rapid.T) {
	if len(w.items) == 0 {
		t.Skip()
	}
	if item := &w.items[rapid.IntRange(0, len(w.items)-1).Draw(t, "which")]; item.Live() {
		item.Status = rapid.SampledFrom([]Status{StatusFailed, StatusReversed, StatusPaid, StatusTroubled, StatusUnrecognised}).Draw(t, "status")
	}
}

// send takes a call to the provider at once, which makes long stories likelier.
func (w *busyWorld) send(t *rapid.T) {
	if w.call(t); len(w.requests) > 0 {
		w.arrive(t)
	}
	if len(w.replies) > 0 && rapid.Bool().Draw(t, "answered") {
		w.reply(t)
	}
}

func (w *busyWorld) reply(t *rapid.T) {
	o := take(t, &w.replies)
	switch {
	case rapid.IntRange(0, 3).Draw(t, "lost") == 3:
		o = Outcome{Generation: o.Generation, Send: o.Send, Result: NoReply}
	case o.Item == nil:
	case w.batches:
		// A first issue takes any payment for the one that was accepted. docs/guarantees.md has this risk.
		w.accepted[o.Item.Reference], o.Item = o.Generation > 0, &Item{Status: StatusPending}
	case o.Item.Live():
		w.shown[o.Item.Reference] = true
	}
	w.record.Conclude(o, w.terms, w.now)
}

// some returns the payments that a lookup does not miss.
func (w *busyWorld) some(t *rapid.T) (items []Item) {
	missed := rapid.Uint8().Draw(t, "missed")
	for i, item := range w.items {
		if missed>>(i%8)&1 == 0 {
			items = append(items, item)
		}
	}
	return items
}

// asShown leaves out what the provider does not tell.
func (w *busyWorld) asShown(items []Item) []Item {
	items = slices.Clone(items)
	for i := range items {
		if unnamed(items[i].Reference) {
			items[i].Reference = ""
		}
		if !w.showKeys {
			items[i].Key = ""
		}
	}
	return items
}

func (w *busyWorld) ask(t *rapid.T) lookup {
	if w.record.Issue == nil {
		t.Skip()
	}
	return lookup{w.record.Generation(), w.record.Attempts, w.some(t)}
}

func (w *busyWorld) learn(l lookup) {
	r := w.record
	// Nothing tells a lone payment with no reference from that of a first issue which has none yet.
	// docs/guarantees.md has this risk.
	passesForOwn := r.Generation() == 0 && r.Reference() == "" && r.State != Reversed && r.Recall() == nil &&
		!slices.ContainsFunc(l.items, func(item Item) bool { return !unnamed(item.Reference) })
	for _, item := range l.items {
		if item.Live() && !passesForOwn {
			w.shown[item.Reference] = true
		}
	}
	r.Observe(l.generation, l.attempts, w.asShown(l.items), w.terms, w.now)
}

// account notes that a person has answered for a payment. With no reference, they
// answer for all that have none, and for those that the record had no room to name.
func (w *busyWorld) account(reference string) {
	w.accounted[reference] = true
	for shown := range w.shown {
		if reference == "" && (unnamed(shown) || len(w.items) > maxDuplicates) {
			w.accounted[shown] = true
		}
	}
}

// accountForOwn is account for the payment that the record calls its own. That is also what its latest
// issue made, unless the provider has shown that, and the record names another payment.
func (w *busyWorld) accountForOwn(reference, key string) {
	exists := slices.ContainsFunc(w.items, func(item Item) bool { return item.Reference == reference })
	for _, item := range w.items {
		if item.Reference == reference || (!exists || !w.shown[item.Reference]) && sameNonEmpty(item.Key, key) {
			w.accounted[item.Reference] = true
		}
	}
}

// callPaid makes the checks of operator/payouts, and reports whether the resolution is taken.
func (w *busyWorld) callPaid(reference string, seen []Item) bool {
	r := w.record
	i := slices.IndexFunc(seen, func(item Item) bool { return item.Named(reference) })
	switch {
	case reference == "":
		seen = nil
	case i >= 0 && !seen[i].Live():
		return false
	case i >= 0 || r.Holds(reference) || slices.Contains(r.Strays(), reference):
	case slices.ContainsFunc(seen, func(item Item) bool { return item.accepted() && item.Reference != "" }),
		len(seen) == 0 && r.State.Accepted() && !r.Unproved() && r.Reference() != "":
		return false
	}
	if r.Resolve(Resolution{As: Paid, Actor: "finance", Reference: reference, Seen: seen}, 0, w.now) != nil {
		return false
	}
	w.account(reference)
	return true
}

// writeOff is callPaid for a write-off or a reopening, by a person who overrules what they may.
func (w *busyWorld) writeOff(seen []Item) bool {
	r := w.record
	unknown := func(item Item) bool {
		return item.Live() && !r.GotBack(item.Reference) && (!item.Named(r.Reference()) || r.State == Pending && item.Status == StatusPaid)
	}
	if r.Issue == nil || slices.ContainsFunc(seen, unknown) || len(r.StraysBeside(seen)) > 0 {
		return false
	}
	reference := r.Reference()
	if r.Resolve(Resolution{As: Failed, Actor: "finance", Seen: seen}, 0, w.now) != nil {
		return false
	}
	w.accountForOwn(reference, r.Issue.ProviderKey)
	return true
}

func (w *busyWorld) resolve(t *rapid.T) {
	if w.record.Issue == nil {
		t.Skip()
	}
	references := []string{"", "mistyped"}
	for _, item := range w.asShown(w.items) {
		references = append(references, item.Reference)
	}
	w.callPaid(rapid.SampledFrom(references).Draw(t, "reference"), w.asShown(w.some(t)))
}

// takeBack records a step in the return of a payment.
func (w *busyWorld) takeBack(name string, to Standing) {
	r := w.record
	p, err := r.Payment(name)
	if err != nil || p.Standing == DuplicateRecovered || to == DuplicateWrittenOff && !p.Duplicate || to == DuplicateOpen && p.Standing != DuplicateRequested {
		return
	}
	switch r.Recover(p, to, "finance", w.now); {
	case to != DuplicateRecovered:
	case p.Duplicate:
		w.account(p.Reference)
	default:
		w.accountForOwn(p.Reference, r.Issue.ProviderKey)
	}
}

func (w *busyWorld) paymentNames() []string {
	names := []string{OwnPayment}
	for _, e := range w.record.Duplicates {
		names = append(names, Payment{e, true}.Name())
	}
	return names
}

// fork returns a copy in which nothing new may be shown as live.
func (w *busyWorld) fork() *busyWorld {
	fork, inner := *w, *w.world
	inner.record, inner.items = w.record.Clone(), slices.Clone(w.items)
	fork.world, fork.accounted = &inner, maps.Clone(w.accounted)
	return &fork
}

func (w *busyWorld) mayReissue() bool {
	return w.record.Admit(aCall(), w.terms, w.now) == ReasonReissue
}

func (w *busyWorld) assertSafe(t *rapid.T, when string) {
	for _, item := range w.items {
		if w.bars(item) && w.mayReissue() {
			t.Fatalf("%s it can be paid again, though %s was shown and is live: %+v", when, item.Reference, w.items)
		}
	}
}

// assertNoneForgotten takes the shortest way to a reissue, for each payment that should bar it:
// all others end, no lookup shows that one again, and a person writes the payout off.
func (w *busyWorld) assertNoneForgotten(t *rapid.T) {
	w.assertSafe(t, "now")
	for _, kept := range w.items {
		if !w.bars(kept) {
			continue
		}
		f, ended := w.fork(), []Item(nil)
		for i := range f.items {
			if item := &f.items[i]; item.Reference != kept.Reference && !unnamed(item.Reference) {
				item.Status = StatusFailed
				ended = append(ended, *item)
			}
		}
		f.record.Age(f.now.Add(time.Minute))
		f.learn(lookup{f.record.Generation(), f.record.Attempts, ended})
		f.assertSafe(t, "once the others have failed,")
		f.writeOff(f.asShown(ended))
		f.assertSafe(t, "after a write-off")
	}
}

// assertNoDeadEnd ends all payments, and does what docs/operations.md says.
func (w *busyWorld) assertNoDeadEnd(t *rapid.T, providerAnswers bool) {
	f, seen := w.fork(), []Item(nil)
	for _, item := range f.asShown(f.items) {
		if providerAnswers {
			item.Status = StatusFailed
			seen = append(seen, item)
		}
	}
	r := f.record
	r.Age(f.now.Add(time.Minute))
	if r.Recalling() {
		f.takeBack(OwnPayment, DuplicateRecovered)
	}
	// To name a stray can make a stray, or a duplicate, of the payment that the record had.
	for range 3 {
		for _, name := range f.paymentNames()[1:] {
			f.takeBack(name, DuplicateRecovered)
		}
		for _, reference := range r.StraysBeside(seen) {
			f.callPaid(reference, seen)
		}
	}
	if f.writeOff(seen); !f.mayReissue() {
		t.Fatalf("no person can free it: it stays %s, with %+v and %+v", r.State, *r.Issue, r.Duplicates)
	}
}

func TestNoOrderOfEventsForgetsAPayment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &busyWorld{newWorld(), rapid.Bool().Draw(t, "batches"), map[string]bool{}, map[string]bool{}, map[string]bool{}}
		w.showKeys = w.batches || rapid.Bool().Draw(t, "showKeys")
		if rapid.Bool().Draw(t, "reissued") {
			w.record.Send(aCall(), "pk0", 1, w.terms, w.now)
			w.record.Conclude(Outcome{Send: 1, Result: Refused}, w.terms, w.now)
		}
		w.send(t)
		t.Repeat(map[string]func(*rapid.T){
			"call": w.call, "arrive": w.arrive, "reply": w.reply, "send": w.send, "wait": w.wait,
			"pay by hand": w.payByHand, "flood": w.flood, "change": w.change, "resolve": w.resolve,
			"check": func(t *rapid.T) { w.learn(w.ask(t)) },
			"ask":   func(t *rapid.T) { w.lookups = append(w.lookups, w.ask(t)) },
			"learn": func(t *rapid.T) {
				l := take(t, &w.lookups)
				if rapid.Bool().Draw(t, "read late") {
					l.items = w.some(t)
				}
				w.learn(l)
			},
			"write off": func(t *rapid.T) { w.writeOff(w.asShown(w.some(t))) },
			"take back": func(t *rapid.T) {
				standings := []Standing{DuplicateRecovered, DuplicateRequested, DuplicateOpen, DuplicateWrittenOff}
				w.takeBack(rapid.SampledFrom(w.paymentNames()).Draw(t, "payment"), rapid.SampledFrom(standings).Draw(t, "step"))
			},
			"": func(t *rapid.T) {
				assertInvariants(t, w.record)
				w.assertNoneForgotten(t)
				w.assertNoDeadEnd(t, true)
				w.assertNoDeadEnd(t, false)
			},
		})
	})
}
