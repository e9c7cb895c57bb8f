// Package stripe stands in for the parts of Stripe's v1 API that move money.
//
// A payment's Reference is its metadata[payout_id], or else the Payout-Id
// header. Its Kind is Stripe's name for the object. Refunds and reversals are
// effects of their own.
package stripe

import (
	"net/http"
	"slices"
	"strings"

	"github.com/payonce/payonce/internal/money"
	"github.com/payonce/payonce/internal/standin"
)

// The kinds of object.
const (
	Transfer = "transfer"
	Reversal = "transfer_reversal"
	Payout   = "payout"
	Refund   = "refund"
	Charge   = "charge"
	Intent   = "payment_intent"
)

// Stripe gives transfers and reversals no status, and keeps a reversed payout
// paid. The book calls them succeeded and reversed.
const (
	succeeded       = "succeeded"
	reversed        = "reversed"
	paid            = "paid"
	pending         = "pending"
	processing      = "processing"
	canceled        = "canceled"
	requiresCapture = "requires_capture"
)

// Options configure a Server.
type Options struct {
	// Key is the secret key. If empty, any key is accepted.
	Key string
	// OnPayment, if set, hears of each payment.
	OnPayment standin.Listener
}

// A Server is an http.Handler with the counts and faults of standin.Core.
type Server struct{ *standin.Core }

// New returns a Stripe account that has no objects.
func New(o Options) *Server {
	s := &Server{standin.NewCore(standin.Dialect{
		Live:      func(p standin.Payment) bool { return live(&p) },
		Error:     usualError,
		OnPayment: o.OnPayment,
		Authorized: func(r *http.Request) bool {
			user, _, _ := r.BasicAuth()
			return standin.Accepts(o.Key, standin.Bearer(r)) || standin.Accepts(o.Key, user)
		},
	})}
	for _, w := range writes {
		s.Money("POST "+w.path, w.serve)
	}
	for _, l := range listings {
		s.Read("GET "+l.path, l.list)
		s.Read("GET "+l.path+"/{id}", l.show)
	}
	return s
}

func live(p *standin.Payment) bool {
	switch p.Status {
	case succeeded, paid, pending, processing, requiresCapture, "in_transit":
		return p.Amount > 0 // a payout's reversal is a payout of a negative amount
	case "requires_action":
		return p.Kind == Refund
	}
	return false
}

// Pay records a finished Transfer, Payout, Charge or Intent that was made
// with no request: from the dashboard, or for a test to refund.
func (s *Server) Pay(kind, reference string, minor int64, currency, recipient string) (p standin.Payment) {
	p = standin.Payment{
		Kind: kind, Reference: reference, Amount: minor, Currency: strings.ToUpper(currency),
		Recipient: recipient, Status: succeeded,
	}
	if kind == Payout {
		p.Status = paid
	}
	d := &detail{metadata: map[string]string{}}
	if reference != "" {
		d.metadata["payout_id"] = reference
	}
	s.Edit(func(b *standin.Book) { p = add(b, p, d).Copy() })
	return p
}

var wholeUnitCurrencies = strings.Fields("BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF")

// scale is the number of decimal places in Stripe's unit of a currency.
func scale(code string) int {
	code = strings.ToUpper(code)
	if slices.Contains(wholeUnitCurrencies, code) {
		return 0
	}
	if digits, _ := money.Digits(code); digits == 3 {
		return 3
	}
	return 2
}

func stripeError(status int, kind, code, param, message string) standin.Reply {
	body := standin.Object{"type": kind, "message": message}
	for name, value := range map[string]string{"code": code, "param": param} {
		if value != "" {
			body[name] = value
		}
	}
	return standin.JSON(status, standin.Object{"error": body})
}

const invalidRequest = "invalid_request_error"

func invalid(code, param, message string) standin.Reply {
	return stripeError(http.StatusBadRequest, invalidRequest, code, param, message)
}

func missing(status int, param, id string) standin.Reply {
	return stripeError(status, invalidRequest, "resource_missing", param, "Nothing has the id "+id+".")
}

func usualError(status int) standin.Reply {
	kind, code := invalidRequest, ""
	switch {
	case status == http.StatusBadRequest:
		code = "balance_insufficient"
	case status == http.StatusPaymentRequired:
		kind, code = "card_error", "card_declined"
	case status == http.StatusConflict:
		kind, code = "idempotency_error", "idempotency_key_in_use"
	case status == http.StatusTooManyRequests:
		code = "rate_limit"
	case status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	return stripeError(status, kind, code, "", http.StatusText(status))
}
