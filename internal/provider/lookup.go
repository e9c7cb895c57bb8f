package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/provider/profile"
)

const (
	clockMargin        = 10 * time.Minute // by which the provider's clock may be behind
	listedFor          = 24 * time.Hour   // after this, by_reference is cheaper than the listing
	maxItemsPerPayout  = 100
	parallelReads      = 8
	maxFailuresInARow  = 2 * parallelReads // then the provider is taken to be down
	sharedTimeTemplate = "t"               // stands for any time, so that queries share a listing
)

// A Query asks about one payout.
type Query struct {
	ID, ProviderKey, Reference, Handle string
	Currency                           string    // assumed for an item that shows an amount without one
	Since                              time.Time // the payout's first send ever
	Until                              time.Time // where a listing by time ends; zero for now
	Account, Hints                     map[string]string
}

func (q *Query) value(name string) string {
	switch name {
	case profile.VarIdentity:
		return q.ID
	case profile.VarKey:
		return q.ProviderKey
	case profile.VarReference:
		return q.Reference
	case profile.VarHandle:
		return q.Handle
	}
	return q.Hints[name]
}

func (q *Query) reading(spec *profile.Spec, action *profile.Action) itemReader {
	return itemReader{spec: spec, action: action, shape: &action.Lookup.Shape, hints: q.Hints, account: q.Account, currency: q.Currency}
}

// A Finding answers a Query. No items and no error means "not found", which is not "failed".
type Finding struct {
	// Items are all that show the payout's identity in any letter case, its key
	// or its reference. They may be of any generation.
	Items []payout.Item
	// Err is set if the lookup failed or was cut short, and is ErrNoLookup if it
	// cannot be made. Items then holds what was seen until then.
	Err error

	replies map[string]*Reply // by reference; a batch's is under ""
}

// Lookup asks the provider about payouts, and returns a Finding for each.
// Queries that need the same listing or batch share one reading of it.
func (c *Client) Lookup(ctx context.Context, action string, queries []Query) []Finding {
	findings := make([]Finding, len(queries))
	searches := c.plan(c.spec.Action(action), queries, findings)
	var next, failures atomic.Int64
	work := func() {
		for i := next.Add(1) - 1; i < int64(len(searches)); i = next.Add(1) - 1 {
			if failures.Load() >= maxFailuresInARow {
				searches[i].fail(errors.New("not asked, since the provider failed many lookups in a row"))
			} else if err := searches[i].run(ctx); err == nil {
				failures.Store(0)
			} else if searches[i].fail(err); !errors.Is(err, statusError(http.StatusNotFound)) {
				failures.Add(1)
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(parallelReads, len(searches)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return findings
}

// A search is one reading of the provider, on behalf of one or more queries.
type search struct {
	client   *Client
	action   *profile.Action
	listing  *profile.Listing
	queries  []*Query
	findings []*Finding
	// The positions in queries, by what an item can be recognised by.
	byID, byKey, byReference map[string][]int
}

func (c *Client) plan(action *profile.Action, queries []Query, findings []Finding) []*search {
	var searches []*search
	shared := map[string]*search{}
	for i := range queries {
		q := &queries[i]
		listing, name := chooseListing(action, q)
		if listing == nil {
			findings[i].Err = ErrNoLookup
			continue
		}
		if shared[name] == nil {
			shared[name] = &search{client: c, action: action, listing: listing}
			searches = append(searches, shared[name])
		}
		s := shared[name]
		s.queries, s.findings = append(s.queries, q), append(s.findings, &findings[i])
	}
	// Recent payouts go first, so that the long listings of old ones cannot use up the time.
	slices.SortStableFunc(searches, func(a, b *search) int { return ageGroup(a.queries[0].Since) - ageGroup(b.queries[0].Since) })
	return searches
}

// Reading names what Lookup would read for a query. Queries with the same
// name cost no more requests than one; "" costs none.
func (c *Client) Reading(action string, q Query) string {
	_, name := chooseListing(c.spec.Action(action), &q)
	return name
}

func chooseListing(action *profile.Action, q *Query) (*profile.Listing, string) {
	if action == nil || action.Lookup == nil {
		return nil, ""
	}
	lookup := action.Lookup
	value := func(name string) string {
		if slices.Contains(profile.TimeVars, name) {
			return sharedTimeTemplate
		}
		if slices.Contains(lookup.Optional, name) {
			return "=" + q.value(name) // it only names the reading, and is never missing
		}
		return q.value(name)
	}
	listing := &lookup.Listing
	target, complete := listing.Get.URL(value)
	if !complete && lookup.Or != "" {
		listing = new(*listing)
		listing.Get = lookup.Or
		target, complete = listing.Get.URL(value)
	}
	if lookup.ByReference != "" && (!complete || time.Since(q.Since) > listedFor) {
		if direct, ok := lookup.ByReference.URL(q.value); ok {
			return &profile.Listing{Get: lookup.ByReference}, fmt.Sprintf("%s %q", direct, q.Account)
		}
	}
	if !complete {
		return nil, ""
	}
	age := 0
	if slices.ContainsFunc(listing.Get.Vars(), func(name string) bool { return slices.Contains(profile.TimeVars, name) }) {
		age = ageGroup(q.Since)
	}
	return listing, fmt.Sprintf("%s %q %d %d", target, q.Account, age, q.Until.Unix())
}

// ageGroup keeps an old payout's long listing from delaying recent ones. Each group
// reaches four times as far back as the one before.
func ageGroup(since time.Time) int {
	return (bits.Len64(uint64(max(time.Since(since)/time.Hour, 0))) + 1) / 2 //nolint:gosec // It is not negative.
}

func (s *search) fail(err error) {
	for _, finding := range s.findings {
		finding.Err = fmt.Errorf("asking %s: %w", s.client.Name(), err)
	}
}

func (s *search) run(ctx context.Context) error {
	first, lookup := s.queries[0], s.action.Lookup
	since := slices.MinFunc(s.queries, func(a, b *Query) int { return a.Since.Compare(b.Since) }).Since
	if !since.IsZero() {
		since = since.Add(-clockMargin)
	}
	s.index()
	var failedKey *string
	walk := pager{client: s.client, listing: s.listing, reference: lookup.Reference, value: first.value, account: first.Account, itemsOptional: s.action.Batch != nil}
	err := walk.run(ctx, since, first.Until, func(page any, objects []any) error {
		key := bounded(lookup.BatchKey.Text(page))
		if lookup.BatchFailed.Holds(page) {
			failedKey = &key
		}
		s.collect(objects, key)
		if walk.pages == 0 {
			s.keepBatchReply(page)
		}
		return nil
	})
	if s.listing.Items == nil && errors.Is(err, statusError(http.StatusNotFound)) {
		return nil
	}
	if err == nil && failedKey != nil {
		s.failUnlisted(*failedKey)
	}
	return err
}

// failUnlisted gives a failed item to the members of a batch that the provider turned down without listing them.
func (s *search) failUnlisted(key string) {
	for i, finding := range s.findings {
		if q := s.queries[i]; finding.Err == nil && len(finding.Items) == 0 {
			finding.Items = []payout.Item{{ID: q.ID, Key: key, Parent: q.Handle, Status: payout.StatusFailed, Detail: "the whole batch failed"}}
		}
	}
}

func (s *search) index() {
	s.byID, s.byKey, s.byReference = map[string][]int{}, map[string][]int{}, map[string][]int{}
	add := func(index map[string][]int, name string, i int) {
		if name != "" {
			index[name] = append(index[name], i)
		}
	}
	for i, q := range s.queries {
		add(s.byID, payout.Normalize(q.ID, false), i)
		add(s.byReference, q.Reference, i)
		if s.action.Batch == nil { // all members of a batch have the same key
			add(s.byKey, q.ProviderKey, i)
		}
	}
}

// owners returns the positions of the queries that an object answers.
func (s *search) owners(object any) []int {
	if s.listing.Items == nil { // the URL named this very object
		all := make([]int, len(s.queries))
		for i := range all {
			all[i] = i
		}
		return all
	}
	shape := &s.action.Lookup.Shape
	owners := slices.Concat(s.byID[payout.Normalize(shape.IdentityOf(object), false)],
		s.byKey[shape.Key.Text(object)], s.byReference[shape.Reference.Text(object)])
	slices.Sort(owners)
	return slices.Compact(owners)
}

func (s *search) collect(objects []any, batchKey string) {
	for _, object := range objects {
		if s.listing.Omits(object) {
			continue
		}
		for _, i := range s.owners(object) {
			if err := s.record(i, object, batchKey); err != nil {
				s.findings[i].Err = err
			}
		}
	}
}

func (s *search) record(i int, object any, batchKey string) error {
	q, finding := s.queries[i], s.findings[i]
	item, exists := q.reading(s.client.spec, s.action).item(object)
	item.Key = cmp.Or(item.Key, batchKey)
	if s.action.Batch != nil && slices.Contains(s.listing.Get.Vars(), profile.VarHandle) {
		item.Parent = q.Handle
	}
	// Each send stamps its object, so a failed object with no stamp is not from a send.
	foreign := item.Status == payout.StatusFailed && s.action.Stamp.Key != nil && item.Key == "" && item.Reference != q.Reference
	// An object that was there before the call looks like this while the call is on its way.
	early := item.Revivable && s.action.Object.In != "" && item.Reference != q.Reference
	switch {
	case finding.Err != nil || !exists || foreign || early:
	case s.listing.Items == nil && namesAnother(item, q.ID):
		return fmt.Errorf("the provider shows the payout %q in its place", item.ID)
	case s.listing.Items == nil && s.action.Lookup.Reference != nil && item.Reference == "":
		return errors.New("the provider's reply does not describe a payment")
	case len(finding.Items) == maxItemsPerPayout:
		return fmt.Errorf("the provider lists over %d payments for this payout", maxItemsPerPayout)
	default:
		// Pages shift while they are read, so one payment can show up twice.
		finding.Items = append(slices.DeleteFunc(finding.Items, func(held payout.Item) bool {
			return item.Reference != "" && held.Reference == item.Reference
		}), item)
		s.keepReply(finding, item.Reference, object)
	}
	return nil
}
