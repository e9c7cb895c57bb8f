package drift

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/config/setup"
	"github.com/payonce/payonce/internal/provider/profile"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

var (
	bankSpec = string(must.Get(os.ReadFile("testdata/bank.openapi.yaml")))
	inTime   = Timing{Timeout: 30 * time.Second, QuietPeriod: time.Minute, SLA: 30 * time.Second}
)

func load(t *testing.T, spec string) (*Spec, error) {
	path := filepath.Join(t.TempDir(), "spec")
	if err := os.WriteFile(path, []byte(spec), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func check(t *testing.T, spec, moreProfile string, timing Timing) *Report {
	t.Helper()
	loaded, err := load(t, spec)
	if err != nil {
		t.Fatal(err)
	}
	return Check(must.Get(profile.Parse("bank.yaml", []byte(moreProfile+setup.BankProfile))), loaded, timing)
}

func want(t *testing.T, r *Report, drifts bool, words string) {
	t.Helper()
	if len(r.Drift) > 0 != drifts || !strings.Contains(r.String(), words) {
		t.Errorf("want drift %t and the words %q, got:\n%s", drifts, words, r)
	}
}

func TestASpecReadsTheSameHoweverItIsSaved(t *testing.T) {
	clean := check(t, bankSpec, "", inTime)
	want(t, clean, false, "POST /messages is not in the profile")
	if len(clean.Notes) > 0 {
		t.Errorf("notes: %v", clean.Notes)
	}
	for name, spec := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(bankSpec, "\n", "\r\n"),
		"JSON":         "\ufeff" + string(must.Get(json.Marshal(trim(must.Get(decode([]byte(bankSpec))))))),
		"capitals":     strings.ReplaceAll(bankSpec, "in: header", "in: Header"),
		"invalid":      strings.ReplaceAll(bankSpec, "{type: string}", "{type: string, required: true, maxLength: many, items: 3}"),
	} {
		if got := check(t, spec, "", inTime); got.String() != clean.String() {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestEachKindOfDriftIsNamed(t *testing.T) {
	for _, tc := range [][3]string{
		{"/payouts:", "/payments:", "the spec does not have POST /v1/payouts"},
		{"/reverse:", "/undo:", "the spec does not have POST /v1/payouts/{reference}/reverse"},
		{"idempotency-key", "X-Request-Id", "takes the header X-Request-Id, not Idempotency-Key"},
		{"idempotency-key", "Accept", "takes no header Idempotency-Key"},
		{"amount:", "amounts:", "has no field amount; the spec has amounts"},
		{"  id: {type: string}\n", "  uid: {type: string}\n", "the reply of POST /payouts has no field id"},
		{"processing,", "", `never has the status "processing"`},
		{"failed,", "failed, returned,", `can have the status "returned"`},
		{"name: reference", "name: ref", "takes no query parameter reference"},
		{"has_more", "next", "has no field has_more"},
		{"text:", "amount:", "POST /messages looks like another way to do payout.create"},
	} {
		want(t, check(t, strings.Replace(bankSpec, tc[0], tc[1], 1), "", inTime), true, tc[2])
	}
}

func TestAProfileCanStateWhatItKnowsOfTheSpec(t *testing.T) {
	spec := strings.NewReplacer("idempotency-key", "Accept", "text:", "amount:").Replace(bankSpec)
	want(t, check(t, spec, "openapi: {omits: [Idempotency-Key], denied: [POST /v1/messages]}\n", inTime), false, "cannot confirm the header")
}

func TestTimesAreComparedWithTheSLA(t *testing.T) {
	unstated := Timing{Timeout: 30 * time.Second, QuietPeriod: time.Minute}
	want(t, check(t, bankSpec, "", unstated), false, "no SLA is stated")
	want(t, check(t, bankSpec, "sla: 31s\n", unstated), true, "timeout: 30s is below the SLA of 31s")
	want(t, check(t, bankSpec, "sla: 2m\n", unstated), true, "quiet_period: 1m0s is below")
	want(t, check(t, bankSpec, "sla: 2m\n", inTime), false, "")
}

func TestNoReferenceLeavesTheFile(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a reference was fetched") }))
	defer server.Close()
	for _, ref := range []string{server.URL + "/order.json", must.Get(filepath.Abs("testdata/bank.openapi.yaml")) + "#/components/schemas/order", "#/components/schemas/gone"} {
		r := check(t, strings.ReplaceAll(bankSpec, "#/components/schemas/order", ref), "", inTime)
		want(t, r, false, "not followed: 1, such as "+ref)
		want(t, r, false, "does not describe the request of POST /payouts")
	}
}

func TestAFileThatIsNoSpecIsRefused(t *testing.T) {
	for spec, words := range map[string]string{
		"": "no paths", "<html>404</html>": "no paths", `{"paths": {`: "neither JSON nor YAML", `{"swagger":"2.0"}`: "convert it",
		strings.Repeat("[", 100_000): "neither JSON nor YAML",
	} {
		if _, err := load(t, spec); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%.20q: got %v, want %q", spec, err, words)
		}
	}
}
