package halts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/ledger/index"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/search"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/x/text"
)

const (
	// A search for names is short, since a halt waits for it.
	offerTime  = 500 * time.Millisecond
	indexTime  = time.Second
	doubtTime  = 3 * time.Second
	maxOffered = 2000
)

// Names are agents and recipients that the ledger knows.
type Names struct{ Agents, Recipients []string }

// A Doubt is a name in a scope for which no payout or intent was found.
type Doubt struct {
	Field   string `json:"field"` // agent or recipient
	Name    string `json:"name"`
	Closest string `json:"closest,omitempty"`
	// Partial means that time ran out before all records were read.
	Partial bool `json:"partial,omitempty"`
}

var errEnough = errors.New("enough has been read")

// eachName visits the names of payouts and intents, until visit has had enough
// or the time is up. It reports whether it saw them all.
func (svc *Service) eachName(ctx context.Context, limit time.Duration, visit func(agent, recipient string) (enough bool)) (all bool, _ error) {
	end := time.Now().Add(limit)
	see := func(agent, recipient string) error {
		if visit(agent, recipient) || time.Now().After(end) {
			return errEnough
		}
		return nil
	}
	err := see(svc.agent, "")
	if err == nil {
		err = svc.ledger.EachPayout(ctx, func(s ledger.Stored) error { return see(s.Latest().Agent, s.Latest().Recipient) })
	}
	if err == nil {
		err = svc.ledger.EachIntent(ctx, "", func(_ payout.Lock, i *ledger.Intent) error { return see("", i.Recipient) })
	}
	if errors.Is(err, errEnough) {
		return false, nil
	}
	return err == nil, err
}

// Names returns names to offer a person, sorted. A large ledger has more.
func (svc *Service) Names(ctx context.Context, actor operator.Actor) (Names, error) {
	if err := actor.Need(operator.Viewer); err != nil {
		return Names{}, err
	}
	agents, recipients := map[string]bool{"": true}, map[string]bool{"": true}
	_, err := svc.eachName(ctx, offerTime, func(agent, recipient string) bool {
		agents[agent], recipients[recipient] = true, true
		return len(recipients) > maxOffered
	})
	return Names{slices.Sorted(maps.Keys(agents))[1:], slices.Sorted(maps.Keys(recipients))[1:]}, err
}

// Doubts returns the names of a scope that may be misspelt. A halt of such a
// name looks like protection, and stops nothing.
func (svc *Service) Doubts(ctx context.Context, actor operator.Actor, scope Scope) ([]Doubt, error) {
	if err := actor.Need(operator.Viewer); err != nil {
		return nil, err
	}
	if err := scope.check(); err != nil {
		return nil, err
	}
	sought, err := search.NewRecipient(ctx, svc.ledger, scope.Recipient)
	if err != nil {
		return nil, err
	}
	clears := func(doubt Doubt, agent, recipient string) bool {
		return doubt.Name == "" || operator.SameName(doubt.Name, doubt.pick(agent, recipient)) || doubt.Field == "recipient" && sought.SharesToken(recipient)
	}
	doubts := []Doubt{}
	for _, doubt := range []Doubt{{Field: "agent", Name: scope.Agent}, {Field: "recipient", Name: scope.Recipient}} {
		if clears(doubt, svc.agent, "") {
			continue
		}
		tags := sought.Tags()
		if doubt.Field == "agent" {
			tags = []index.Tag{index.Agent(doubt.Name)}
		}
		found, err := svc.isIndexed(ctx, tags, func(agent, recipient string) bool { return clears(doubt, agent, recipient) })
		if doubt.Partial = err != nil; !found {
			doubts = append(doubts, doubt)
		}
	}
	// The scan finds the closest names, and answers while the index cannot.
	all, err := svc.eachName(ctx, doubtTime, func(agent, recipient string) bool {
		doubts = slices.DeleteFunc(doubts, func(doubt Doubt) bool { return clears(doubt, agent, recipient) })
		for i := range doubts {
			doubt := &doubts[i]
			doubt.Closest = text.Closest(doubt.Name, []string{doubt.Closest, doubt.pick(agent, recipient)})
		}
		return len(doubts) == 0
	})
	for i := range doubts {
		doubts[i].Partial = doubts[i].Partial && !all
	}
	return doubts, err
}

// isIndexed reports whether the index shows a payout or intent with one of the tags, and with names that fit.
func (svc *Service) isIndexed(ctx context.Context, tags []index.Tag, fit func(agent, recipient string) bool) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, indexTime)
	defer cancel()
	see := func(agent, recipient string) error {
		if fit(agent, recipient) {
			return errEnough
		}
		return nil
	}
	query := index.Query{Page: 1}
	query.Require(tags...)
	err := index.Payouts(ctx, svc.ledger.Store, query, func(s ledger.Stored) error { return see(s.Latest().Agent, s.Latest().Recipient) })
	if err == nil {
		err = index.Intents(ctx, svc.ledger.Store, query, func(_ payout.Lock, i *ledger.Intent) error { return see("", i.Recipient) })
	}
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}

func (d Doubt) pick(agent, recipient string) string {
	if d.Field == "agent" {
		return agent
	}
	return recipient
}

// Warning says in a sentence or two that a name may be misspelt.
func (d Doubt) Warning() string {
	sentence := fmt.Sprintf("No payout or intent has the %s %q.", d.Field, d.Name)
	if d.Partial {
		sentence = fmt.Sprintf("A short search found no payout or intent with the %s %q.", d.Field, d.Name)
	}
	if d.Closest != "" {
		sentence += fmt.Sprintf(" Did you mean %q?", d.Closest)
	}
	return sentence
}
