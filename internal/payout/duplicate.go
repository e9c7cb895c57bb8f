package payout

import (
	"slices"

	"github.com/payonce/payonce/internal/payout/money"
)

// An Extra is a payment for this payout that is not its current generation's:
// a duplicate, or one that would be if the payout were paid.
type Extra struct {
	Reference string        `cbor:"1,keyasint,omitempty"`
	Amount    *money.Amount `cbor:"2,keyasint,omitempty"`
	Seen      Instant       `cbor:"3,keyasint"`
	Standing  Standing      `cbor:"4,keyasint"`
	Owner     string        `cbor:"5,keyasint,omitempty"`  // who is getting the money back
	Asked     Instant       `cbor:"40,keyasint,omitempty"` // when it was asked back
	// Answered says that it came in the reply to a Repeat, and so explains no other.
	Answered bool `cbor:"90,keyasint,omitempty"`
}

// Standing says how far the recovery of a duplicate has come.
type Standing string

// An alarm stands until the duplicate is recovered or written off.
const (
	DuplicateOpen       Standing = "open"
	DuplicateRequested  Standing = "return_requested"
	DuplicateRecovered  Standing = "recovered"
	DuplicateWrittenOff Standing = "written_off" // a person has given the money up
)

// Out reports whether the money is still to be got back.
func (s Standing) Out() bool { return s != DuplicateRecovered && s != DuplicateWrittenOff }

// maxDuplicates bounds a record's duplicates, and its strays. Receipts keep those beyond it.
const maxDuplicates = 32

// Alarmed reports whether a duplicate's money is still out.
func (r *Record) Alarmed() bool {
	return slices.ContainsFunc(r.Duplicates, func(e Extra) bool { return e.Standing.Out() })
}

// paidOtherwise reports whether the recipient has a duplicate's money, even if it was written off.
func (r *Record) paidOtherwise() bool {
	return slices.ContainsFunc(r.Duplicates, func(e Extra) bool { return e.Standing != DuplicateRecovered })
}

// isDuplicate reports whether the record lists an item as a duplicate or as recalled.
func (r *Record) isDuplicate(item *Item) bool {
	return r.recalled(item.Reference) ||
		slices.ContainsFunc(r.Duplicates, func(e Extra) bool { return sameNonEmpty(e.Reference, item.Reference) })
}

// takenBack reports whether a person has asked for an item's money back.
func (r *Record) takenBack(item *Item) bool {
	return r.recalled(item.Reference) ||
		slices.ContainsFunc(r.Duplicates, func(e Extra) bool { return e.Owner != "" && sameNonEmpty(e.Reference, item.Reference) })
}

// openDuplicate raises the duplicate alarm for an item, once. One that it cannot list is kept as a stray.
func (r *Record) openDuplicate(item *Item, now Instant) {
	if r.lists(item) {
		return
	}
	if len(r.Duplicates) >= maxDuplicates && !r.Alarmed() {
		if i := slices.IndexFunc(r.Duplicates, func(e Extra) bool { return e.Standing == DuplicateRecovered }); i >= 0 {
			r.Duplicates = slices.Delete(slices.Clone(r.Duplicates), i, i+1)
		}
	}
	// An item without a reference may be a duplicate that is listed already.
	if len(r.Duplicates) >= maxDuplicates || item.Reference == "" && r.Alarmed() {
		if r.Issue != nil {
			r.keepStray(item.Reference, now)
		}
		return
	}
	r.Duplicates = append(r.Duplicates, Extra{Reference: item.Reference, Amount: item.Amount, Seen: now, Standing: DuplicateOpen})
}

// closeDuplicate notes that the provider shows a duplicate as failed or returned.
func (r *Record) closeDuplicate(reference string) {
	for i := range r.Duplicates {
		if sameNonEmpty(r.Duplicates[i].Reference, reference) {
			r.Duplicates[i].Standing = DuplicateRecovered
		}
	}
}

// adoptPayment makes a payment the current generation's, so that it is no duplicate.
func (r *Record) adoptPayment(reference string) {
	if old := r.Issue.Reference; old != "" && old != reference {
		r.Issue.Aliases = nil
	}
	r.Issue.Reference = reference
	r.Duplicates = slices.DeleteFunc(r.Duplicates, func(e Extra) bool { return e.Reference == reference })
}
