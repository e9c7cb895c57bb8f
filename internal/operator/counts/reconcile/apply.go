package reconcile

import (
	"context"
	"slices"

	"github.com/payonce/payonce/internal/evidence"
	"github.com/payonce/payonce/internal/payout"
)

// A plan is what the evidence proves about one payout.
type plan struct {
	items  []payout.Item // what the rules may weigh
	change string        // what they would make of it; empty if nothing
	held   string        // why some of the evidence is left to a person
	// unconfirmed is the record after the change, if the provider must bear that out first.
	unconfirmed *payout.Record
}

func (r *run) plan(g *group) (p plan) {
	then := g.record
	if then == nil || then.Issue == nil || r.whyLeftOut(g, then) != "" {
		return p
	}
	if p.held = r.whyHeld(g); p.held != "" {
		return p
	}
	stated := r.statedSide(then)
	for i := range g.live {
		item := respell(then, g.live[i].Item())
		if !stated(&g.live[i]) {
			item.Amount = nil
		}
		if other, _ := compareRecipients(&g.live[i], then.Issue.Call.Recipient, then); !other && r.Statement != nil {
			// The rules would take a name or an account number for another recipient's id.
			item.Recipient = ""
		}
		if g.live[i].OwnID {
			// Kept as the payment's id, it would make the real one look like a duplicate.
			item.Reference = then.Reference()
		}
		p.items = append(p.items, item)
	}
	for i := range g.dead {
		switch e := &g.dead[i]; {
		case !r.sentHere(then):
		case r.clears(then, e) || e.Status == payout.StatusFailed && r.provesFailure(then, e):
			p.items = append(p.items, respell(then, e.Item()))
		case g.count() == 0 && mayBePaid(then):
			p.held = "that does not prove that its latest send failed"
		}
	}
	after := then.Clone()
	after.Observe(then.Generation(), then.Attempts, p.items, r.Providers.TermsOf(then), r.Ledger.Now())
	if p.change = describeChange(then, after); p.change != "" && r.needsConfirming(g, after) {
		p.unconfirmed = after
	}
	return p
}

// whyHeld says why the rules would misread a group's live effects, if they would.
func (r *run) whyHeld(g *group) string {
	then := g.record
	reference := bare(then.Reference())
	showsOwn := func(e Effect) bool { return e.Reference == reference }
	strays := then.Strays()
	unprovedEnd := func(e Effect) bool { return isStray(then, &e) && !r.clears(then, &e) }
	switch {
	case g.count() == 0:
	case len(g.outside) > 0:
		return "its payments are not all in the period"
	case slices.ContainsFunc(g.live, func(e Effect) bool { return e.CameBack != nil }):
		return "some of it may have come back"
	case g.live[0].OwnID && (g.count() > 1 || len(g.dead) > 0 || then.Generation() > 0):
		return "the statement's ids do not tell its payments apart"
	case len(strays) > 0 && g.count() == 1 && (g.live[0].OwnID || g.live[0].Reference == ""):
		return "no id shows whether this is its own payment, or the other that was seen for it"
	case g.count() == 1 && slices.ContainsFunc(g.dead, unprovedEnd):
		// The rules would not hear of that end, and would call the stray a duplicate.
		return "another payment that was seen for it has failed or come back"
	case !r.sentHere(then):
		// Only a payout that has its own payment takes no other provider's for it.
		if reference == "" || slices.ContainsFunc(g.live, showsOwn) {
			return "its latest send went to another provider"
		}
	case g.count() > 1:
		if slices.ContainsFunc(g.live, func(e Effect) bool {
			return e.Listed != nil && e.Listed.LooseID && !showsOwn(e) && r.whyUnlike(&e, then) != ""
		}) {
			return "a payment to another recipient may only share its text"
		}
	case r.Statement != nil && reference != "" && mayBePaid(then) && !g.live[0].OwnID && !showsOwn(g.live[0]) && !slices.ContainsFunc(g.dead, showsOwn):
		// If a statement has ids of its own, every payout would raise the alarm.
		return "the statement does not show the payment that payonce knows"
	default:
		return r.whyUnlike(&g.live[0], then)
	}
	return ""
}

// whyUnlike says why a lone effect may not be what a payout's call asked for.
func (r *run) whyUnlike(e *Effect, then *payout.Record) string {
	call := &then.Issue.Call
	if other, _ := compareRecipients(e, call.Recipient, then); other && (then.State.Unresolved() || e.Reference != bare(then.Reference())) {
		return "it went to another recipient"
	}
	if r.Statement != nil && call.Amount != nil && !e.Unstated && e.Amount.Currency != call.Amount.Currency {
		return "the statement shows it in another currency"
	}
	return ""
}

func isStray(then *payout.Record, e *Effect) bool {
	return e.Reference != "" && slices.ContainsFunc(then.Strays(), func(stray string) bool { return bare(stray) == e.Reference })
}

// clears reports whether an effect proves the end of a stray. Money that came in
// does not, since which payment it takes back is a guess.
func (r *run) clears(then *payout.Record, e *Effect) bool {
	return isStray(then, e) && !e.SharedID && r.sentHere(then) && (e.Status == payout.StatusFailed || e.Item().Status == payout.StatusReversed)
}

// provesFailure reports whether a failed effect may be shown to the rules. They
// take a lone failure for the first generation's, which is sound only for
// evidence that is fresh and whole. A statement may be older than the latest
// send, and a period may have cut off the payment that followed.
func (r *run) provesFailure(then *payout.Record, e *Effect) bool {
	issue := then.Issue
	switch {
	case e.Reference != "" && !e.SharedID && e.Reference == bare(issue.Reference):
		return true
	case slices.ContainsFunc(then.Duplicates, func(x payout.Extra) bool { return e.Reference != "" && bare(x.Reference) == e.Reference }):
		return true
	case r.Statement != nil || r.hasPeriod() || r.partial:
		return e.Key != "" && e.Key == issue.ProviderKey && len(issue.Open) <= 1
	}
	// As in a lookup, a failure that lacks the stamp of every send is not ours.
	action := r.Provider.Profile().Spec.Actions[issue.Call.Action]
	return action != nil && (action.Stamp.Key == nil || e.Key != "")
}

// respell gives an item the spelling of its reference that the record has.
func respell(record *payout.Record, item payout.Item) payout.Item {
	known := append(record.References(), record.Strays()...)
	if i := slices.IndexFunc(known, func(k string) bool { return bare(k) == item.Reference }); i >= 0 {
		item.Reference = known[i]
	}
	return item
}

func outstanding(record *payout.Record) (n int) {
	for _, extra := range record.Duplicates {
		if extra.Standing.Out() {
			n++
		}
	}
	return n
}

func describeChange(before, after *payout.Record) string {
	change := ""
	if before.State != after.State {
		change = ", " + string(before.State) + " becomes " + string(after.State)
	}
	switch was, is := outstanding(before), outstanding(after); {
	case is > was:
		change += ", the duplicate alarm is raised"
	case is < was:
		change += ", a duplicate is cleared"
	case change == "" && slices.ContainsFunc(after.Strays(), func(stray string) bool { return !slices.Contains(before.Strays(), stray) }):
		change = ", a stray payment is noted"
	case change == "" && len(after.Strays()) < len(before.Strays()):
		change = ", a stray payment is cleared"
	}
	return change[min(len(change), len(", ")):]
}

// apply hands the plans to the rules that weigh a lookup.
func (r *run) apply(ctx context.Context, groups []*group, plans []plan) error {
	if r.Authorize == nil {
		return nil
	}
	r.confirm(ctx, groups, plans)
	var asked []*payout.Record
	var seen []evidence.Observation
	for i, p := range plans {
		if p.change != "" {
			asked, seen = append(asked, groups[i].record), append(seen, evidence.Observation{Result: evidence.Found, Items: p.items})
		}
	}
	if len(asked) == 0 {
		return nil
	}
	if err := r.Authorize(ctx, asked); err != nil {
		return err
	}
	return r.Recorder.Observe(ctx, asked, seen)
}

// annotate adds to a verdict what was, or could be, done about it.
func (r *run) annotate(g *group, now *payout.Record, p plan, v *verdict) {
	change := ""
	if p.change != "" && now != nil {
		change = describeChange(g.record, now)
	}
	advice, planned := "", p.change
	if p.unconfirmed != nil && p.unconfirmed.State.Free() {
		planned += ", provided that the provider shows no other payment for it"
	} else if p.unconfirmed != nil {
		planned += ", provided that the provider shows the payment as its own"
	}
	switch {
	case r.Authorize == nil && p.change != "" && change == "":
		r.report.Settleable++
		advice = "; if applied, " + planned
	case p.held != "" && p.change == "":
		advice = "; a person must settle it, since " + p.held
	}
	for i := range v.findings {
		if f := &v.findings[i]; f.Class == Duplicates || f.Class == StateDisagrees || f.Class == Unresolved {
			f.Note += advice
		}
	}
	if r.Authorize != nil && change != "" {
		v.find(Applied, "%s", change)
	} else if r.DryRun && p.change != "" && change == "" {
		v.find(Applied, "%s", planned)
	}
}
