package intents_required_test

import data.payonce

denials(kind, intent) := reasons if {
	reasons := payonce.deny with input as {"agent": "treasury-agent", "kind": kind, "payout": {"intent": intent}}
}

test_matching_intent_passes if count(denials("payout", {"matches": true})) == 0

test_missing_intent_is_denied if denials("payout", null) == {"no intent is registered for this payout"}

test_refund_needs_an_intent_too if denials("refund", null) == {"no intent is registered for this payout"}

test_other_amount_is_denied if {
	denials("payout", {"matches": false}) == {"amount, currency or recipient differs from the intent"}
}

test_message_needs_no_intent if count(denials("message", null)) == 0
