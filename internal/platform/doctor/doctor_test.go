package doctor

import (
	"crypto/ed25519"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/auditlog/bundle"
	"github.com/payonce/payonce/internal/config/setup"
	"github.com/payonce/payonce/internal/keyring"
	"github.com/payonce/payonce/internal/lab/testbank"
	"github.com/payonce/payonce/internal/ledger/store"
	"github.com/payonce/payonce/internal/ledger/store/backend"
	"github.com/payonce/payonce/internal/ledger/store/redistest"
	"github.com/payonce/payonce/internal/operator/halts"
	"github.com/payonce/payonce/internal/server/servertest"
	"github.com/payonce/payonce/internal/x/testenv"
	"github.com/payonce/payonce/internal/x/testenv/must"
	"github.com/payonce/payonce/receipts"
)

type folder struct {
	t   *testing.T
	dir string
	Options
}

func (f *folder) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func at(t *testing.T, dir string) *folder {
	return &folder{t, dir, Options{Config: filepath.Join(dir, "payonce.yaml")}}
}

func fresh(t *testing.T, opts setup.Options) *folder {
	f := at(t, testenv.ShortTempDir(t))
	_, err := setup.Init(f.dir, opts)
	f.must(err)
	return f
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) write(name, content string) {
	f.must(os.WriteFile(f.path(name), []byte(content), 0o600))
}

func (f *folder) edit(name, old, replacement string) {
	f.t.Helper()
	data, err := os.ReadFile(f.path(name))
	if f.must(err); !strings.Contains(string(data), old) {
		f.t.Fatalf("%s lacks %q", name, old)
	}
	f.write(name, strings.ReplaceAll(string(data), old, replacement))
}

// waitLongForRedis keeps a slow test machine from looking like an outage.
func (f *folder) waitLongForRedis() { f.edit("payonce.yaml", "ledger: {", "ledger: {timeout: 10s, ") }

func (f *folder) authority() *keyring.Authority {
	a, err := keyring.OpenAuthority(f.path("keys/root.jwk"), f.path("keys/public.jwks"))
	f.must(err)
	return a
}

// want looks for a finding, written as "LEVEL CHECK: part of its message".
func (f *folder) want(finding string) {
	f.t.Helper()
	head, part, _ := strings.Cut(finding, ": ")
	report := Run(f.t.Context(), f.Options)
	for _, got := range report.Findings {
		if string(got.Level)+" "+got.Check == head && strings.Contains(got.Message, part) && (got.Level != Problem || report.Problems > 0) {
			return
		}
	}
	f.t.Errorf("no %q among %+v", finding, report.Findings)
}

func (f *folder) wantNoProblem() {
	f.t.Helper()
	if report := Run(f.t.Context(), f.Options); report.Problems > 0 {
		f.t.Errorf("got %+v", report.Findings)
	}
}

func (f *folder) files() (all []string) {
	f.must(filepath.WalkDir(f.dir, func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		all = append(all, fmt.Sprint(path, info.Size(), info.ModTime()))
		return err
	}))
	return all
}

func TestAFreshSetUpHasNoProblemAndStaysAsItIs(t *testing.T) {
	f := fresh(t, setup.Options{})
	before := f.files()
	f.wantNoProblem()
	f.want("warning keys: root key")
	if after := f.files(); !reflect.DeepEqual(before, after) {
		t.Errorf("it changed %q to %q", before, after)
	}
}

func TestEachCheckOfTheFolderCanFail(t *testing.T) {
	edit := func(name, old, replacement string) func(*folder) {
		return func(f *folder) { f.edit(name, old, replacement) }
	}
	chmod := func(name string, mode fs.FileMode) func(*folder) {
		return func(f *folder) { f.must(os.Chmod(f.path(name), mode)) }
	}
	issue := func(role receipts.Role, agent string) func(*folder) {
		return func(f *folder) {
			f.must(os.Remove(f.path("keys/signing.jwk")))
			_, err := f.authority().Issue(f.path("keys/signing.jwk"), []receipts.Role{role}, agent)
			f.must(err)
		}
	}
	for want, spoil := range map[string]func(*folder){
		"problem config: timeuot":          edit("payonce.yaml", "timeout:", "timeuot:"),
		"problem ledger: damaged":          func(f *folder) { f.write("db", "x"); f.edit("payonce.yaml", "data/ledger.db", "db") },
		"problem keys: can open":           chmod("keys/signing.jwk", 0o644),
		"problem keys: can change":         chmod("keys/public.jwks", 0o666),
		"problem keys: lacks the operator": issue(receipts.RoleGate, ""),
		"problem keys: speaks for":         issue(receipts.RoleGate, "another"),
		"warning keys: also has":           edit("payonce.yaml", "version: 1", "version: 1\nrole: gate"),
		"problem keys: is not in": func(f *folder) {
			f.must(keyring.Init(f.path("other")))
			f.must(os.Rename(f.path("other/signing.jwk"), f.path("keys/signing.jwk")))
		},
		"problem keys: is revoked": func(f *folder) {
			ring, err := keyring.Open(f.path("keys/signing.jwk"))
			f.must(err)
			_, err = f.authority().Revoke(ring.Key().ID, 0)
			f.must(err)
		},
		"problem policy: x.rego":             func(f *folder) { f.write("policy/x.rego", "package") },
		"problem policy: tests fail":         func(f *folder) { f.write("policy/x_test.rego", "package x\ntest_x if 1 == 2") },
		"problem policy: neither names":      edit("payonce.yaml", "agent: treasury-agent", "agent: stranger"),
		"warning policy: no tests":           func(f *folder) { f.must(os.Remove(f.path("policy/payonce_test.rego"))) },
		"problem bank profile: bank.yaml":    edit("bank.yaml", "route:", "rout:"),
		"warning bank profile: no listing":   func(f *folder) { f.write("bank.yaml", servertest.NoLookup(setup.BankProfile)) },
		"warning bank profile: a person":     func(f *folder) { f.write("bank.yaml", servertest.IgnoresKeys(setup.BankProfile)) },
		"problem bank credential: is empty":  func(f *folder) { f.write("keys/bank.token", "") },
		"problem bank credential: can open":  chmod("keys/bank.token", 0o604),
		"problem bank timeouts: written":     edit("payonce.yaml", "quiet_period: 10m", "quiet_period: 20s"),
		"warning bank timeouts: slow calls":  edit("bank.yaml", "auth: bearer", "auth: bearer\nsla: 90s"),
		"warning bank timeouts: no resend":   edit("bank.yaml", "checked_for: 24h", "checked_for: 30s"),
		"warning sockets: whoever reaches":   edit("payonce.yaml", "listen: 127.0.0.1", "listen: 0.0.0.0"),
		"warning sockets: can open":          edit("payonce.yaml", "door: builtin", "door: envoy\nsocket_mode: \"0666\""),
		"problem console: console.tls":       edit("payonce.yaml", "console: {", "console: {tls: {cert_file: no.pem, key_file: no.key}, "),
		"problem webhook: approvals.webhook": edit("payonce.yaml", "version: 1", "version: 1\napprovals: {webhook: {url: 'https://127.0.0.1:1', secret: {env: PAYONCE_TEST_UNSET}}}"),
		"problem sockets: bank.listen is":    edit("payonce.yaml", "listen: 127.0.0.1:8481", "listen: 192.0.2.1:8481"),
		"problem sockets: than a socket":     edit("payonce.yaml", "unix:run/admin.sock", "unix:bank.yaml"),
		"problem sockets: be created":        edit("payonce.yaml", "unix:run/admin.sock", "unix:bank.yaml/run/admin.sock"),
		"problem archive: be writable":       edit("payonce.yaml", "file:data/archive", "file:bank.yaml/archive"),
		"warning envoy: not checked":         edit("payonce.yaml", "door: builtin", "door: envoy"),
	} {
		t.Run(want, func(t *testing.T) {
			f := fresh(t, setup.Options{})
			spoil(f)
			f.want(want)
		})
	}
}

func TestProvidersAreCalledOnlyIfAsked(t *testing.T) {
	bank := testbank.New(testbank.Options{Token: setup.BankToken})
	server := httptest.NewServer(bank)
	defer server.Close()
	f := fresh(t, setup.Options{BankURL: server.URL})
	if f.wantNoProblem(); bank.Lookups() > 0 {
		t.Error("it called the bank")
	}
	f.CallProviders = true
	f.want("ok bank credential: answered")
	f.write("keys/bank.token", "wrong")
	if f.want("problem bank credential: 401"); bank.Requests() > 0 {
		t.Error("it wrote to the bank")
	}
}

func TestNoCredentialIsCalledReadableWhereNoneIsSent(t *testing.T) {
	f := fresh(t, setup.Options{})
	f.edit("bank.yaml", "auth: bearer", "auth: none")
	f.edit("payonce.yaml", "credential: {file: keys/bank.token}", "")
	f.want("ok bank credential: none is sent")
}

func TestRedis(t *testing.T) {
	server := redistest.Start(t)
	f := fresh(t, setup.Options{LedgerURL: server.URL})
	f.waitLongForRedis()
	f.want("problem ledger: no ledger")
	_, err := backend.Create(t.Context(), store.Options{URL: server.URL, Timeout: time.Minute})
	f.must(err)
	f.want("ok clock: agrees")
	server.Do("SET", "ballast", strings.Repeat("x", 16<<20))
	for want, setting := range map[string][3]string{
		"problem redis: maxmemory-policy": {"maxmemory-policy", "allkeys-lru", "noeviction"},
		"problem redis: appendfsync":      {"appendfsync", "no", "always"},
		"warning redis: everysec":         {"appendfsync", "everysec", "always"},
		"problem redis: it is full":       {"maxmemory", "1", "0"},
		"warning redis: of maxmemory":     {"maxmemory", "20mb", "0"},
	} {
		server.Do("CONFIG", "SET", setting[0], setting[1])
		f.want(want)
		server.Do("CONFIG", "SET", setting[0], setting[2])
	}
	f.wantNoProblem()
	server.Do("DEL", "ballast")
	server.StartReplica()
	f.edit("payonce.yaml", "namespace: default", "replicas: 0")
	f.want("warning redis: a failover can lose")
	server.Restart()
	f.want("problem ledger: vouched for")
	f.edit("payonce.yaml", "replicas: 0", "durability: relaxed, replicas: 2")
	f.want("warning redis: relaxed")
	f.want("problem redis: each commit needs 2")
	server.Kill()
	f.want("problem redis: cannot be reached")
}

func TestClock(t *testing.T) {
	for ahead, want := range map[time.Duration]Level{time.Second: OK, -10 * time.Second: Warning, time.Hour: Problem} {
		e := new(exam)
		if e.run("clock", func() string { return e.clock(ahead) }); e.Findings[0].Level != want {
			t.Errorf("%s gives %+v", ahead, e.Findings)
		}
	}
}

func TestASetUpThatHasPaid(t *testing.T) {
	for _, onRedis := range []bool{false, true} {
		stack := servertest.Start(t, servertest.Setup{Redis: onRedis})
		f := at(t, stack.Dir)
		f.waitLongForRedis()
		stack.Pay(servertest.Payment{ID: "a", Key: "a"})
		_, err := stack.Admin.Halt(t.Context(), halts.Scope{}, "a drill")
		f.must(err)
		f.wantNoProblem()
		f.must(os.Chmod(stack.Config.Admin.Addr, 0o666))
		f.want("problem sockets: admin socket")
		stack.Stop()
		f.wantNoProblem()
		f.want("warning ledger: halts")

		f.must(os.Rename(f.path("data/archive"), f.path("aside")))
		f.want("problem archive: handed over")
		f.must(os.Rename(f.path("aside"), f.path("data/archive")))
		if onRedis {
			stack.Redis.Do("FLUSHALL")
		} else {
			f.must(os.Remove(f.path("data/ledger.db")))
		}
		f.want(map[bool]string{true: "problem ledger: but the archive shows", false: "problem ledger: there was one, and so does the archive"}[onRedis])
		opts := store.Options{URL: stack.Config.Ledger.URL, Timeout: time.Minute}
		_, err = backend.Create(t.Context(), opts)
		f.must(err)
		f.want(map[bool]string{true: "problem archive: comes from ledger", false: "problem ledger: has taken the place"}[onRedis])
		l, err := backend.Open(t.Context(), opts)
		f.must(err)
		f.must(l.MarkLost(t.Context(), "a drill"))
		f.must(l.Close())
		f.want("problem ledger: a drill")
		f.write("data/archive/checkpoint", "x")
		f.want("problem archive: damaged")
	}
}

func TestACheckpointOfAnotherKeyIsAProblem(t *testing.T) {
	stack := servertest.Start(t, servertest.Setup{})
	stack.Sidecar.AwaitFirstArchiving()
	stack.Stop()
	f := at(t, stack.Dir)
	own := must.Get(bundle.PeekCheckpoint(must.Get(os.ReadFile(f.path("data/archive/checkpoint")))))
	f.write("data/archive/checkpoint", string(must.Get(own.Sign(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))))
	f.want("problem keys: checkpoint does not verify")
}
