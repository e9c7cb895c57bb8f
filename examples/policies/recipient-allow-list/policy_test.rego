package recipient_allow_list_test

import data.payonce

denials(provider, recipient) := reasons if {
	reasons := payonce.deny with input as {"agent": "treasury-agent", "provider": provider, "payout": {"recipient": recipient}}
}

test_listed_recipient_passes if count(denials("bank", "acct_payroll")) == 0

test_other_recipient_is_denied if denials("bank", "acct_other") == {"recipient is not on the allow-list"}

test_empty_recipient_is_denied if denials("bank", "") == {"recipient is not on the allow-list"}

test_provider_without_a_list_is_denied if denials("stripe", "acct_payroll") == {"recipient is not on the allow-list"}

test_plain_write_passes if {
	count(payonce.deny) == 0 with input as {"agent": "treasury-agent", "provider": "bank"}
}
