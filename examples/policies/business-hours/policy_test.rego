package business_hours_test

import data.payonce

escalations(moment) := reasons if {
	now := time.parse_rfc3339_ns(moment)
	reasons := payonce.escalate with input as {"agent": "treasury-agent", "now": now, "payout": {"id": "inv-1001"}}
}

test_open[name] if {
	some name, moment in {
		"opening": "2026-01-05T09:00:00Z",
		"last second": "2026-01-09T16:59:59Z",
		"opening in summer time": "2026-07-06T08:00:00Z",
	}
	count(escalations(moment)) == 0
}

test_closed[name] if {
	some name, moment in {
		"before opening": "2026-01-05T08:59:59Z",
		"closing": "2026-01-05T17:00:00Z",
		"closing in summer time": "2026-07-06T16:00:00Z",
		"saturday": "2026-01-10T12:00:00Z",
	}
	escalations(moment) == {"outside business hours"}
}
