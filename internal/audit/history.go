package audit

import "github.com/payonce/payonce/receipts"

// A History applies the rules about chains, state changes, batches and
// approvals to a log that is not in a bundle.
type History struct {
	chains    *chains
	approvals approvals
	batch     batch
}

// NewHistory returns the History of an empty log.
func NewHistory() *History {
	return &History{chains: newChains(false), approvals: approvals{given: map[string]*approval{}}}
}

// Next checks the next receipt, whose signature the caller has verified.
func (h *History) Next(c *receipts.Claims, jws string) error {
	digest := receipts.Digest([]byte(jws))
	failure := h.batch.next(c)
	if failure == nil {
		failure = h.chains.next(c, digest)
	}
	if failure == nil {
		failure = h.approvals.next(c, digest)
	}
	if failure == nil {
		return nil
	}
	return failure
}
