package payout

import (
	"testing"
	"time"

	"github.com/payonce/payonce/internal/payout/money"
)

func TestOnlyProofFreesAPayout(t *testing.T) {
	for result, want := range map[Result]State{
		Refused: Failed, NotSent: Failed, NoReply: Unknown, Unclear: Unknown, Duplicate: Unknown, Answered: Unknown, "": Unknown,
	} {
		begin(t).try(result).is(want)
	}
	for status, want := range map[Status]State{
		StatusPaid: Paid, StatusPending: Pending, StatusFailed: Failed, StatusUnrecognised: Unknown, "": Unknown,
	} {
		begin(t).answer(status, "p1").is(want)
		begin(t).try(NoReply).look(Item{Status: status, Reference: "p1"}).is(want)
	}
	begin(t).try(NoReply).look().is(Unknown)
}

func TestAPaymentCanComeBack(t *testing.T) {
	s := begin(t).answer(StatusPaid, "p1")
	s.look(Item{Status: StatusPending, Reference: "p1"}).is(Paid)
	s.look(Item{Status: StatusFailed, Reference: "another"}).is(Paid)
	s.look(Item{Status: StatusFailed, Reference: "p1"}).is(Failed).admits(aCall(), ReasonReissue)
}

func TestAnOldFailureDoesNotFreeANewGeneration(t *testing.T) {
	reissued := func() *story { return begin(t).answer(StatusFailed, "p0").try(NoReply) }
	old := Item{Status: StatusFailed, Reference: "p0"}

	reissued().look(old).is(Unknown)
	reissued().look(Item{Status: StatusFailed, Reference: "unheard-of"}).is(Unknown)
	reissued().look(old, Item{Status: StatusPaid, Reference: "p1"}).is(NeedsReconciliation)
	reissued().look(old, Item{Status: StatusPaid, Reference: "p1", Key: "pk1"}).is(Paid).alarmed(false)
	reissued().look(old, Item{Status: StatusFailed, Reference: "p1", Key: "pk1"}).is(Failed)
}

func TestAFailureNeverHidesAPayment(t *testing.T) {
	begin(t).try(NoReply).look(Item{Status: StatusFailed, Reference: "a"}, Item{Status: StatusPaid, Reference: "b"}).is(Paid)
	begin(t).try(NoReply).
		look(Item{Status: StatusFailed, Reference: "a", Key: "pk0"}, Item{Status: StatusPaid, Reference: "b", Key: "not ours"}).
		is(NeedsReconciliation)
}

func TestARefusalClosesOnlyItsOwnSend(t *testing.T) {
	for _, result := range []Result{Refused, NotSent} {
		begin(t).try(NoReply).try(result).is(Unknown)

		s := begin(t)
		first := s.send()
		second := s.wait(time.Minute).is(Unknown).send()
		s.end(first, result, nil).is(InFlight)
		s.end(first, result, nil).is(InFlight)
		s.end(second, result, nil).is(Failed)
	}
}

func TestEvidenceCarriesItsGeneration(t *testing.T) {
	writtenOff := func() (*story, Outcome) {
		s := begin(t)
		first := s.send()
		if err := s.wait(time.Hour).Resolve(Resolution{As: Failed, Actor: "finance"}, time.Minute, s.now); err != nil {
			t.Fatal(err)
		}
		return s.try(NoReply), first
	}
	s, first := writtenOff()
	s.end(first, Refused, nil).is(Unknown).alarmed(false)
	s.end(first, Answered, &Item{Status: StatusFailed, Reference: "p0"}).is(Unknown).alarmed(false)
	s.Observe(0, 1, []Item{{Status: StatusFailed, Reference: "p0"}}, s.terms, s.now)
	s.is(Unknown)

	s, first = writtenOff()
	s.end(first, Answered, &Item{Status: StatusPaid, Reference: "p0"}).is(Unknown).alarmed(true)
	s.admits(aCall(), ReasonNeedsReconciliation)
}

func TestAnItemThatProvesToBeOursRaisesNoAlarm(t *testing.T) {
	s := begin(t).answer(StatusFailed, "p0")
	second := s.send()
	s.Observe(0, 1, []Item{{Status: StatusPending, Reference: "p1"}}, s.terms, s.now)
	second.Handle = "batch-1"
	s.alarmed(false).end(second, Answered, &Item{Status: StatusPending, Parent: "batch-1"}).is(Pending)
	s.look(Item{Status: StatusPaid, Reference: "p1", Parent: "batch-1"}).is(Paid).alarmed(false)
}

func TestALookupFromBeforeAResendDoesNotFreeIt(t *testing.T) {
	s := begin(t).try(NoReply).try(NoReply)
	s.Observe(0, 1, []Item{{Status: StatusFailed, Reference: "p0"}}, s.terms, s.now)
	s.is(Unknown)
}

func TestASecondPaymentSoundsTheAlarmUntilItComesBack(t *testing.T) {
	own, second := Item{Status: StatusPaid, Reference: "p1"}, Item{Status: StatusPaid, Reference: "p2"}
	s := begin(t).answer(StatusPaid, "p1").look(own, second).look(own, second).is(Paid).alarmed(true)
	if len(s.Duplicates) != 1 {
		t.Errorf("duplicates: %+v", s.Duplicates)
	}
	second.Status = StatusFailed
	s.look(own, second).is(Paid).alarmed(false)
}

func TestAnotherAmountIsNeverCloseEnoughByDefault(t *testing.T) {
	short := &Item{Status: StatusPaid, Reference: "p1", Amount: usd(999)}
	s := begin(t)
	s.end(s.send(), Answered, short).is(NeedsReconciliation)
	s.look(Item{Status: StatusPaid, Reference: "p1"}).is(NeedsReconciliation)

	s = begin(t)
	s.terms.AcceptShort = func(asked, got money.Amount) bool { return asked.Minor-got.Minor == 1 }
	s.end(s.send(), Answered, short).is(Paid)
}

func TestAWriteOffWaitsOutTheQuietPeriod(t *testing.T) {
	writeOff := func(s *story) error {
		return s.Resolve(Resolution{As: Failed, Actor: "finance"}, 10*time.Minute, s.now)
	}
	s := begin(t).try(NoReply).wait(9 * time.Minute).try(NoReply).wait(9 * time.Minute)
	if writeOff(s) == nil {
		t.Fatal("written off 9 minutes after the last send")
	}
	if err := writeOff(s.is(Unknown).wait(time.Minute)); err != nil {
		t.Fatal(err)
	}
	s.is(Failed).look(Item{Status: StatusPaid, Reference: "late"}).is(Paid)
}

func TestAPersonsPaidOutranksTheProvidersFailed(t *testing.T) {
	s := begin(t).try(NoReply)
	if err := s.Resolve(Resolution{As: Paid, Actor: "finance"}, time.Hour, s.now); err != nil {
		t.Fatal(err)
	}
	s.look(Item{Status: StatusFailed, Reference: "p1"}).is(Paid)
}

func TestEscalatingAResendKeepsTheState(t *testing.T) {
	s := begin(t).try(NoReply)
	s.Escalate(aCall(), []string{"a retry"}, 1, nil, s.now)
	s.is(Unknown)
	if err := s.Reject(Rejection{}, s.now); err != nil {
		t.Fatal(err)
	}
	s.is(Unknown).admits(aCall(), ReasonApprovalRejected).admits(with(func(c *Call) { c.Key = "k2" }), ReasonOutcomeUnknown)
}

func TestAnApprovalIsExactAndExpires(t *testing.T) {
	s := begin(t)
	s.Escalate(aCall(), []string{"large", "odd"}, 1, nil, s.now)
	s.Approve(Approval{Actor: "finance", ValidUntil: s.now.Add(time.Hour)}, s.now)
	q := s.Escalation
	if !q.Covers(aCall(), []string{"large"}, 1) || !q.Approved(s.now) || q.Approved(s.now.Add(time.Hour)) {
		t.Error("it should cover its own call, for an hour")
	}
	if q.Covers(aCall(), []string{"large", "new reason"}, 1) || q.Covers(aCall(), nil, 2) {
		t.Error("it covers more than was shown")
	}
	for _, edit := range []func(*Call){
		func(c *Call) { c.Args = Hash("other") }, func(c *Call) { c.Amount = usd(1001) }, func(c *Call) { c.Amount = nil },
		func(c *Call) { c.Recipient = "other" }, func(c *Call) { c.Provider = "other" }, func(c *Call) { c.Agent = "other" },
	} {
		if q.Covers(with(edit), nil, 1) {
			t.Errorf("it covers %+v", with(edit))
		}
	}

	used := s.EscalationDigest()
	s.try(Refused).Escalate(aCall(), []string{"large", "odd"}, 1, nil, s.now)
	if s.Escalation.Approved(s.now) || s.EscalationDigest() == used {
		t.Error("it outlived its send")
	}
}

func TestADuplicateWithNoReferenceIsNamedApartFromTheOwnPayment(t *testing.T) {
	s := begin(t)
	late := s.send()
	s.wait(time.Minute).look(Item{Status: StatusFailed, Reference: "p0"}).answer(StatusPending, "")
	s.end(late, Answered, &Item{Status: StatusPending}).alarmed(true)
	recovered := func(name string) *story {
		t.Helper()
		if _, err := s.Payment(""); err == nil {
			t.Fatal("a payment was picked with no name")
		}
		p, err := s.Payment(name)
		if err != nil {
			t.Fatal(err)
		}
		s.Recover(p, DuplicateRecovered, "finance-oncall", s.now)
		return s
	}
	recovered(UnnamedDuplicate).alarmed(false).is(Pending)
	recovered(OwnPayment).is(Reversed)
}

func TestOneLivePaymentBesideAFailedOneIsNoDuplicate(t *testing.T) {
	byHand := Item{Status: StatusPaid, Reference: "p2"}
	for _, status := range []Status{StatusFailed, StatusReversed} {
		own := Item{Status: status, Reference: "p1"}
		for _, was := range []Status{StatusPaid, StatusPending, StatusFailed} {
			s := begin(t).answer(was, "p1")
			for _, shown := range [][]Item{{own, byHand}, {own, byHand}, {own}, {byHand}} {
				s.look(shown...).is(NeedsReconciliation).alarmed(false).admits(aCall(), ReasonNeedsReconciliation)
			}
			if err := s.Resolve(Resolution{As: Paid, Actor: "finance", Reference: "p2", Seen: []Item{own, byHand}}, 0, s.now); err != nil {
				t.Fatal(err)
			}
			s.look(own, byHand).is(Paid).alarmed(false)
		}
		begin(t).answer(StatusPaid, "p1").look(own, byHand, Item{Status: StatusPaid, Reference: "p3"}).alarmed(true)
	}
	begin(t).answer(StatusFailed, "p1").look(byHand).is(NeedsReconciliation).alarmed(false)
}

func TestAResolutionKeepsOnlyAStatusThatWasJustShown(t *testing.T) {
	paid, failed := Item{Status: StatusPaid, Reference: "p2", Detail: "paid"}, Item{Status: StatusFailed, Reference: "p1", Detail: "failed"}
	for _, c := range []struct {
		res    Resolution
		erased bool
		want   string
	}{
		{res: Resolution{As: Paid, Reference: "p2", Seen: []Item{paid, failed}}, want: "paid"},
		{res: Resolution{As: Paid, Reference: "p2", Seen: []Item{paid, failed}}, erased: true},
		{res: Resolution{As: Failed, Seen: []Item{failed}}, want: "failed"},
		{res: Resolution{As: Paid}},
	} {
		s := begin(t).try(NoReply).look(Item{Status: StatusPending, Reference: "p1", Detail: "in_transit"})
		if c.res.Actor = "finance"; c.erased {
			s.EraseIssue()
		}
		if err := s.Resolve(c.res, 0, s.now); err != nil || s.Issue.Detail != c.want {
			t.Errorf("after %+v the status is %q, want %q: %v", c.res, s.Issue.Detail, c.want, err)
		}
	}
}

func TestAStrayIsRememberedUntilItEndsOrIsAccountedFor(t *testing.T) {
	own, byHand := Item{Status: StatusFailed, Reference: "p1"}, Item{Status: StatusPaid, Reference: "p2"}
	for want, thens := range map[int][][]Item{
		1: {nil, {own}, {own, byHand}, {{Status: StatusFailed, Reference: "p2", Revivable: true}}},
		0: {{{Status: StatusReversed, Reference: "p2"}}, {own, byHand, {Status: StatusPaid, Reference: "p3"}}},
	} {
		for _, then := range thens {
			s := begin(t).answer(StatusPaid, "p1").look(own, byHand).look(then...).is(NeedsReconciliation)
			if got := s.Strays(); len(got) != want {
				t.Errorf("after %+v the strays are %q, want %d", then, got, want)
			}
		}
	}
}

func TestAStrayBecomesADuplicateOnceThePayoutsOwnPaymentShows(t *testing.T) {
	stray := Item{Status: StatusPaid, Reference: "p2", Key: "another"}
	own := func(status Status) Item { return Item{Status: status, Reference: "p1"} }
	doubted := func() *story { return begin(t).try(NoReply).look(stray).is(NeedsReconciliation) }
	for _, status := range []Status{StatusPaid, StatusPending, StatusTroubled} {
		doubted().look(own(status)).alarmed(true).look(own(StatusFailed)).is(NeedsReconciliation)
	}
	ended := stray
	ended.Status = StatusFailed
	doubted().look(own(StatusPaid), ended).is(Paid).alarmed(false)
}

func TestAStrayWithoutAReferenceIsNoDuplicate(t *testing.T) {
	unnamed := Item{Status: StatusPaid}
	failed, paid := Item{Status: StatusFailed, Reference: "p1"}, Item{Status: StatusPaid, Reference: "p1"}
	reissued := begin(t).answer(StatusFailed, "p1").try(NoReply).look(unnamed).is(NeedsReconciliation)
	reissued.look(Item{Status: StatusPaid, Reference: "p2", Key: "pk1"}).is(Paid).alarmed(false)

	// After the payout's own failure it may be a payment by hand, which older evidence must not erase.
	s := begin(t).answer(StatusFailed, "p1").look(unnamed)
	s.look(paid).alarmed(false).look(failed).is(NeedsReconciliation)
}

func TestAStraySeenInFlightCountsOnceTheSendEnds(t *testing.T) {
	stray := Item{Status: StatusPaid, Reference: "p2"}
	reissued := func() (*story, Outcome) {
		s := begin(t).try(Refused)
		return s, s.send()
	}
	for _, c := range []struct {
		result  Result
		reply   *Item
		want    State
		alarmed bool
	}{
		{Refused, nil, NeedsReconciliation, false},
		{NotSent, nil, NeedsReconciliation, false},
		{NoReply, nil, NeedsReconciliation, false},
		{Challenged, nil, NeedsReconciliation, false},
		{Answered, &Item{Status: StatusFailed, Reference: "p1"}, NeedsReconciliation, false},
		{Answered, &Item{Status: StatusPaid, Reference: "p1"}, Paid, true},
		// These may be the very payment that was seen.
		{Answered, &Item{Status: StatusPaid, Reference: "p2"}, Paid, false},
		{Answered, &Item{Status: StatusFailed, Reference: "p2"}, Failed, false},
		{Answered, &Item{Status: StatusPending}, Pending, false},
	} {
		for _, askedAt := range []int{0, 1} {
			s, send := reissued()
			s.Observe(askedAt, askedAt+1, []Item{stray}, s.terms, s.now)
			s.is(InFlight).end(send, c.result, c.reply).is(c.want).alarmed(c.alarmed)
		}
	}

	s, send := reissued()
	s.look(stray).wait(time.Minute).end(send, Refused, nil).is(NeedsReconciliation)
	s, send = reissued()
	s.look(stray).look(Item{Status: StatusReversed, Reference: "p2"}).end(send, Refused, nil).is(Failed)
	s, _ = reissued()
	s.look(stray).RestoreLost(s.now, s.now)
	s.look(Item{Status: StatusFailed, Reference: "p1", Key: "pk1"}).is(NeedsReconciliation)
}

func TestAStrayIsKeptUntilThePayoutsOwnPaymentIsNamed(t *testing.T) {
	stray := Item{Status: StatusPaid, Reference: "p2"}
	for _, c := range []struct {
		own     Item
		want    State
		alarmed bool
	}{
		{Item{Status: StatusFailed, Reference: "p1", Key: "pk1"}, NeedsReconciliation, false},
		{Item{Status: StatusFailed, Key: "pk1"}, NeedsReconciliation, false},
		{Item{Status: StatusPaid, Reference: "p1", Key: "pk1"}, Paid, true},
		{Item{Status: StatusPaid, Reference: "p2", Key: "pk1"}, Paid, false},
		{Item{Status: StatusFailed, Reference: "p2", Key: "pk1"}, Failed, false},
	} {
		for _, inFlight := range []bool{true, false} {
			s := begin(t).try(Refused)
			send := s.send()
			if inFlight {
				s.look(stray)
			}
			if s.end(send, Answered, &Item{Status: StatusPending}); !inFlight {
				s.look(stray)
			}
			s.is(Pending).alarmed(false).look(c.own).is(c.want).alarmed(c.alarmed)
		}
	}

	s := begin(t).try(Refused)
	s.end(s.send(), Answered, &Item{Status: StatusPending}).look(stray).look(Item{Status: StatusReversed, Reference: "p2"})
	s.look(Item{Status: StatusFailed, Reference: "p1", Key: "pk1"}).is(Failed)
}

func TestAStrayCountsThoughThePayoutWasReissuedDuringTheLookup(t *testing.T) {
	for _, c := range []struct {
		result  Result
		reply   *Item
		want    State
		alarmed bool
	}{
		{Refused, nil, NeedsReconciliation, false},
		{NoReply, nil, NeedsReconciliation, false},
		{Answered, &Item{Status: StatusFailed, Reference: "p1"}, NeedsReconciliation, false},
		{Answered, &Item{Status: StatusPaid, Reference: "p1"}, Paid, true},
		{Answered, &Item{Status: StatusPaid, Reference: "p2"}, Paid, false},
	} {
		s := begin(t).try(Refused).try(Refused)
		s.end(s.send(), c.result, c.reply)
		s.Observe(1, 2, []Item{{Status: StatusPaid, Reference: "p2"}}, s.terms, s.now)
		s.is(c.want).alarmed(c.alarmed)
	}
}
