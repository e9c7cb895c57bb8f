package desk

import (
	"context"
	"strconv"
	"strings"

	"github.com/payonce/payonce/internal/archive"
	"github.com/payonce/payonce/internal/book"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/receipts"
)

// minTellingBytes is the length from which a recipient in a reason is no accident.
const minTellingBytes = 4

// An Erasure asks for a recipient's personal data to be removed.
type Erasure struct {
	Recipient string `json:"recipient"`
	Reason    string `json:"reason"`
	DryRun    bool   `json:"dry_run,omitempty"`
}

// Erased counts what an erasure removed, or would remove, and what it left.
type Erased struct {
	DryRun      bool            `json:"dry_run"`
	Attachments archive.Erasure `json:"attachments"`
	Replies     int             `json:"replies"`
	Records     int             `json:"records"`
	Kept        Kept            `json:"kept"`
}

// Kept counts the ledger's records that still need the recipient.
type Kept struct {
	Open    int `json:"open"`   // payouts that are unresolved, escalated or being recovered
	Recent  int `json:"recent"` // payouts that still count as lookalikes
	Intents int `json:"intents"`
	Halts   int `json:"halts"`
}

// Erase removes a recipient from the archive's attachments, and from those of
// the ledger's records that no rule needs it in. It is safe to call again.
func (d *Desk) Erase(ctx context.Context, e Erasure) (*Erased, error) {
	by, err := begin(ctx, Operator, e.Reason)
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(e.Recipient) == "":
		return nil, Errorf(Invalid, "name the recipient whose data is to be erased")
	case len(e.Recipient) >= minTellingBytes && strings.Contains(strings.ToLower(by.reason), strings.ToLower(e.Recipient)):
		return nil, Errorf(Invalid, "the reason names the recipient, and a receipt is never erased; name the request's ticket instead")
	}
	if _, err := d.flush(ctx); err != nil {
		return nil, err
	}
	result := &Erased{DryRun: e.DryRun}
	if result.Attachments, err = d.archiver.Erase(ctx, e.Recipient, true); err != nil {
		return nil, err
	}
	if err := d.scrubLedger(ctx, e, by, result); err != nil {
		return nil, err
	}
	switch {
	case *result == Erased{DryRun: e.DryRun}:
		return nil, Errorf(NotFound, "nothing names that recipient; it was erased before, or is spelled otherwise in the payouts")
	case e.DryRun:
		return result, nil
	}
	// The receipt comes first, so that no attachment is ever gone without one.
	err = d.book.Update(ctx, func(tx *book.Tx) error {
		tx.Sign(by.on(&receipts.Claims{Type: receipts.TypeOperator, Reason: "erased", Details: map[string]string{
			"attachments": strconv.Itoa(result.Attachments.Own + result.Attachments.Shared),
			"replies":     strconv.Itoa(result.Replies), "records": strconv.Itoa(result.Records),
		}}))
		return nil
	})
	if err == nil {
		result.Attachments, err = d.archiver.Erase(ctx, e.Recipient, false)
	}
	return result, err
}

func (d *Desk) scrubLedger(ctx context.Context, e Erasure, by act, result *Erased) error {
	err := d.book.EachPayout(ctx, func(s book.Stored) error {
		if len(callsTo(s.Record, e.Recipient)) == 0 {
			return nil
		}
		var after Erased
		err := d.book.Update(ctx, func(tx *book.Tx) error {
			after = *result
			tx.FetchPayouts(s.Lock)
			d.scrub(tx, tx.Payout(s.Lock, s.ID), e, by, &after)
			return nil
		})
		*result = after
		return err
	})
	if err != nil {
		return err
	}
	switches, err := d.book.Switches(ctx)
	if err != nil {
		return err
	}
	for _, h := range switches.Halts {
		if alike(h.Recipient, e.Recipient) {
			result.Kept.Halts++
		}
	}
	return d.book.EachIntent(ctx, "", func(_ payout.Lock, intent *book.Intent) error {
		if intent.Recipient == e.Recipient {
			result.Kept.Intents++
		}
		return nil
	})
}

func callsTo(r *payout.Record, recipient string) (calls []*payout.Call) {
	if r.Issue != nil && r.Issue.Call.Recipient == recipient {
		calls = append(calls, &r.Issue.Call)
	}
	if r.Request != nil && r.Request.Call.Recipient == recipient {
		calls = append(calls, &r.Request.Call)
	}
	return calls
}

// scrub never frees a payout: the lock rests on its id and a digest of its
// arguments, and a retry that finds no reply is told that it was already sent.
func (d *Desk) scrub(tx *book.Tx, r *payout.Record, e Erasure, by act, counts *Erased) {
	calls := callsTo(r, e.Recipient)
	sent := r.Issue != nil && r.Issue.Call.Recipient == e.Recipient
	if sent {
		dropReply(tx, r, e.DryRun, counts)
	}
	switch {
	case len(calls) == 0:
	case r.State.Unresolved() || r.Waiting() || r.Alarmed() || r.Recalling():
		counts.Kept.Open++
	case sent && !r.State.Free() && tx.Now < r.Issue.LastSend.Add(d.config.LookalikeWindow):
		counts.Kept.Recent++
	case e.DryRun:
		counts.Records++
	default:
		counts.Records++
		for _, call := range calls {
			call.Recipient = ""
		}
		if sent {
			r.Issue.Detail = ""
		}
		tx.Record(r, by.on(book.About(r, receipts.TypeOperator, "recipient_erased")))
	}
}

func dropReply(tx *book.Tx, r *payout.Record, dryRun bool, counts *Erased) {
	key := book.ReplyKey(r)
	if tx.Fetch(key); !tx.Get(key, new(book.Reply)) {
		return
	}
	if counts.Replies++; !dryRun {
		tx.Delete(key)
		tx.Unplace(book.ExpiryIndex, key)
	}
}
