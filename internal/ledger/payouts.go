package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"strings"

	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/receipts"
)

// tracked is a payout that an update has seen.
type tracked struct {
	record *payout.Record
	before footprint
	mark   heldMark // as staged so far
	sole   bool     // see payout.Issue.SoleMark
	// state and encoded are the record as of its latest receipt.
	state    payout.State
	encoded  []byte
	changed  bool
	found    bool // its outcome became known without a reply to the agent
	restored bool // by a rebuild, which makes the lookalike sets itself
}

// Payout returns a payout's record, which is New if there is none. Changes to
// it are kept only by a later Record.
func (tx *Tx) Payout(lock payout.Lock, id string) *payout.Record {
	if t, ok := tx.payouts[lock]; ok {
		return t.record
	}
	r := payout.NewRecord(lock, id)
	t := &tracked{record: r}
	if key := PayoutKey(lock); tx.Get(key, r) {
		t.encoded = tx.known[key].Value
	}
	t.before, t.state = footprintOf(r), r.State
	tx.noteMark(t, r)
	tx.payouts[lock] = t
	tx.order = append(tx.order, t)
	return r
}

// FetchPayouts is Fetch for payouts.
func (tx *Tx) FetchPayouts(locks ...payout.Lock) { tx.Fetch(payoutKeys(locks)...) }

func payoutKeys(locks []payout.Lock) []string {
	keys := make([]string, len(locks))
	for i, lock := range locks {
		keys[i] = PayoutKey(lock)
	}
	return keys
}

// Changed reports whether a record differs from what its receipts say.
func (tx *Tx) Changed(r *payout.Record) bool {
	t := tx.payouts[r.Lock]
	if t.encoded == nil {
		return r.State != payout.New
	}
	value, err := Encode(r)
	tx.Fail(err)
	return !bytes.Equal(value, t.encoded)
}

// Record stages a receipt about a payout, linked to its previous change. If
// the record has changed, the receipt becomes the chain's next link and the
// record is staged with it.
func (tx *Tx) Record(r *payout.Record, claims *receipts.Claims, attachments ...receipts.Attachment) string {
	return tx.record(r, claims, nil, attachments)
}

// RecordApproval is Record for the approval that r has just been given, which
// keeps its own receipt as proof.
func (tx *Tx) RecordApproval(r *payout.Record, claims *receipts.Claims) {
	tx.record(r, claims, r.AttachReceipt, nil)
}

// record calls signed, unless it is nil, before it stages a changed record.
func (tx *Tx) record(r *payout.Record, claims *receipts.Claims, signed func(jws string), attachments []receipts.Attachment) string {
	t := tx.payouts[r.Lock]
	claims.Lock, claims.Kind = string(r.Lock), r.Lock.Kind()
	claims.Observed, claims.State, claims.Prev = string(t.state), string(r.State), r.Prev.String()
	if !tx.Changed(r) {
		return tx.Sign(claims, attachments...)
	}
	claims.Change = r.Change + 1
	jws := tx.Sign(claims, attachments...)
	if signed != nil {
		signed(jws)
	}
	r.Link(digestOf(jws))
	tx.remark(t)
	value, err := Encode(r)
	tx.Fail(err)
	// A lookup can overtake a send, whose reply may then never come.
	unheard := t.state.InDoubt() || t.state == payout.InFlight && claims.Type == receipts.TypeCheck
	t.found = t.found || unheard && !r.State.InDoubt() && r.State != payout.InFlight
	t.state, t.encoded, t.changed = r.State, value, true
	tx.write(PayoutKey(r.Lock), value)
	return jws
}

// digestOf hashes a receipt of the usual size without a copy on the heap.
func digestOf(jws string) payout.Digest {
	const usualBytes = 2 << 10
	return sha256.Sum256(append(make([]byte, 0, usualBytes), jws...))
}

// About returns claims that describe a payout's latest call.
func About(r *payout.Record, receiptType receipts.Type, reason string) *receipts.Claims {
	call := r.Latest()
	claims := &receipts.Claims{
		Type: receiptType, Reason: reason, PayoutID: r.ID,
		Agent: call.Agent, Provider: call.Provider, Action: call.Action, Key: call.Key, ArgsSHA256: call.Args.String(),
		Generation: r.Generation(), Reference: r.Reference(), Duplicate: r.Alarmed(),
	}
	if r.Issue != nil {
		claims.ProviderKey = r.Issue.ProviderKey
	}
	if call.Amount != nil {
		claims.AmountMinor, claims.Currency = &call.Amount.Minor, call.Amount.Currency
	}
	return claims
}

// ListStrays adds a payout's strays to a receipt's details. The evidence
// that showed them can be erased, and a rebuild must still know of them.
func ListStrays(r *payout.Record, details map[string]string) {
	if strays := r.Strays(); len(strays) > 0 {
		list, _ := json.Marshal(strays) // strings cannot fail
		details["strays"] = string(list)
	}
}

// A Stored is a payout's record as it was read.
type Stored struct {
	*payout.Record
	Version store.Version // store.Absent if the record is New
}

func stored(record store.Record) (Stored, error) {
	s := Stored{payout.NewRecord(payout.Lock(strings.TrimPrefix(record.Key, payoutPrefix)), ""), record.Version}
	if record.Version == store.Absent {
		return s, nil
	}
	return s, Decode(record.Key, record.Value, s.Record)
}

// Payouts reads payouts, in the order of locks.
func (l *Ledger) Payouts(ctx context.Context, locks ...payout.Lock) ([]Stored, error) {
	if len(locks) == 0 {
		return nil, nil
	}
	records, err := l.Store.Read(ctx, payoutKeys(locks)...)
	if err != nil {
		return nil, err
	}
	payouts := make([]Stored, len(records))
	for i, record := range records {
		if payouts[i], err = stored(record); err != nil {
			return nil, err
		}
	}
	return payouts, nil
}

// Find returns the payouts that have this id and one of the kinds.
func (l *Ledger) Find(ctx context.Context, id string, kinds []string) ([]Stored, error) {
	status, err := l.Status(ctx)
	if err != nil {
		return nil, err
	}
	locks := make([]payout.Lock, len(kinds))
	for i, kind := range kinds {
		locks[i] = payout.LockOf(kind, id, status.CaseSensitive)
	}
	payouts, err := l.Payouts(ctx, locks...)
	var found []Stored
	for _, p := range payouts {
		if p.State != payout.New {
			found = append(found, p)
		}
	}
	return found, err
}

// Indexed reads a page of the payouts in an index whose score is at most until.
func (l *Ledger) Indexed(ctx context.Context, index string, until payout.Instant, offset, limit int) ([]Stored, error) {
	members, err := l.Store.Range(ctx, index, int64(until), offset, limit)
	if err != nil {
		return nil, err
	}
	locks := make([]payout.Lock, len(members))
	for i, m := range members {
		locks[i] = payout.Lock(m.Member)
	}
	return l.Payouts(ctx, locks...)
}

// EachPayout visits every payout, in no set order.
func (l *Ledger) EachPayout(ctx context.Context, visit func(Stored) error) error {
	return l.Store.Scan(ctx, payoutPrefix, func(record store.Record) error {
		s, err := stored(record)
		if err != nil {
			return err
		}
		return visit(s)
	})
}
