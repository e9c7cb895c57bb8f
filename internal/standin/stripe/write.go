package stripe

import (
	"cmp"
	"maps"
	"net/http"
	"strings"

	"github.com/payonce/payonce/internal/standin"
)

const (
	confirmParameters = "amount_details capture_method confirmation_token error_on_requires_action " +
		"excluded_payment_method_types hooks mandate mandate_data off_session payment_details payment_method " +
		"payment_method_data payment_method_options payment_method_types radar_options receipt_email return_url " +
		"setup_future_usage shipping use_stripe_sdk"
	captureParameters = "application_fee_amount statement_descriptor statement_descriptor_suffix transfer_data"
)

var writes = []write{
	{"/v1/transfers", "amount currency destination", "description metadata source_transaction source_type transfer_group", createTransfer},
	{"/v1/transfers/{parent}/reversals", "", "amount description metadata refund_application_fee", reverseTransfer},
	{"/v1/payouts", "amount currency", "description destination metadata method payout_method source_type statement_descriptor", createPayout},
	{"/v1/payouts/{id}/cancel", "", "", change(Payout, cancel, pending)},
	{"/v1/payouts/{id}/reverse", "", "metadata", change(Payout, reversePayout, paid)},
	{"/v1/refunds", "", "amount charge currency customer instructions_email metadata origin payment_intent reason " +
		"refund_application_fee reverse_transfer", createRefund},
	{"/v1/refunds/{id}/cancel", "", "", change(Refund, cancel, "requires_action")},
	{"/v1/charges", "amount currency", captureParameters + " capture customer description destination metadata on_behalf_of " +
		"radar_options receipt_email shipping source transfer_group", createCharge},
	{"/v1/charges/{id}/capture", "", captureParameters + " amount receipt_email transfer_group", change(Charge, capture("amount"), requiresCapture)},
	{"/v1/payment_intents", "amount currency", confirmParameters + " " + captureParameters + " automatic_payment_methods confirm " +
		"confirmation_method customer customer_account description metadata on_behalf_of payment_method_configuration transfer_group", createIntent},
	{"/v1/payment_intents/{id}/confirm", "", confirmParameters, change(Intent, confirm, unconfirmed...)},
	{
		"/v1/payment_intents/{id}/capture", "", captureParameters + " amount_details amount_to_capture final_capture hooks metadata payment_details",
		change(Intent, capture("amount_to_capture"), requiresCapture),
	},
	{"/v1/payment_intents/{id}/cancel", "", "cancellation_reason", change(Intent, cancel, append([]string{requiresCapture, processing}, unconfirmed...)...)},
}

var unconfirmed = []string{"requires_payment_method", "requires_confirmation", "requires_action"}

func ok(p *standin.Payment) standin.Reply { return standin.JSON(http.StatusOK, render(p)) }

// record completes p from the request and adds it to the book.
func (r *request) record(p standin.Payment, parent *standin.Payment) *standin.Payment {
	p.Reference = cmp.Or(r.metadata["payout_id"], r.Request.Header.Get("Payout-Id"))
	p.Key = r.key()
	return add(r.Book, p, &detail{account: account(r.Call), form: r.form, metadata: r.metadata, parent: parent})
}

// create records an object whose amount and currency are in the request.
func (r *request) create(kind, status, recipient string) *standin.Payment {
	currency := strings.ToUpper(r.form.Get("currency"))
	minor, _ := r.minor("amount", currency) // write.check has seen to it
	return r.record(standin.Payment{Kind: kind, Status: status, Amount: r.Amount(minor), Currency: currency, Recipient: recipient}, nil)
}

func createTransfer(r *request) standin.Reply {
	return ok(r.create(Transfer, succeeded, r.form.Get("destination")))
}

// createPayout answers pending, as Stripe does, and then finishes the payout.
func createPayout(r *request) standin.Reply {
	p := r.create(Payout, pending, cmp.Or(r.form.Get("destination"), "ba_default"))
	reply := ok(p)
	r.Book.SetStatus(p, r.Status(paid, pending))
	return reply
}

func createCharge(r *request) standin.Reply {
	if !r.form.Has("source") && !r.form.Has("customer") {
		return invalid("parameter_missing", "source", "Give a source or a customer.")
	}
	status := r.Status(succeeded, pending)
	if r.form.Get("capture") == "false" {
		status = requiresCapture
	}
	return ok(r.create(Charge, status, r.form.Get("customer")))
}

func createIntent(r *request) standin.Reply {
	status := "requires_payment_method"
	if r.hasPaymentMethod() {
		status = "requires_confirmation"
	}
	p := r.create(Intent, status, r.form.Get("customer"))
	if r.form.Get("confirm") == "true" {
		return confirm(r, p)
	}
	return ok(p)
}

func (r *request) hasPaymentMethod() bool {
	return r.form.Has("payment_method") || r.form.Has("confirmation_token") || r.form.Has("payment_method_data[type]")
}

func reverseTransfer(r *request) standin.Reply {
	id := r.Request.PathValue("parent")
	transfer := find(r.Call, Transfer, id)
	if transfer == nil {
		return missing(http.StatusNotFound, "id", id)
	}
	reply := r.takeBack(Reversal, succeeded, transfer)
	if takenBack(transfer) == transfer.Amount {
		r.Book.SetStatus(transfer, reversed)
	}
	return reply
}

func createRefund(r *request) standin.Reply {
	kind := Charge
	if r.form.Has(Intent) {
		kind = Intent
	}
	if !r.form.Has(kind) {
		return invalid("parameter_missing", "", "Give a charge or a payment_intent.")
	}
	parent := find(r.Call, kind, r.form.Get(kind))
	switch {
	case parent == nil:
		return missing(http.StatusBadRequest, kind, r.form.Get(kind))
	case parent.Status != succeeded:
		return invalid("charge_not_refundable", kind, "This payment has not succeeded.")
	case takenBack(parent) == parent.Amount:
		return invalid("charge_already_refunded", "", "This payment has been refunded in full.")
	}
	return r.takeBack(Refund, r.Status(succeeded, pending), parent)
}

// takeBack refunds or reverses the amount asked for, or else all that is left.
func (r *request) takeBack(kind, status string, parent *standin.Payment) standin.Reply {
	minor, valid := r.upTo("amount", parent.Amount-takenBack(parent), parent.Currency)
	if !valid {
		return invalid("amount_too_large", "amount", "The amount must be positive, and no more than what is left.")
	}
	p := standin.Payment{Kind: kind, Status: status, Amount: r.Amount(minor), Currency: parent.Currency, Recipient: parent.ID}
	return ok(r.record(p, parent))
}

// upTo reads an optional amount whose default is also its ceiling.
func (r *request) upTo(name string, most int64, currency string) (minor int64, valid bool) {
	if !r.form.Has(name) {
		return most, most > 0
	}
	minor, valid = r.minor(name, currency)
	return minor, valid && minor <= most
}

// A step changes an object that exists.
type step func(*request, *standin.Payment) standin.Reply

// change runs next on the object in the path, if its status is one of from.
func change(kind string, next step, from ...string) func(*request) standin.Reply {
	return func(r *request) standin.Reply {
		id := r.Request.PathValue("id")
		p := find(r.Call, kind, id)
		if p == nil {
			return missing(http.StatusNotFound, "id", id)
		}
		for _, status := range from {
			if p.Status == status {
				return next(r, p)
			}
		}
		code := map[string]string{Intent: "payment_intent_unexpected_state", Charge: "charge_already_captured"}[kind]
		return invalid(code, "", "This "+kind+" has the status "+p.Status+".")
	}
}

func cancel(r *request, p *standin.Payment) standin.Reply {
	r.Book.SetStatus(p, canceled)
	return ok(p)
}

func confirm(r *request, p *standin.Payment) standin.Reply {
	if p.Status == "requires_payment_method" && !r.hasPaymentMethod() {
		return invalid("payment_intent_unexpected_state", "", "This payment_intent has no payment method.")
	}
	status := r.Status(succeeded, processing)
	if cmp.Or(r.form.Get("capture_method"), detailOf(p).form.Get("capture_method")) == "manual" {
		status = requiresCapture
	}
	r.Book.SetStatus(p, status)
	return ok(p)
}

func capture(amountName string) step {
	return func(r *request, p *standin.Payment) standin.Reply {
		minor, valid := r.upTo(amountName, p.Amount, p.Currency)
		if !valid {
			return invalid("amount_too_large", amountName, "The amount must be positive, and no more than was authorized.")
		}
		p.Amount = r.Amount(minor)
		maps.Copy(detailOf(p).metadata, r.metadata)
		r.Book.SetStatus(p, succeeded)
		return ok(p)
	}
}

func reversePayout(r *request, p *standin.Payment) standin.Reply {
	if account(r.Call) == "" {
		return invalid("", "", "Only a connected account's payout can be reversed.")
	}
	r.Book.SetStatus(p, reversed)
	return ok(r.record(standin.Payment{Kind: Payout, Status: pending, Amount: -p.Amount, Currency: p.Currency, Recipient: p.Recipient}, p))
}
