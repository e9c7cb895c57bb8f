# Caps on spending. The policy names the budgets that apply to a call, and
# payonce keeps one counter for each name and currency. A call must fit in all.
package payonce

allow if input.agent == "treasury-agent"

# In minor units.
caps := {
	"USD": {"agent": 2000000, "recipient": 500000, "total": 25000000},
	"JPY": {"agent": 3000000, "recipient": 750000, "total": 37500000},
}

cap := caps[input.payout.currency]

# Without this rule, a currency with no caps would have no limit.
deny contains "currency has no budget" if {
	input.payout.amount_minor
	not cap
}

budgets contains {"name": sprintf("agent:%s", [input.agent]), "limit_minor": cap.agent, "window": "24h"}

budgets contains {"name": sprintf("recipient:%s", [input.payout.recipient]), "limit_minor": cap.recipient, "window": "7d"}

budgets contains {"name": "total", "limit_minor": cap.total, "window": "30d"}
