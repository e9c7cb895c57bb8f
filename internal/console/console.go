// Package console is the web page on which people answer escalations, settle
// outcomes and stop payments. It is drawn on the server and runs no script.
// It holds no rule: each action goes to the desk, which checks the role.
package console

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/payonce/payonce/internal/activity"
	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/desk"
	"github.com/payonce/payonce/internal/login"
)

//go:embed assets templates
var files embed.FS

// A Console shows one namespace.
type Console struct {
	Desk   *desk.Desk
	Config *config.Config
	Tally  *activity.Tally
	Now    func() time.Time // the ledger's clock
	Log    *slog.Logger
}

// Site returns the console, with the admin API beside it, for a login.Guard to protect.
func (c *Console) Site(api http.Handler) login.Site {
	pages := http.NewServeMux()
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /{$}":         c.attention,
		"POST /settle":     c.settle,
		"POST /batches":    c.acknowledge,
		"GET /payouts":     c.payouts,
		"GET /payouts.csv": c.payoutsCSV,
		"GET /payout":      c.payout,
		"POST /payout":     c.actOnPayout,
		"GET /counts":      c.counts,
		"POST /counts":     c.reconcile,
		"GET /decisions":   c.decisions,
		"GET /halts":       c.halts,
		"POST /halts":      c.switchHalt,
		"/":                c.notFound,
	} {
		pages.HandleFunc(pattern, handler)
	}
	return login.Site{Pages: pages, API: api, Assets: http.FileServerFS(files), Ask: c.ask}
}

// templates holds each page, parsed together with the layout and the parts.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(funcs).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // The pattern is well formed.
	pages := map[string]*template.Template{}
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
})

// A view is what a handler has to show.
type view struct {
	Template string
	Section  string // of the menu; Template if empty
	Title    string
	Data     any
	// Failed, if set, is why the form that was just sent did not succeed.
	Failed error
}

// A page is a view in its frame.
type page struct {
	view
	*login.Session
	Namespace string
	Providers []string
	Now       time.Time
	Halts     []desk.Halt
	Done      string
	Problem   *problem
	request   *http.Request
}

func (p *page) CanApprove() bool { return p.Role >= desk.Approver }
func (p *page) CanOperate() bool { return p.Role >= desk.Operator }

// Typed returns what was in a field of a form that is being shown again.
func (p *page) Typed(field string) string { return p.request.PostForm.Get(field) }

// Link returns the address of a payout's page.
func (p *page) Link(kind, id string) string { return p.Base + payoutPath(desk.Ref{ID: id, Kind: kind}) }

// About hands a part of a template the page and one more value.
func (p *page) About(subject string) map[string]any {
	return map[string]any{"Page": p, "Subject": subject}
}

// Waited says how long ago something began.
func (p *page) Waited(since time.Time) string { return duration(p.Now.Sub(since)) }

func (c *Console) draw(w http.ResponseWriter, r *http.Request, v view) {
	p := &page{
		view: v, Session: login.SessionOf(r), Namespace: c.Config.Ledger.Namespace, Providers: c.Config.ProviderNames(),
		Now: c.Now(), Done: doneNotes[r.URL.Query().Get("done")], request: r,
	}
	if p.Section == "" {
		p.Section = v.Template
	}
	// An error page needs no banner, and must not wait for the ledger again.
	if v.Template != "error" {
		var err error
		if p.Halts, err = c.Desk.Halts(r.Context()); err != nil && v.Failed == nil {
			c.fail(w, r, err)
			return
		}
	}
	status := http.StatusOK
	if v.Failed != nil {
		p.Problem = c.describe(r, v.Failed)
		status = p.Problem.status
	}
	c.write(w, status, v.Template, "layout", p)
}

func (c *Console) write(w http.ResponseWriter, status int, file, name string, data any) {
	var html bytes.Buffer
	if err := templates()[file].ExecuteTemplate(&html, name, data); err != nil {
		c.Log.Error("a console page could not be drawn", "page", file, "error", err)
		http.Error(w, "This page could not be drawn; payonce's log has the cause.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w)
}

func (c *Console) ask(w http.ResponseWriter, _ *http.Request, prompt login.Prompt) {
	c.write(w, prompt.Status, "signin", "signin", prompt)
}

// done ends a form's request on another page, so that a reload repeats nothing.
func done(w http.ResponseWriter, r *http.Request, target, note string) {
	separator := "?"
	if strings.Contains(target, "?") {
		separator = "&"
	}
	http.Redirect(w, r, login.SessionOf(r).Base+target+separator+"done="+note, http.StatusSeeOther)
}
