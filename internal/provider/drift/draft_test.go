package drift

import (
	"strings"
	"testing"

	"github.com/payonce/payonce/internal/provider/profile"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

func draftOf(t *testing.T, text string) (*profile.Spec, *Report) {
	t.Helper()
	spec, err := load(t, text)
	must.Succeed(t, err)
	draft, err := Draft(spec, nil)
	must.Succeed(t, err)
	p, err := profile.Parse("draft.yaml", []byte(draft))
	must.Succeed(t, err)
	return p, Check(p, spec, Timing{})
}

func TestADraftAssumesNothing(t *testing.T) {
	p, report := draftOf(t, bankSpec)
	a := p.Actions["payouts.create"]
	if len(p.Routed) != 1 || len(report.Drift) > 0 || a.Route[0].String() != "POST /v1/payouts" || a.Amount.Unit != profile.UnitMinor {
		t.Fatalf("got %+v\n%s", p.Routed, report)
	}
	if a.Key.At.Name != "Idempotency-Key" || a.Key.CheckedFor != 0 || a.Lookup != nil || len(p.Writes) > 0 ||
		len(a.Reply.Paid)+len(a.Reply.Failed)+len(a.Reply.Refused)+len(a.Reply.Rules) > 0 || len(a.Reply.Pending) != 4 {
		t.Errorf("it trusts something: %+v", a)
	}
}

const wrappedSpec = `{"openapi": "3.1.0",
"servers": [{"url": "https://api.example.com\nactions: {}"}],
"components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}},
"paths": {
  "/simulations/payments": {"$ref": "#/paths/~1payments"},
  "/payments": {"post": {
    "parameters": [
      {"name": "Api-Version", "in": "header", "required": true, "schema": {"enum": ["2015-07-06"]}},
      {"name": "Tenant", "in": "header", "required": true}],
    "requestBody": {"content": {"multipart/form-data": {"schema": {"properties": {"payments": {"properties": {
      "amount": {"properties": {"value": {"type": ["string", "null"]}, "currency": {"type": "string"}}},
      "idempotency_key": {"type": "string"}}}}}}}},
    "responses": {"201": {"headers": {"Location": {"$ref": "#/components/headers/gone"}}}}}}}}`

func TestADraftFindsWhatASpecStatesAndMarksTheRest(t *testing.T) {
	p, report := draftOf(t, wrappedSpec)
	a := p.Actions["payments.create"]
	got := strings.Join([]string{
		p.AuthHeader, p.Headers["Api-Version"], p.Account[0].String(), a.Amount.At.String(), a.Amount.Unit, a.Currency[0].String(), a.Key.At.String(), a.Reply.Empty,
	}, " ")
	const stated = "X-Key 2015-07-06 header:Tenant body:$.payments.amount.value major body:$.payments.amount.currency body:$.payments.idempotency_key pending"
	if got != stated || len(p.Actions) != 1 || !a.Multipart || !a.Reply.Location {
		t.Errorf("got %s in %+v", got, p.Actions)
	}
	want(t, report, true, "still has FILL_IN")
	p.Headers = nil
	want(t, Check(p, must.Get(load(t, wrappedSpec)), Timing{}), true, "needs the header Api-Version")
}

func TestADraftOfABatchLocksEachItem(t *testing.T) {
	p, _ := draftOf(t, strings.Replace(bankSpec, `schema: {$ref: "#/components/schemas/order"}`, `schema: {properties: {orders: {items: {$ref: "#/components/schemas/order"}}}}`, 1))
	if a := p.Actions["payouts.create"]; a.Batch.Items.String() != "orders" || a.Identity[0].String() != "item:$.reference" || a.Amount.At.String() != "item:$.amount" {
		t.Errorf("got %+v", a)
	}
}
