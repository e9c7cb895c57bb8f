// Package doctor checks a whole set-up, and says how to fix what it finds. It
// changes nothing, and needs no running payonce.
package doctor

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/x/text"
)

// A Level says how much a finding matters.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning" // it works, with a risk that may be intended
	Problem Level = "problem" // payouts fail, or are not safe
)

// A Finding is one result of a check.
type Finding struct {
	Check   string `json:"check"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	// Fix is empty if all is well, or if Message says what to do.
	Fix string `json:"fix,omitempty"`
}

// A Report holds the findings in the order of the checks.
type Report struct {
	Problems int64     `json:"problems"`
	Warnings int64     `json:"warnings"`
	Findings []Finding `json:"findings"`
}

// Options say what to check.
type Options struct {
	Config string
	// Envoy, if set, is a bootstrap or a config dump to check.
	Envoy string
	// CallProviders makes one read at each provider.
	CallProviders bool
}

// An exam is one run of the checks.
type exam struct {
	Options
	Report
	config *config.Config
	check  string // the one that is running
}

// Run makes all checks.
func Run(ctx context.Context, opts Options) *Report {
	e := &exam{Options: opts}
	e.run("config", func() string {
		var err error
		if e.config, err = config.Load(opts.Config); err != nil {
			e.failed(err)
		}
		return opts.Config + " is valid"
	})
	if e.config == nil {
		return &e.Report
	}
	standing := e.checkLedger(ctx)
	e.run("keys", func() string { return e.keys(standing) })
	e.checkVault(ctx)
	if e.config.RunsControl() {
		for _, w := range e.config.Archive.Witnesses {
			e.run("witness", func() string { return e.witness(ctx, w) })
		}
	}
	if e.config.RunsGate() {
		e.run("policy", func() string { return e.policy(ctx) })
	}
	for _, name := range e.config.ProviderNames() {
		e.checkProvider(ctx, e.config.Providers[name])
	}
	if e.config.RunsControl() {
		e.checkConsole(ctx)
	}
	e.run("sockets", e.sockets)
	if opts.Envoy != "" || e.config.RunsGate() && e.config.Door == config.DoorEnvoy {
		e.run("envoy", e.envoy)
	}
	return &e.Report
}

// run runs a check, which returns what to say if it has found nothing.
func (e *exam) run(name string, check func() string) {
	e.check = name
	before := len(e.Findings)
	if fine := check(); len(e.Findings) == before {
		e.add(OK, fine, "")
	}
}

func (e *exam) add(level Level, message, fix string) {
	finding := Finding{e.check, level, message, fix}
	// A config dump, or several routes of a host, can show one thing many times.
	if slices.Contains(e.Findings, finding) {
		return
	}
	e.Findings = append(e.Findings, finding)
	switch level {
	case Problem:
		e.Problems++
	case Warning:
		e.Warnings++
	case OK:
	}
}

func (e *exam) problem(fix, format string, args ...any) {
	e.add(Problem, fmt.Sprintf(format, args...), fix)
}

func (e *exam) warn(fix, format string, args ...any) {
	e.add(Warning, fmt.Sprintf(format, args...), fix)
}

// failed reports an error, which names its own cure, and tells whether there was one.
func (e *exam) failed(err error) bool {
	if err != nil {
		e.add(Problem, err.Error(), "")
	}
	return err != nil
}

// Print writes the report for a person.
func (r *Report) Print(w io.Writer) error {
	const indent = "\n         "
	var out strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&out, "%-8s %s: %s", f.Level, text.Safe(f.Check), strings.ReplaceAll(text.SafeLines(f.Message), "\n", indent))
		if f.Fix != "" {
			out.WriteString(indent + "fix: " + text.Safe(f.Fix))
		}
		out.WriteString("\n")
	}
	fmt.Fprintf(&out, "\n%s, %s\n", text.Plural(r.Problems, "problem"), text.Plural(r.Warnings, "warning"))
	_, err := io.WriteString(w, out.String())
	return err
}
