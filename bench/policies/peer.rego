# The six rules of payonce.rego, for a server that gives Rego Envoy's own request.
package envoy.authz

limits := {"USD": 500000, "EUR": 450000, "GBP": 400000}

known if input.attributes.request.http.headers["x-agent"] in {"treasury-agent", "refund-agent"}

deny contains "not a payout" if input.parsed_path != ["v1", "payouts"]

deny contains "blocked recipient" if input.parsed_body.recipient in {"acct_blocked", "acct_frozen"}

deny contains "unlisted currency" if not limits[input.parsed_body.currency]

deny contains "above the hard cap" if input.parsed_body.amount > 10000000

escalate contains "large amount" if input.parsed_body.amount > limits[input.parsed_body.currency]

default allow := false

allow if {
	known
	count(deny) == 0
	count(escalate) == 0
}
