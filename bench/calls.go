package main

import (
	"fmt"
	"net/http"
	"strconv"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
)

// A payment is one call of a benchmark.
type payment struct {
	id, key, recipient string
	amount             int64
}

// unique is a payout that has nothing in common with the others.
func unique(n int64) payment {
	serial := fmt.Sprintf("%09d", n)
	return payment{id: "inv-" + serial, key: "0b1e6c2a-7d34-4f0e-9a55-000" + serial, recipient: "acct_" + serial, amount: 1000 + n%100_000}
}

// body has about 300 bytes.
func (p payment) body() string {
	return `{"reference":"` + p.id + `","amount":` + strconv.FormatInt(p.amount, 10) + `,"currency":"USD","recipient":"` + p.recipient +
		`","description":"Weekly marketplace payout for delivered orders, less fees",` +
		`"statement_descriptor":"MARKETPLACE","metadata":{"period":"2026-W52","orders":"17","region":"north-east","run":"nightly"}}`
}

// headers returns twelve.
func (p payment) headers(body string) map[string]string {
	return map[string]string{
		":authority": "bank.local", ":method": http.MethodPost, ":path": "/v1/payouts",
		"accept": "application/json", "authorization": "Bearer placeholder", "content-length": strconv.Itoa(len(body)),
		"content-type": "application/json", "idempotency-key": p.key, "user-agent": "treasury-agent/1.4 python/3.12",
		"x-agent": "treasury-agent", "x-forwarded-proto": "http", "x-request-id": p.key,
	}
}

// checkRequest uses Envoy's plain encoding, which every ext_authz server reads.
func (p payment) checkRequest() *authv3.CheckRequest {
	body := p.body()
	return &authv3.CheckRequest{Attributes: &authv3.AttributeContext{
		ContextExtensions: map[string]string{"provider": "bank"},
		Request: &authv3.AttributeContext_Request{Http: &authv3.AttributeContext_HttpRequest{
			Method: http.MethodPost, Host: "bank.local", Path: "/v1/payouts", Protocol: "HTTP/1.1", Scheme: "http",
			Headers: p.headers(body), Body: body, Size: int64(len(body)),
		}},
	}}
}
