package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/provider"
	"github.com/payonce/payonce/internal/provider/profile"
	"github.com/payonce/payonce/internal/telemetry/tracing"
)

// The results of a lookup, which are also the reasons of its receipts.
const (
	Found        = "found"
	NotFound     = "not_found"
	LookupFailed = "lookup_failed"
	NoLookup     = "no_lookup" // the provider cannot be asked; this one gets no receipt
)

// An Observation is what a provider said about one payout.
type Observation struct {
	Result string
	Items  []payout.Item
	Err    error // the lookup failed, or was cut short after it had shown Items
	// Strangers describes the payments that LookupReferences found to be somebody else's.
	Strangers []string
	// Events are the ids of those that caused the lookup. It then gets a receipt
	// even if it changes nothing, unless it is a Repeat.
	Events []string
	Repeat bool

	deciding bool                                   // a call may be sent on it, so no payment that it shows is set aside
	searched bool                                   // there was no lookup, but a later search of the provider's events may find the payout
	reply    func(reference string) *provider.Reply // see provider.Finding.Reply
	quiet    bool                                   // it gets a receipt only if it changes the record
}

// Query says what to ask a provider about a payout's latest generation.
func Query(r *payout.Record) provider.Query {
	issue := r.Issue
	q := provider.Query{
		ID: r.ID, ProviderKey: issue.ProviderKey, Reference: issue.Reference, Handle: issue.Handle,
		Since: min(r.Created, issue.FirstSend).Time(), Account: issue.Call.Account, Hints: issue.Call.Hints,
	}
	if q.Reference == "" {
		q.Reference = r.Payable()
	}
	if issue.KeyKnownSince != 0 {
		q.Since = min(r.Created, issue.KeyKnownSince).Time()
	}
	if asked := issue.Call.Amount; asked != nil {
		q.Currency = asked.Currency
	}
	return q
}

// Lookup asks the providers about payouts, and records nothing. Payouts of one
// action share the provider's listings.
func (rec *Recorder) Lookup(ctx context.Context, records []*payout.Record) []Observation {
	return rec.lookup(ctx, records, false)
}

// LookupOwn is Lookup, but reads only the payment itself where its reference is known.
// That takes one request, however long the listing since the send has grown.
func (rec *Recorder) LookupOwn(ctx context.Context, records []*payout.Record) []Observation {
	return rec.lookup(ctx, records, true)
}

func (rec *Recorder) lookup(ctx context.Context, records []*payout.Record, direct bool) []Observation {
	type group struct{ provider, action string }
	seen := make([]Observation, len(records))
	members := map[group][]int{}
	var groups []group
	for i, r := range records {
		seen[i].Result = NoLookup
		if !rec.providers.TermsOf(r).HasLookup {
			continue
		}
		g := group{r.Issue.Call.Provider, r.Issue.Call.Action}
		if members[g] == nil {
			groups = append(groups, g)
		}
		members[g] = append(members[g], i)
	}
	for _, g := range groups {
		queries := make([]provider.Query, len(members[g]))
		for j, i := range members[g] {
			queries[j] = Query(records[i])
			if r := records[i]; direct && r.Reference() != "" && !r.Unproved() && rec.providers[g.provider].Profile().Spec.Action(g.action).Lookup.ByReference != "" {
				queries[j].Since = time.Time{} // as for a payout that is too old to be listed
			}
			if traits, _ := rec.providers[g.provider].Profile().Traits(g.action); traits.KeyIsObject && records[i].State.Free() {
				// A record of version 1 does not name what its failure left payable.
				queries[j].Reference = records[i].Issue.Call.Key
			}
		}
		ctx, span := tracing.Start(ctx, "lookup")
		for j, finding := range rec.providers[g.provider].Lookup(ctx, g.action, queries) {
			rec.lookBeside(ctx, records[members[g][j]], queries[j], &finding)
			finding.Items = slices.DeleteFunc(finding.Items, func(item payout.Item) bool { return rec.namesAnother(records[members[g][j]], &item) })
			o := observationOf(finding)
			// A payable object may be older than the payout, and so not in its listing.
			rec.LookupReferences(ctx, records[members[g][j]], &o, records[members[g][j]].Payable())
			seen[members[g][j]] = o
			rec.metrics.Lookup(g.provider, o.Result)
		}
		rec.findLostBatches(ctx, rec.providers[g.provider], g.action, records, seen, members[g])
		result := seen[members[g][0]].Result
		span.End(result == LookupFailed, "provider", g.provider, "result", result)
	}
	return seen
}

// LookupReferences adds to an observation the payments that references name, where the
// lookup did not show them. One that is not the payout's goes to Strangers.
func (rec *Recorder) LookupReferences(ctx context.Context, r *payout.Record, o *Observation, references ...string) {
	call := &r.Issue.Call
	up := rec.providers[call.Provider]
	for _, reference := range references {
		if up == nil || reference == "" || slices.ContainsFunc(o.Items, func(item payout.Item) bool { return item.Named(reference) }) {
			continue
		}
		query := Query(r)
		query.Reference = reference
		item, err := up.Inspect(ctx, call.Action, query)
		switch {
		case errors.Is(err, provider.ErrNoSuchPayment) || errors.Is(err, provider.ErrNoLookup):
		case err != nil:
			o.Err = cmp.Or(o.Err, err)
		case rec.namesAnother(r, &item):
			o.Strangers = append(o.Strangers, fmt.Sprintf("the payment of payout %q", item.ID))
		case !r.Vouches(&item) && (item.ID == "" || item.LooseID) && item.Contradicts(call):
			o.Strangers = append(o.Strangers, "a payment of another amount, or to another recipient")
		default:
			o.Result, o.Items = Found, append(o.Items, item)
		}
	}
}

// listedAfterSend bounds the search for a send's payment. On a busy account,
// the listing up to now grows too long to be read, and the failure would never count.
const listedAfterSend = 24 * time.Hour

// lookBeside adds the listing to a read by reference that shows the end of an assumed payment.
// That may have been a payment by hand, unless it has the send's key, and its failure must not hide the real one.
func (rec *Recorder) lookBeside(ctx context.Context, r *payout.Record, asked provider.Query, found *provider.Finding) {
	ended := func(item payout.Item) bool {
		return item.Named(r.Reference()) && !item.Live() && (item.Key == "" || item.Key != r.Issue.ProviderKey)
	}
	if !r.Issue.Assumed || r.Issue.LastSend == 0 || r.State.Free() || found.Err != nil || !slices.ContainsFunc(found.Items, ended) {
		return
	}
	up, action, listing := rec.providers[r.Issue.Call.Provider], r.Issue.Call.Action, Query(r)
	listing.Reference = ""
	if name := up.Reading(action, listing); name == "" || name == up.Reading(action, asked) {
		return
	}
	if until := r.Issue.LastSend.Add(listedAfterSend).Time(); until.Before(time.Now()) { // a provider may refuse a future date
		listing.Until = until
	}
	listed := up.Lookup(ctx, action, []provider.Query{listing})[0]
	found.Err = listed.Err
	found.Items = append(found.Items, slices.DeleteFunc(listed.Items, func(item payout.Item) bool { return item.Named(r.Reference()) })...)
}

// namesAnother reports whether an item is another payout's. A lookup also
// returns what only shares a key or a reference, or an id in another letter case.
func (rec *Recorder) namesAnother(r *payout.Record, item *payout.Item) bool {
	if item.ID == "" || item.LooseID || r.Lock.Kind() == profile.KindReversal || r.Vouches(item) {
		return false
	}
	return rec.ledger.Lock(r.Lock.Kind(), item.ID) != r.Lock
}

func observationOf(f provider.Finding) Observation {
	switch {
	case errors.Is(f.Err, provider.ErrNoLookup):
		return Observation{Result: NoLookup}
	case f.Err != nil:
		// A partial listing could show a failure and miss a payment, so only its
		// live items count.
		f.Items = slices.DeleteFunc(f.Items, func(item payout.Item) bool { return !item.Live() })
		if len(f.Items) == 0 {
			return Observation{Result: LookupFailed, Err: f.Err}
		}
	case len(f.Items) == 0:
		return Observation{Result: NotFound}
	}
	return Observation{Result: Found, Items: f.Items, Err: f.Err, reply: f.Reply}
}
