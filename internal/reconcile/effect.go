package reconcile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/payonce/payonce/internal/money"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/provider/profile"
)

// Two statuses beyond those of a lookup. Neither ever frees a payout.
const (
	takenBack payout.Status = "taken_back" // it was paid, and then came back
	credit    payout.Status = "credit"     // money that came in
)

// An Effect is one payment as the provider shows it.
type Effect struct {
	Reference string        `json:"reference"           cbor:"1,keyasint,omitempty"` // the provider's id
	ID        string        `json:"-"                   cbor:"2,keyasint,omitempty"` // the payout's id, as the provider spells it
	Key       string        `json:"-"                   cbor:"3,keyasint,omitempty"`
	Status    payout.Status `json:"status"              cbor:"4,keyasint,omitempty"`
	Detail    string        `json:"detail,omitempty"    cbor:"5,keyasint,omitempty"` // the provider's own word
	Amount    *money.Amount `json:"amount,omitempty"    cbor:"6,keyasint,omitempty"`
	Recipient string        `json:"recipient,omitempty" cbor:"7,keyasint,omitempty"`
	Row       int           `json:"row,omitempty"       cbor:"8,keyasint,omitempty"` // in the statement

	Made payout.Instant `json:"-" cbor:"9,keyasint,omitempty"`
}

// Live reports whether the effect may stand for money that is out.
func (e *Effect) Live() bool {
	return e.Status != payout.StatusFailed && e.Status != takenBack && e.Status != credit
}

// Item returns the effect as evidence for the rules.
func (e *Effect) Item() payout.Item {
	return payout.Item{ID: e.ID, Key: e.Key, Reference: e.Reference, Status: e.Status, Detail: e.Detail, Amount: e.Amount, Recipient: e.Recipient}
}

// progress orders the statuses that one payment passes through.
var progress = []payout.Status{payout.StatusUnrecognised, payout.StatusPending, payout.StatusPaid, payout.StatusFailed, takenBack}

// absorb adds another row with the same provider id. Rows come in any order.
func (e *Effect) absorb(other *Effect) {
	e.ID, e.Key, e.Recipient = cmp.Or(e.ID, other.ID), cmp.Or(e.Key, other.Key), cmp.Or(e.Recipient, other.Recipient)
	if e.Amount == nil || other.Amount != nil && other.Amount.Currency == e.Amount.Currency && other.Amount.Minor > e.Amount.Minor {
		e.Amount = other.Amount // the smaller is its fee
	}
	earlier := e.Status
	if slices.Index(progress, other.Status) > slices.Index(progress, e.Status) {
		e.Status, e.Detail = other.Status, other.Detail
	}
	if e.Status == payout.StatusFailed && (earlier == payout.StatusPaid || other.Status == payout.StatusPaid) {
		e.Status = takenBack // most likely, but too doubtful to free a payout on
	}
}

// Wise's statements show the transfer 123 as TRANSFER-123.
var prefixed = regexp.MustCompile(`^(?i:transfer)-(\d+)$`)

func bare(reference string) string {
	if m := prefixed.FindStringSubmatch(reference); m != nil {
		return m[1]
	}
	return reference
}

var plainWords = map[payout.Status][]string{
	payout.StatusPaid:    {"paid", "succeeded", "success", "successful", "completed", "complete", "settled", "booked", "executed"},
	payout.StatusPending: {"pending", "processing", "intransit", "inprogress", "scheduled", "submitted", "sent"},
	payout.StatusFailed:  {"failed", "canceled", "cancelled", "declined", "denied", "rejected", "returned"},
	takenBack:            {"reversed", "refunded"},
}

var wordSeparators = strings.NewReplacer(" ", "", "_", "", "-", "")

func word(text string) string { return wordSeparators.Replace(strings.ToLower(text)) }

// A vocabulary gives a statement's status words their meaning.
type vocabulary map[string]payout.Status

// newVocabulary puts the profile's words above the plain ones: some providers
// call a payment failed while they may still make it.
func newVocabulary(actions []*profile.Action) vocabulary {
	v := vocabulary{}
	learn := func(status payout.Status, words []string) {
		for _, w := range words {
			v[word(w)] = status
		}
	}
	for status, words := range plainWords {
		learn(status, words)
	}
	// Where actions disagree on a word, the later and more cautious meaning stays.
	for _, status := range []payout.Status{payout.StatusFailed, payout.StatusPaid, payout.StatusPending} {
		for _, a := range actions {
			shape := &a.Reply.Shape
			if a.Lookup != nil {
				shape = &a.Lookup.Shape
			}
			learn(status, map[payout.Status][]string{payout.StatusFailed: shape.Failed, payout.StatusPaid: shape.Paid, payout.StatusPending: shape.Pending}[status])
		}
	}
	return v
}

func (v vocabulary) status(text string) payout.Status {
	return cmp.Or(v[word(text)], payout.StatusUnrecognised)
}

// listed converts an item of a listing, whose status the profile has read.
func listed(item payout.Item) *Effect {
	e := &Effect{
		Reference: item.Reference, ID: item.ID, Key: item.Key, Status: item.Status,
		Detail: item.Detail, Amount: item.Amount, Recipient: item.Recipient,
	}
	if status, _, _ := strings.Cut(item.Detail, ":"); e.Status == payout.StatusUnrecognised && slices.Contains(plainWords[takenBack], word(status)) {
		e.Status = takenBack
	}
	return e
}
