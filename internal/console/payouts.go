package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/desk"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/render"
)

const (
	pageRows = 50
	lastPage = desk.MaxLimit / pageRows
)

var filterFields = []string{"q", "state", "provider", "agent", "from", "to"}

// filtersOf returns the fields of the filter form that are filled in.
func filtersOf(r *http.Request) url.Values {
	filters := url.Values{}
	for _, name := range filterFields {
		if value := strings.TrimSpace(r.URL.Query().Get(name)); value != "" {
			filters.Set(name, value)
		}
	}
	return filters
}

// periodOf reads the dates from and to, both days included. Either may be empty.
func periodOf(form url.Values) (since, until time.Time, err error) {
	for name, bound := range map[string]*time.Time{"from": &since, "to": &until} {
		if *bound, err = time.Parse(time.DateOnly, form.Get(name)); err != nil && form.Get(name) != "" {
			return since, until, desk.Errorf(desk.Invalid, "%.40q is not a date such as 2026-01-31", form.Get(name))
		}
	}
	if form.Get("to") != "" {
		until = until.Add(day)
	}
	return since, until, nil
}

// each visits the payouts that pass the filters, in no set order.
func (c *Console) each(ctx context.Context, filters url.Values, visit func(desk.Payout) error) error {
	f := desk.Filter{Provider: filters.Get("provider"), Agent: filters.Get("agent")}
	if state := filters.Get("state"); state != "" {
		f.States = []payout.State{payout.State(state)}
	}
	var err error
	if f.Since, f.Until, err = periodOf(filters); err != nil {
		return err
	}
	sought := payout.Normalize(filters.Get("q"), false)
	holds := func(field string) bool { return strings.Contains(payout.Normalize(field, false), sought) }
	return c.Desk.List(ctx, f, func(p desk.Payout) error {
		if sought == "" || holds(p.ID) || holds(p.Recipient) || holds(p.Reference) || sought == p.Amount {
			return visit(p)
		}
		return nil
	})
}

type payoutsPage struct {
	Filters           url.Values
	States            []payout.State
	Rows              []desk.Payout
	Totals            []desk.Total
	Count, First, End int
	// These are paths; Newer and Older may be empty.
	CSV, Newer, Older string
}

// newest cuts a list down to its n newest payouts, in that order.
func newest(list []desk.Payout, n int) []desk.Payout {
	slices.SortFunc(list, func(a, b desk.Payout) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.ID, a.ID), cmp.Compare(b.Kind, a.Kind))
	})
	return list[:min(n, len(list))]
}

func (c *Console) payouts(w http.ResponseWriter, r *http.Request) {
	number, _ := strconv.Atoi(r.URL.Query().Get("page"))
	number = min(max(number, 1), lastPage)
	p, keep := &payoutsPage{Filters: filtersOf(r), States: payout.States}, number*pageRows
	var tally desk.Tally
	err := c.each(r.Context(), p.Filters, func(found desk.Payout) error {
		p.Count++
		tally.Add(&found)
		if p.Rows = append(p.Rows, found); len(p.Rows) > 2*keep {
			p.Rows = newest(p.Rows, keep)
		}
		return nil
	})
	if err != nil {
		c.fail(w, r, err)
		return
	}
	number = min(number, max(p.Count-1, 0)/pageRows+1)
	p.Rows = newest(p.Rows, keep)[(number-1)*pageRows:]
	p.Totals, p.First, p.End = tally.Totals(), (number-1)*pageRows+1, (number-1)*pageRows+len(p.Rows)
	p.CSV = "/payouts.csv?" + p.Filters.Encode()
	pagePath := func(n int) string { return "/payouts?" + p.Filters.Encode() + "&page=" + strconv.Itoa(n) }
	if number > 1 {
		p.Newer = pagePath(number - 1)
	}
	if p.End < p.Count && number < lastPage {
		p.Older = pagePath(number + 1)
	}
	c.draw(w, r, view{Template: "payouts", Title: "Payouts", Data: p})
}

// A download knows whether it has begun, after which no error page can replace it.
type download struct {
	http.ResponseWriter
	begun bool
}

func (d *download) Write(data []byte) (int, error) {
	if !d.begun {
		d.Header().Set("Content-Type", "text/csv; charset=utf-8")
		d.Header().Set("Content-Disposition", `attachment; filename="payouts.csv"`)
		d.begun = true
	}
	return d.ResponseWriter.Write(data)
}

func (c *Console) payoutsCSV(w http.ResponseWriter, r *http.Request) {
	file := &download{ResponseWriter: w}
	listing := render.Listing{Format: render.AsCSV(file)}
	err := c.each(r.Context(), filtersOf(r), listing.Add)
	if err == nil {
		err = listing.Close()
	}
	switch {
	case err != nil && file.begun:
		// Breaking the connection keeps a part from being saved as the whole.
		c.Log.Warn("an export was cut short", "error", err)
		panic(http.ErrAbortHandler)
	case err != nil:
		c.fail(w, r, err)
	}
}
