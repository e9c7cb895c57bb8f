package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/payonce/payonce/internal/desk"
	"github.com/payonce/payonce/internal/sidecar/sidecartest"
)

// wantTurnedDown fails the test unless the desk gave this code and these words.
func wantTurnedDown(t *testing.T, err error, code desk.Code, words string) {
	t.Helper()
	if e, ok := errors.AsType[*desk.Error](err); !ok || e.Code != code || !strings.Contains(e.Message, words) {
		t.Fatalf("got the error %#v, want %s with %q", err, code, words)
	}
}

func TestReadingNeedsAnActor(t *testing.T) {
	s := sidecartest.Start(t, sidecartest.Setup{})
	s.Pay(sidecartest.Payment{ID: "inv-1", Key: "k1"})
	ref := desk.Ref{ID: "inv-1"}
	if _, err := s.Admin.Show(t.Context(), ref, false); err != nil {
		t.Fatal(err)
	}
	_, err := s.As("", desk.Operator).Show(t.Context(), ref, false)
	wantTurnedDown(t, err, desk.Unauthenticated, "nobody")
	_, err = s.As("auditor", desk.Viewer).Check(t.Context(), ref)
	wantTurnedDown(t, err, desk.Forbidden, "needs the role operator")
}
