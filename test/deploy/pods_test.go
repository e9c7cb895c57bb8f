package deploy

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/keyring"
	"github.com/payonce/payonce/internal/lab"
	st "github.com/payonce/payonce/internal/server/servertest"
	"github.com/payonce/payonce/internal/x/testenv"
	"github.com/payonce/payonce/internal/x/testenv/must"
	"github.com/payonce/payonce/receipts"
)

const (
	agentWorkload   = "Deployment/payonce-agent-" + agentName
	controlWorkload = "Deployment/payonce-control"
	initJob         = "Job/payonce-ledger-init"
)

// A trial is the example's release, running but for its agents.
type trial struct {
	*node
	setup          string
	redis, control *pod
	// toRecord are the commands that `keys issue` printed.
	toRecord [][]string
}

func startTrial(t *testing.T, helmArgs ...string) *trial {
	t.Helper()
	// A slow test machine must not look like a ledger outage.
	tr := newTrial(t, render(t, append(helmArgs, "--set", "config.ledger.timeout=10s")...))
	tr.run()
	return tr
}

func newTrial(t *testing.T, release string) *trial {
	t.Helper()
	tr := &trial{setup: t.TempDir(), node: &node{t: t, objects: parse(release), claims: t.TempDir(), services: freePorts(t, "6379", "9000")}}
	maps.Copy(tr.objects, parse(inject(t, release, write(t, jobWithAccount()))))
	tr.createSecrets()
	return tr
}

func (tr *trial) run() {
	tr.t.Helper()
	tr.redis = tr.start("StatefulSet/payonce-redis")
	tr.start("Deployment/payonce-bank")
	// The Job waits for control's node, so control is usually up before there is a ledger.
	tr.control = tr.startSidecars(controlWorkload)
	c := tr.control.template.Spec.Containers[0]
	tr.control.main = testenv.Start(tr.t, tr.control.command(c, c.Command...))
	tr.control.await(c, tr.control.main, c.Startup, c.Liveness)
	tr.runJob(initJob)
	tr.control.await(c, tr.control.main, c.Readiness)
	for _, command := range tr.toRecord {
		tr.control.exec(command...)
	}
}

// createSecrets does what docs/deploying.md tells the user to.
func (tr *trial) createSecrets() {
	output(tr.t, exec.Command(program(tr.t, "payonce"), "init", tr.setup))
	tr.issueKey("payonce-control-key", "--control")
	tr.issueKey("treasury-agent-key", "--agent", agentName)
	must.Do(os.Remove(filepath.Join(tr.setup, "keys", keyring.SigningFile)))
	tr.objects["Secret/payonce-redis"] = &object{Data: map[string]string{"password": rand.Text()}}
	tr.objects["Secret/payonce-bank"] = &object{Data: map[string]string{"token": tr.keyFile("bank.token")}}
	policy := &object{Data: map[string]string{}}
	for _, path := range must.Get(filepath.Glob(filepath.Join(tr.setup, "policy", "*"))) {
		policy.Data[filepath.Base(path)] = string(must.Get(os.ReadFile(path)))
	}
	tr.objects["ConfigMap/payonce-policy"] = policy
}

func (tr *trial) keyFile(name string) string {
	return string(must.Get(os.ReadFile(filepath.Join(tr.setup, "keys", name))))
}

// issueKey returns the new key's id.
func (tr *trial) issueKey(secret string, flags ...string) string {
	dir, file := filepath.Join(tr.setup, "keys"), rand.Text()+".jwk"
	args := append([]string{"keys", "issue", "--dir", dir, "--out", filepath.Join(dir, file)}, flags...)
	record := strings.Fields(recordCommand.FindString(output(tr.t, exec.Command(program(tr.t, "payonce"), args...))))
	tr.toRecord = append(tr.toRecord, record)
	tr.objects["Secret/"+secret] = &object{Data: map[string]string{"signing.jwk": tr.keyFile(file)}}
	tr.objects["ConfigMap/payonce-public-keys"] = &object{Data: map[string]string{"public.jwks": tr.keyFile(keyring.PublicFile)}}
	return record[len(record)-1]
}

var recordCommand = regexp.MustCompile(`payonce keys record .*`)

func (tr *trial) steerBank(route, form string) {
	tr.t.Helper()
	req := must.Get(http.NewRequest(http.MethodPost, tr.control.url("9000")+"/_bank/"+route, strings.NewReader(form)))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if status, body := call(req); status/100 != 2 {
		tr.t.Fatalf("the bank's %s: %d %s", route, status, body)
	}
}

func (tr *trial) wantPayments(id string, want int) {
	tr.t.Helper()
	_, body := call(must.Get(http.NewRequest(http.MethodGet, tr.control.url("9000")+"/_bank/payments?reference="+id, nil)))
	var got struct{ Count int }
	if err := json.Unmarshal([]byte(body), &got); err != nil || got.Count != want {
		tr.t.Errorf("the bank's payments for %q: %s, want %d", id, body, want)
	}
}

func (tr *trial) state(id string) string {
	var shown struct{ State string }
	must.Do(json.Unmarshal([]byte(tr.control.exec("payonce", "payouts", "show", id, "--json")), &shown))
	return shown.State
}

// pay is an agent that makes a new key for each call.
func (p *pod) pay(ctx context.Context, id string) (status int, reason, receipt string) {
	req := must.Get(http.NewRequestWithContext(ctx, http.MethodPost, p.url("8481")+"/v1/payouts", strings.NewReader(st.Payment{ID: id}.Body())))
	req.Header = http.Header{"Idempotency-Key": {rand.Text()}, "Content-Type": {"application/json"}}
	status, header, _ := exchange(client, req)
	return status, header.Get("Payonce-Reason"), header.Get("Payonce-Receipt")
}

func TestRenderedPodsPayOnceAndControlOutlivesTheGate(t *testing.T) {
	t.Parallel()
	tr := startTrial(t)
	agent := tr.start(agentWorkload)
	testenv.Eventually(t, "the example's agent to try three keys", func() bool { return strings.Count(agent.main.Log(), " HTTP ") == 3 })
	if log := agent.main.Log(); strings.Count(log, "HTTP 502") != 1 || strings.Count(log, "HTTP 403") != 2 {
		t.Errorf("want a lost reply and two refusals:\n%s", log)
	}
	tr.wantPayments("invoice-1", 1)
	tr.control.exec("payonce", "doctor") // fails if it finds a problem

	tr.steerBank("switches", "fail_lookups=true")
	tr.steerBank("faults", "fault=lose-reply")
	if status, _, _ := agent.pay(t.Context(), "orphan"); status != http.StatusBadGateway {
		t.Fatalf("got %d for a lost reply", status)
	}
	agent.kill()
	if state := tr.state("orphan"); state != "unknown" {
		t.Fatalf("the payout is %s when its pod is gone", state)
	}
	tr.steerBank("switches", "fail_lookups=false")
	testenv.Eventually(t, "control to settle the payout", func() bool { return tr.state("orphan") == "paid" })
	tr.wantPayments("orphan", 1)

	tr.runJob("Job/pay-invoice-2")
	tr.wantPayments("invoice-2", 1)
	tr.audit()
}

// audit takes the receipts out of control as the manual says, and verifies them.
func (tr *trial) audit() {
	tr.t.Helper()
	dir := tr.t.TempDir()
	untar := exec.Command(program(tr.t, "tar"), "-x", "-C", dir)
	untar.Stdin = strings.NewReader(tr.control.exec("payonce", "receipts", "export", "--out", "-"))
	output(tr.t, untar)
	output(tr.t, exec.Command(program(tr.t, "payonce"), "receipts", "verify", "--replay", "--keys", filepath.Join(tr.setup, "keys", keyring.PublicFile), dir))
}

// Argo CD, or `helm template | kubectl apply`, can run the Job again at any time.
func TestTheInstallJobDoesNotReplaceAFlushedLedger(t *testing.T) {
	t.Parallel()
	tr := startTrial(t)
	tr.steerBank("reset", "")
	tr.runJob("Job/pay-invoice-2")
	tr.control.stop()
	redis := tr.redis.template.Spec.Containers[0]
	tr.redis.exec("redis-cli", "-p", "6379", "-a", "$("+redis.Env[0].Name+")", "FLUSHALL")

	job := tr.startSidecars(initJob)
	cmd := job.command(job.template.Spec.Containers[0], job.template.Spec.Containers[0].Command...)
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "ledger rebuild") {
		t.Errorf("the Job ended with %v: %s", cmd.ProcessState, out)
	}
}

func TestRotationsNeedNoRestart(t *testing.T) {
	t.Parallel()
	tr := startTrial(t, "--set", "envoy.enabled=false")
	agent := tr.startSidecars(agentWorkload)
	keyID := tr.issueKey("treasury-agent-key", "--agent", agentName)
	tr.objects["ConfigMap/payonce-policy"].Data["stop.rego"] = "package payonce\n\ndeny contains \"stopped\" if startswith(input.payout.id, \"stopped\")\n"
	tr.objects["Secret/payonce-bank"].Data["token"] = "not-the-banks-token"
	tr.steerBank("reset", "")
	agent.mount(agent.template.Spec.InitContainers[0])

	if status, _, _ := agent.pay(t.Context(), "inv-1"); status != http.StatusUnauthorized {
		t.Errorf("got %d, so the bank did not get the new token", status)
	}
	testenv.Eventually(t, "the new policy and the new key", func() bool {
		_, reason, receipt := agent.pay(t.Context(), "stopped-"+rand.Text())
		_, signedBy, _ := receipts.Peek(receipt)
		return reason == "policy" && signedBy == keyID
	})
}

// A queue is the work that the agents share. A payout leaves it once it is known to be paid.
type queue struct {
	t           *testing.T
	again       chan string
	made, cut   atomic.Int64
	paid        atomic.Int64
	noMoreItems atomic.Bool
}

const (
	callsPerAgent = 4
	maxPayouts    = 9000 // lasts for five minutes
)

// run pays through a pod until the returned func is called, and then hangs up.
func (q *queue) run(p *pod) (stop func()) {
	ctx, cancel := context.WithCancel(q.t.Context())
	var workers sync.WaitGroup
	for range callsPerAgent {
		workers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				if id := q.next(); id != "" {
					q.attempt(ctx, p, id)
				}
			}
		})
	}
	stop = func() { cancel(); workers.Wait() }
	q.t.Cleanup(stop)
	return stop
}

func (q *queue) next() string {
	select {
	case id := <-q.again:
		return id
	default:
		if q.noMoreItems.Load() || q.made.Load() >= maxPayouts {
			return ""
		}
		return fmt.Sprint("load-", q.made.Add(1))
	}
}

func (q *queue) attempt(ctx context.Context, p *pod, id string) {
	switch status, reason, _ := p.pay(ctx, id); {
	case status == http.StatusOK || reason == "already_sent":
		if q.paid.Add(1); reason == "already_sent" {
			q.cut.Add(1)
		}
	case ctx.Err() != nil || reason == "in_flight":
		q.again <- id
	default:
		q.t.Errorf("%s: %d %s", id, status, reason)
		q.paid.Add(1)
	}
}

func TestARollingRestartUnderLoadLeavesNoUnknownAndNoDuplicate(t *testing.T) {
	t.Parallel()
	tr := startTrial(t)
	// Nothing but the drain can learn an outcome, or prevent a second payment.
	tr.steerBank("reset", "")
	tr.steerBank("switches", "fail_lookups=true&ignore_keys=true")
	tr.steerBank("faults", strings.Repeat("fault=late=400ms&", maxPayouts))
	q := &queue{t: t, again: make(chan string, 2*maxPayouts)}

	type replica struct {
		*pod
		stopAgent func()
	}
	var replicas []replica
	for step := range 6 {
		p := tr.startSidecars(agentWorkload)
		replicas = append(replicas, replica{p, q.run(p)})
		target := q.paid.Load() + 2*callsPerAgent
		testenv.Eventually(t, "more payouts", func() bool { return q.paid.Load() >= target })
		if len(replicas) > 2 {
			replicas[0].stopAgent()
			replicas[0].stop()
			replicas = replicas[1:]
		}
		if step == 3 {
			tr.control.stop()
			tr.control = tr.start(controlWorkload)
		}
	}
	q.noMoreItems.Store(true)
	testenv.Eventually(t, "the queue to empty", func() bool { return q.paid.Load() == q.made.Load() })

	if q.cut.Load() == 0 {
		t.Error("no restart met a call under way, so this run shows nothing")
	}
	for i := range q.made.Load() {
		tr.wantPayments(fmt.Sprint("load-", i+1), 1)
	}
	_, metrics := call(must.Get(http.NewRequest(http.MethodGet, tr.control.url("9464")+"/metrics", nil)))
	for _, state := range []string{"unknown", "needs_reconciliation", "duplicate"} {
		if !strings.Contains(metrics, `payonce_open_payouts{state="`+state+`"} 0`+"\n") {
			t.Errorf("control reports payouts in the state %s", state)
		}
	}
	tr.audit()
	t.Logf("%d payouts, of which %d were under way when their pod stopped", q.made.Load(), q.cut.Load())
}

func TestAnInjectedPodPaysOnceOverMCP(t *testing.T) {
	t.Parallel()
	tr := startTrial(t, "--set-file", `profiles.bank\.yaml=`+root+"/examples/mcp/tools.yaml")
	agent := tr.startSidecars("Job/pay-invoice-2")
	payment := map[string]any{"payout_id": "invoice-2", "amount": 12500, "currency": "USD", "recipient": "acct_1"}
	if lost, err := lab.CallTool(t.Context(), agent.url("8481"), "send_payout", payment); err != nil || !lost.IsError || lost.Reason != "new" {
		t.Fatalf("got %+v, %v for a lost reply", lost, err)
	}
	testenv.Eventually(t, "control to settle the payout", func() bool { return tr.state("invoice-2") == "paid" })
	if again, err := lab.CallTool(t.Context(), agent.url("8481"), "send_payout", payment); err != nil || again.IsError || again.Reason != "replayed" {
		t.Errorf("got %+v, %v for a repeat", again, err)
	}
	tr.wantPayments("invoice-2", 1)
	tr.audit()
}
