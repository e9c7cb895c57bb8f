package budgets_test

import data.payonce

call(currency) := {"agent": "treasury-agent", "payout": {"amount_minor": 100, "currency": currency, "recipient": "acct_1"}}

test_three_budgets_apply if {
	request := call("USD")
	count(payonce.deny) == 0 with input as request
	payonce.budgets == {
		{"name": "agent:treasury-agent", "limit_minor": 2000000, "window": "24h"},
		{"name": "recipient:acct_1", "limit_minor": 500000, "window": "7d"},
		{"name": "total", "limit_minor": 25000000, "window": "30d"},
	} with input as request
}

test_limits_follow_the_currency if {
	{"name": "total", "limit_minor": 37500000, "window": "30d"} in payonce.budgets with input as call("JPY")
}

test_currency_without_caps_is_denied if {
	payonce.deny == {"currency has no budget"} with input as call("EUR")
}

test_plain_write_has_no_budget if {
	count(payonce.budgets) == 0 with input as {"agent": "treasury-agent"}
	count(payonce.deny) == 0 with input as {"agent": "treasury-agent"}
}
