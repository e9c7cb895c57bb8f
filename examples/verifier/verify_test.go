package verifier_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/auditlog/archive"
	"github.com/payonce/payonce/internal/auditlog/archive/archivetest"
	"github.com/payonce/payonce/internal/keyring"
	"github.com/payonce/payonce/internal/x/testenv"
	"github.com/payonce/payonce/internal/x/testenv/must"
	"github.com/payonce/payonce/receipts"
)

func expect(t *testing.T, jwks, path, want string, more ...string) {
	t.Helper()
	cmd := exec.Command(filepath.Join(testenv.Root(t), ".tools", "venv", "bin", "python"), append([]string{"verify.py", jwks, path}, more...)...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatalf("%v; run make test, which installs Python's packages", err)
	}
	if !strings.HasPrefix(string(out), want) || (err == nil) != strings.HasPrefix(want, "valid") {
		t.Errorf("%s: want %q, got %q, %v", path, want, out, err)
	}
}

func save(path string, data []byte) string {
	must.Do(os.WriteFile(path, data, 0o600))
	return path
}

func TestVectors(t *testing.T) {
	var vectors struct {
		JWKS     json.RawMessage
		Receipts []struct{ Name, JWS, Refused string }
	}
	must.Do(json.Unmarshal(must.Get(os.ReadFile("../../receipts/testdata/vectors.json")), &vectors))
	dir := t.TempDir()
	jwks := save(filepath.Join(dir, "jwks"), vectors.JWKS)
	for _, vector := range vectors.Receipts {
		want := "valid"
		if vector.Refused != "" {
			want = "invalid: " + vector.Refused
		}
		expect(t, jwks, save(filepath.Join(dir, vector.Name), []byte(vector.JWS)), want)
	}
	expect(t, "public.jwks", "bundle", "valid: a bundle of 11")
}

func TestApproversMustBeToldApart(t *testing.T) {
	type person struct{ name, realm, subject string }
	const issuer = "https://id.example.com"
	for people, want := range map[[2]person]string{
		{{"a", issuer, "1"}, {"b", issuer, "2"}}:   "valid",
		{{name: "a"}, {name: "os:b"}}:              "valid",
		{{"a", issuer, "1"}, {"b", issuer, "1"}}:   "invalid: approval",
		{{"a", issuer, "1"}, {"os:b", "os", "7"}}:  "invalid: approval",
		{{"os:a", "os", "7"}, {"os:b", "os", "0"}}: "invalid: approval",
	} {
		w := archivetest.New(t)
		p := w.Payout("big", "acct", archivetest.Large)
		p.Decide(receipts.Escalate, "approval_required", "awaiting_approval")
		var approvals []string
		for _, by := range people {
			approvals = append(approvals, p.Approve(by.name, func(c *receipts.Claims) { c.ActorRealm, c.ActorSubject = by.realm, by.subject }))
		}
		p.Allow("new", archivetest.Using(approvals...))
		expect(t, w.KeyPath(keyring.PublicFile), w.Export(archive.Selection{}), want)
	}
}

func TestOnlyAChallengedSendsApprovalServesAgain(t *testing.T) {
	for outcomes, want := range map[string]string{
		"challenged": "valid", "challenged challenged": "valid", "no_reply": "invalid: approval", "challenged no_reply": "invalid: approval",
	} {
		w := archivetest.New(t)
		p := w.Payout("big", "acct", archivetest.Large)
		p.Decide(receipts.Escalate, "approval_required", "awaiting_approval")
		approval, send := archivetest.Using(p.Approve("a")), 1
		numbered := func(c *receipts.Claims) { c.Send = send }
		p.Allow("new", approval, numbered)
		for outcome := range strings.FieldsSeq(outcomes) {
			p.Hear(receipts.TypeOutcome, outcome, "", "unknown", numbered)
			send++
			p.Allow("same_key_retry", approval, numbered)
		}
		expect(t, w.KeyPath(keyring.PublicFile), w.Export(archive.Selection{}), want)
	}
}

func TestBundles(t *testing.T) {
	w := archivetest.New(t)
	start, jwks := w.Now, w.KeyPath(keyring.PublicFile)
	troubled, _ := w.Story()
	expect(t, jwks, w.Export(archive.Selection{}), "valid: a bundle of 11")
	expect(t, jwks, w.Export(archive.Selection{From: start.Add(3 * time.Second)}), "valid: a bundle of 8")
	expect(t, jwks, w.Export(archive.Selection{Lock: troubled.Lock()}), "valid: a bundle of 8")
	expect(t, jwks, w.Export(archive.Selection{Lock: troubled.Lock(), NoPolicies: true}), "valid: a bundle of 8 receipts\nnot checked: policies left out of the bundle (1)")
	expect(t, jwks, "bundle", "invalid: signature")

	for _, tc := range []struct{ lock, pattern, replacement, want string }{
		{"", `{"index":6,.*\n`, "", "order"},
		{"", `{"index":10,.*\n`, "", "coverage"},
		{"", "acct_south", "acct_thief", "attachment"},
		{troubled.Lock(), `"index":6,`, `"index":5,`, "coverage"},
	} {
		dir := w.Export(archive.Selection{Lock: tc.lock})
		path := filepath.Join(dir, "receipts.jsonl")
		save(path, regexp.MustCompile(tc.pattern).ReplaceAll(must.Get(os.ReadFile(path)), []byte(tc.replacement)))
		expect(t, jwks, dir, "invalid: "+tc.want)
	}
	dir := w.Export(archive.Selection{})
	policy := must.Get(filepath.Glob(filepath.Join(dir, "policies", "*")))[0]
	save(policy, []byte("{}"))
	expect(t, jwks, dir, "invalid: attachment: policy")
	must.Do(os.Remove(policy))
	expect(t, jwks, dir, "invalid: attachment: a policy is missing")

	w.Payout(troubled.ID, troubled.Recipient, 1).Allow("new")
	expect(t, jwks, w.Export(archive.Selection{}), "invalid: chain")
}
