package ledger_test

import (
	"path/filepath"
	"testing"

	"github.com/payonce/payonce/internal/ledger"
	"github.com/payonce/payonce/internal/ledger/ledgertest"
)

func TestMemoryConforms(t *testing.T) {
	ledgertest.Conformance(t, func(*testing.T) ledger.Ledger { return ledgertest.NewMemory() })
}

func TestFileConforms(t *testing.T) {
	ledgertest.Conformance(t, func(t *testing.T) ledger.Ledger {
		l, err := ledger.Open(t.Context(), ledger.Options{URL: "file:" + filepath.Join(t.TempDir(), "l.db")})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = l.Close() })
		return l
	})
}
