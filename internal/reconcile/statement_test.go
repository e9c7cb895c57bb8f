package reconcile

import (
	"strings"
	"testing"

	"github.com/payonce/payonce/internal/sheet"
	"github.com/payonce/payonce/internal/testenv/must"
)

func TestAStatementSaysWhichRowsCountAsPaidForLackOfAStatus(t *testing.T) {
	const (
		with    = `{"id":"po_1","amount":1,"currency":"USD","status":"failed"}` + "\n"
		without = `{"id":"po_2","amount":1,"currency":"USD"}` + "\n"
		none    = "the file has no status column, so each row counts as paid"
	)
	for content, want := range map[string]string{
		"id,amount,currency,status\npo_1,1,USD,failed\n": "",
		"id,amount,currency\npo_1,1,USD\n":               none,
		with:                                             "",
		without:                                          none,
		with + without:                                   "rows with no status column count as paid: 1 of 2",
	} {
		file := must.Get(sheet.New(strings.NewReader(content), sheet.Statement(), sheet.Options{}))
		statement := must.Get(CheckStatement(t.Context(), file, ""))
		must.Succeed(t, file.Close())
		if got := strings.Join(statement.Notes, "; "); got != want {
			t.Errorf("%q has the notes %q, want %q", content, got, want)
		}
	}
}
