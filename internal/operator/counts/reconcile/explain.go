package reconcile

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// findGaps denies a match to evidence that may not show every payment.
func (r *run) findGaps() {
	report := r.report
	if n := report.LeftOut[outUnlisted]; n > 0 {
		report.doubt("the profile has no listing for %d of the payouts; count them from a statement (--statement FILE)", n)
	}
	if n := report.LeftOut[outUndated]; n > 0 {
		report.doubt("%d of the payments are unknown to payonce, and the %s gives no date to place them in or out of the period; count without a period to see them",
			n, report.Source)
	}
	if row := r.join.strayReturn; row > 0 {
		report.doubt("row %d is a return, and does not show of which payment; give it its payment's id, or remove it if that was no payout", row)
	}
	if r.undirected > 0 && report.Match {
		report.doubt("the file does not show whether the money of row %d went out or came in; if every row went out, "+
			"state that money going out is positive (--outgoing positive), or else name the column that shows it (--column direction=Header)", r.undirected)
	}
	if r.unproved > 0 && report.Match {
		report.doubt("row %d names a payout that has not settled, but shows neither its recipient, its key nor its provider id, so it may be a payment to someone else; "+
			"settle the payout first (payonce payouts check, payonce payouts resolve, or --apply)", r.unproved)
	}
}

func (r *run) explain() {
	note := func(format string, args ...any) {
		r.report.Notes = append(r.report.Notes, fmt.Sprintf(format, args...))
	}
	for _, kind := range slices.Sorted(maps.Keys(r.otherKinds)) {
		note("what was sent to this provider with the kind %s is not counted here; count it by itself (--kind %[1]s)", kind)
	}
	if kinds := r.kindsInFile(); kinds != "" && r.report.Effects == 0 {
		note("the statement has no payment of the kind %s, but has rows of the kind %s (--kind KIND)", r.Kind, kinds)
	}
	if !r.hasPeriod() && !r.span[0].IsZero() && r.report.Counts[Missing] > 0 {
		note("the statement runs from %s to %s; set a period (--since, --until) to leave out the payouts of other days",
			r.span[0].Format(time.DateOnly), r.span[1].Format(time.DateOnly))
	}
	if r.pending > 0 {
		note("%d of the effects are still pending at the provider", r.pending)
	}
	if r.untold > 0 {
		note("the recipients of %d payouts were not compared, since one side has a name, an account number or an address where the other has an id", r.untold)
	}
	if slices.ContainsFunc(r.report.Bypassed, func(f Finding) bool { return f.ID != "" }) {
		note(`if payments were made before payonce was installed, have them imported (payonce payouts import)`)
	}
}
