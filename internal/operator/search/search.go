// Package search matches payouts and intents against what a person typed.
package search

import (
	"context"
	"slices"
	"strings"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/ledger/index"
	"github.com/payonce/payonce/internal/operator/sheet"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/payout/money"
)

// A Query is ready to be tried on many records.
type Query struct {
	words    string
	numbers  []string
	isAmount func(money.Amount) bool
	// typed is the words read as a recipient. only is the one recipient to keep.
	typed, only Recipient
}

// New returns a query. words are part of an id, a recipient or a reference, or
// an amount. recipient must match in full. Either may be empty.
func New(ctx context.Context, l *ledger.Ledger, words, recipient string) (q Query, err error) {
	q = Query{words: payout.Normalize(words, false), numbers: sheet.Numbers(words), isAmount: sheet.IsAmount(words)}
	if q.typed, err = NewRecipient(ctx, l, words); err == nil {
		q.only, err = NewRecipient(ctx, l, recipient)
	}
	return q, err
}

// Indexed returns a query of the index that selects at least what this one finds.
func (q Query) Indexed() (indexed index.Query) {
	if q.only.name != "" {
		indexed.Require(q.only.Tags()...)
	}
	if q.words != "" {
		tags := q.typed.tokenTags()
		for _, number := range q.numbers {
			tags = append(tags, index.Amount(number))
		}
		indexed.Clauses = append(indexed.Clauses, index.Clause{Tags: tags, Text: q.words})
	}
	return indexed
}

// FindsIntent reports whether an intent matches.
func (q Query) FindsIntent(i *ledger.Intent) bool {
	return q.admits(i.Recipient) && (q.finds(&i.Amount, i.ID, i.Recipient) || q.typed.SharesToken(i.Recipient))
}

// FindsPayout reports whether a payout, a duplicate of it or an earlier generation matches.
func (q Query) FindsPayout(r *payout.Record) bool {
	call := r.Latest()
	if !q.admits(call.Recipient) {
		return false
	}
	return q.finds(call.Amount, r.ID, call.Recipient, r.Reference()) || q.typed.SharesToken(call.Recipient) || r.Issue != nil && q.finds(r.Issue.Differs) ||
		slices.ContainsFunc(r.Duplicates, func(e payout.Extra) bool { return q.finds(e.Amount, e.Reference) }) ||
		slices.ContainsFunc(r.Past, func(past payout.PastIssue) bool { return q.finds(nil, past.Reference) })
}

func (q Query) admits(recipient string) bool { return q.only.name == "" || q.only.is(recipient) }

func (q Query) finds(amount *money.Amount, fields ...string) bool {
	return q.words == "" || amount != nil && q.isAmount(*amount) ||
		slices.ContainsFunc(fields, func(field string) bool { return strings.Contains(payout.Normalize(field, false), q.words) })
}
