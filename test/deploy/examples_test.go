package deploy

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/lab/testbank"
	st "github.com/payonce/payonce/internal/server/servertest"
	"github.com/payonce/payonce/internal/x/testenv"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

func TestAnExistingEnvoyGuardsOneRouteAndLeavesTheRest(t *testing.T) {
	t.Parallel()
	var cfg *config.Config
	s := st.Start(t, st.Setup{
		Envoy: true, Profile: st.NoLookup,
		Config: func(c *config.Config) { cfg = c },
		Bootstrap: func(string) string {
			_, port, _ := strings.Cut(cfg.Providers["bank"].Listen.Addr, ":")
			return strings.NewReplacer("10000", port, "/run/payonce", filepath.Dir(cfg.Envoy.GRPC.Addr)).
				Replace(string(must.Get(os.ReadFile(root + "/deploy/envoy/existing.yaml"))))
		},
	})
	s.Bank.Inject(testbank.LoseReply)
	for _, step := range []struct {
		host, key, reason string
		status            int
	}{
		{"other.internal", "k0", "", http.StatusNotFound},
		{"bank.internal", "k1", "new", http.StatusBadGateway},
		{"bank.internal", "k2", "outcome_unknown", http.StatusForbidden},
		{"bank.internal", "k1", "same_key_retry", http.StatusOK},
	} {
		req := must.Get(http.NewRequest(http.MethodPost, s.URL("")+"/v1/payouts", strings.NewReader(st.Payment{ID: "inv-1"}.Body())))
		req.Host, req.Header = step.host, http.Header{"Idempotency-Key": {step.key}, "Content-Type": {"application/json"}}
		if status, header, body := exchange(client, req); status != step.status || header.Get("Payonce-Reason") != step.reason {
			t.Errorf("%+v: got %d %s", step, status, body)
		}
	}
	s.WantPayments("inv-1", 1)
}

func TestTheComposeExamplePaysOnce(t *testing.T) {
	t.Parallel()
	var compose struct {
		Services map[string]struct{ Entrypoint, Command []string }
	}
	must.Do(yaml.Unmarshal(must.Get(os.ReadFile(root+"/examples/compose/compose.yaml")), &compose))
	dir, ports := testenv.ShortTempDir(t), freePorts(t, "6379", "9000", "8481")
	pairs := []string{"/var/lib/payonce", dir, "$$", "$"}
	for host, port := range map[string]string{"redis": "6379", "bank": "9000", "payonce": "8481"} {
		pairs = append(pairs, host+":"+port, "127.0.0.1:"+ports[port], "0.0.0.0:"+port, "127.0.0.1:"+ports[port])
	}
	local := strings.NewReplacer(pairs...).Replace
	command := func(argv ...string) *exec.Cmd {
		cmd := exec.Command(program(t, argv[0]))
		for _, arg := range argv[1:] {
			cmd.Args = append(cmd.Args, local(arg))
		}
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
		return cmd
	}
	payonce := func(service string) *exec.Cmd {
		return command(append([]string{"payonce"}, compose.Services[service].Command...)...)
	}
	settings := local(string(must.Get(os.ReadFile(root+"/examples/compose/payonce.yaml")))) + "metrics: 127.0.0.1:0\n"
	must.Do(os.WriteFile(filepath.Join(dir, "payonce.yaml"), []byte(settings), 0o600))

	output(t, payonce("setup"))
	testenv.Start(t, command(append(compose.Services["redis"].Command, "--bind", "127.0.0.1", "--port", ports["6379"])...)).WaitFor(local("redis:6379"))
	bank := testenv.Start(t, payonce("bank"))
	bank.WaitFor(local("bank:9000"))
	output(t, command("payonce", "ledger", "init"))
	testenv.Start(t, payonce("payonce")).WaitFor(local("payonce:8481"))
	agent := compose.Services["agent"]
	if got := output(t, command(slices.Concat(agent.Entrypoint, agent.Command)...)); !strings.Contains(got, "HTTP 502") || !strings.Contains(got, "already_sent") {
		t.Errorf("the agent got:\n%s", got)
	}
	testenv.Eventually(t, "the bank's line", func() bool { return strings.Contains(bank.Log(), "invoice-1") })
	if strings.Count(bank.Log(), "invoice-1") != 1 {
		t.Errorf("the bank printed:\n%s", bank.Log())
	}
}
