package ledger_test

import (
	"crypto/rand"
	"testing"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/ledger/ledgertest"
	"github.com/payonce/payonce/internal/ledger/redistest"
)

var programs = []string{"redis-server", "redis70-server", "valkey-server"}

func TestMemoryConforms(t *testing.T) {
	t.Parallel()
	ledgertest.Conformance(t, func(*testing.T) ledger.Ledger { return ledgertest.NewMemory() })
}

func TestFileConforms(t *testing.T) {
	t.Parallel()
	ledgertest.Conformance(t, func(t *testing.T) ledger.Ledger {
		opts, _ := newFile(t)
		return open(t, opts)
	})
}

// conforms runs the suite on one Redis, each case in a namespace of its own.
func conforms(t *testing.T, opts ledger.Options) {
	t.Helper()
	ledgertest.Conformance(t, func(t *testing.T) ledger.Ledger {
		opts.Namespace = rand.Text()
		return create(t, opts)
	})
}

func TestRedisConforms(t *testing.T) {
	t.Parallel()
	for _, program := range programs {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			conforms(t, at(redistest.StartProgram(t, program).URL))
		})
	}
}

func TestClusterConforms(t *testing.T) {
	t.Parallel()
	url, _ := redistest.StartCluster(t, 3)
	conforms(t, at(url))
}
