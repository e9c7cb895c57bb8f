package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/admin"
	"github.com/payonce/payonce/internal/desk"
	"github.com/payonce/payonce/internal/render"
	"github.com/payonce/payonce/internal/sheet"
	"github.com/payonce/payonce/internal/text"
)

func init() { registerUnder("intents", newIntentsImportCommand) }

func newIntentsImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Register approved payouts from CSV, xlsx or JSON Lines",
		Long: `Register approved payouts, for the policy to demand and for reconcile to count.
FILE has the columns id, amount (in major units), currency and recipient; - is
standard input.

A file with a bad row imports nothing, and the exit status is 1. Importing a
file again changes nothing, and completes an import that was interrupted.`,
		Example: `  payonce intents import approved.xlsx
  payonce intents import march.csv --column id="Invoice no" --currency EUR --dry-run`,
		Args: cobra.ExactArgs(1),
	}
	var req desk.IntentImport
	var options sheet.Options
	options.Bind(cmd.Flags())
	cmd.Flags().StringVar(&req.Kind, "kind", "", "the `KIND` of the rows that name none (default payout)")
	cmd.Flags().StringVar(&req.Reason, "reason", "", "`TEXT` for the receipts (default: the file's name)")
	cmd.Flags().BoolVar(&req.Replace, "replace", false, "let a row change the amount or recipient of a registered intent")
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "check the file and say what would change")
	asJSON := jsonFlag(cmd)
	cmd.RunE = withAdmin(func(cmd *cobra.Command, client *admin.Client, args []string) error {
		req.Reason = cmp.Or(req.Reason, "import of "+text.Safe(filepath.Base(args[0])))
		result, err := importIntents(cmd, client, args[0], options, req)
		switch {
		case err != nil:
			return err
		case *asJSON:
			err = printJSON(cmd, result)
		case result.Problems.Count == 0:
			err = render.IntentsImported(cmd.OutOrStdout(), result)
		}
		if result.Problems.Count > 0 {
			return checkFailed(unusable(args[0], errors.New(strings.Join(result.Problems.Lines(), "\n  "))))
		}
		return err
	})
	return cmd
}

func importIntents(cmd *cobra.Command, client *admin.Client, path string, options sheet.Options, req desk.IntentImport) (*desk.IntentsImported, error) {
	file, err := openTable(cmd, path, sheet.Intents(), options)
	if err != nil {
		return nil, unusable(path, err)
	}
	defer func() { _ = file.Close() }()
	bar := &stepBar{stderr: cmd.ErrOrStderr()}
	defer bar.clear()
	intent := func(row sheet.Row) desk.IntentRow {
		return desk.IntentRow{Row: row.Number, ID: row.Text("id"), Kind: row.Text("kind"), Amount: row.Amount("amount"), Recipient: row.Text("recipient")}
	}
	bar.follow(file, "checking")
	summary, err := file.Check(cmd.Context(), func(row sheet.Row) error { return new(intent(row)).Check() })
	if bar.clear(); err != nil {
		return nil, badRows(unusable(path, err))
	}
	printFileNotes(cmd, summary.Notes)
	bar.follow(file, "sending")
	return client.ImportIntents(cmd.Context(), req, func(visit func(desk.IntentRow) error) error {
		return file.Read(cmd.Context(), func(row sheet.Row) error { return visit(intent(row)) })
	}, bar.set)
}
