package console

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/payonce/payonce/internal/desk"
	"github.com/payonce/payonce/internal/payout"
)

type settlePage struct {
	Rows   []settleRow
	Totals []desk.Total
}

type settleRow struct {
	desk.Payout
	// Pick names the payout and, only while it is stuck, the version that is
	// being shown. So no second try can overrule an outcome that came meanwhile.
	Pick    string
	Stuck   bool
	Chosen  bool
	Typed   string // the reference
	Refusal string
	Quiet   *quiet
}

// settle has two steps: the chosen payouts are shown, and then settled all or none.
func (c *Console) settle(w http.ResponseWriter, r *http.Request) {
	form := r.PostForm
	picks, confirmed := form["pick"], form.Has("confirm")
	if form.Has("all") || confirmed {
		picks = form["listed"]
	}
	_, err := desk.Authorize(r.Context(), desk.Operator)
	if err == nil && (len(picks) == 0 || len(picks) > tasksShown) {
		err = desk.Errorf(desk.Invalid, "tick from 1 to %d payouts first", tasksShown)
	}
	if err != nil {
		c.drawAttention(w, r, err)
		return
	}
	var refusals map[int]string
	var failed error
	if confirmed {
		clearing, err := c.resolveAll(r.Context(), form)
		switch {
		case err != nil:
			failed = err
		case !clearing.Applied:
			refusals = refusalsOf(clearing)
			failed = desk.Errorf(desk.Refused, "%d of the %d cannot be settled that way. They are unticked below, each with the cause", clearing.Refused, len(clearing.Rows))
		case clearing.Unchanged > 0:
			done(w, r, "/", "settle-some")
			return
		default:
			done(w, r, "/", "settle")
			return
		}
	}
	p, err := c.review(r.Context(), picks)
	if err != nil {
		c.fail(w, r, err)
		return
	}
	for i := range p.Rows {
		row := &p.Rows[i]
		row.Typed, row.Refusal = form.Get(referenceField(i)), refusals[i+1]
		row.Chosen = !confirmed || row.Refusal == "" && slices.Contains(form["pick"], strconv.Itoa(i))
	}
	c.draw(w, r, view{Template: "settle", Section: "attention", Title: "Settle payouts", Data: p, Failed: failed})
}

func referenceField(row int) string { return "reference" + strconv.Itoa(row) }

func (c *Console) review(ctx context.Context, picks []string) (*settlePage, error) {
	p := new(settlePage)
	var tally desk.Tally
	for _, pick := range picks {
		query, _ := url.ParseQuery(pick) // What is unreadable names no payout.
		detail, err := c.Desk.Show(ctx, refOf(query), false)
		if err != nil {
			return nil, err
		}
		pinned := refQuery(desk.Ref{ID: detail.ID, Kind: detail.Kind})
		row := settleRow{Payout: detail.Payout, Quiet: c.quiet(&detail.Payout)}
		if row.Stuck = isStuck(detail.State); row.Stuck {
			pinned.Set("version", detail.Version)
			tally.Add(&desk.Payout{AmountMinor: detail.AmountMinor, Currency: detail.Currency})
		}
		row.Pick = pinned.Encode()
		p.Rows = append(p.Rows, row)
	}
	p.Totals = tally.Totals()
	return p, nil
}

func (c *Console) resolveAll(ctx context.Context, form url.Values) (*desk.Clearing, error) {
	var rows []desk.Row
	for i, pick := range form["listed"] {
		query, _ := url.ParseQuery(pick)
		if !slices.Contains(form["pick"], strconv.Itoa(i)) {
			continue
		}
		if query.Get("version") == "" {
			return nil, errUnpinned
		}
		rows = append(rows, desk.Row{Number: i + 1, Ref: refOf(query), Previewed: query.Get("version"), Resolution: desk.Resolution{
			As: payout.State(form.Get("as")), Reason: form.Get("reason"), Reference: form.Get(referenceField(i)),
		}})
	}
	if len(rows) == 0 {
		return nil, desk.Errorf(desk.Invalid, "tick at least one payout")
	}
	return c.Desk.ResolveAll(ctx, rows, false)
}

// refusalsOf returns why rows were refused, by their number from 1.
func refusalsOf(clearing *desk.Clearing) map[int]string {
	refusals := map[int]string{}
	for _, row := range clearing.Rows {
		if row.Result == desk.RowRefused {
			refusals[row.Number] = withoutFlags(row.Message)
		}
	}
	return refusals
}
