package console

import (
	"errors"
	"net/http"

	"github.com/payonce/payonce/internal/admin"
	"github.com/payonce/payonce/internal/desk"
)

// A problem is an error as a person sees it.
type problem struct {
	Heading, Message string
	status           int
}

func (c *Console) describe(r *http.Request, err error) *problem {
	posted := r.Method == http.MethodPost
	if turnedDown, ok := errors.AsType[*desk.Error](err); ok {
		p := &problem{"This cannot be shown", withoutFlags(turnedDown.Message), admin.StatusOf(turnedDown.Code)}
		if posted {
			p.Heading = "Nothing was changed"
		}
		if asksProviderBack(r.PostForm) && turnedDown.Code == desk.Refused {
			// The reversal may have left, and only its answer be missing.
			p.Heading = "The payment is not known to be back"
		}
		return p
	}
	c.Log.Error("a console request failed", "route", r.Pattern, "error", err)
	p := &problem{"payonce cannot answer just now", err.Error(), http.StatusServiceUnavailable}
	if posted {
		// A commit that failed may still have been written.
		p.Heading = "This may not have been stored. Look again before you repeat it"
	}
	return p
}

// fail shows an error in place of a page.
func (c *Console) fail(w http.ResponseWriter, r *http.Request, err error) {
	c.draw(w, r, view{Template: "error", Title: "Something is wrong", Failed: err})
}

func (c *Console) notFound(w http.ResponseWriter, r *http.Request) {
	c.fail(w, r, desk.Errorf(desk.NotFound, "the console has no such page"))
}
