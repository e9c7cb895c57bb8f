package authz

import (
	"sync"
	"time"

	"github.com/payonce/payonce/internal/book"
	"github.com/payonce/payonce/internal/ledger"
)

const (
	// floodUnitBytes of receipts count as one more denial.
	floodUnitBytes = 4 << 10
	// The backlog and the archive's segments count receipts, not bytes. So what
	// denials hold beyond floodUnitBytes each is rationed: this much for each
	// stretch of the log that gets archived.
	bulkBytes      = 16 << 20
	stretchEntries = 1024
)

var errFlood = &causedError{public: "it is refusing too many calls to sign a receipt for each"}

// checkFlood keeps calls that send nothing from filling the ledger: they are
// limited in rate and in size, and stop at half the backlog that payouts may use.
func (g *Gate) checkFlood(tx *book.Tx) error {
	entries, bytes := tx.Staged()
	if !g.denials.AllowN(time.Now(), min(1+bytes/floodUnitBytes, g.denials.Burst())) {
		return errFlood
	}
	if err := g.checkBacklog(tx, 2); err != nil {
		return err
	}
	if excess := bytes - entries*floodUnitBytes; excess > 0 && !g.bulk.take(excess, tx.Status) {
		return errFlood
	}
	return nil
}

func (g *Gate) checkBacklog(tx *book.Tx, share int64) error {
	if limit := int64(g.opts.Config.Ledger.MaxBacklog); (tx.Status.LogSize-tx.Status.LogStart)*share >= limit {
		return &causedError{public: "too many of its receipts are waiting to be archived"}
	}
	return nil
}

// A ration counts the bulk of denials since a position in the log.
type ration struct {
	mu    sync.Mutex
	bytes int
	since int64
}

func (r *ration) take(bytes int, log ledger.Status) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes == 0 || log.LogStart >= r.since+stretchEntries {
		r.bytes, r.since = 0, log.LogSize
	}
	if r.bytes >= bulkBytes {
		return false
	}
	r.bytes += bytes
	return true
}
