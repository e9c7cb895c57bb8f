// Package payout holds the states of a payout and the rules that move it.
//
// Everything here is pure: a record, a call or a piece of evidence, and the
// time go in; a reason and the next record come out. Callers own the I/O.
//
// Other packages read a Record's fields, and change them only through its
// methods. admit.go has the decision table, and settle.go the transitions.
package payout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/payout/money"
)

// State is what is known about a payout.
type State string

// The states. Only New, AwaitingApproval and Failed mean that no money moved.
const (
	New                 State = "new" // there is no record
	AwaitingApproval    State = "awaiting_approval"
	InFlight            State = "in_flight"            // allowed, no reply yet
	Unknown             State = "unknown"              // may have been paid
	NeedsReconciliation State = "needs_reconciliation" // only a person or the provider can tell
	Pending             State = "pending"              // the provider has it
	Paid                State = "paid"
	Failed              State = "failed"
	Reversed            State = "reversed" // taken back on purpose
)

// States lists the states that a stored record can be in.
var States = []State{AwaitingApproval, InFlight, Unknown, NeedsReconciliation, Pending, Paid, Failed, Reversed}

// Free reports whether the state proves that no money moved.
func (s State) Free() bool { return s == New || s == AwaitingApproval || s == Failed }

// Accepted reports whether the provider has the payment.
func (s State) Accepted() bool { return s == Pending || s == Paid }

// InDoubt reports whether a send has ended, and nobody knows what it did.
func (s State) InDoubt() bool { return s == Unknown || s == NeedsReconciliation }

// Unresolved reports whether money may be moving.
func (s State) Unresolved() bool {
	return s == InFlight || s == Unknown || s == NeedsReconciliation || s == Pending
}

// An Instant is a time on the ledger's clock, in Unix milliseconds.
type Instant int64

// At converts a time.
func At(t time.Time) Instant { return Instant(t.UnixMilli()) }

// Add returns the instant d later.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d.Milliseconds()) }

// Sub returns how long after earlier the instant is.
func (i Instant) Sub(earlier Instant) time.Duration {
	return time.Duration(i-earlier) * time.Millisecond
}

// Time converts the instant, in UTC.
func (i Instant) Time() time.Time { return time.UnixMilli(int64(i)).UTC() }

// A Record is all that the ledger keeps about one payout. It never expires.
// The numbers in the tags are the stored format: never reuse one.
type Record struct {
	Lock    Lock    `cbor:"-"`
	ID      string  `cbor:"1,keyasint"` // as the agent spelled it
	State   State   `cbor:"2,keyasint"` // only enter sets it
	Since   Instant `cbor:"3,keyasint"` // when it entered State
	Created Instant `cbor:"4,keyasint"`

	// Change counts the receipts that changed the record; Prev is the digest
	// of the latest.
	Change int    `cbor:"5,keyasint"`
	Prev   Digest `cbor:"6,keyasint"`

	Attempts int `cbor:"7,keyasint,omitempty"`  // sends, over all generations
	Unsent   int `cbor:"30,keyasint,omitempty"` // those of them that never left, or only met a demand for a signature

	// Issue is the latest generation, and nil before the first.
	//
	// Invariant: a record that is not free has one, and only a send from a free
	// state replaces it.
	Issue *Issue `cbor:"8,keyasint,omitempty"`
	// Past lists earlier generations that the provider may hold an item for.
	Past []PastIssue `cbor:"9,keyasint,omitempty"`

	// Escalation is the latest call that people were asked about.
	//
	// Invariant: a change of state drops it, so an approval serves one send. Only
	// Reject keeps it, without its approvals.
	Escalation *Escalation `cbor:"10,keyasint,omitempty"`
	Rejected   []Digest    `cbor:"11,keyasint,omitempty"` // arguments that a person turned down

	// Invariant: while a duplicate is not recovered, Admit permits no send.
	Duplicates []Extra  `cbor:"12,keyasint,omitempty"`
	Recalls    []Recall `cbor:"20,keyasint,omitempty"`

	// Invariant: while there is one, Admit permits no send, and only a person frees the payout.
	Repeats []Repeat `cbor:"90,keyasint,omitempty"`
}

// NewRecord returns the record of a payout that the ledger has never seen.
func NewRecord(lock Lock, id string) *Record {
	return &Record{Lock: lock, ID: id, State: New}
}

// A Call is what an agent asks for one payout.
type Call struct {
	Agent    string `cbor:"1,keyasint,omitempty"`
	Provider string `cbor:"2,keyasint,omitempty"`
	Action   string `cbor:"3,keyasint,omitempty"`
	Key      string `cbor:"4,keyasint,omitempty"` // the agent's own idempotency key
	Args     Digest `cbor:"5,keyasint,omitzero"`
	// Batch digests the arguments of the whole batch that holds the payout.
	Batch     Digest        `cbor:"6,keyasint,omitzero"`
	Amount    *money.Amount `cbor:"7,keyasint,omitempty"`
	Recipient string        `cbor:"8,keyasint,omitempty"`
	// Account and Hints are what a lookup needs to find the payment again.
	Account map[string]string `cbor:"9,keyasint,omitempty"`
	Hints   map[string]string `cbor:"10,keyasint,omitempty"`
	// Object is the provider's id of what the call pays, if that exists already.
	Object string `cbor:"40,keyasint,omitempty"`
	Alone  bool   `cbor:"41,keyasint,omitempty"` // its batch holds no other payout
}

// An Issue is one generation of a payout: one provider key, one or more sends.
type Issue struct {
	Call        Call    `cbor:"1,keyasint"`
	Generation  int     `cbor:"2,keyasint,omitempty"`
	ProviderKey string  `cbor:"3,keyasint,omitempty"`
	FirstSend   Instant `cbor:"4,keyasint,omitempty"`
	LastSend    Instant `cbor:"5,keyasint,omitempty"`
	// LastSendAtLatest is LastSend by the other clock, if the two disagreed.
	LastSendAtLatest Instant `cbor:"30,keyasint,omitempty"`

	// Open lists the sends that may have had an effect, oldest first. Only proof
	// that a send did nothing takes it off; time and write-offs do not.
	//
	// Invariant: while the payout is InFlight, the last is the send under way,
	// unless a refusal that the provider saved under the key has closed them all.
	Open []SendID `cbor:"6,keyasint,omitempty"`

	// Invariant: ResendUntil <= ReconcileAt, so time never hands a payout to a
	// person while a resend is safe. becomeKnown clears all three.
	Deadline    Instant `cbor:"7,keyasint,omitempty"` // InFlight becomes Unknown
	ResendUntil Instant `cbor:"8,keyasint,omitempty"` // the provider may forget the key
	ReconcileAt Instant `cbor:"9,keyasint,omitempty"` // Unknown becomes NeedsReconciliation

	Reference string        `cbor:"10,keyasint,omitempty"`
	Handle    string        `cbor:"11,keyasint,omitempty"`
	Detail    string        `cbor:"12,keyasint,omitempty"` // the provider's latest words
	Differs   *money.Amount `cbor:"13,keyasint,omitempty"` // the provider's amount, if not the call's

	// Cause says why a person is needed.
	//
	// Invariant: it is empty unless the payout is NeedsReconciliation.
	Cause Cause `cbor:"14,keyasint,omitempty"`
	// Strays is empty while the payout is free. See Record.Strays.
	Strays []string `cbor:"49,keyasint,omitempty"`
	// SeenLive says that the provider last showed Reference as live, where the state does not.
	// A person who names that payment clears it.
	SeenLive bool `cbor:"50,keyasint,omitempty"`
	// Assumed says that a lookup tied Reference to the payout by its id alone, so a send may have made another payment.
	Assumed bool `cbor:"51,keyasint,omitempty"`

	// ResolvedBy names the person who resolved or imported it. It is cleared when
	// the provider's evidence settles it again.
	ResolvedBy string   `cbor:"15,keyasint,omitempty"`
	Charges    []Charge `cbor:"16,keyasint,omitempty"`
	// Confirmed is set once the provider has shown the payment that a person named.
	Confirmed bool `cbor:"40,keyasint,omitempty"`

	Aliases  []string      `cbor:"80,keyasint,omitempty"` // the payment's other ids at the provider
	Payable  string        `cbor:"41,keyasint,omitempty"` // see Record.Payable
	CameBack bool          `cbor:"42,keyasint,omitempty"` // the provider had it, and then showed it failed or reversed
	Returned *money.Amount `cbor:"43,keyasint,omitempty"` // the part that was taken back at the provider

	KeySpent      bool    `cbor:"44,keyasint,omitempty"` // the provider may have saved a refusal under the key
	KeyKnownSince Instant `cbor:"45,keyasint,omitempty"` // set if the provider knew the key before the first send

	Challenged bool   `cbor:"46,keyasint,omitempty"` // the latest send waits for its signature
	Grant      *Grant `cbor:"47,keyasint,omitempty"`

	Erased   bool `cbor:"48,keyasint,omitempty"` // see Record.EraseIssue
	InCrowd  bool `cbor:"71,keyasint,omitempty"` // see Record.JoinCrowd
	SoleMark bool `cbor:"72,keyasint,omitempty"` // its SendMark is its recipient's record, and not on a shelf

	// These are set only if it was observed. See Sighting.
	Bare       bool   `cbor:"90,keyasint,omitempty"` // it left without stamps
	Credential string `cbor:"91,keyasint,omitempty"`
}

// A SendID names one send. It is random, so that a process can tell whether a
// commit that it never saw acknowledged was its own.
type SendID uint64

// A PastIssue is what is needed to recognise an item of an earlier generation.
type PastIssue struct {
	Generation  int    `cbor:"1,keyasint,omitempty"`
	ProviderKey string `cbor:"2,keyasint,omitempty"`
	Reference   string `cbor:"3,keyasint,omitempty"`
}

// A Charge is what a generation took from one budget.
type Charge struct {
	Counter string `cbor:"1,keyasint"`
	Bucket  int64  `cbor:"2,keyasint"`
}

// Cause says why a payout needs reconciliation.
type Cause string

// The causes.
const (
	CauseNoEvidence    Cause = "no_evidence"    // no resend is safe and no lookup settled it
	CauseStrayItem     Cause = "stray_item"     // the provider holds a payment that is not this generation's
	CauseAmountDiffers Cause = "amount_differs" // the provider shows another amount
	CauseUnclearStatus Cause = "unclear_status" // the provider shows a status that the profile does not list
	CauseLedgerLost    Cause = "ledger_lost"    // it may have been sent while the ledger was lost
	CauseBounced       Cause = "bounced"        // it did not arrive, and the money is not back
	CauseContradicted  Cause = "contradicted"   // a person said that it is paid, and the provider shows otherwise
)

// Terms are the settings of one action at one provider that the rules need.
type Terms struct {
	KeyCheckedFor  time.Duration // 0: the provider ignores keys
	HasLookup      bool
	SendWindow     time.Duration // from the decision to the first byte
	Timeout        time.Duration // from the first byte to the reply
	ReconcileAfter time.Duration // how long lookups get after the last send
	Adopt          bool          // handle a new key as the original one
	Clock          Clock         // how far the decision's time can be trusted
	// AcceptShort reports whether an amount below the one asked for counts as
	// paid. If it is nil, none does.
	AcceptShort func(asked, got money.Amount) bool
	// Credential returns the fingerprint of the configured credential. It may be nil.
	Credential func() string
}

// Latest returns the call that the state is about.
func (r *Record) Latest() *Call {
	switch {
	case r.Escalation != nil && r.State.Free():
		return &r.Escalation.Call
	case r.Issue != nil:
		return &r.Issue.Call
	}
	return &Call{}
}

// Generation returns the latest generation, and 0 before the first.
func (r *Record) Generation() int {
	if r.Issue == nil {
		return 0
	}
	return r.Issue.Generation
}

// NextGeneration returns the generation that a send would now belong to.
func (r *Record) NextGeneration() int {
	if r.Issue != nil && r.State.Free() {
		return r.Issue.Generation + 1
	}
	return r.Generation()
}

// Reference returns the provider's id for the latest generation, if known.
func (r *Record) Reference() string {
	if r.Issue == nil {
		return ""
	}
	return r.Issue.Reference
}

// Respell sets how the payout's id is spelled. Lookups ask for it as the
// provider was given it.
func (r *Record) Respell(id string) { r.ID = id }

// Charge notes what the latest generation takes from budgets.
func (r *Record) Charge(charges ...Charge) {
	r.Issue.Charges = slices.Concat(r.Issue.Charges, charges)
}

// Link makes a receipt the next link of the record's chain. Its claims must
// carry Change+1 and Prev.
func (r *Record) Link(receipt Digest) { r.Change, r.Prev = r.Change+1, receipt }

// enter moves the record to a state. The escalation and the cause belong to the
// old state, so both are dropped.
func (r *Record) enter(state State, now Instant) {
	if r.State == state {
		return
	}
	if r.Issue == nil && !state.Free() {
		panic(fmt.Sprintf("payout: %s cannot become %s without an issue", r.Lock, state))
	}
	r.Created = cmp.Or(r.Created, now)
	r.State, r.Since, r.Escalation = state, now, nil
	if r.Issue == nil {
		return
	}
	if r.Issue.Cause = ""; state.Free() {
		r.Issue.Strays = nil
	}
}

func (r *Record) becomeNeedsReconciliation(cause Cause, now Instant) {
	r.enter(NeedsReconciliation, now)
	r.Issue.Cause = cause
}

// Clone copies as much of a record as evidence can change.
func (r *Record) Clone() *Record {
	c := *r
	c.Past, c.Duplicates = slices.Clone(r.Past), slices.Clone(r.Duplicates)
	c.Recalls, c.Repeats = slices.Clone(r.Recalls), slices.Clone(r.Repeats)
	if r.Issue != nil {
		c.Issue = new(*r.Issue)
	}
	if r.Escalation != nil {
		c.Escalation = new(*r.Escalation)
	}
	return &c
}
