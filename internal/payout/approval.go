package payout

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// A Request is an escalation: one exact call that waits for people.
type Request struct {
	Call      Call       `cbor:"1,keyasint"`
	Reasons   []string   `cbor:"2,keyasint"`
	Approvers int        `cbor:"3,keyasint"` // how many people must agree
	At        Instant    `cbor:"4,keyasint"`
	Approvals []Approval `cbor:"5,keyasint,omitempty"`
}

// An Approval is one person's yes. Its receipt is the proof: the other fields
// are copies of its claims.
type Approval struct {
	Actor      string  `cbor:"1,keyasint"`
	ValidUntil Instant `cbor:"2,keyasint"`
	Receipt    string  `cbor:"3,keyasint"`
}

// The reasons of approval receipts.
const (
	Approved = "approved"
	Rejected = "rejected"
)

// errNoRequest means that there is no escalation to answer.
var errNoRequest = errors.New("the payout is not waiting for approval")

// RequestDigest names the open escalation. It covers the number of attempts,
// so an approval that has been used once never matches again.
func (r *Record) RequestDigest() Digest {
	q := r.Request
	if q == nil {
		return Digest{}
	}
	amount := ""
	if q.Call.Amount != nil {
		amount = strconv.FormatInt(q.Call.Amount.Minor, 10) + q.Call.Amount.Currency
	}
	return Hash(append([]string{
		"payonce request v1", string(r.Lock),
		strconv.Itoa(r.NextGeneration()), strconv.Itoa(r.Attempts), strconv.FormatInt(int64(q.At), 10),
		q.Call.Agent, q.Call.Provider, q.Call.Action, q.Call.Args.String(), amount, q.Call.Recipient,
		strconv.Itoa(q.Approvers),
	}, q.Reasons...)...)
}

// Covers reports whether the open escalation showed this call, all of these
// reasons, and asked for at least as many people.
func (q *Request) Covers(call *Call, reasons []string, approvers int) bool {
	if q == nil || q.Approvers < approvers {
		return false
	}
	shown := &q.Call
	// An amount or recipient that was fetched from the provider is not in Args.
	sameAmount := shown.Amount == call.Amount || shown.Amount != nil && call.Amount != nil && *shown.Amount == *call.Amount
	return shown.Agent == call.Agent && shown.Provider == call.Provider && shown.Action == call.Action &&
		shown.Args == call.Args && sameAmount && shown.Recipient == call.Recipient &&
		!slices.ContainsFunc(reasons, func(reason string) bool { return !slices.Contains(q.Reasons, reason) })
}

// Standing returns the approvals that have not expired.
func (q *Request) Standing(now Instant) []Approval {
	return slices.DeleteFunc(slices.Clone(q.Approvals), func(a Approval) bool { return now >= a.ValidUntil })
}

// Approved reports whether enough people have said yes.
func (q *Request) Approved(now Instant) bool {
	return q != nil && len(q.Standing(now)) >= q.Approvers
}

// Waiting reports whether an escalation is open and was not turned down.
func (r *Record) Waiting() bool {
	return r.Request != nil && !slices.Contains(r.Rejected, r.Request.Call.Args)
}

// Escalate asks people about a call. A payout that may have been paid keeps
// its state, since waiting for a person proves nothing about the money.
func (r *Record) Escalate(call *Call, reasons []string, approvers int, now Instant) {
	if r.Request.Covers(call, reasons, approvers) {
		return
	}
	if r.State.Free() {
		r.enter(AwaitingApproval, now)
	}
	r.Request = &Request{Call: *call, Reasons: reasons, Approvers: approvers, At: now}
}

// CheckApprover says why a person cannot approve the payout now, if they cannot.
func (r *Record) CheckApprover(actor string, now Instant) error {
	if r.Request == nil {
		return errNoRequest
	}
	if slices.ContainsFunc(r.Request.Standing(now), func(a Approval) bool { return a.Actor == actor }) {
		return fmt.Errorf("%s has already approved it, and each approval must come from another person", actor)
	}
	return nil
}

// Approve adds an approval, which also lifts an earlier rejection of the call.
// CheckApprover must have permitted it.
func (r *Record) Approve(approval Approval, now Instant) {
	r.Request.Approvals = append(r.Request.Standing(now), approval)
	r.Rejected = slices.DeleteFunc(r.Rejected, func(args Digest) bool { return args == r.Request.Call.Args })
}

// maxRejected bounds a record. Arguments that drop out face the policy again.
const maxRejected = 16

// Reject turns the open escalation down, and voids the approvals that it had.
func (r *Record) Reject(now Instant) error {
	if !r.Waiting() {
		return errNoRequest
	}
	request := r.Request
	if r.State == AwaitingApproval {
		r.enter(Failed, now)
	}
	request.Approvals = nil
	r.Request = request
	r.Rejected = append(r.Rejected, request.Call.Args)
	r.Rejected = r.Rejected[max(0, len(r.Rejected)-maxRejected):]
	return nil
}
