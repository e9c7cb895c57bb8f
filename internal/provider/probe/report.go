package probe

import (
	"fmt"
	"strings"
	"time"
)

// judge compares what was seen with the time for which the profile trusts a key.
func (r *Report) judge(trusted, waited time.Duration) {
	r.KeysChecked = r.Effects == 1 && r.EffectsWithNewKey > 1
	switch {
	case r.Effects > 1 && waited < trusted:
		r.Problems = append(r.Problems, fmt.Sprintf("the profile trusts a key for %s, so payonce would resend and pay twice; set checked_for: 0s", trusted))
	case r.Effects > 1:
	case !r.KeysChecked:
		r.Notes = append(r.Notes, "a new key made no payment either, so something other than the key may stop repeats")
	case trusted == 0:
		r.Notes = append(r.Notes, "the profile says that keys are ignored; a checked_for from the provider's documentation would let payonce resend")
	case waited < trusted:
		r.Notes = append(r.Notes, fmt.Sprintf("the sends were %s apart, and the profile trusts a key for %s; --wait tests more of that", waited, trusted))
	}
	if r.Lookup == LookupNotFound {
		r.Problems = append(r.Problems, "the lookup did not find a payment that exists; correct it, or give a slow provider more --patience")
	}
}

// String returns the report for a terminal.
func (r *Report) String() string {
	keys := "not shown to be checked"
	switch {
	case r.KeysChecked:
		keys = "checked"
	case r.Effects > 1:
		keys = "NOT checked"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "payout                        %s (%s)\n", r.PayoutID, r.Action)
	fmt.Fprintf(&b, "lookup after a dropped reply  %s\n", strings.ReplaceAll(r.Lookup, "_", " "))
	fmt.Fprintf(&b, "payments, one key sent twice  %d\n", r.Effects)
	fmt.Fprintf(&b, "payments after a new key      %d\n", r.EffectsWithNewKey)
	fmt.Fprintf(&b, "Keys are %s.\n", keys)
	for _, problem := range r.Problems {
		fmt.Fprintf(&b, "wrong  %s\n", problem)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "note   %s\n", note)
	}
	return b.String()
}
