package payouts

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/payout/money"
	"github.com/payonce/payonce/internal/provider/upstream"
)

// A Payout is a record as people and their scripts see it.
type Payout struct {
	ID          string       `json:"id"`
	Kind        string       `json:"kind"`
	State       payout.State `json:"state"`
	Cause       payout.Cause `json:"cause,omitempty"` // why it needs reconciliation
	Next        payout.Next  `json:"next"`            // what its agent is told
	Since       time.Time    `json:"since"`           // when it entered its state
	Created     time.Time    `json:"created"`
	LastSend    time.Time    `json:"last_send,omitzero"`
	Attempts    int          `json:"attempts"`
	Generation  int          `json:"generation"`
	Agent       string       `json:"agent"`
	Provider    string       `json:"provider"`
	Action      string       `json:"action"`
	Amount      string       `json:"amount,omitempty"` // major units
	AmountMinor *int64       `json:"amount_minor,omitempty"`
	Currency    string       `json:"currency,omitempty"`
	Recipient   string       `json:"recipient,omitempty"`
	Key         string       `json:"key,omitempty"`
	ProviderKey string       `json:"provider_key,omitempty"`
	Reference   string       `json:"reference"`
	Detail      string       `json:"detail,omitempty"` // the provider's latest words
	// ProviderAmount is set if the provider shows another amount.
	ProviderAmount *money.Amount `json:"provider_amount,omitempty"`
	ResolvedBy     string        `json:"resolved_by,omitempty"`
	Request        *Request      `json:"request,omitempty"`
	Duplicates     []Duplicate   `json:"duplicates,omitempty"`
	Return         *Return       `json:"return,omitempty"`
	// Strays are the references of live payments that are not known to be its own or duplicates. One may be empty.
	Strays []string `json:"strays,omitempty"`
	// Unproved means that a person typed the reference, and the provider has not borne it out.
	Unproved bool `json:"unproved,omitempty"`
	// Payable names an object of a failed send that can still be paid at the provider.
	Payable  string        `json:"payable,omitempty"`
	CameBack bool          `json:"came_back,omitempty"` // the provider had it, and then showed it failed or reversed
	Returned *money.Amount `json:"returned,omitempty"`  // the part that was taken back at the provider
	// Unpaid means that it came back unasked, and nobody has seen to that.
	Unpaid bool `json:"unpaid,omitempty"`
	// Version changes with every change to the record.
	Version string `json:"version"`
}

// Headline names the payout, its amount and its recipient. It holds the agent's text.
func (p *Payout) Headline() string {
	line := p.ID
	if p.Amount != "" {
		line += ", " + p.Amount + " " + p.Currency
	}
	if p.Recipient != "" {
		line += " to " + p.Recipient
	}
	return line
}

// A Request is an escalation.
type Request struct {
	Reasons    []string  `json:"reasons"`
	At         time.Time `json:"at"`
	Approvers  int       `json:"approvers"`
	ApprovedBy []string  `json:"approved_by"` // approvals that have not expired
	Rejected   bool      `json:"rejected"`
	InBatch    bool      `json:"in_batch,omitempty"`
	// Expires is when the first of the approvals stops counting.
	Expires     time.Time `json:"expires,omitzero"`
	RejectedBy  string    `json:"rejected_by,omitempty"`
	RejectedFor string    `json:"rejected_for,omitempty"` // their reason
	Whole       *Whole    `json:"whole,omitempty"`        // of its batch
}

// Approved reports whether enough people have said yes.
func (q *Request) Approved() bool { return q != nil && len(q.ApprovedBy) >= q.Approvers }

func viewRequest(r *payout.Record, now payout.Instant) *Request {
	q := r.Escalation
	view := &Request{
		Reasons: q.Reasons, At: q.At.Time(), Approvers: q.Approvers, ApprovedBy: []string{}, Rejected: !r.Waiting(),
		InBatch: !q.Call.Batch.IsZero(), Whole: viewWhole(q.Whole),
	}
	for _, a := range q.Standing(now) {
		view.ApprovedBy = append(view.ApprovedBy, a.Actor)
		if until := a.ValidUntil.Time(); view.Expires.IsZero() || until.Before(view.Expires) {
			view.Expires = until
		}
	}
	if view.Rejected && q.Rejection != nil {
		view.RejectedBy, view.RejectedFor = q.Rejection.Actor, q.Rejection.Reason
	}
	return view
}

// A Duplicate is a second payment for a payout.
type Duplicate struct {
	Reference string          `json:"reference"`
	Amount    *money.Amount   `json:"amount,omitempty"`
	Seen      time.Time       `json:"seen"`
	Standing  payout.Standing `json:"standing"`
	Owner     string          `json:"owner,omitempty"`
}

// Extras returns the duplicates whose money is not back, each with an amount if
// it or the payout has one.
func (p Payout) Extras() (extras []Duplicate) {
	for _, e := range p.Duplicates {
		if e.Standing == payout.DuplicateRecovered {
			continue
		}
		if p.AmountMinor != nil {
			e.Amount = cmp.Or(e.Amount, new(p.amount()))
		}
		extras = append(extras, e)
	}
	return extras
}

// Outstanding returns the Extras that somebody still has to get back.
func (p Payout) Outstanding() []Duplicate {
	return slices.DeleteFunc(p.Extras(), func(e Duplicate) bool { return !e.Standing.Out() })
}

// A Return is the taking back of a payout's own payment.
type Return struct {
	Standing payout.Standing `json:"standing"`
	Owner    string          `json:"owner,omitempty"`
	Since    time.Time       `json:"since"`
}

// versionText starts with a letter, so that no spreadsheet takes it for a number.
func versionText(v store.Version) string { return fmt.Sprintf("v%016x", uint64(v)) }

// View describes a stored payout.
func View(s ledger.Stored, providers upstream.Set, now payout.Instant) Payout {
	call := s.Latest()
	p := Payout{
		ID: s.ID, Kind: s.Lock.Kind(), State: s.State, Next: s.Next(providers.TermsOf(s.Record), now),
		Since: s.Since.Time(), Created: s.Created.Time(), Attempts: s.Attempts, Generation: s.Generation(),
		Agent: call.Agent, Provider: call.Provider, Action: call.Action, Recipient: call.Recipient, Key: call.Key,
		Version: versionText(s.Version),
	}
	if call.Amount != nil {
		p.Amount, p.AmountMinor, p.Currency = call.Amount.Major(), &call.Amount.Minor, call.Amount.Currency
	}
	if issue := s.Issue; issue != nil {
		p.Cause, p.ProviderKey, p.Reference, p.Detail = issue.Cause, issue.ProviderKey, issue.Reference, issue.Detail
		p.ProviderAmount, p.ResolvedBy = issue.Differs, issue.ResolvedBy
		p.Unpaid, p.Strays = s.Unpaid(), s.Strays()
		p.Unproved, p.Payable, p.CameBack, p.Returned = s.Unproved(), s.Payable(), issue.CameBack, issue.Returned
		if issue.LastSend != 0 {
			p.LastSend = issue.LastSend.Time()
		}
	}
	if s.Escalation != nil {
		p.Request = viewRequest(s.Record, now)
	}
	for _, e := range s.Duplicates {
		p.Duplicates = append(p.Duplicates, Duplicate{e.Reference, e.Amount, e.Seen.Time(), e.Standing, e.Owner})
	}
	if recall := s.Recall(); recall != nil {
		p.Return = &Return{recall.Standing, recall.Owner, recall.At.Time()}
	}
	return p
}
