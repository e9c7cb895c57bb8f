package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/payonce/payonce/internal/desk"
	"github.com/payonce/payonce/internal/login"
	"github.com/payonce/payonce/internal/payout"
)

var errUnpinned = desk.Errorf(desk.Invalid, "the form does not say which version you saw; reload the page")

func refOf(query url.Values) desk.Ref { return desk.Ref{ID: query.Get("id"), Kind: query.Get("kind")} }

func refQuery(ref desk.Ref) url.Values { return url.Values{"id": {ref.ID}, "kind": {ref.Kind}} }

// payoutPath keeps the id in the query, where no browser tidies dots and slashes.
func payoutPath(ref desk.Ref) string { return "/payout?" + refQuery(ref).Encode() }

// A quiet period keeps a payout from being written off while its request may still arrive.
type quiet struct {
	Period, Left time.Duration
	Until        time.Time
}

// quiet returns nil unless the payout is in its quiet period.
func (c *Console) quiet(p *desk.Payout) *quiet {
	provider := c.Config.Providers[p.Provider]
	if provider == nil || p.LastSend.IsZero() {
		return nil
	}
	until := p.LastSend.Add(provider.QuietPeriod)
	if left := until.Sub(c.Now()); left > 0 {
		return &quiet{provider.QuietPeriod, left, until}
	}
	return nil
}

type payoutPage struct {
	*desk.Detail
	Timeline *timeline
	Quiet    *quiet
	Batch    *desk.Batch
	// Stuck asks for an outcome; Correctable only permits one.
	Stuck, Correctable bool
	ApprovedByMe       bool
	Approved           bool
}

// IsDuplicate reports whether one of the provider's payments is a second one.
func (p *payoutPage) IsDuplicate(reference string) bool {
	return slices.ContainsFunc(p.Duplicates, func(d desk.Duplicate) bool { return d.Reference == reference })
}

// OwnName and NameOf say which payment a form is about.
func (*payoutPage) OwnName() string { return payout.OwnPayment }

func (*payoutPage) NameOf(d desk.Duplicate) string {
	return cmp.Or(d.Reference, payout.UnnamedDuplicate)
}

// ShownLive reports whether the provider shows money that may be out.
func (p *payoutPage) ShownLive() bool {
	return p.AtProvider != nil && slices.ContainsFunc(p.AtProvider.Items, func(i payout.Item) bool { return i.Status != payout.StatusFailed })
}

func (c *Console) payout(w http.ResponseWriter, r *http.Request) { c.drawPayout(w, r, nil) }

func (c *Console) drawPayout(w http.ResponseWriter, r *http.Request, failed error) {
	detail, err := c.Desk.Show(r.Context(), refOf(r.URL.Query()), true)
	if err != nil {
		c.fail(w, r, cmp.Or(failed, err))
		return
	}
	ref := desk.Ref{ID: detail.ID, Kind: detail.Kind}
	p := &payoutPage{
		Detail: detail, Timeline: c.timeline(r, ref), Quiet: c.quiet(&detail.Payout), Stuck: isStuck(detail.State),
		Correctable: detail.State != payout.InFlight && !isStuck(detail.State),
	}
	if q := detail.Request; q != nil {
		p.ApprovedByMe, p.Approved = slices.Contains(q.ApprovedBy, login.SessionOf(r).Name), len(q.ApprovedBy) >= q.Approvers
		if q.InBatch && !q.Rejected {
			// Without it, the page still offers to answer for this one payout.
			p.Batch, _ = c.Desk.Batch(r.Context(), ref)
		}
	}
	c.draw(w, r, view{Template: "payout", Section: "payouts", Title: detail.ID, Data: p, Failed: failed})
}

func (c *Console) actOnPayout(w http.ResponseWriter, r *http.Request) {
	ref := refOf(r.URL.Query())
	if err := c.act(r.Context(), ref, r.PostForm); err != nil {
		c.drawPayout(w, r, err)
		return
	}
	done(w, r, payoutPath(ref), r.PostForm.Get("do"))
}

func asksProviderBack(form url.Values) bool {
	return form.Get("do") == "reverse" && form.Get("step") == ""
}

func (c *Console) act(ctx context.Context, ref desk.Ref, form url.Values) (err error) {
	answer := desk.Answer{Ref: ref, Reason: form.Get("reason"), IfVersion: form.Get("version")}
	if answer.IfVersion == "" {
		return errUnpinned
	}
	switch form.Get("do") {
	case "approve":
		_, err = c.Desk.Approve(ctx, answer)
	case "reject":
		_, err = c.Desk.Reject(ctx, answer)
	case "approve-batch":
		_, err = c.Desk.ApproveBatch(ctx, answer)
	case "reject-batch":
		_, err = c.Desk.RejectBatch(ctx, answer)
	case "check":
		_, err = c.Desk.Check(ctx, ref)
	case "resolve":
		_, err = c.Desk.Resolve(ctx, desk.Resolution{
			Ref: ref, As: payout.State(form.Get("as")), Reason: answer.Reason, Reference: form.Get("reference"), IfVersion: answer.IfVersion,
		})
	case "reverse":
		if !form.Has("step") {
			return desk.Errorf(desk.Invalid, "choose what to do about the payment")
		}
		_, err = c.Desk.Reverse(ctx, desk.Reversal{
			Ref: ref, Reference: form.Get("payment"), Step: desk.Step(form.Get("step")), Owner: form.Get("owner"), Reason: answer.Reason, IfVersion: answer.IfVersion,
		})
	default:
		err = desk.Errorf(desk.Invalid, "the form names no action; use one of its buttons")
	}
	return err
}
