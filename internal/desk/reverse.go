package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/book"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/provider"
	"github.com/payonce/payonce/internal/rail"
	"github.com/payonce/payonce/internal/settle"
	"github.com/payonce/payonce/internal/text"
	"github.com/payonce/payonce/receipts"
)

// storeTime bounds the storing of a reversal's outcome.
const storeTime = 30 * time.Second

// askBack sends a reversal as the gate sends a payout: its own record and the
// decision are stored first, and a reply that is lost leaves it unknown.
func (d *Desk) askBack(ctx context.Context, rec *recovery) error {
	rec.located = d.locate(ctx, rec)
	var send *settle.Send
	var sendBy time.Time
	err := d.book.Update(ctx, func(tx *book.Tx) (err error) {
		sendBy = time.Now().Add(rail.SendWindow)
		send, err = d.decideReversal(tx, rec)
		return err
	})
	if err != nil || send == nil {
		return err
	}
	// A person who hangs up must not cost us the provider's reply.
	ctx = context.WithoutCancel(ctx)
	end := settle.Deliver(ctx, send, sendBy)
	ctx, cancel := context.WithTimeout(ctx, storeTime)
	defer cancel()
	if err := d.settler.Conclude(ctx, send, end); err != nil {
		return fmt.Errorf("the reversal's outcome could not be stored; run the same command again: %w", err)
	}
	return d.finishReversal(ctx, rec, end)
}

// locate reports whether the payout's present provider shows the payment. An
// earlier generation may have gone to another provider or account, and its
// reference could name somebody else's payment here.
func (d *Desk) locate(ctx context.Context, rec *recovery) bool {
	if rec.stored.Generation() == 0 || len(rec.stored.Duplicates) == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	seen := d.settler.Look(ctx, []*payout.Record{rec.stored.Record})[0]
	return slices.ContainsFunc(seen.Items, func(item payout.Item) bool { return item.Reference == rec.Reference })
}

// decideReversal returns the send that it staged, or nil if none is needed.
func (d *Desk) decideReversal(tx *book.Tx, rec *recovery) (*settle.Send, error) {
	t, err := d.target(tx, rec, rec.IfVersion)
	if err != nil || t.Standing == payout.DuplicateRecovered {
		return nil, err
	}
	on, call, err := d.reversalCall(t)
	if err != nil {
		return nil, err
	}
	first, terms, r := &t.record.Issue.Call, on.Terms(call.Action), t.reversal
	asked := &payout.Call{
		Agent: first.Agent, Provider: first.Provider, Action: call.Action, Args: call.ArgsSHA256, Amount: t.Amount, Recipient: first.Recipient,
	}
	if !t.Duplicate {
		asked.Amount = cmp.Or(t.record.Issue.Differs, t.Amount)
	}
	switch reason := r.Admit(asked, terms, tx.Now); {
	case r.State == payout.Paid && reason != payout.ReasonArgumentsChanged:
		t.step(tx, rec, StepRecovered)
		return nil, nil //nolint:nilnil // It was done before.
	case !reason.Sends():
		return nil, t.unfinished()
	case r.State.Free() && t.Standing == payout.DuplicateRequested:
		return nil, Errorf(Refused, "%s has already asked for the payment %q back, and it must not come back twice; first record how that ended (--recovered or --abandoned)", t.Owner, t.Reference)
	case r.State.Free() && t.Duplicate && t.record.Generation() > 0 && !rec.located:
		return nil, Errorf(Refused, "the duplicate %q may be an earlier generation's, and %s does not show it now; try again, or take it back by hand and record that (--requested or --recovered)", t.Reference, first.Provider)
	case r.State.Free():
		t.step(tx, rec, StepRequested)
	}
	key := call.ProviderKey(payout.KeySeed(d.book.Namespace, map[payout.Lock]int{r.Lock: r.NextGeneration()}))
	send := &settle.Send{ID: payout.SendID(rand.Uint64()), Rail: on, Call: call, Decision: book.NewReceiptID()}
	r.Send(asked, key, send.ID, terms, tx.Now)
	send.ProviderKey = r.Issue.ProviderKey
	send.Members = []settle.Member{{Lock: r.Lock, Generation: r.Generation(), Attempt: r.Attempts}}
	claims := rec.by.on(book.About(r, receipts.TypeOperator, "reversal_sent"))
	claims.ID, claims.Target, claims.Send = send.Decision, call.Target, r.Attempts
	claims.Details = map[string]string{"reverses": string(t.record.Lock), "payment": t.Reference}
	tx.Record(r, claims)
	return send, nil
}

func (d *Desk) reversalCall(t *target) (*rail.Rail, *provider.Call, error) {
	first := &t.record.Issue.Call
	var call *provider.Call
	on, err := d.settler.Rails[first.Provider], provider.ErrNoReversal
	if on != nil && t.Reference != "" {
		query := settle.Query(t.record)
		query.Reference = t.Reference
		call, err = on.Reversal(first.Action, query, nil)
	}
	if errors.Is(err, provider.ErrNoReversal) {
		err = Errorf(Refused, "%v; ask the recipient or the provider for the money, and record who has asked (--requested --owner NAME)", err)
	}
	return on, call, err
}

// finishReversal carries the reversal's outcome over to its payout.
func (d *Desk) finishReversal(ctx context.Context, rec *recovery, end *settle.Ending) error {
	var outcome error
	err := d.book.Update(ctx, func(tx *book.Tx) error {
		outcome = nil
		t, err := d.target(tx, rec, "")
		switch {
		case err != nil || t.Standing == payout.DuplicateRecovered:
			return err
		case t.reversal.State == payout.Paid:
			t.step(tx, rec, StepRecovered)
		case t.reversal.State == payout.Failed:
			t.step(tx, rec, StepAbandoned)
			outcome = Errorf(Refused, "the payment %q was not taken back: %s; try again, or ask for the money and record who has asked (--requested --owner NAME)", t.Reference, whyNot(end))
		case t.reversal.State != payout.Pending:
			outcome = t.unfinished()
		}
		return nil
	})
	return cmp.Or(err, outcome)
}

func whyNot(end *settle.Ending) string {
	if end.Reply == nil {
		return end.Err.Error()
	}
	return fmt.Sprintf("the provider answered %d %.300q", end.Reply.Status, end.Reply.Body)
}

// unfinished says what to do about a reversal that stands in the way.
func (t *target) unfinished() error {
	advice := "look at the provider, and record it if the money is back (--recovered); if the reversal never arrived, write off the reversal's own record " +
		"(payonce payouts resolve " + text.ShellWord(t.reversal.ID) + " --kind reversal --as failed) and record that the return will not come (--abandoned)"
	switch t.reversal.State {
	case payout.InFlight:
		advice = "wait for its answer"
	case payout.Unknown:
		advice = "reverse it again, which repeats the call under its first key; or " + advice
	case payout.Pending, payout.Paid:
		advice = "record it once the money is back (--recovered)"
	default:
	}
	return Errorf(Refused, "the reversal of the payment %q is %s; %s", t.Reference, t.reversal.State, advice)
}
