package console_test

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/payonce/payonce/internal/auditlog/audit"
	"github.com/payonce/payonce/internal/auditlog/bundle"
	"github.com/payonce/payonce/internal/lab/standin"
	"github.com/payonce/payonce/internal/lab/standin/paypal"
	"github.com/payonce/payonce/internal/lab/standin/stripe"
	"github.com/payonce/payonce/internal/operator"
	"github.com/payonce/payonce/internal/operator/counts"
	"github.com/payonce/payonce/internal/operator/payouts"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/server/servertest"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

func work() []scene {
	return []scene{
		{"answering a seller", answeringASeller},
		{"a lookalike", aLookalike},
		{"putting a record right", puttingARecordRight},
		{"a payment that came back", aPaymentThatCameBack},
		{"stray payments", strayPayments},
		{"a statement is reviewed", aStatementIsReviewed},
		{"a statement is adjusted", aStatementIsAdjusted},
		{"all findings", allFindings},
		{"intents", uploadIntents},
		{"what became of intents", whatBecameOfIntents},
		{"decisions", decisions},
		{"an auditor's files", anAuditorsFiles},
	}
}

func rowsOf(t *testing.T, file []byte) [][]string {
	t.Helper()
	text, marked := bytes.CutPrefix(file, []byte("\ufeff"))
	if !marked {
		t.Error("Excel would not take the file for UTF-8")
	}
	return must.Get(csv.NewReader(bytes.NewReader(text)).ReadAll())
}

func (b *browser) search(field, text string) {
	b.t.Helper()
	b.press(`nav a[href$="/payouts"]`)
	b.write("[name="+field+"]", text)
	b.press(".filters button")
}

func (b *browser) uploadIntents(file string) {
	b.t.Helper()
	b.press(`nav a[href$="/intents"]`)
	b.attach("intents.csv", file)
	b.press("#upload button")
}

func (b *browser) confirm(reason string) {
	b.t.Helper()
	b.set("[name=reason]", reason)
	b.press("[name=confirm]")
}

func answeringASeller(t *testing.T, b *browser) {
	s := servertest.Start(t, servertest.Setup{Policy: servertest.AllowAll})
	const long = "3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c"
	for _, p := range []payment{{ID: "00123", Amount: 125000}, {ID: "Müller-7", Amount: 125}, {ID: long, Amount: 4000}, {ID: "other", Amount: 70000, Recipient: "acct_10"}} {
		if p.Key = fmt.Sprint(long, p.Amount); p.Recipient == "" {
			p.Recipient = "acct_1"
		}
		s.Pay(p).Want(200, payout.ReasonNew)
	}
	s.Bank.Pay(long, 3950, "USD", "acct_1")
	duplicate := must.Get(s.Admin.Check(t.Context(), operator.Ref{ID: long})).Duplicates[0].Reference
	b.enter(linkTo(t, s))
	b.sees("tbody", "39.50 USD")
	b.press("tbody a")
	b.uploadIntents("id,amount,currency,recipient\nforgotten,88.00,USD,acct_1\n")
	b.confirm("March")

	for typed, id := range map[string]string{"1,250.00": "00123", "1250": "00123", "$1,250": "00123", "1.250,00": "00123", duplicate: long, "39.50": long} {
		b.search("q", typed)
		b.sees("#list", id, "1 to 1 of 1")
	}
	b.search("q", "forgotten")
	b.press("#untried tbody a")
	b.sees("main", "no agent has tried", "88.00 USD")
	b.press(`nav a[href$="/payouts"]`)
	b.set("[name=state]", "duplicated")
	b.press(".filters button")
	b.sees("#list", long, "1 to 1 of 1")

	b.search("recipient", "acct_1")
	b.sees("#sums", "3 payouts", "1,291.25 USD", "Duplicates, not back 39.50 USD")
	b.sees("#list .duplicate", duplicate, "39.50 USD")
	b.sees("#untried", "forgotten")
	var ids []string
	rows := rowsOf(t, b.download(`a[href*=".csv"]`, "payouts.csv"))
	for _, row := range rows[1:] {
		ids = append(ids, row[0])
	}
	if want := []string{long, "Müller-7", "00123"}; !slices.Equal(ids, want) || b.text(`#list th > a`) != strings.Join(want, " ") {
		t.Errorf("the export has %q, and the list %q", ids, b.text("#list th > a"))
	}
	if got := rows[1][slices.Index(rows[0], "duplicates"):]; !slices.Equal(got[:3], []string{"1", "39.50", duplicate}) {
		t.Errorf("the export says of the duplicate %q", got)
	}
	workbook := b.download(`a[href*=".xlsx"]`, "payouts.xlsx")
	cells := must.Get(fs.ReadFile(must.Get(zip.NewReader(bytes.NewReader(workbook), int64(len(workbook)))), "xl/worksheets/sheet1.xml"))
	if !bytes.Contains(cells, []byte(">00123</t>")) || !bytes.Contains(cells, []byte("<v>1250.00</v>")) {
		t.Errorf("the id is not text, or the amount no number: %s", cells)
	}
}

func aLookalike(t *testing.T, b *browser) {
	s := servertest.Start(t, servertest.Setup{Profile: servertest.IgnoresKeys})
	s.Pay(payment{ID: "inv-1", Key: "k1", Recipient: "acct_1"}).Want(200, payout.ReasonNew)
	stuck(s, "lost", standin.LoseReply)
	b.enter(linkTo(t, s))
	for want, p := range map[string]payment{
		"inv-1 acct_1 Paid":                   {ID: "again", Recipient: "acct_1"},
		"Paid for":                            {ID: "inv_1", Recipient: "acct_2", Amount: 700},
		"lost acct_lost Needs reconciliation": {ID: "a-cent-off", Recipient: "acct_lost", Amount: 12501},
	} {
		p.Key = "key-" + p.ID
		s.Pay(p).Want(403, payout.ReasonApprovalRequired)
		b.openPayout(p.ID)
		b.sees("#lookalikes", want)
		b.sees("#answer", "expires after 60 min")
	}

	b.openPayout("a-cent-off")
	must.Get(s.Admin.Resolve(t.Context(), payouts.Resolution{Ref: operator.Ref{ID: "lost"}, As: payout.Paid, Reason: "On the statement"}))
	b.write("#answer textarea", "The first never arrived")
	b.press("[value=approve]")
	if seen := must.Get(s.Admin.Show(t.Context(), operator.Ref{ID: "a-cent-off"}, false)); seen.Request.Approved() {
		t.Error("it was approved beside a lookalike that has since been paid")
	}
	b.sees("[role=alert]", "Nothing was changed", `"lost" could be the same payment`, "has resolved it, and it is now paid")
}

func puttingARecordRight(t *testing.T, b *browser) {
	s := servertest.Start(t, servertest.Setup{})
	paidTwice(t, s)
	escalated(s, "by-hand")
	must.Get(s.Admin.Resolve(t.Context(), payouts.Resolution{Ref: operator.Ref{ID: "by-hand"}, As: payout.Paid, Reference: "cheque 71", Reason: "Paid by cheque"}))
	b.enter(linkTo(t, s))
	b.openPayout("by-hand")
	b.sees("main", "has not confirmed it")
	b.tick("#rename summary")
	b.write("#rename [name=reference]", "cheque 17")
	b.write("#rename textarea", "A typing error")
	b.press("#rename button")
	if got := s.Status("by-hand").Reference; got != "cheque 17" {
		t.Errorf("the reference is %q", got)
	}

	b.openPayout("inv-1")
	b.write("[name=owner]", "finance-oncall")
	for _, step := range []string{"requested", "abandoned", "written_off"} {
		b.tick("[name=step][value=" + step + "]")
		b.write(".reverse textarea", "The seller is gone")
		b.press("[value=reverse]")
	}
	b.sees("#timeline", "asked for a payment back", "will not come back", "wrote a duplicate off")
	b.press(`nav a[href$="/payouts"]`)
	b.sees("main", "Written off", "Duplicates, not back 99.00 USD")
	b.press(`nav a[href$="/"]`)
	b.sees("main", "All clear")
}

func aPaymentThatCameBack(t *testing.T, b *browser) {
	atPayPal, atStripe := paypal.New(paypal.Options{}), stripe.New(stripe.Options{})
	returned := servertest.Start(t, servertest.Setup{}.With("paypal", atPayPal))
	atPayPal.Outcome("a@example.com", "UNCLAIMED")
	returned.Do(t.Context(), http.MethodPost, "/v1/payments/payouts", `{"sender_batch_header":{"recipient_type":"EMAIL"},"items":[
		{"sender_item_id":"inv-1","receiver":"a@example.com","amount":{"value":"12.50","currency":"USD"}}]}`).Want(http.StatusCreated, payout.ReasonNew)
	atPayPal.Settle(atPayPal.All()[0].ID, "RETURNED")

	reversed := servertest.Start(t, servertest.Setup{}.With("stripe", atStripe))
	reversed.Do(t.Context(), http.MethodPost, "/v1/transfers", "amount=1250&currency=usd&destination=acct_1&metadata[payout_id]=inv-1",
		"Content-Type", "application/x-www-form-urlencoded", "Idempotency-Key", "k").Want(200, payout.ReasonNew)
	atStripe.ReverseInDashboard(atStripe.All()[0].ID, 1250)

	for state, s := range map[payout.State]*servertest.Stack{payout.Failed: returned, payout.Reversed: reversed} {
		must.Get(s.Admin.Check(t.Context(), operator.Ref{ID: "inv-1"}))
		b.enter(linkTo(t, s))
		b.sees(".pile", "Left unpaid 1")
		b.press("tbody a")
		b.sees("#meaning", "The recipient is not paid")
		b.write("#unpaid textarea", "The seller has new details")
		b.press("#unpaid button")
		b.press(`nav a[href$="/"]`)
		b.sees("main", "All clear")
		s.WantState("inv-1", state)
	}
}

func (b *browser) uploadStatement(name, file string) {
	b.t.Helper()
	b.press(`nav a[href$="/counts"]`)
	b.attach(name, file)
	b.tick("[name=apply]")
	b.press("#count button")
}

func aStatementIsReviewed(t *testing.T, b *browser) {
	s := servertest.Start(t, servertest.Setup{Profile: servertest.IgnoresKeys})
	for _, id := range []string{"arrived", "bounced", "late"} {
		stuck(s, id, standin.LoseRequest)
	}
	b.enter(linkTo(t, s))
	b.press(`nav a[href$="/counts"]`)
	b.attach("bare.csv", "id,reference,amount,currency\npo_1,arrived,125.00,USD\npo_2,bounced,125.00,USD\npo_3,late,125.00,USD\n")
	b.press("#count button")
	b.sees("main", "No match proved", "went out or came in")
	b.lacks("main", "--outgoing")
	b.uploadStatement("march.csv", "id,reference,amount,currency,Payment status\n"+
		"po_1,arrived,125.00,USD,Paid\npo_2,bounced,125.00,USD,Failed\npo_3,late,125.00,USD,Paid\n")
	b.sees("#problems", "went out or came in")
	b.set(".asked [name=outgoing]", "positive")
	b.press("[name=read]")
	b.sees("#reading", "2 of 3 rows used", "failed or returned (row 3)")
	b.sees("#changes", "arrived", "late", "2 payouts would change")
	b.lacks("main", "They match")
	s.WantState("arrived", payout.NeedsReconciliation)
	if n := count(s, "reconciled"); n > 0 {
		t.Error("the review kept a count")
	}

	must.Get(s.Admin.Resolve(t.Context(), payouts.Resolution{Ref: operator.Ref{ID: "late"}, As: payout.Paid, Reference: "po_3", Reason: "Seen"}))
	b.confirm("Month end")
	b.sees("[role=alert]", "Nothing was changed", "no longer those that you saw", `has resolved "late" as paid, with the reason "Seen"`)
	s.WantState("arrived", payout.NeedsReconciliation)
	b.press("[name=confirm]")
	b.sees("#done", "up to date")
	s.WantState("arrived", payout.Paid)
	if state := s.Status("bounced").State; state == payout.Paid {
		t.Errorf("the payout whose row failed is %s", state)
	}

	b.tick("[name=apply]")
	b.set("[name=from]", "2026-03-01")
	b.attach("huge.csv", strings.Repeat("x", 40<<20))
	if status := b.press("#count button"); status != http.StatusRequestEntityTooLarge {
		t.Errorf("got %d", status)
	}
	b.sees("main", "too large", "32 MiB", "Count now")
	if b.find("[name=apply]:checked"); b.value("[name=from]") != "2026-03-01" {
		t.Error("the form lost its period")
	}
}

func aStatementIsAdjusted(t *testing.T, b *browser) {
	s := servertest.Start(t, servertest.Setup{Profile: servertest.IgnoresKeys, Config: withSecondProvider})
	s.Bank.Inject(standin.LoseRequest)
	s.Pay(payment{ID: "Łódź-1", Key: "k", Provider: "wires"})
	b.enter(linkTo(t, s))
	b.press(`nav a[href$="/counts"]`)
	b.set("[name=provider]", "wires")
	b.attach("bank.csv", "Nr;Tekst;Ile;currency;date;status\npo_1;\xa3\xf3d\x9f-1;-125,00;USD;01/02/2026;Klar\npo_2;refund;40,00;USD;03/02/2026;Klar\n")
	b.press("#count button")
	b.sees("#problems", "cannot be used")
	b.set(".asked [name=encoding]", "windows-1250")
	b.press("[name=read]")
	for field, value := range map[string]string{
		"column id": "=Nr", "column reference": "=Tekst", "column amount": "=Ile", "date-order": "dmy", "outgoing": "negative",
	} {
		b.set(fmt.Sprintf("[name=%q]", field), value)
	}
	b.press("[name=read]")
	b.set(`.asked [name^="value "]`, "paid")
	b.press("[name=read]")
	b.sees("#reading", "1 of 2 rows used", "Łódź-1", "2026-02-01")
	b.sees("#changes", "No payout changes")

	// A setting that was changed, and not shown, is not acted on.
	b.tick("[name=apply]")
	b.press("[name=confirm]")
	b.sees("main", "Nothing was changed", "1 payout would change")
	b.confirm("Month end")
	b.sees(".report", "wires", "They match")
	s.WantState("Łódź-1", payout.Paid)
}

func allFindings(t *testing.T, b *browser) {
	const strays = 1060
	s := servertest.Start(t, servertest.Setup{})
	s.Pay(payment{ID: "inv-1", Key: "k"}).Want(200, payout.ReasonNew)
	file := "id,reference,amount,currency\n"
	for i := range strays {
		file += fmt.Sprintf("po_9%04d,stray-%04d,1.00,USD\n", i, i)
	}
	b.enter(linkTo(t, s))
	b.uploadStatement("march.csv", file)
	b.confirm("Month end")
	if rows := rowsOf(t, b.download(`a[href*="findings.csv"]`, "bank-findings.csv")); len(rows) != 1+strays+1 {
		t.Errorf("the export has %d rows", len(rows))
	}
	b.press(`.report tbody a[href*="missing"]`)
	b.sees("main", "inv-1", "shows no payment for it", "What to do")
	b.press("main a.primary")
	b.sees("#state", "Paid")

	b.press(`nav a[href$="/counts"]`)
	b.press(`.sorts a[href*="bypassed"]`)
	b.visit(eval[string](b, "location.href") + "&page=21")
	b.press("[rel=next]")
	b.sees("main", "1,051 to 1,060 of 1,060", "stray-1059")
	b.press("tbody tr:last-child a")
	b.sees("main", "stray-1059", "po_91059", "Row 1061", "did not go through payonce")

	page := eval[string](b, "location.href")
	must.Get(s.As("treasurer", operator.Operator).Reconcile(t.Context(), counts.Reconciliation{Provider: "bank"}))
	b.visit(page)
	b.sees("[role=alert]", "treasurer has counted again")
}

func uploadIntents(t *testing.T, b *browser) {
	s := servertest.Start(t, servertest.Setup{Policy: "allow if input.payout.intent.matches"})
	const header = "id,amount,currency,recipient\n"
	b.enter(linkTo(t, s))
	b.uploadIntents(header + "inv-1,125.00,USD,acct_inv-1\ninv-2,125.00,USD,acct_inv-2\n")
	b.sees("#changes", "2 new intents", "250.00 USD")
	s.Pay(payment{ID: "inv-1", Key: "k"}).Want(403, payout.ReasonPolicy)
	b.confirm("March run")
	b.sees("main", "Registered 2 new intents", "inv-2")
	s.Pay(payment{ID: "inv-1", Key: "k"}).Want(200, payout.ReasonNew)

	b.uploadIntents(header + "inv-2,99.00,USD,acct_inv-2\n")
	b.sees("#problems", "Row 2")
	b.tick("[name=replace]")
	b.press("[name=read]")
	b.confirm("Credit note")
	b.press(`tbody a[href*="inv-2"]`)
	b.sees("#intent", "99.00 USD")
	b.tick("#intent summary")
	b.write("#withdraw textarea", "Cancelled")
	b.press("[value=withdraw]")
	b.sees("#done", "withdrawn")
	b.lacks("main", "inv-2")
	s.Pay(payment{ID: "inv-2", Key: "k2", Amount: 9900}).Want(403, payout.ReasonPolicy)
}

func whatBecameOfIntents(t *testing.T, b *browser) {
	s := servertest.Start(t, servertest.Setup{})
	escalated(s, "yes")
	escalated(s, "no")
	must.Get(s.Admin.Approve(t.Context(), payouts.Answer{Ref: operator.Ref{ID: "yes"}, Reason: "Checked"}))
	must.Get(s.Admin.Reject(t.Context(), payouts.Answer{Ref: operator.Ref{ID: "no"}, Reason: "Fraud"}))
	s.Pay(payment{ID: "more", Key: "k"}).Want(200, payout.ReasonNew)
	s.Pay(payment{ID: "astray", Key: "k2", Recipient: "acct_other"}).Want(200, payout.ReasonNew)
	b.enter(linkTo(t, s))
	b.uploadIntents("id,amount,currency,recipient\nyes,6000,USD,acct_yes\nno,6000,USD,acct_no\nmore,1,USD,acct_more\nastray,125,USD,acct_astray\n")
	b.confirm("March run")
	b.sees("tbody", "acct_yes Approved 6,000.00", "acct_no Rejected 6,000.00",
		"acct_more Paid 125.00 USD to acct_more 1.00 USD", "acct_astray Paid 125.00 USD to acct_other")
}

func decisions(t *testing.T, b *browser) {
	s := servertest.Start(t, servertest.Setup{Policy: servertest.AllowAll + `
deny contains "a blocked recipient" if input.payout.recipient == "acct_blocked"
deny contains "too small" if input.payout.amount_minor < 100
escalate contains "too large" if input.payout.amount_minor > 500000`})
	for i := range 2 {
		s.Pay(payment{ID: fmt.Sprint("blocked-", i), Key: fmt.Sprint(i), Recipient: "acct_blocked"}).Want(403, payout.ReasonPolicy)
	}
	s.Pay(payment{ID: "small", Key: "small", Amount: 5}).Want(403, payout.ReasonPolicy)
	escalated(s, "large")
	b.enter(linkTo(t, s))
	b.press(`nav a[href$="/decisions"]`)
	b.sees("#refusals", "company's rules treasury-agent 3", "a blocked recipient 2", "too small 1", "approval treasury-agent 1", "too large 1")
	b.press("#refusals .within a")
	b.sees("main", "2 calls by treasury-agent", "blocked-0", "blocked-1")
	b.lacks("tbody", "small")
}

func anAuditorsFiles(t *testing.T, b *browser) {
	s := servertest.Start(t, servertest.Setup{})
	s.Pay(payment{ID: "inv/1", Key: "k"}).Want(200, payout.ReasonNew)
	b.enter(linkTo(t, s))
	b.openPayout("inv/1")
	if report := b.download(`a[href*="report.html"]`, "inv-1-report.html"); !bytes.Contains(report, []byte("125.00 USD")) {
		t.Errorf("the report is %s", report)
	}
	dir := t.TempDir()
	must.Succeed(t, bundle.Unpack(bytes.NewReader(b.download(`a[href*="bundle.tar"]`, "inv-1-bundle.tar")), dir, nil))
	if result := must.Get(audit.Verify(t.Context(), os.DirFS(dir), audit.Options{Keys: s.Keys()})); result.State != "paid" || result.Payouts != 1 {
		t.Errorf("the bundle is %+v", result)
	}
}
