package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/payonce/payonce/internal/desk"
)

// scopeQuery carries a scope through a form exactly, line breaks included.
func scopeQuery(s desk.Scope) string {
	return url.Values{"agent": {s.Agent}, "provider": {s.Provider}, "recipient": {s.Recipient}}.Encode()
}

func (c *Console) halts(w http.ResponseWriter, r *http.Request) { c.drawHalts(w, r, nil) }

func (c *Console) drawHalts(w http.ResponseWriter, r *http.Request, failed error) {
	c.draw(w, r, view{Template: "halts", Title: "Stop switch", Failed: failed})
}

func (c *Console) switchHalt(w http.ResponseWriter, r *http.Request) {
	form, change, note := r.PostForm, c.Desk.Halt, "halt"
	field := func(name string) string { return strings.TrimSpace(form.Get(name)) }
	if form.Has("resume") {
		halted, _ := url.ParseQuery(form.Get("resume")) // It is our own scopeQuery.
		field, change, note = halted.Get, c.Desk.Resume, "resume"
	}
	scope := desk.Scope{Agent: field("agent"), Provider: field("provider"), Recipient: field("recipient")}
	if _, err := change(r.Context(), scope, form.Get("reason")); err != nil {
		c.drawHalts(w, r, err)
		return
	}
	done(w, r, "/halts", note)
}
