# Only payouts registered with `payonce intents import` go out, so an agent
# cannot pay twice by making up a new id.
package payonce

allow if input.agent == "treasury-agent"

deny contains "no intent is registered for this payout" if {
	input.kind != "message"
	input.payout.intent == null
}

deny contains "amount, currency or recipient differs from the intent" if {
	input.payout.intent.matches == false
}
