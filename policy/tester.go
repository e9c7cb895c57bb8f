package policy

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/tester"
)

// testTimeout bounds one Rego test.
const testTimeout = 30 * time.Second

// Test runs the Rego tests of the policy at path and writes a line for each to
// out. A policy that [Load] would refuse is an error. It checks no signature.
func Test(ctx context.Context, path string, out io.Writer) (passed, failed int, err error) {
	snap, err := readSnapshot(path, Options{})
	if err != nil {
		return 0, 0, err
	}
	if _, err := snap.policy(); err != nil {
		return 0, 0, err
	}
	results, err := runTests(ctx, snap)
	if err != nil {
		return 0, 0, snap.wrap(err)
	}
	var report strings.Builder
	for _, result := range results {
		switch {
		case result.Skip:
		case result.Pass():
			passed++
		default:
			failed++
		}
		describe(&report, result)
	}
	_, err = io.WriteString(out, report.String())
	return passed, failed, err
}

func runTests(ctx context.Context, snap *snapshot) ([]*tester.Result, error) {
	doc, sources, err := snap.document()
	if err != nil {
		return nil, err
	}
	maps.Copy(sources, doc.Modules)
	modules, err := parseModules(sources)
	if err != nil {
		return nil, err
	}
	compiler, err := newCompiler(inputSchema)
	if err != nil {
		return nil, err
	}
	stream, err := tester.NewRunner().
		SetCompiler(compiler.WithEnablePrintStatements(true)).
		SetStore(newStore(doc.Data)).
		SetModules(modules).
		SetTimeout(testTimeout).
		RaiseBuiltinErrors(true).
		CapturePrintOutput(true).
		RunTests(ctx, nil)
	if err != nil {
		return nil, err
	}
	var results []*tester.Result
	for result := range stream {
		results = append(results, result)
	}
	slices.SortFunc(results, func(a, b *tester.Result) int { return a.Location.Compare(b.Location) })
	return results, ctx.Err()
}

func describe(report *strings.Builder, result *tester.Result) {
	status := "FAIL"
	if result.Skip {
		status = "skip"
	} else if result.Pass() {
		status = "ok"
	}
	fmt.Fprintf(report, "%-4s  %s (%v)\n", status, result.Name, result.Location)
	if result.Skip || result.Pass() {
		return
	}
	for name, sub := range result.SubResults.Iter {
		if sub.Fail {
			fmt.Fprintf(report, "      failed case: %s\n", strings.Join(name, " "))
		}
	}
	if result.Error != nil {
		fmt.Fprintf(report, "      %v\n", result.Error)
	}
	for line := range strings.Lines(string(result.Output)) {
		fmt.Fprintf(report, "      %s", line)
	}
}
