package main

import (
	"os"
	"testing"

	"github.com/payonce/payonce/internal/x/testenv"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && (os.Args[1] == noopCommand || bounds[bound(os.Args[1])] != nil) {
		main() // a benchmark has started this binary as a server
		return
	}
	defer testenv.RemoveBuild()
	m.Run()
}

// Each benchmark fails by itself unless every call made one payment. Speed is not judged.
func TestTheBenchmarksRun(t *testing.T) {
	o := options{payonce: testenv.Payonce(t), redis: testenv.Tool(t, "redis-server"), envoy: testenv.Tool(t, "envoy"), rounds: 1, callers: 2}
	o.freePort = func() int { return testenv.FreePort(t) }
	for _, args := range [][]string{{"check", "file", "nostore", "floorfile", "bare"}, {"trip"}, {"far"}, {"mcp"}} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			if err := run(o, args); err != nil {
				t.Error(err)
			}
		})
	}
}
