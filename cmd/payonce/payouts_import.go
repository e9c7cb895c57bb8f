package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/admin"
	"github.com/payonce/payonce/internal/desk"
	"github.com/payonce/payonce/internal/render"
	"github.com/payonce/payonce/internal/sheet"
)

func init() { registerUnder("payouts", newPayoutsImportCommand) }

func newPayoutsImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE --provider NAME --reason TEXT",
		Short: "Record payouts that were made before payonce as paid",
		Long: `Record payouts that were made before payonce as paid, so that no agent pays them
again. FILE is the provider's statement, with the payout's id as reference, or a
list like that of intents import. A file with a reference column is taken for a
statement. Failed and reversed rows are left out.

No record is ever overwritten. Exit status 1 if a row is bad, or if one of the
payouts has a record that still lets it be paid.`,
		Example: `  payonce payouts import statement.csv --provider bank --reason "paid before the roll-out"`,
		Args:    cobra.ExactArgs(1),
	}
	var req desk.PayoutImport
	flags := newStatementFlags(cmd)
	layout := cmd.Flags().String("layout", "", "the file's columns: `statement|intents` (default: what its header shows)")
	cmd.Flags().StringVar(&req.Provider, "provider", "", "the `NAME` of the provider that paid them")
	cmd.Flags().StringVar(&req.Kind, "kind", "", "the `KIND` of the payouts (default payout)")
	reasonFlag(cmd, &req.Reason)
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "check the file and say what would change")
	_ = cmd.MarkFlagRequired("provider")
	asJSON := jsonFlag(cmd)
	cmd.RunE = withAdmin(func(cmd *cobra.Command, client *admin.Client, args []string) error {
		if err := needReason(req.Reason); err != nil {
			return err
		}
		file, ownIDs, err := openPaid(cmd, args[0], *layout, flags.Options)
		if err != nil {
			return unusable(args[0], err)
		}
		defer func() { _ = file.Close() }()
		bar := &stepBar{stderr: cmd.ErrOrStderr()}
		rows, err := flags.rows(cmd, file, ownIDs, bar)
		if err != nil {
			return badRows(unusable(args[0], err))
		}
		result, err := client.ImportPayouts(cmd.Context(), req, rows, bar.set)
		if bar.clear(); err != nil {
			return err
		}
		err = printWith(cmd, render.PayoutsImported, result, *asJSON)
		if result.StillPayable.Count > 0 {
			return checkFailed(errors.New(strings.Join(result.StillPayable.Lines(), "\n")))
		}
		return err
	})
	return cmd
}

// openPaid opens a file of payments, and reports whether its id is the payout's own.
func openPaid(cmd *cobra.Command, path, layout string, options sheet.Options) (file *sheet.File, ownIDs bool, err error) {
	info, statErr := os.Stat(path)
	switch layout = strings.ToLower(layout); {
	case layout != "" && layout != "statement" && layout != "intents":
		return nil, false, fmt.Errorf("--layout %q: use statement or intents", layout)
	case layout == "" && (path == "-" || statErr == nil && !info.Mode().IsRegular() && !info.IsDir()):
		return nil, false, errors.New("a pipe can be read only once: pass --layout statement or --layout intents")
	}
	var notStatement error
	if layout != "intents" {
		if file, notStatement = openTable(cmd, path, sheet.Statement(), options); notStatement == nil {
			if file.Has(cmd.Context(), "reference") {
				printFileNotes(cmd, []string{"the payouts' ids are read from the reference column; pass --layout intents if they are in id"})
				return file, false, nil
			}
			_ = file.Close()
		}
		if layout == "statement" {
			return nil, false, cmp.Or(notStatement, errors.New("it has no reference column: name the one with the payouts' ids, with --column reference=Header"))
		}
	}
	if file, err = openTable(cmd, path, sheet.Paid(), options); err == nil && layout == "" {
		printFileNotes(cmd, []string{"the payouts' ids are read from the id column; if that holds the provider's ids, pass --column reference=Header"})
	}
	return file, true, err
}
