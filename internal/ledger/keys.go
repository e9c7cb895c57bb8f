package ledger

import (
	"strconv"

	"github.com/payonce/payonce/internal/payout"
)

// The keys of the stored records. They are part of the stored format.
const (
	switchesKey       = "switches"
	payoutPrefix      = "p/"
	intentPrefix      = "i/"
	keyOwnerPrefix    = "k/"
	lookalikePrefix   = "l/"
	unaccountedPrefix = "u/"
	soleMarkPrefix    = "f/"
	shelfFlagPrefix   = "g/"
	replyPrefix       = "r/"
	linkPrefix        = "s/"
	leasePrefix       = "lease/"
	resolutionPrefix  = "resolved/"
)

// PayoutKey is the key of a payout.Record.
func PayoutKey(lock payout.Lock) string { return payoutPrefix + string(lock) }

// IntentKey is the key of an Intent.
func IntentKey(lock payout.Lock) string { return intentPrefix + string(lock) }

// KeyOwnerKey is the key of the KeyOwner of an agent's idempotency key.
func KeyOwnerKey(provider, key string) string {
	return short(keyOwnerPrefix, payout.Hash(provider, key))
}

// lookalikesKey is the key of a payout.Lookalikes.
func lookalikesKey(set payout.Digest) string { return short(lookalikePrefix, set) }

// ReplyKey is the key of the StoredReply to a payout's latest generation. The
// members of a batch share one.
func ReplyKey(r *payout.Record) string {
	if batch := r.Issue.Call.Batch; !batch.IsZero() {
		return short(replyPrefix, payout.Hash(batch.String(), r.Issue.ProviderKey))
	}
	return short(replyPrefix, payout.Hash(string(r.Lock), strconv.Itoa(r.Issue.Generation)))
}

// LinkKey is the key of the Link for an object that a provider made in an
// earlier step of a payout.
func LinkKey(provider, step, reference string) string {
	return short(linkPrefix, payout.Hash(provider, step, reference))
}

// ResolutionKey is the key of the time at which a row of a file of resolutions
// was applied.
func ResolutionKey(row payout.Digest) string { return short(resolutionPrefix, row) }

// RebuiltKey is the key of the time of the latest rebuild, if there was one.
const RebuiltKey = "rebuilt"

// shortBytes of a digest are enough, and Redis holds every key in memory.
const shortBytes = 16

func short(prefix string, d payout.Digest) string { return prefix + string(d[:shortBytes]) }

// The ledger's sorted indexes. Scores are payout.Instants.
const (
	// RequestsIndex holds the payouts that wait for approval, since when.
	RequestsIndex = "requests"
	// AlarmsIndex holds the payouts with a duplicate that is not recovered.
	AlarmsIndex = "alarms"
	// RecallsIndex holds the payouts whose own payment is asked back, since when.
	RecallsIndex = "recalls"
	// UnpaidIndex holds the payouts whose money came back unasked, since when.
	UnpaidIndex = "unpaid"
	// ExpiryIndex holds the keys of replies, lookalike sets and lists, by when they
	// may be dropped. No payout is ever in it.
	ExpiryIndex = "expiry"
	// setGroupPrefix starts a member of ExpiryIndex that stands for several sets. No record has it.
	setGroupPrefix = "e/"
	// shelfIndexPrefix starts the name of a shelf of marks. Its scores are their senders.
	shelfIndexPrefix = "marks/"
)

// StateIndex holds the payouts in one of IndexedStates, since when.
func StateIndex(state payout.State) string { return "state/" + string(state) }

// IndexedStates are the states in which a payout can be stuck.
var IndexedStates = []payout.State{payout.Unknown, payout.NeedsReconciliation, payout.Pending}

// DueIndex holds a provider's unresolved payouts, by when they are next due.
func DueIndex(provider string) string { return "due/" + provider }

// WatchIndex is DueIndex for settled payouts that could still change.
func WatchIndex(provider string) string { return "watch/" + provider }
