package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/config/setup"
	"github.com/payonce/payonce/internal/lab/testbank"
)

//go:embed policies/payonce.rego
var sixRules string

// A lab is a scratch folder and the processes that a benchmark started.
type lab struct {
	options
	dir     string
	running []*exec.Cmd
	servers []*httptest.Server
}

func newLab(o options) (*lab, error) {
	dir, err := os.MkdirTemp("", "bench")
	return &lab{options: o, dir: dir}, err
}

func (l *lab) close() {
	for _, cmd := range l.running {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	for _, server := range l.servers {
		server.Close()
	}
	_ = os.RemoveAll(l.dir)
}

// start runs a program with its output in a file, and waits until it listens.
func (l *lab) start(ctx context.Context, address config.Address, program string, args ...string) (pid int, err error) {
	output, err := os.CreateTemp(l.dir, "output")
	if err != nil {
		return 0, err
	}
	defer output.Close() //nolint:errcheck // The program has its own descriptor.
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	l.running = append(l.running, cmd)
	err = await(ctx, time.Minute, func() bool {
		conn, err := address.Dial(ctx)
		return err == nil && conn.Close() == nil
	})
	if err != nil {
		said, _ := os.ReadFile(output.Name())
		return 0, fmt.Errorf("%s did not come up: %w\n%s", program, err, said)
	}
	return cmd.Process.Pid, nil
}

func await(ctx context.Context, limit time.Duration, done func() bool) error {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) || ctx.Err() != nil {
			return errors.New("gave up waiting")
		}
	}
	return nil
}

func (l *lab) freeAddress(ctx context.Context) (config.Address, error) {
	if l.freePort != nil {
		return config.Address{Network: "tcp", Addr: fmt.Sprint("127.0.0.1:", l.freePort())}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return config.Address{}, err
	}
	return config.Address{Network: "tcp", Addr: listener.Addr().String()}, listener.Close()
}

// A stack is a running payonce, with its own ledger and bank.
type stack struct {
	config        *config.Config
	bank          *testbank.Bank
	pid, redisPID int
}

// A stackSpec says how a stack differs from a gate on Redis with an fsync
// before each allow, behind Envoy, with the six rules.
type stackSpec struct {
	fsync    string // Redis's appendfsync; "everysec" also relaxes the ledger
	file     bool
	role     string
	door     string
	rules    string // added to the policy
	settings string // added to the config
	provider string // in place of the provider's url and profile
	prefill  bool
	bound    bound // if set, it runs in place of payonce
}

// The breaker is widened, since a slice holds its calls back as a hung provider would.
const configText = `version: 1
agent: treasury-agent
role: %s
door: %s
metrics: 127.0.0.1:0
ledger: {url: %q, durability: %s, max_backlog: 100000000}
limits: {denials_per_second: 1000000}
providers:
  bank: {listen: %q, credential: {file: keys/bank.token}, breaker: {failures: 10000}, %s}
%s
`

func (l *lab) startStack(ctx context.Context, spec stackSpec) (*stack, error) {
	dir, err := os.MkdirTemp(l.dir, "s")
	if err != nil {
		return nil, err
	}
	s := &stack{bank: testbank.New(testbank.Options{})}
	ledgerURL := "file:data/ledger.db"
	if !spec.file {
		if ledgerURL, s.redisPID, err = l.startRedis(ctx, dir, cmp.Or(spec.fsync, "always")); err != nil {
			return nil, err
		}
	}
	if s.config, err = l.configure(ctx, dir, ledgerURL, s.bank, spec); err != nil {
		return nil, err
	}
	if said, err := exec.CommandContext(ctx, l.payonce, "ledger", "init", "--config", s.config.Path).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("ledger init: %w\n%s", err, said)
	}
	if spec.prefill {
		if err := prefill(ctx, s.config, l.stored); err != nil {
			return nil, err
		}
	}
	address := s.config.Envoy.GRPC
	if spec.door == config.DoorBuiltin {
		address = s.config.Providers["bank"].Listen
	}
	if spec.bound != "" {
		s.pid, err = l.start(ctx, address, os.Args[0], string(spec.bound), s.config.Path)
	} else {
		s.pid, err = l.start(ctx, address, l.payonce, "serve", "--config", s.config.Path)
	}
	return s, err
}

func (l *lab) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	l.servers = append(l.servers, server)
	return server.URL
}

func (l *lab) startRedis(ctx context.Context, dir, fsync string, more ...string) (url string, pid int, err error) {
	address, err := l.freeAddress(ctx)
	if err != nil {
		return "", 0, err
	}
	_, port := address.HostPort()
	pid, err = l.start(ctx, address, l.redis, append([]string{
		"--bind", "127.0.0.1", "--port", strconv.Itoa(int(port)), "--dir", dir,
		"--save", "", "--appendonly", "yes", "--appendfsync", fsync, "--maxmemory-policy", "noeviction",
		// A rewrite would run on into the other servers' slices.
		"--auto-aof-rewrite-percentage", "0",
	}, more...)...)
	return "redis://" + address.Addr + "/0", pid, err
}

func (l *lab) configure(ctx context.Context, dir, ledgerURL string, bank http.Handler, spec stackSpec) (*config.Config, error) {
	cfg, err := setup.Init(dir, setup.Options{})
	if err != nil {
		return nil, err
	}
	listen, err := l.freeAddress(ctx)
	if err != nil {
		return nil, err
	}
	durability := config.DurabilityFsync
	if spec.fsync != "" {
		durability = config.DurabilityRelaxed
	}
	provider := spec.provider
	if !strings.Contains(provider, "url:") {
		provider = fmt.Sprintf("url: %q, profile: bank.yaml, %s", l.serve(bank), provider)
	}
	text := fmt.Sprintf(configText, cmp.Or(spec.role, config.RoleGate), cmp.Or(spec.door, config.DoorEnvoy), ledgerURL, durability, listen.Addr, provider, spec.settings)
	if err := errors.Join(
		os.WriteFile(cfg.Path, []byte(text), 0o600), os.RemoveAll(cfg.Policy), os.Mkdir(cfg.Policy, 0o700),
		os.WriteFile(filepath.Join(cfg.Policy, "policy.rego"), []byte(sixRules+"\n"+spec.rules), 0o600),
		os.WriteFile(filepath.Join(dir, "keys", "bank.token"), []byte("id:secret"), 0o600),
	); err != nil {
		return nil, err
	}
	return config.Load(cfg.Path)
}

// procField returns a number from a process's file under /proc, or 0.
func procField(pid int, file, name string) float64 {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := strings.Cut(string(data), name)
	var value float64
	_, _ = fmt.Sscan(rest, &value)
	return value
}

func statusMB(pid int, name string) float64 { return procField(pid, "status", name) * 1024 / 1e6 }

func peakMB(pid int) float64 { return statusMB(pid, "VmHWM:") }

// cpuTime sums the time that the threads of a process have run.
func cpuTime(pid int) (total time.Duration) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		total += time.Duration(procField(pid, "task/"+thread.Name()+"/schedstat", ""))
	}
	return total
}
