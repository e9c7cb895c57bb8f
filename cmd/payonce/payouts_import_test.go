package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/sheet"
	"github.com/payonce/payonce/internal/testenv/must"
)

// Taken for a list, a statement would lock the provider's ids and leave the payouts payable.
func TestAFileWithReferencesIsAStatementInEveryFormat(t *testing.T) {
	const (
		bare       = `{"id":"po_0","amount":1,"currency":"USD","recipient":"acct_1"}`
		referenced = `{"id":"po_1","reference":"inv-1","amount":1,"currency":"USD","recipient":"acct_1"}`
	)
	for _, c := range []struct {
		name, content, layout string
		statement             bool
	}{
		{"CSV", "id,reference,amount,currency,recipient\npo_1,inv-1,1,USD,acct_1\n", "", true},
		{"JSON Lines", referenced, "", true},
		{"JSON Lines, said to be one", referenced, "statement", true},
		{"an array whose first row has none", "[" + bare + "," + referenced + "]", "", true},
		{"a list", bare, "", false},
		{"said to be a list", referenced, "intents", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			path, cmd := filepath.Join(t.TempDir(), "paid"), new(cobra.Command)
			must.Succeed(t, os.WriteFile(path, []byte(c.content), 0o600))
			cmd.SetContext(t.Context())
			cmd.SetErr(io.Discard)
			file, ownIDs, err := openPaid(cmd, path, c.layout, sheet.Options{})
			must.Succeed(t, err)
			must.Succeed(t, file.Close())
			if ownIDs == c.statement {
				t.Errorf("read as a statement: %t, want %t", !ownIDs, c.statement)
			}
		})
	}
}
