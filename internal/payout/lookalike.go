package payout

import (
	"maps"
	"slices"
	"strconv"
	"time"
)

// MaxLookalikes is where the count of lookalikes stops.
const MaxLookalikes = 100

// LookalikeKey names the set of payouts that could be the same payment under
// other identities. It is zero for a call with no amount.
func LookalikeKey(kind string, call *Call) Digest {
	if call.Amount == nil {
		return Digest{}
	}
	return Hash(kind, Normalize(call.Recipient, false), strconv.FormatInt(call.Amount.Minor, 10), call.Amount.Currency)
}

// Lookalikes lists the payouts that were sent with one LookalikeKey, oldest
// first. Outcomes do not write to it, so they never contend for it: it is
// brought up to date from its members' records when it is read.
type Lookalikes struct {
	Members []Lookalike `cbor:"1,keyasint"`
}

// A Lookalike is one member of a set.
type Lookalike struct {
	Lock Lock    `cbor:"1,keyasint"`
	Sent Instant `cbor:"2,keyasint"`
	Paid bool    `cbor:"3,keyasint,omitempty"` // false: unresolved when last seen
}

// Doubtful returns the members whose records Refresh should be given.
func (l *Lookalikes) Doubtful() []Lock {
	var locks []Lock
	// In a small set a paid member is worth a look too, as it may have come back.
	small := len(l.Members) < MaxLookalikes/10
	for _, m := range l.Members {
		if (small || !m.Paid) && len(locks) < 2*MaxLookalikes {
			locks = append(locks, m.Lock)
		}
	}
	return locks
}

// Refresh drops the members that are neither unresolved nor recent, and those
// that were since issued with other arguments and so no longer belong.
func (l *Lookalikes) Refresh(records map[Lock]*Record, belongs func(*Record) bool, window time.Duration, now Instant) {
	var kept []Lookalike
	paid := 0
	for _, m := range slices.Backward(l.Members) {
		if r, ok := records[m.Lock]; ok {
			if r.State.Free() || !belongs(r) {
				continue
			}
			m.Paid = !r.State.Unresolved()
		}
		if m.Paid {
			// One more than the limit, since a payout does not count itself.
			if paid++; paid > MaxLookalikes+1 || now >= m.Sent.Add(window) {
				continue
			}
		}
		kept = append(kept, m)
	}
	slices.Reverse(kept)
	l.Members = kept
}

// Others counts the members that are not among the given payouts.
func (l *Lookalikes) Others(own map[Lock]bool) int {
	n := 0
	for _, m := range l.Members {
		if !own[m.Lock] {
			n++
		}
	}
	return n
}

// Add notes that the given payouts were sent just now.
func (l *Lookalikes) Add(sent map[Lock]bool, now Instant) {
	l.Members = slices.DeleteFunc(l.Members, func(m Lookalike) bool { return sent[m.Lock] })
	for _, lock := range slices.Sorted(maps.Keys(sent)) {
		l.Members = append(l.Members, Lookalike{Lock: lock, Sent: now})
	}
}
