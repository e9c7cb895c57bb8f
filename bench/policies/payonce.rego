package payonce

limits := {"USD": 500000, "EUR": 450000, "GBP": 400000}

allow if input.agent in {"treasury-agent", "refund-agent"}

deny contains "not a payout" if input.action != "payout.create"

deny contains "blocked recipient" if input.payout.recipient in {"acct_blocked", "acct_frozen"}

deny contains "unlisted currency" if not limits[input.payout.currency]

deny contains "above the hard cap" if input.payout.amount_minor > 10000000

escalate contains "large amount" if input.payout.amount_minor > limits[input.payout.currency]
