package payout

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

var byHand = Item{Status: StatusPaid, Reference: "p2"}

// ownItem is the payment of a story's reissue.
func ownItem(status Status, aliases ...string) Item {
	return Item{Status: status, Reference: "p1", Key: "pk1", Aliases: aliases}
}

// unnamedReissue is pending, and its payment has no reference yet.
func unnamedReissue(t *testing.T) *story { return begin(t).try(Refused).answer(StatusPending, "") }

func (s *story) strays(want ...string) *story {
	s.t.Helper()
	if got := s.Strays(); !slices.Equal(got, want) {
		s.t.Fatalf("the strays are %q, want %q", got, want)
	}
	return s
}

func (s *story) calledPaid(reference string) *story {
	s.t.Helper()
	if err := s.Resolve(Resolution{As: Paid, Actor: "finance", Reference: reference}, 0, s.now); err != nil {
		s.t.Fatal(err)
	}
	return s
}

func TestAnAliasOfThePayoutsOwnPaymentIsNoStray(t *testing.T) {
	unnamedReissue(t).look(byHand).look(ownItem(StatusFailed, "p2")).is(Failed)
	unnamedReissue(t).look(byHand).look(ownItem(StatusPaid, "p2")).strays().
		look(ownItem(StatusPaid)).alarmed(false).look(ownItem(StatusFailed)).is(Failed)
}

func TestAnOvertakenLookupKnowsThePayoutsOwnPaymentByAnyID(t *testing.T) {
	for _, seen := range []Item{byHand, {Status: StatusPaid, Reference: "p3", Aliases: []string{"p1"}}} {
		s := begin(t).try(Refused).try(Refused)
		s.end(s.send(), Answered, new(ownItem(StatusPaid, "p2")))
		s.Observe(1, 2, []Item{seen}, s.terms, s.now)
		s.is(Paid).alarmed(false).strays()
	}
}

func TestAPayoutWithAStrayIsNotCalledReversed(t *testing.T) {
	unnamedReissue(t).look(byHand).look(ownItem(StatusReversed)).is(NeedsReconciliation).strays("p2")
}

func TestALateReplyThatNamesNothingMakesNoDuplicate(t *testing.T) {
	late := func() *story {
		s := begin(t).try(Refused)
		send := s.send()
		s.look(byHand).wait(time.Minute).is(NeedsReconciliation)
		return s.end(send, Answered, &Item{Status: StatusPending}).alarmed(false).strays("p2")
	}
	late().look(Item{Status: StatusPaid, Reference: "p2", Key: "pk1"}).is(Paid).alarmed(false)
	late().look(ownItem(StatusPaid)).alarmed(true)
	late().look(ownItem(StatusFailed)).is(NeedsReconciliation)
}

func TestEvidenceThatSettlesAPayoutForgetsNoStray(t *testing.T) {
	for _, stray := range []Item{{Status: StatusPaid}, byHand} {
		// The payment by hand has been declined, but can still be completed.
		declined := Item{Status: StatusFailed, Reference: stray.Reference, Revivable: true}
		s := begin(t).try(Refused).try(NoReply).look(stray).is(NeedsReconciliation)
		s.look(ownItem(StatusPending), declined).is(Pending).alarmed(false)
		s.look(ownItem(StatusFailed)).is(NeedsReconciliation)
	}
}

func TestARepeatThatBecomesThePayoutsOwnForgetsNoStray(t *testing.T) {
	for reference, want := range map[string]State{"p1": NeedsReconciliation, "p2": Failed} {
		s := begin(t).try(Refused).try(Refused).look(byHand).is(NeedsReconciliation)
		s.Witness(Sighting{Call: *with(func(c *Call) { c.Key = "k9" }), Send: 9, At: s.now}, s.terms, s.now)
		s.end(Outcome{Generation: s.Generation(), Send: 9}, Answered, &Item{Status: StatusPaid, Reference: reference})
		s.is(Paid).alarmed(reference != "p2").look(Item{Status: StatusFailed, Reference: reference}).is(want)
	}
}

func TestAPersonCanAccountForEachStray(t *testing.T) {
	unnamed, another := Item{Status: StatusPaid}, Item{Status: StatusPaid, Reference: "p3"}
	unnamedReissue(t).look(unnamed).calledPaid("").strays()
	unnamedReissue(t).look(unnamed).look(ownItem(StatusPaid)).is(Paid).strays("").calledPaid("").strays()
	unnamedReissue(t).look(byHand, another).calledPaid("").strays("p2", "p3").calledPaid("p2").strays("p3").calledPaid("p3").strays()
	begin(t).try(Refused).try(NoReply).look(byHand).is(NeedsReconciliation).calledPaid("").strays("p2").calledPaid("p2").strays()
}

func TestAStrayOfAReversedPayoutIsRemembered(t *testing.T) {
	unnamed := Item{Status: StatusPaid}
	begin(t).answer(StatusPaid, "p1").look(Item{Status: StatusReversed, Reference: "p1"}).look(unnamed).is(Reversed).strays("")
	for _, s := range []*story{unnamedReissue(t), begin(t).answer(StatusPending, "")} {
		s.Recover(Payment{}, DuplicateRecovered, "finance", s.now)
		s.look(byHand).is(Reversed).strays("p2")
	}
}

func TestPaymentsThatFindNoRoomCountAsOneStray(t *testing.T) {
	var live, failed []Item
	for i := range 2 * maxDuplicates {
		live = append(live, Item{Status: StatusPaid, Reference: fmt.Sprint("hand", i)})
		failed = append(failed, Item{Status: StatusFailed, Reference: fmt.Sprint("hand", i)})
	}
	unnamedReissue(t).look(live...).look(failed...).strays("")
	begin(t).answer(StatusPaid, "p1").look(append(live, byHand)...).look(failed...).alarmed(false).strays("").
		look(Item{Status: StatusFailed, Reference: "p1"}).is(NeedsReconciliation)
}

func TestAPaymentWithoutAReferenceOutlastsAnotherDuplicate(t *testing.T) {
	own := Item{Status: StatusPaid, Reference: "p1"}
	begin(t).answer(StatusPaid, "p1").look(own, byHand, Item{Status: StatusPaid}).
		look(Item{Status: StatusFailed, Reference: "p2"}).alarmed(false).strays("")

	s := begin(t).try(Refused).answer(StatusPaid, "p1").look(own, byHand)
	s.end(Outcome{Send: 1}, Answered, &Item{Status: StatusPending}).strays("")
}

func TestAnOvertakenLookupThatShowsTheReissuesPaymentCounts(t *testing.T) {
	s := unnamedReissue(t)
	s.Observe(0, 1, []Item{ownItem(StatusPaid)}, s.terms, s.now)
	s.is(Pending).strays("p1").look(ownItem(StatusPaid)).is(Paid).strays().alarmed(false)
}

func TestNamingAnotherPaymentDoesNotEndTheOneThatWasShown(t *testing.T) {
	begin(t).answer(StatusPaid, "p1").calledPaid("p2").strays("p1")
	begin(t).answer(StatusTroubled, "p1").calledPaid("").calledPaid("p2").strays("p1")
	begin(t).answer(StatusFailed, "p1").look(byHand).calledPaid("p2").strays()
}

func TestTheEndOfAStrayIsNotTheEndOfTheSend(t *testing.T) {
	begin(t).answer(StatusPending, "").look(Item{Status: StatusPaid, Reference: "p2", Recipient: "another"}).strays("p2").
		look(Item{Status: StatusFailed, Reference: "p2"}).is(Pending).strays()
}
