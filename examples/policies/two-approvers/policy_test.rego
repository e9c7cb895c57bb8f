package two_approvers_test

import data.payonce

demands(changes) := [reasons, people] if {
	payout := object.union({"amount_minor": 100, "currency": "USD", "lookalikes": 0}, changes)
	request := {"agent": "treasury-agent", "kind": "payout", "payout": payout}
	reasons := payonce.escalate with input as request
	people := max(payonce.approvers | {1}) with input as request
}

test_small_amount_needs_nobody if demands({"amount_minor": 500000}) == [set(), 1]

test_large_amount_needs_one if demands({"amount_minor": 5000000}) == [{"large amount"}, 1]

test_very_large_amount_needs_two if demands({"amount_minor": 5000001}) == [{"large amount", "very large amount"}, 2]

test_lookalike_needs_two if demands({"lookalikes": 1}) == [{"possible duplicate"}, 2]

test_other_currency_needs_two if demands({"currency": "KWD"}) == [{"not in USD"}, 2]
