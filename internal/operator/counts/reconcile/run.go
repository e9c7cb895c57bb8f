package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/evidence"
	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/provider/profile"
	"github.com/payonce/payonce/internal/provider/upstream"
)

// A Job is one reconciliation of one kind of payout at one provider.
type Job struct {
	Ledger       *ledger.Ledger
	Providers    upstream.Set
	Recorder     *evidence.Recorder
	Provider     *upstream.Provider
	Kind         string
	Basis        string // empty: intents, if any of the kind is registered
	Since, Until time.Time
	// Statement, if set, stands in for the provider's listing.
	Statement Rows
	File      Origin // its Provider is set only if that may be another
	OwnExport bool   // the file is in a layout of this very provider
	// DryRun reports what applying the evidence would change, as if it had.
	DryRun bool
	// Previewed, if set, is the Version of a dry run. No other changes are applied.
	Previewed string

	// Authorize, if set, has the evidence applied. It is called with the
	// payouts that are about to be changed, and an error stops that.
	Authorize func(context.Context, []*payout.Record) error
	// Found, if set, hears of every finding, however many there are.
	Found    func(*Finding) error
	Progress Progress
}

// Progress hears how far a step has come. total is 0 where it is not known.
type Progress func(step string, done, total int64)

const progressEvery = 4096

// Step returns a function to call for each unit of a step's work.
func (p Progress) Step(name string, total int64) func() {
	var done int64
	return func() {
		if done++; p != nil && done%progressEvery == 0 {
			p(name, done, total)
		}
	}
}

type run struct {
	Job
	actions []*profile.Action // those of the kind
	join    join
	report  *Report

	otherKinds map[string]bool // that were sent to the provider
	rowKinds   map[string]bool // the other kinds in the statement, and whether the profile has them
	anyKnown   bool            // the ledger has an intent or a payout of the kind
	accounts   map[string]map[string]string
	used       map[string]bool // actions by which payouts of the kind were sent
	partial    bool            // the listing may have more than was read
	unlisted   map[string]bool // actions whose payments the listing cannot show
	undated    bool            // the evidence may reach beyond the period
	span       [2]time.Time    // of the statement's dates

	planned          payout.Digest // of the changes so far
	waiting          []*group      // those to look at again before they are reported
	intents, effects Sums
	pending, untold  int64 // effects that are not final, and whose recipients cannot be compared
	undirected       int   // a counted row that could be money coming in
	unproved         int   // one that may not be the payment of its payout, which is in doubt
}

func (r *run) progress(step string, total int64) func() { return r.Progress.Step(step, total) }

func newRun(ctx context.Context, job Job) (*run, error) {
	status, err := job.Ledger.Status(ctx)
	r := &run{
		Job: job, report: newReport(), intents: Sums{}, effects: Sums{},
		accounts: map[string]map[string]string{"": nil}, unlisted: map[string]bool{}, otherKinds: map[string]bool{}, rowKinds: map[string]bool{},
		used: map[string]bool{},
	}
	r.join = join{kind: job.Kind, caseSensitive: status.CaseSensitive, leftOut: r.report.LeftOut}
	for _, name := range job.Provider.Profile().Actions() {
		if action := job.Provider.Profile().Spec.Actions[name]; slices.Contains(action.Kinds(), job.Kind) {
			r.actions = append(r.actions, action)
		}
	}
	return r, err
}

// Run reconciles. It applies nothing before it has read all of the evidence.
func Run(ctx context.Context, job Job) (*Report, error) {
	r, err := newRun(ctx, job)
	if err != nil {
		return nil, err
	}
	defer r.join.close()
	report := r.report
	report.At = job.Ledger.Now().Time()
	if err := r.copyLedger(ctx); err != nil {
		return nil, err
	}
	if job.Statement != nil {
		report.Source, err = FromStatement, r.readStatement()
	} else {
		report.Source, err = FromListing, r.readListing(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := r.tie(ctx); err != nil {
		return nil, err
	}
	if err := r.checkPlans(ctx); err != nil {
		return nil, err
	}
	if err := r.join.groups(ctx, r.progress("comparing", r.join.byLock.Len()), func(g *group) error { return r.take(ctx, g) }); err != nil {
		return nil, err
	}
	if err := r.finishWaiting(ctx); err != nil {
		return nil, err
	}
	report.Provider, report.Kind, report.Basis, report.Since, report.Until = job.Provider.Name(), job.Kind, r.Basis, job.Since, job.Until
	report.Totals = totals(r.intents, r.effects)
	if job.DryRun {
		report.Version = versionOf(r.planned)
	}
	r.findGaps()
	r.explain()
	return report, nil
}

// tie finds each effect's payout.
func (r *run) tie(ctx context.Context) error {
	if err := r.join.tieByKey(ctx); err != nil {
		return err
	}
	if err := r.join.tieByReference(ctx, r.progress("matching", r.join.byReference.Len())); err != nil {
		return err
	}
	return r.checkOrigin()
}

// payoutsPerCommit keeps a commit short, and its conflicts cheap.
const payoutsPerCommit = 200

func (r *run) take(ctx context.Context, g *group) error {
	v := r.judge(g, g.record)
	if !v.mayChange() {
		return r.enter(g, v)
	}
	if r.waiting = append(r.waiting, g); len(r.waiting) < payoutsPerCommit {
		return nil
	}
	return r.finishWaiting(ctx)
}

// finishWaiting applies the evidence if asked to, and then judges each group
// by its record as it is now: payouts go on while a reconciliation runs.
func (r *run) finishWaiting(ctx context.Context) error {
	groups := r.waiting
	r.waiting = nil
	plans := make([]plan, len(groups))
	locks := make([]payout.Lock, len(groups))
	for i, g := range groups {
		plans[i], locks[i] = r.plan(g), g.lock
		r.planned = withPlan(r.planned, g, plans[i])
	}
	if err := r.apply(ctx, groups, plans); err != nil {
		return err
	}
	current, err := r.Ledger.Payouts(ctx, locks...)
	if err != nil {
		return err
	}
	for i, g := range groups {
		now := current[i].Record
		if now.State == payout.New {
			now = nil
		}
		v := r.judge(g, now)
		r.annotate(g, now, plans[i], &v)
		if err := r.enter(g, v); err != nil {
			return err
		}
	}
	return nil
}

// enter adds a judged group to the report.
func (r *run) enter(g *group, v verdict) error {
	if v.leftOut != "" && len(g.outside) == 0 { // those were counted
		r.report.LeftOut[v.leftOut]++
	}
	if v.untold {
		r.untold++
	}
	if v.approved {
		r.report.Intents++
		r.intents.Add(v.amount)
	}
	if v.leftOut == "" {
		r.report.Effects += g.count()
		if r.undirected == 0 {
			r.undirected = r.possibleCredit(g)
		}
		if r.unproved == 0 {
			r.unproved = r.unprovedRow(g, v.record)
		}
		for i := range g.live {
			if r.effects.Add(g.live[i].Amount); g.live[i].Status == payout.StatusPending {
				r.pending++
			}
		}
		for currency, minor := range g.surplus {
			r.effects.add(currency, minor)
		}
	}
	for i := range v.findings {
		if r.report.add(&v.findings[i]); r.Found != nil {
			if err := r.Found(&v.findings[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
