package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/reconcile"
	"github.com/payonce/payonce/internal/sheet"
	"github.com/payonce/payonce/internal/text"
)

// openTable opens a file, or standard input for "-".
func openTable(cmd *cobra.Command, path string, columns []sheet.Column, options sheet.Options) (*sheet.File, error) {
	if path == "-" {
		return sheet.New(cmd.InOrStdin(), columns, options)
	}
	return sheet.Open(path, columns, options)
}

func printFileNotes(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		cmd.PrintErrln("Note:", text.Safe(note))
	}
}

// statementFlags say how to read a file of payments.
type statementFlags struct {
	sheet.Options
	outgoing string
}

func newStatementFlags(cmd *cobra.Command) *statementFlags {
	f := new(statementFlags)
	f.Bind(cmd.Flags())
	cmd.Flags().StringVar(&f.outgoing, "outgoing", "", "sign of money going out: `positive|negative` (default: what the file shows)")
	return f
}

// rows checks a file, with the columns of sheet.Paid if ownIDs is set and
// else those of sheet.Statement, and returns its rows.
func (f *statementFlags) rows(cmd *cobra.Command, file *sheet.File, ownIDs bool, bar *stepBar) (reconcile.Rows, error) {
	check := reconcile.CheckStatement
	if ownIDs {
		check = reconcile.CheckPaid
	}
	bar.follow(file, "checking")
	statement, err := check(cmd.Context(), file, f.outgoing)
	if bar.clear(); err != nil {
		return nil, err
	}
	printFileNotes(cmd, statement.Notes)
	bar.follow(file, "sending")
	return statement.Rows(cmd.Context()), nil
}

// unusable is the error for a file of which nothing was used.
func unusable(path string, err error) error {
	return fmt.Errorf("%s was not used: %w", path, err)
}

// badRows makes a finding of an error that is about a file's rows.
func badRows(err error) error {
	if errors.As(err, new(*sheet.Problems)) {
		return checkFailed(err)
	}
	return err
}
