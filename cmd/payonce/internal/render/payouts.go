package render

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/payonce/payonce/internal/auditlog/audit"
	"github.com/payonce/payonce/internal/evidence"
	"github.com/payonce/payonce/internal/operator/payouts"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/x/text"
)

func amount(p *payouts.Payout) string { return strings.TrimSpace(p.Amount + " " + p.Currency) }

var lookups = map[string]string{
	evidence.Found:        "has this:",
	evidence.NotFound:     "shows nothing, which does not prove that nothing was paid",
	evidence.LookupFailed: "did not answer",
	evidence.NoLookup:     "cannot be asked; look in its own dashboard",
}

// Detail writes our record of a payout, and the provider's.
func Detail(w io.Writer, d *payouts.Detail) error {
	t := text.NewTable(w)
	t.Field("id", d.ID)
	t.Field("kind", d.Kind)
	t.Field("state", string(d.State)+" since "+stamp(d.Since))
	t.Field("because", audit.CauseWords(d.Cause))
	t.Field("resolved by", d.ResolvedBy)
	t.Field("amount", amount(&d.Payout))
	if d.ProviderAmount != nil {
		t.Field("provider's amount", d.ProviderAmount.String())
	}
	t.Field("recipient", d.Recipient)
	t.Field("agent", d.Agent)
	t.Field("provider", strings.TrimSpace(d.Provider+" "+d.Action))
	t.Field("attempts", strconv.Itoa(d.Attempts))
	t.Field("generation", strconv.Itoa(d.Generation))
	t.Field("last send", stamp(d.LastSend))
	t.Field("agent's key", d.Key)
	t.Field("provider's key", d.ProviderKey)
	t.Field("reference", d.Reference)
	if d.Unproved {
		t.Field("", "typed by a person, and not confirmed by the provider")
	}
	t.Field("still payable", d.Payable)
	if d.Returned != nil {
		t.Field("taken back", d.Returned.String())
	}
	t.Field("provider's status", d.Detail)
	if q := d.Request; q != nil {
		t.Field("escalated for", strings.Join(q.Reasons, "; "))
		if q.Rejected {
			t.Field("approvals", "rejected")
			t.Field("rejected by", q.RejectedBy)
			t.Field("rejected for", q.RejectedFor)
		} else {
			t.Field("approvals", strings.TrimSpace(fmt.Sprintf("%d of %d %s", len(q.ApprovedBy), q.Approvers, strings.Join(q.ApprovedBy, ", "))))
		}
		t.Field("approval expires", stamp(q.Expires))
		t.Field("whole batch", whole(q.Whole))
	}
	lookalikes(t, d.Lookalikes)
	for _, e := range d.Duplicates {
		t.Field("duplicate", cmp.Or(e.Reference, payout.UnnamedDuplicate)+" is "+standing(e.Standing, e.Owner))
		if e.Amount != nil {
			t.Field("duplicate's amount", e.Amount.String())
		}
	}
	for _, reference := range d.Strays {
		t.Field("stray payment", cmp.Or(reference, "(no reference)"))
	}
	if back := d.Return; back != nil {
		t.Field("own payment", standing(back.Standing, back.Owner))
	}
	t.Field("version", d.Version)
	if seen := d.AtProvider; seen != nil {
		t.Field("the provider", lookups[seen.Result])
		t.Field("", seen.Error)
		for _, item := range seen.Items {
			t.Field("", describeItem(item))
		}
	}
	if c := d.Counted; c != nil {
		t.Field("last count", fmt.Sprintf("the %s counted at %s shows the payment %q as %s", c.Source, stamp(c.At), c.Reference, c.Status))
	}
	return t.Flush()
}

func whole(w *payouts.Whole) string {
	if w == nil {
		return ""
	}
	return payouts.Sums(w.Totals) + " in " + text.Plural(int64(w.Members), "payout")
}

func standing(s payout.Standing, owner string) string {
	if owner == "" {
		return string(s)
	}
	return string(s) + " (owner: " + owner + ")"
}

// Approvals ends a sentence about an answer with what has to happen next.
func Approvals(q *payouts.Request) string {
	switch {
	case q == nil || q.Rejected:
		return "."
	case len(q.ApprovedBy) < q.Approvers:
		return fmt.Sprintf(". That is %d of %d approvals; another person must approve too.", len(q.ApprovedBy), q.Approvers)
	}
	return ". The agent may now make the same call again, until " + stamp(q.Expires) + "."
}

func describeItem(item payout.Item) string {
	parts := []string{item.Reference, string(item.Status)}
	if item.Detail != "" && item.Detail != string(item.Status) {
		parts = append(parts, "("+item.Detail+")")
	}
	if item.Amount != nil {
		parts = append(parts, item.Amount.String())
	}
	if item.Recipient != "" {
		parts = append(parts, "to "+item.Recipient)
	}
	return strings.Join(parts, " ")
}

func lookalikes(t text.Table, others []payouts.Payout) {
	for _, other := range others {
		t.Field("lookalike", fmt.Sprintf("%s is %s since %s", other.Headline(), other.State, stamp(other.Since)))
	}
}
