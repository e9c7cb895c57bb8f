package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A scenario is one payonce in a run of the check benchmark.
type scenario struct {
	stackSpec
	payment func(n int64) payment // nil: unique
	denied  bool                  // all calls but the first are
	// prompt sends each call as soon as it is allowed, on the clock. A call waits for
	// those of nearly its amount to its recipient, so they cannot be held back.
	prompt bool
}

var scenarios = map[string]scenario{
	"fsync":     {},
	"everysec":  {stackSpec: stackSpec{fsync: "everysec"}},
	"file":      {stackSpec: stackSpec{file: true}},
	"sent":      {prompt: true},
	"full":      {stackSpec: stackSpec{prefill: true}},
	"floor":     {stackSpec: stackSpec{bound: boundFloor}},
	"floorfile": {stackSpec: stackSpec{bound: boundFloor, file: true}},
	"nostore":   {stackSpec: stackSpec{bound: boundNoStore, file: true}},
	"bare":      {stackSpec: stackSpec{bound: boundBare}},
	"storm": {denied: true, payment: func(n int64) payment {
		p := unique(0)
		p.key = fmt.Sprint("retry-", n)
		return p
	}},
	"recipient": {prompt: true, payment: func(n int64) payment {
		p := unique(n)
		p.recipient, p.amount = "acct_busy", 1+n%500_000
		return p
	}},
	"lookalikes": {payment: func(n int64) payment {
		p := unique(n)
		p.recipient, p.amount = "acct_busy", 1000
		return p
	}},
	"budget": {stackSpec: stackSpec{rules: `budgets contains {"name": "all", "limit_minor": 9000000000000000, "window": "24h"}`}},
}

func scenarioNames() string { return strings.Join(slices.Sorted(maps.Keys(scenarios)), ", ") }
