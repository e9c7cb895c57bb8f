package payouts

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/auditlog/logentry"
	"github.com/payonce/payonce/internal/evidence"
	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/counts"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/provider/upstream"
	"github.com/payonce/payonce/receipts"
)

const (
	// lookupTimeEach is added to lookupTime for each payout that is asked about.
	lookupTimeEach = 250 * time.Millisecond
	// strayQuietPeriod applies to a provider that is no longer configured.
	strayQuietPeriod = time.Hour
)

// A Resolver settles outcomes, on a person's word or on a lookup that they ask for.
type Resolver struct {
	records
	counts *counts.Service
}

func NewResolver(l *ledger.Ledger, providers upstream.Set, recorder *evidence.Recorder, counts *counts.Service) *Resolver {
	return &Resolver{records{l, providers, recorder}, counts}
}

// A Resolution is a person's word on an outcome.
type Resolution struct {
	operator.Ref `json:"-"`
	As           payout.State `json:"as"` // paid or failed
	Reason       string       `json:"reason"`
	Reference    string       `json:"reference,omitempty"` // the provider's id for the payment
	// IfVersion is the version that the person saw. Without it, the record must
	// stay as it is while the provider is asked.
	IfVersion string `json:"if_version,omitempty"`
}

// A draft is a resolution on its way into the ledger.
type draft struct {
	Resolution
	listed  bool // it is a row of a list, whose author was not shown the provider's record
	by      operator.Act
	begun   payout.Instant // before the record was read and the provider asked
	started time.Time      // the same moment, on the monotonic clock
	stored  ledger.Stored
	seen    *evidence.Observation // nil if the provider was not asked
	holder  string                // another payout that has the reference
	counted *counts.Counted
}

// age returns how long a draft has been under way. The ledger's clock can
// be set back, and the monotonic one stops while a machine sleeps.
func (s *draft) age(now payout.Instant) time.Duration {
	return max(now.Sub(s.begun), time.Since(s.started))
}

// Resolve settles a payout on a person's word. Before it takes a write-off or
// a reference it asks the provider, whose answer it returns.
// One that does not answer stops only the write-off of a payout with strays.
func (rv *Resolver) Resolve(ctx context.Context, actor operator.Actor, res Resolution) (*Detail, error) {
	s, err := rv.prepare(ctx, actor, res)
	if err != nil {
		return nil, err
	}
	if err := rv.verify(ctx, actor, s); err != nil {
		return nil, err
	}
	if err := rv.ledger.Update(ctx, func(tx *ledger.Tx) error { return rv.stage(tx, s) }); err != nil {
		return nil, err
	}
	detail, err := rv.reread(ctx, s.stored)
	if err == nil && s.seen != nil {
		detail.AtProvider = observation(*s.seen)
	}
	return detail, err
}

func (rv *Resolver) prepare(ctx context.Context, actor operator.Actor, res Resolution) (*draft, error) {
	by, err := actor.Begin(operator.Operator, res.Reason)
	if err != nil {
		return nil, err
	}
	res.As = payout.State(strings.ToLower(strings.TrimSpace(string(res.As))))
	if res.As != payout.Paid && res.As != payout.Failed {
		return nil, operator.Errorf(operator.Invalid, "a payout can be resolved as paid or failed, not as %.40q", res.As)
	}
	if res.Reference, err = cleanName("reference", res.Reference); err != nil {
		return nil, err
	}
	begun, started := rv.ledger.Now(), time.Now()
	stored, err := rv.find(ctx, res.Ref)
	if err == nil && res.As == payout.Failed {
		stored, err = rv.recorder.Retimed(ctx, stored)
	}
	return &draft{Resolution: res, by: by, begun: begun, started: started, stored: stored}, err
}

// cleanName checks an optional one-line value that goes into a receipt.
func cleanName(what, value string) (string, error) {
	if value = strings.TrimSpace(value); value == "" {
		return "", nil
	}
	if err := payout.ValidateID(value); err != nil {
		return "", operator.Errorf(operator.Invalid, "the %s cannot be used: %v", what, err)
	}
	return value, nil
}

// verify gathers the evidence that could contradict the resolutions: lookups, the
// latest count, and other payouts that have the reference.
func (rv *Resolver) verify(ctx context.Context, actor operator.Actor, drafts ...*draft) error {
	var asking []*draft
	var records []*payout.Record
	for _, s := range drafts {
		r := s.stored.Record
		if s.As == payout.Failed && (!r.State.Free() || r.Payable() != "") || s.namesPayment() && r.Attempts > 0 {
			asking, records = append(asking, s), append(records, r)
		}
	}
	askCtx, cancel := context.WithTimeout(ctx, lookupTime+time.Duration(len(records))*lookupTimeEach)
	defer cancel()
	for i, seen := range rv.recorder.Lookup(askCtx, records) {
		s := asking[i]
		if s.seen = &seen; s.namesPayment() {
			rv.recorder.LookupReferences(askCtx, records[i], s.seen, s.Reference)
		} else {
			rv.recorder.LookupReferences(askCtx, records[i], s.seen, records[i].Strays()...)
		}
	}
	counted, err := rv.counts.Counted(ctx, actor, records...)
	if err != nil {
		return err
	}
	for _, s := range asking {
		s.counted = counted[s.stored.Lock]
	}
	return rv.findHolders(ctx, drafts)
}

// stage writes a resolution into a transaction. The record must be the one that the person saw,
// and the one that the provider was asked about.
func (rv *Resolver) stage(tx *ledger.Tx, s *draft) error {
	if s.IfVersion != "" && !strings.EqualFold(s.IfVersion, versionText(s.stored.Version)) {
		return changedSince(s.stored.Record)
	}
	r, err := rv.current(tx, s.stored, versionText(s.stored.Version))
	if err != nil {
		return err
	}
	if err := cmp.Or(s.checkProvider(r), s.checkStrays(r), s.checkCount()); err != nil {
		return err
	}
	word := payout.Resolution{As: s.As, Actor: s.by.Name, Reference: s.Reference, Clock: tx.Clock}
	if s.seen != nil {
		word.Seen = s.seen.Items
	}
	// The quiet period must have ended before the lookup began, however long that took.
	if err := r.Resolve(word, rv.quietPeriod(r)+s.age(tx.Now), tx.Now); err != nil {
		return operator.Errorf(operator.Refused, "cannot resolve payout %q as %s: %v", r.ID, s.As, err)
	}
	claims := s.by.On(ledger.About(r, receipts.TypeOperator, "resolved"))
	claims.Details = map[string]string{"as": string(s.As)}
	if s.Reference != "" {
		claims.Details["reference"] = s.Reference
	}
	if s.seen == nil {
		tx.Record(r, claims)
		return nil
	}
	claims.Details["lookup"] = s.seen.Result
	ledger.ListStrays(r, claims.Details)
	content, err := json.Marshal(observation(*s.seen))
	tx.Record(r, claims, logentry.NewAttachment(receipts.KindEvidence, r.Issue.Call.Recipient, content))
	return err
}

// checkProvider refuses a word that the provider contradicts. A person can
// overrule it only in a write-off, and only about a payment that was in the record that they saw.
func (s *draft) checkProvider(r *payout.Record) error {
	if s.namesPayment() {
		return s.checkReference(r)
	}
	if s.seen == nil {
		return nil
	}
	for _, item := range s.seen.Items {
		if item.Revivable && item.Reference == r.Payable() && s.IfVersion == "" && !r.Unpaid() {
			return operator.Errorf(operator.Refused, "the provider shows that %q can still be paid; cancel it there, and then check the payout (payonce payouts check). "+
				"If it cannot be cancelled and nobody will pay it, look at this payout and resolve it by itself (--if-version VERSION)", item.Reference)
		}
		if !item.Live() || r.GotBack(item.Reference) {
			continue
		}
		known := item.Reference != "" && item.Reference == r.Reference() && (r.State != payout.Pending || item.Status != payout.StatusPaid)
		switch {
		case !known:
			return operator.Errorf(operator.Refused, "the provider shows the payment %q for payout %q as %s, so a write-off could pay it twice; "+
				"update our record from the provider (payonce payouts check), or resolve it as paid with that reference",
				item.Reference, r.ID, item.Status)
		case s.IfVersion == "" || s.listed:
			return operator.Errorf(operator.Refused, "the provider still shows the payment %q for payout %q as %s; to overrule it, look at this payout and resolve it by itself (--if-version VERSION)",
				item.Reference, r.ID, item.Status)
		}
	}
	return nil
}

// checkStrays refuses a write-off until the provider shows the end of each stray payment.
func (s *draft) checkStrays(r *payout.Record) error {
	var seen []payout.Item
	if s.seen != nil {
		seen = s.seen.Items
	}
	switch strays := r.StraysBeside(seen); {
	case s.As != payout.Failed || len(strays) == 0:
		return nil
	case strays[0] == "":
		return operator.Errorf(operator.Refused, "a payment without a reference was seen live for payout %q, so a write-off could pay it twice; "+
			"if you know that its money is back, resolve it as paid with no reference first, and then as failed", r.ID)
	default:
		return operator.Errorf(operator.Refused, "the payment %q for payout %q was seen live, and the provider does not show now that it failed or came back, "+
			"so a write-off could pay it twice; try again once it does, or resolve it as paid with that reference", strays[0], r.ID)
	}
}

func (rv *Resolver) quietPeriod(r *payout.Record) time.Duration {
	if r.Issue != nil {
		if p := rv.providers[r.Issue.Call.Provider]; p != nil {
			return p.Config.QuietPeriod
		}
	}
	return strayQuietPeriod
}

// checkCount refuses a write-off whose author may not have seen what was counted.
func (s *draft) checkCount() error {
	c := s.counted
	if c == nil || s.As != payout.Failed || s.IfVersion != "" && !s.listed {
		return nil
	}
	// What the provider says of that payment now is newer.
	if s.seen != nil && slices.ContainsFunc(s.seen.Items, func(i payout.Item) bool { return i.Reference == c.Reference && !i.Live() }) {
		return nil
	}
	return operator.Errorf(operator.Refused, "the %s that was last counted shows the payment %q for payout %q as %s, so a write-off could pay it twice; "+
		"to overrule it, look at this payout and resolve it by itself (--if-version VERSION)", c.Source, c.Reference, s.stored.ID, c.Status)
}

// Check looks a payout up now, and acts on the answer. If a version is given,
// the payout must still have it.
func (rv *Resolver) Check(ctx context.Context, actor operator.Actor, ref operator.Ref, version string) (*Detail, error) {
	if err := actor.Need(operator.Operator); err != nil {
		return nil, err
	}
	s, err := rv.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	if version != "" && version != versionText(s.Version) {
		return nil, changedSince(s.Record)
	}
	if s.Issue == nil {
		return nil, operator.Errorf(operator.Refused, "payout %q was never sent, so there is nothing to ask the provider", s.ID)
	}
	seen, err := rv.recorder.Refresh(ctx, []*payout.Record{s.Record}, lookupTime)
	if err != nil {
		return nil, err
	}
	detail, err := rv.reread(ctx, s)
	if err != nil {
		return nil, err
	}
	detail.AtProvider = observation(seen[0])
	return detail, nil
}
