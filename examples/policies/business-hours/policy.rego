# Outside Monday to Friday, 09:00 to 17:00 in London, a payout needs a person.
# The time is input.now, which is recorded, so a replay gives the same answer.
package payonce

allow if input.agent == "treasury-agent"

escalate contains "outside business hours" if {
	input.payout
	not office_open
}

office_open if {
	office_time := [input.now, "Europe/London"]
	not time.weekday(office_time) in {"Saturday", "Sunday"}
	[hour, _, _] := time.clock(office_time)
	hour >= 9
	hour < 17
}
