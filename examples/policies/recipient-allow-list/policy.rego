# Only the recipients in data.yaml are paid. The list is per provider, because
# one id can mean different people at two providers.
package payonce

allow if input.agent == "treasury-agent"

deny contains "recipient is not on the allow-list" if {
	input.payout
	not recipient_listed
}

# A rule of its own, so that a provider without a list counts as "not listed".
recipient_listed if input.payout.recipient in data.recipients[input.provider]
