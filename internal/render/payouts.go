// Package render writes what the desk answers, for people at a terminal.
package render

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/payonce/payonce/internal/desk"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/settle"
	"github.com/payonce/payonce/internal/text"
)

// A Table aligns cells, and keeps an agent's text from steering the terminal.
type Table struct{ w *tabwriter.Writer }

// NewTable returns a table that writes to w on Flush.
func NewTable(w io.Writer) Table { return Table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// Row adds a row.
func (t Table) Row(cells ...string) {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = text.Safe(cell)
	}
	_, _ = fmt.Fprintln(t.w, strings.Join(safe, "\t"))
}

// Field adds a name and its value, unless the value is empty.
func (t Table) Field(name, value string) {
	if value != "" {
		t.Row(name, value)
	}
}

// Flush writes the rows so far.
func (t Table) Flush() error { return t.w.Flush() }

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func amount(p *desk.Payout) string { return strings.TrimSpace(p.Amount + " " + p.Currency) }

var causes = map[payout.Cause]string{
	payout.CauseNoEvidence:    "no resend is safe, and no lookup has settled it",
	payout.CauseStrayItem:     "the provider holds a payment for it that cannot be tied to its latest send",
	payout.CauseAmountDiffers: "the provider shows another amount",
	payout.CauseUnclearStatus: "the provider shows a status that the profile does not list",
	payout.CauseLedgerLost:    "it may have been sent just before the ledger was lost",
}

// Cause says why a payout needs reconciliation.
func Cause(c payout.Cause) string { return causes[c] }

var lookups = map[string]string{
	settle.Found:        "has this:",
	settle.NotFound:     "shows nothing, which does not prove that nothing was paid",
	settle.LookupFailed: "did not answer",
	settle.NoLookup:     "cannot be asked; look in its own dashboard",
}

// Detail writes our record of a payout, and the provider's.
func Detail(w io.Writer, d *desk.Detail) error {
	t := NewTable(w)
	t.Field("id", d.ID)
	t.Field("kind", d.Kind)
	t.Field("state", string(d.State)+" since "+stamp(d.Since))
	t.Field("because", causes[d.Cause])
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
	t.Field("provider's status", d.Detail)
	if q := d.Request; q != nil {
		t.Field("escalated for", strings.Join(q.Reasons, "; "))
		if q.Rejected {
			t.Field("approvals", "rejected")
		} else {
			t.Field("approvals", strings.TrimSpace(fmt.Sprintf("%d of %d %s", len(q.ApprovedBy), q.Approvers, strings.Join(q.ApprovedBy, ", "))))
		}
	}
	for _, e := range d.Duplicates {
		t.Field("duplicate", cmp.Or(e.Reference, payout.UnnamedDuplicate)+" is "+standing(e.Standing, e.Owner))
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
	return t.Flush()
}

func standing(s payout.Standing, owner string) string {
	if owner == "" {
		return string(s)
	}
	return string(s) + " (owner: " + owner + ")"
}

// Approvals ends a sentence about an answer with what has to happen next.
func Approvals(q *desk.Request) string {
	switch {
	case q == nil || q.Rejected:
		return "."
	case len(q.ApprovedBy) < q.Approvers:
		return fmt.Sprintf(". That is %d of %d approvals; another person must approve too.", len(q.ApprovedBy), q.Approvers)
	}
	return ". The agent may now make the same call again."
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
