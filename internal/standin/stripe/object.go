package stripe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/payonce/payonce/internal/money"
	"github.com/payonce/payonce/internal/standin"
)

// detail is what Stripe keeps beside the book's own fields.
type detail struct {
	account    string
	form       url.Values // of the request that made it
	metadata   map[string]string
	authorized int64              // the first amount, which a capture may lower
	parent     *standin.Payment   // what this refunds or reverses
	children   []*standin.Payment // the refunds or reversals of this
}

func detailOf(p *standin.Payment) *detail {
	d, _ := p.Detail.(*detail)
	return d
}

var idPrefixes = map[string]string{Transfer: "tr", Reversal: "trr", Payout: "po", Refund: "re", Charge: "ch", Intent: "pi"}

func add(b *standin.Book, p standin.Payment, d *detail) *standin.Payment {
	p.ID, p.Detail = fmt.Sprintf("%s_%014d", idPrefixes[p.Kind], len(b.List())+1), d
	d.authorized = p.Amount
	added := b.Add(p)
	if d.parent != nil {
		parent := detailOf(d.parent)
		parent.children = append(parent.children, added)
	}
	return added
}

// takenBack is how much of p has been refunded or reversed.
func takenBack(p *standin.Payment) (minor int64) {
	if p.Status == reversed {
		return p.Amount
	}
	for _, child := range detailOf(p).children {
		if live(child) {
			minor += child.Amount
		}
	}
	return minor
}

// units writes minor units of p's currency in Stripe's unit.
func units(p *standin.Payment, minor int64) json.Number {
	if minor < 0 {
		return "-" + units(p, -minor)
	}
	return json.Number(money.Amount{Minor: minor, Currency: p.Currency}.Scaled(scale(p.Currency)))
}

// unitsIf is p's amount while its status is one of these, and 0 otherwise.
func unitsIf(p *standin.Payment, statuses ...string) json.Number {
	if slices.Contains(statuses, p.Status) {
		return units(p, p.Amount)
	}
	return "0"
}

// attribute returns a text field of p, which listings also filter on.
func attribute(p *standin.Payment, name string) string {
	d := detailOf(p)
	switch name {
	case "destination", "customer":
		return p.Recipient
	case "status":
		return shownStatus(p)
	case Charge, Intent, Transfer, Payout:
		if d.parent != nil && d.parent.Kind == name {
			return d.parent.ID
		}
		return ""
	}
	return d.form.Get(name)
}

func shownStatus(p *standin.Payment) string {
	switch {
	case p.Kind == Payout && p.Status == reversed:
		return paid
	case p.Kind == Charge && p.Status == requiresCapture:
		return succeeded
	}
	return p.Status
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

var textFields = map[string][]string{
	Transfer: {"destination", "description", "source_transaction", "transfer_group"},
	Reversal: {Transfer},
	Payout:   {"destination", "description", "statement_descriptor", "status"},
	Refund:   {Charge, Intent, "reason", "status"},
	Charge:   {"customer", "description", Intent, "status", "transfer_group"},
	Intent:   {"customer", "description", "payment_method", "status", "transfer_group"},
}

func render(p *standin.Payment) standin.Object {
	d := detailOf(p)
	o := standin.Object{
		"id": p.ID, "object": p.Kind, "amount": units(p, d.authorized), "currency": strings.ToLower(p.Currency),
		"created": p.Created.Unix(), "metadata": d.metadata,
	}
	for _, name := range textFields[p.Kind] {
		o[name] = orNull(attribute(p, name))
	}
	if destination := d.form.Get("transfer_data[destination]"); destination != "" {
		o["transfer_data"] = standin.Object{"destination": destination}
	}
	maps.Copy(o, ownFields(p))
	return o
}

// ownFields are those that only p's kind has.
func ownFields(p *standin.Payment) standin.Object {
	d := detailOf(p)
	switch p.Kind {
	case Transfer:
		reversals, more := standin.Page(standin.NewestFirst(d.children), usualPage, live)
		return standin.Object{
			"livemode": false, "reversed": p.Status == reversed, "amount_reversed": units(p, takenBack(p)),
			"reversals": renderList("/v1/transfers/"+p.ID+"/reversals", reversals, more),
		}
	case Payout:
		var reversedBy any
		if len(d.children) > 0 {
			reversedBy = d.children[0].ID
		}
		return standin.Object{
			"livemode": false, "arrival_date": p.Created.Unix(), "automatic": false, "type": "bank_account",
			"method": cmp.Or(d.form.Get("method"), "standard"), "source_type": cmp.Or(d.form.Get("source_type"), "card"),
			"reconciliation_status": "not_applicable", "original_payout": orNull(attribute(p, Payout)), "reversed_by": reversedBy,
		}
	case Charge:
		return standin.Object{
			"livemode": false, "billing_details": standin.Object{}, "disputed": false, "paid": shownStatus(p) == succeeded,
			"captured": p.Status == succeeded || p.Status == pending, "amount_captured": unitsIf(p, succeeded, pending),
			"refunded": takenBack(p) == p.Amount, "amount_refunded": units(p, takenBack(p)),
		}
	case Intent:
		return standin.Object{
			"livemode": false, "capture_method": cmp.Or(d.form.Get("capture_method"), "automatic"),
			"amount_received": unitsIf(p, succeeded), "amount_capturable": unitsIf(p, requiresCapture),
		}
	}
	return nil
}

func renderList(path string, page []*standin.Payment, more bool) standin.Object {
	return standin.Object{"object": "list", "url": path, "has_more": more, "data": standin.Render(page, render)}
}
