package rebuild

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/payout/money"
	"github.com/payonce/payonce/internal/provider/profile"
	"github.com/payonce/payonce/internal/provider/upstream"
	"github.com/payonce/payonce/policy"
	"github.com/payonce/payonce/receipts"
)

// reasonRebuilt is the reason of the receipts that start a chain afresh.
const reasonRebuilt = "rebuilt"

// reasonFound is the reason of a check that showed items.
const reasonFound = "found"

// standings are the steps of a return, by the reason of their receipts.
var standings = map[string]payout.Standing{
	"return_requested": payout.DuplicateRequested, "recovered": payout.DuplicateRecovered, "return_abandoned": payout.DuplicateOpen,
	"written_off": payout.DuplicateWrittenOff,
}

// A chain is a payout's record, replayed from its receipts. The rules fill in
// the details from the attachments; where they disagree, the signed claims win.
type chain struct {
	*payout.Record
	links   []payout.Digest
	budgets []policy.Budget // that the latest generation was charged to
	// broken means that a receipt since the last rebuild is missing or distrusted.
	broken bool
}

func (ch *chain) follow(s *step, providers upstream.Set) {
	c := &s.Claims
	if s.Distrusted {
		ch.broken = true
		ch.Respell(cmp.Or(ch.ID, c.PayoutID))
		return
	}
	ch.broken = ch.broken || c.Prev != ch.Prev.String()
	ch.Respell(cmp.Or(c.PayoutID, ch.ID))
	switch {
	case c.Type == receipts.TypeOperator && c.Reason == reasonRebuilt:
		ch.restart(s)
	case c.Type == receipts.TypeObservation:
		ch.witness(s, providers)
	case c.Decision == receipts.Allow || c.Reason == "reversal_sent":
		ch.send(s, providers)
	case c.Decision == receipts.Escalate:
		ch.escalate(s)
	case c.Type == receipts.TypeApproval:
		ch.answer(s)
	case c.Type == receipts.TypeOperator || c.Details["of"] != "":
		ch.act(s)
	default:
		ch.applyEvidence(s, providers)
	}
	ch.RestoreClaims(c, s.call(), s.At)
	if c.Reason == "recipient_erased" && ch.Issue != nil && ch.Issue.Call.Recipient == "" {
		ch.EraseIssue()
	}
	ch.RestoreChain(c.Change, s.Digest)
	ch.links = append(ch.links, s.Digest)
}

func (s *step) call() *payout.Call {
	c := &s.Claims
	call := payout.Call{
		Agent: c.Agent, Provider: c.Provider, Action: c.Action, Key: c.Key,
		Args: parseDigest(c.ArgsSHA256), Batch: s.Batch, Recipient: s.Recipient, Object: c.Details["object"],
	}
	if c.AmountMinor != nil {
		call.Amount = &money.Amount{Minor: *c.AmountMinor, Currency: c.Currency}
	}
	if s.Notes != nil {
		call.Account, call.Hints = s.Notes.Account, s.Notes.Hints
	}
	if c.Reason == "reversal_sent" { // its lookup asks about the payment
		call.Hints = map[string]string{profile.VarPayment: c.Details["payment"]}
	}
	return &call
}

func (ch *chain) restart(s *step) {
	ch.broken, ch.budgets = false, nil
	whole := payout.NewRecord(ch.Lock, ch.ID)
	if ledger.Decode("", s.Evidence.Record, whole) == nil {
		ch.Record = whole
		return
	}
	ch.RestoreRebuilt(&s.Claims, s.call(), s.At)
}

func (ch *chain) send(s *step, providers upstream.Set) {
	c := &s.Claims
	if c.Reason != string(payout.ReasonSameKeyRetry) {
		ch.budgets = s.Budgets
	}
	var terms payout.Terms
	if up := providers[c.Provider]; up != nil {
		terms = up.Terms(c.Action)
	}
	ch.RestoreSend(c, s.call(), sendID(c.Send), terms, s.At)
}

// sendID uses a send's number, since no receipt holds its id.
func sendID(number int) payout.SendID { return payout.SendID(max(number, 0)) }

func (ch *chain) escalate(s *step) {
	reasons, approvers := []string{payout.ErasedReason}, 1
	if s.Notes != nil {
		reasons, approvers = s.Notes.Verdict.Escalate, s.Notes.Verdict.Approvers
	}
	ch.Escalate(s.call(), reasons, approvers, nil, s.At)
}

func (ch *chain) answer(s *step) {
	switch {
	case ch.Escalation == nil:
	case s.Claims.Reason == payout.Approved:
		ch.Approve(payout.ApprovalOf(&s.Claims), s.At)
	default:
		ch.RestoreRejection(&s.Claims, s.At)
	}
}

// act replays what a person did. Any act that is not named here, such as an
// erasure or the voiding of approvals, says nothing of the outcome.
func (ch *chain) act(s *step) {
	c := &s.Claims
	standing, isReturn := standings[c.Reason]
	switch {
	case c.Reason == "imported":
		sent := payout.Instant(0)
		if made, err := time.Parse(time.RFC3339, c.Details["sent"]); err == nil {
			sent = payout.At(made)
		}
		ch.Import(*s.call(), payout.State(c.State), c.Reference, c.Actor, sent, s.At)
	case c.Reason == "resolved":
		ch.RestoreResolution(c, s.call(), s.Evidence.Items, s.At)
		ch.restoreErasedStrays(s, c.Details["lookup"])
	case isReturn:
		ch.RestoreIssue(s.call())
		ch.takeBack(s, standing)
	}
}

func (ch *chain) takeBack(s *step, standing payout.Standing) {
	c := &s.Claims
	payment := payout.Payment{Extra: payout.Extra{Reference: c.Details["payment"]}, Duplicate: c.Details["of"] == "duplicate"}
	if payment.Duplicate {
		ch.RestoreDuplicate(payout.Extra{Reference: payment.Reference, Seen: s.At})
	}
	ch.Recover(payment, standing, c.Details["owner"], s.At)
}

// restoreErasedStrays takes the strays from a receipt whose lookup found items that were since erased.
func (ch *chain) restoreErasedStrays(s *step, result string) {
	if len(s.Evidence.Items) == 0 && result == reasonFound {
		var strays []string
		_ = json.Unmarshal([]byte(s.Claims.Details["strays"]), &strays) // a receipt without any has no list
		ch.RestoreStrays(strays)
	}
}

func (ch *chain) applyEvidence(s *step, providers upstream.Set) {
	c, items, terms := &s.Claims, s.Evidence.Items, providers.TermsOf(ch.Record)
	ch.RestoreRecipient(s.Recipient) // a reversal's first receipt does not name it
	if c.Type == receipts.TypeCheck {
		ch.Observe(c.Generation, ch.Attempts, items, terms, s.At)
		ch.restoreErasedStrays(s, c.Reason)
		return
	}
	if c.Send == 0 { // it only aged, or was retimed
		ch.Retime(payout.Clock{}, s.At)
		return
	}
	outcome := payout.Outcome{Generation: c.Generation, Send: sendID(c.Send), Result: payout.Result(c.Reason)}
	if len(items) > 0 {
		outcome.Item = &items[0]
	}
	ch.Conclude(outcome, terms, s.At)
}
