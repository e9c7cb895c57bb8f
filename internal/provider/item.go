package provider

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/payonce/payonce/internal/money"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/provider/profile"
	"github.com/payonce/payonce/internal/text"
)

// An itemReader turns the provider's objects into evidence.
type itemReader struct {
	spec     *profile.Spec
	action   *profile.Action
	shape    *profile.Shape
	source   string // the amount hint: which of several amounts the call stated
	currency string // assumed if the object shows none
}

// item also reports whether the object is a payment at all, rather than one that was only prepared.
func (r itemReader) item(object any) (item payout.Item, exists bool) {
	shape := r.shape
	status := shape.Status.Text(object)
	item = payout.Item{
		ID:        bounded(strings.TrimSpace(shape.Identity.Text(object))),
		Key:       bounded(shape.Key.Text(object)),
		Reference: bounded(shape.Reference.Text(object)),
		Recipient: bounded(shape.Recipient.Text(object)),
		Status:    statusOf(shape, status),
		Detail:    bounded(strings.Trim(status+": "+shape.Detail.Text(object), ": ")),
		Amount:    r.amount(object),
	}
	return item, !slices.Contains(shape.Absent, status)
}

func statusOf(shape *profile.Shape, status string) payout.Status {
	switch {
	case shape.Status == nil || slices.Contains(shape.Paid, status):
		return payout.StatusPaid
	case slices.Contains(shape.Pending, status):
		return payout.StatusPending
	case slices.Contains(shape.Failed, status):
		return payout.StatusFailed
	}
	return payout.StatusUnrecognised
}

func (r itemReader) amount(object any) *money.Amount {
	if r.action.Amount == nil {
		return nil
	}
	sources := r.action.Amount.Sources
	index, err := strconv.Atoi(cmp.Or(r.source, "0"))
	if err != nil || index < 0 || index >= len(sources) {
		return nil
	}
	source := sources[index]
	at, currencyAt := source.At.Path, profile.Mirror(source.Currency)
	if index == 0 && r.shape.Amount != nil {
		at = r.shape.Amount
	}
	if index == 0 && r.shape.Currency != nil {
		currencyAt = r.shape.Currency
	}
	currency := cmp.Or(currencyAt.Text(object), r.currency)
	if first := source.Currency[0]; first.In == profile.Fixed {
		currency = cmp.Or(currency, first.Name)
	}
	amount, err := money.ParseScaled(at.Text(object), currency, Scale(r.spec, r.action, currency))
	if err != nil {
		return nil
	}
	return &amount
}

// bounded keeps a provider's text small enough to store and sign.
func bounded(s string) string { return text.Clip(s, maxValueBytes, "") }
