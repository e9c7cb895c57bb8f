package payout

import (
	"slices"
	"time"

	"github.com/payonce/payonce/internal/payout/money"
)

// Unaccounted reports whether a payout may have been paid without its agent
// knowing. That still holds while a resend is under way.
func (r *Record) Unaccounted() bool {
	return r.State.InDoubt() || r.State == InFlight && len(r.Issue.Open) > 1
}

// UnaccountedKey names the list of a recipient's payouts that are unaccounted for.
func UnaccountedKey(kind string, call *Call) Digest { return Hash(kind, AsRead(call.Recipient)) }

// maxUnaccounted bounds a list. Control adds those left out once there is room.
const maxUnaccounted = 500

// UnaccountedList holds the payouts to one recipient that are unaccounted for.
// It may hold others too, so a reader must look at each member's record.
type UnaccountedList struct {
	Members []UnaccountedMember `cbor:"1,keyasint"`
	// Found holds the latest that turned out to be paid, or whose agent hung up,
	// oldest first. The agent may still take them for failed.
	Found []UnaccountedMember `cbor:"2,keyasint,omitempty"`
}

// An UnaccountedMember is one payout of a list.
type UnaccountedMember struct {
	Lock   Lock          `cbor:"1,keyasint"`
	Amount *money.Amount `cbor:"2,keyasint,omitempty"`
	Noted  Instant       `cbor:"3,keyasint,omitempty"`
	// Inherited is the lowest and the highest amount of the older notes that this
	// one stands in for, since they found no room.
	Inherited *[2]int64 `cbor:"4,keyasint,omitempty"`
}

// Full reports whether the list may have left payouts out.
func (l *UnaccountedList) Full() bool { return len(l.Members) >= maxUnaccounted }

// Add lists a payout, and reports whether that changed the list.
func (l *UnaccountedList) Add(r *Record) bool {
	if l.Full() || slices.ContainsFunc(l.Members, func(m UnaccountedMember) bool { return m.Lock == r.Lock }) {
		return false
	}
	l.Members = append(l.Members, UnaccountedMember{Lock: r.Lock, Amount: r.Issue.Call.Amount})
	return true
}

// Remove takes a payout off the list.
func (l *UnaccountedList) Remove(lock Lock) {
	l.Members = slices.DeleteFunc(l.Members, func(m UnaccountedMember) bool { return m.Lock == lock })
}

// Near returns the members that a call could be repeating. Without a
// recipient, those are the ones within a hundredth of its amount, or one unit:
// else one lost reply would hold up every guest.
func (l *UnaccountedList) Near(call *Call) (locks []Lock) {
	named := AsRead(call.Recipient) != ""
	for _, m := range l.Members {
		if named || nearAmounts(m.Amount, call.Amount) {
			locks = append(locks, m.Lock)
		}
	}
	return locks
}

// NoteFound remembers, from a time on, a payout whose agent will get no reply.
// Payouts with no recipient are left out, since two guests often pay the same price.
func (l *UnaccountedList) NoteFound(r *Record, at Instant) {
	if AsRead(r.Issue.Call.Recipient) == "" {
		return
	}
	note := UnaccountedMember{Lock: r.Lock, Amount: r.Issue.Call.Amount, Noted: at}
	l.Found = slices.DeleteFunc(l.Found, func(m UnaccountedMember) bool { return m.Lock == r.Lock && m.Inherited == nil })
	// A rebuild notes them in any order, and an heir must not expire before what it stands in for.
	i := len(l.Found)
	for i > 0 && l.Found[i-1].Noted > at {
		i--
	}
	if l.Found = slices.Insert(l.Found, i, note); len(l.Found) > MaxLookalikes {
		l.makeRoom()
	}
}

// makeRoom drops the oldest note that it can leave to a later one, the nearest in amount.
func (l *UnaccountedList) makeRoom() {
	for i, old := range l.Found {
		if old.Amount == nil || old.leaveTo(l.Found[i+1:]) {
			l.Found = slices.Delete(l.Found, i, i+1)
			return
		}
	}
	l.Found = l.Found[1:]
}

func (m UnaccountedMember) leaveTo(later []UnaccountedMember) bool {
	distance := func(to *UnaccountedMember) int64 {
		return max(to.Amount.Minor-m.Amount.Minor, m.Amount.Minor-to.Amount.Minor)
	}
	var heir *UnaccountedMember
	for i := range later {
		if n := &later[i]; n.Amount != nil && n.Amount.Currency == m.Amount.Currency && (heir == nil || distance(n) < distance(heir)) {
			heir = n
		}
	}
	if heir == nil {
		return false
	}
	span := [2]int64{m.Amount.Minor, m.Amount.Minor}
	for _, more := range []*[2]int64{m.Inherited, heir.Inherited} {
		if more != nil {
			span = [2]int64{min(span[0], more[0]), max(span[1], more[1])}
		}
	}
	heir.Inherited = &span
	return true
}

// inheritsNear reports whether an amount may be, or be NearlySame as, one that the note stands in for.
func (m UnaccountedMember) inheritsNear(amount *money.Amount) bool {
	if m.Inherited == nil || amount == nil || amount.Currency != m.Amount.Currency {
		return false
	}
	low, high := m.Inherited[0], m.Inherited[1]
	return low-max(low/100, 1) <= amount.Minor && amount.Minor <= high+max(high/100, 1)
}

// HasNotes reports whether the list holds anything that expires.
func (l *UnaccountedList) HasNotes() bool { return len(l.Found) > 0 }

// ForgetNotes drops the notes that are older than window.
func (l *UnaccountedList) ForgetNotes(window time.Duration, clock Clock, now Instant) {
	for i, m := range l.Found {
		if clock.Sound() && inFuture(m.Noted, now) {
			l.Found[i].Noted = now
		}
	}
	l.Found = slices.DeleteFunc(l.Found, func(m UnaccountedMember) bool { return clock.over(m.Noted, window, now) })
}

// NotesOf returns the found payouts of an amount.
func (l *UnaccountedList) NotesOf(amount *money.Amount) (found []Lock) {
	for _, m := range l.Found {
		if m.Amount != nil && *m.Amount == *amount {
			found = append(found, m.Lock)
		}
	}
	return found
}

// NotesNear returns the found payouts whose amount is close to a call's, and the heirs
// that stand in for such. Found ones of exactly that amount are left out: they count as lookalikes.
func (l *UnaccountedList) NotesNear(call *Call) (found, heirs []Lock) {
	for _, m := range l.Found {
		switch {
		case m.inheritsNear(call.Amount):
			heirs = append(heirs, m.Lock)
		case NearlySame(m.Amount, call.Amount):
			found = append(found, m.Lock)
		}
	}
	return found, heirs
}

// NearlySame reports whether two amounts differ, but only a little.
func NearlySame(a, b *money.Amount) bool {
	return a != nil && b != nil && *a != *b && nearAmounts(a, b)
}

func nearAmounts(a, b *money.Amount) bool {
	if a == nil || b == nil {
		return true
	}
	return a.Currency == b.Currency && max(a.Minor-b.Minor, b.Minor-a.Minor) <= max(a.Minor/100, 1)
}
