# Above USD 5,000.00 one person approves. Above USD 50,000.00, in another
# currency, or where the payout may be a duplicate, two do.
package payonce

allow if input.agent == "treasury-agent"

escalate contains "large amount" if input.payout.amount_minor > 500000

escalate contains reason if some reason in two_person_reasons

approvers contains 2 if count(two_person_reasons) > 0

two_person_reasons contains "very large amount" if input.payout.amount_minor > 5000000

two_person_reasons contains "possible duplicate" if input.payout.lookalikes > 0

two_person_reasons contains "not in USD" if {
	input.kind != "message"
	input.payout.currency != "USD"
}
