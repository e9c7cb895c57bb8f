package ledger

import (
	"encoding/binary"
	"strings"

	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/payout"
)

// A setGroup is the lookalike sets that one payout began. They share a member of
// ExpiryIndex that starts with the time, so a file ledger appends it. Under their own
// keys they would cost a page each, and a sixth of the throughput in bench's scenario "file".
type setGroup struct {
	sent payout.Instant
	keys []string
}

func (g setGroup) member() string {
	member := binary.BigEndian.AppendUint64([]byte(setGroupPrefix), uint64(g.sent)) //nolint:gosec // parseSetGroup turns it back.
	for _, key := range g.keys {
		member = append(member, key[len(lookalikePrefix):]...)
	}
	return string(member)
}

func parseSetGroup(member string) (g setGroup, ok bool) {
	const timeBytes = 8
	rest, ok := strings.CutPrefix(member, setGroupPrefix)
	if !ok || len(rest) < timeBytes {
		return g, false
	}
	g.sent = payout.Instant(binary.BigEndian.Uint64([]byte(rest))) //nolint:gosec // It was an Instant.
	for rest = rest[timeBytes:]; len(rest) >= shortBytes; rest = rest[shortBytes:] {
		g.keys = append(g.keys, lookalikePrefix+rest[:shortBytes])
	}
	return g, true
}

// untouched returns the fetched sets of a group that no payout has joined since. Any other
// is in the index under its own key. It is not expected, since it may be too busy to commit on.
func (tx *Tx) untouched(g setGroup) (keys []string) {
	for _, key := range g.keys {
		var set payout.Lookalikes
		if record := tx.known[key]; record.Version != store.Absent {
			tx.Fail(Decode(key, record.Value, &set))
		}
		if n := len(set.Members); n > 0 && set.Members[n-1].Sent == g.sent {
			keys = append(keys, key)
		}
	}
	return keys
}
