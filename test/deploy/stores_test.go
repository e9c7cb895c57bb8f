package deploy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/payonce/payonce/internal/keyring"
	"github.com/payonce/payonce/internal/keyring/transit/vaulttest"
	"github.com/payonce/payonce/internal/x/testenv"
	"github.com/payonce/payonce/internal/x/testenv/must"
	"github.com/payonce/payonce/receipts"
)

const vaultValues = root + "/examples/kubernetes/vault.yaml"

const inVault = `
vault: {address: "https://127.0.0.1:8200", caConfigMap: vault-ca, refresh: 1s}
envoy: {enabled: false}
trial: {redis: {enabled: false}}
config: {ledger: {timeout: 10s}}
ledger: {url: "redis://payonce-redis.payments.svc:6379/0", password: {vault: old/redis, key: password}}
providers: {bank: {credential: {vault: secret/data/bank, key: token}}}
agents: {treasury-agent: {key: {vault: secret/data/gate}, workload: {serviceAccountName: gate}}}
control: {key: {vault: secret/data/control}, logKeyInVault: true, serviceAccountName: control}
`

const ownAccount = "      serviceAccountName: gate\n"

func jobWithAccount() string { return string(must.Get(os.ReadFile(exampleJob))) + ownAccount }

// letPodsLogIn gives Vault both kv engines and the chart's roles. Its jwt method
// stands at the kubernetes method's path: it takes the same login, and needs no API server.
func letPodsLogIn(vault *vaulttest.Server, n *node) {
	key := must.Get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	n.token = func(audience string) string {
		return oidctest.SignIDToken(key, "cluster", oidc.ES256, fmt.Sprintf(`{"sub": "pod", "aud": %q, "nbf": 1, "exp": %d}`, audience, time.Now().Add(time.Hour).Unix()))
	}
	vault.Post("sys/mounts/old", vaulttest.Fields{"type": "kv"})
	vault.Post("sys/mounts/secret", vaulttest.Fields{"type": "kv-v2"})
	vault.Post("sys/auth/kubernetes", vaulttest.Fields{"type": "jwt"})
	public := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must.Get(x509.MarshalPKIXPublicKey(key.Public()))})
	vault.Post("auth/kubernetes/config", vaulttest.Fields{"jwt_validation_pubkeys": []string{string(public)}})
	for role, paths := range map[string][]string{
		"payonce-control":           {"secret/data/control", "transit/sign/payonce-log"},
		"payonce-gate-" + agentName: {"secret/data/gate"},
	} {
		var policy string
		for _, path := range append(paths, "old/redis", "secret/data/bank") {
			policy += fmt.Sprintf("path %q { capabilities = [%q] }\n", path, map[bool]string{true: "update", false: "read"}[strings.HasPrefix(path, "transit")])
		}
		vault.Post("sys/policies/acl/"+role, vaulttest.Fields{"policy": policy})
		vault.Post("auth/kubernetes/role/"+role, vaulttest.Fields{"role_type": "jwt", "user_claim": "sub", "bound_audiences": "payonce", "token_policies": role})
	}
}

func TestPodsTakeTheirSecretsFromVaultAndOutliveIt(t *testing.T) {
	t.Parallel()
	vault, release := vaulttest.Start(t), render(t, "--values", write(t, inVault))
	tr := newTrial(t, render(t))
	maps.Copy(tr.objects, parse(release))
	maps.Copy(tr.objects, parse(inject(t, release, write(t, jobWithAccount()))))
	tr.services["8200"] = vault.URL[strings.LastIndex(vault.URL, ":")+1:]
	tr.objects["ConfigMap/vault-ca"] = &object{Data: map[string]string{"ca.crt": string(must.Get(os.ReadFile(vault.CAFile)))}}
	letPodsLogIn(vault, tr.node)

	token, dir := tr.keyFile("bank.token"), filepath.Join(tr.setup, "keys")
	must.Do(os.RemoveAll(dir))
	keys := func(args ...string) {
		cmd := exec.Command(program(t, "payonce"), append([]string{"keys", "--dir", dir}, args...)...)
		cmd.Env = []string{"VAULT_ADDR=" + vault.URL, "VAULT_CACERT=" + vault.CAFile, "VAULT_TOKEN=" + vault.RootToken}
		output(t, cmd)
	}
	put := func(path string, data vaulttest.Fields) {
		vault.Post("secret/data/"+path, vaulttest.Fields{"data": data})
	}
	keys("init", "--vault", "transit/payonce")
	keys("issue", "--control", "--out", filepath.Join(dir, "control.jwk"))
	keys("issue", "--agent", agentName, "--out", filepath.Join(dir, "gate.jwk"))
	keys("issue", "--agent", agentName, "--out", filepath.Join(dir, "next.jwk"))
	tr.toRecord, tr.objects["ConfigMap/payonce-public-keys"].Data["public.jwks"] = nil, tr.keyFile(keyring.PublicFile)
	vault.Post("old/redis", vaulttest.Fields{"password": tr.objects["Secret/payonce-redis"].Data["password"]})
	put("control", vaulttest.Fields{"signing.jwk": tr.keyFile("control.jwk"), "log.jwk": tr.keyFile(keyring.LogFile)})
	put("gate", vaulttest.Fields{"signing.jwk": tr.keyFile("gate.jwk")})
	put("bank", vaulttest.Fields{"token": "not-the-banks-token"})
	tr.run()
	tr.steerBank("reset", "")
	if out := tr.control.exec("payonce", "doctor"); !strings.Contains(out, "signs with version 1 of transit/payonce-log") {
		t.Errorf("doctor says:\n%s", out)
	}

	agent := tr.startSidecars(agentWorkload)
	wantOnlyPayonceMountsSecrets(t, tr.objects[agentWorkload], tr.objects["Job/pay-invoice-2"])
	if status, _, _ := agent.pay(t.Context(), "refused"); status != http.StatusUnauthorized {
		t.Fatalf("got %d with the wrong token", status)
	}
	put("bank", vaulttest.Fields{"token": token})
	put("gate", vaulttest.Fields{"signing.jwk": tr.keyFile("next.jwk")})
	next := must.Get(keyring.ReadKey(filepath.Join(dir, "next.jwk"))).ID
	testenv.Eventually(t, "the new token", func() bool {
		held, _ := os.ReadFile(filepath.Join(agent.dir, "payonce/etc/payonce/credentials/bank/secret"))
		return string(held) == token
	})
	testenv.Eventually(t, "a payment under the new key", func() bool {
		status, _, receipt := agent.pay(t.Context(), "rotated")
		_, signedBy, _ := receipts.Peek(receipt)
		return status != http.StatusUnauthorized && signedBy == next
	})
	tr.wantPayments("rotated", 1)

	vault.Kill()
	for i, c := range agent.template.Spec.InitContainers { // as after a crash of each
		agent.sidecars[i].Kill()
		agent.sidecars[i] = agent.startContainer(c)
	}
	tr.runAgent(agent, "Job/pay-invoice-2")
	tr.wantPayments("invoice-2", 1)
	vault.Restart()
	vault.Unseal()
	tr.audit()
}

// runAgent runs a workload's own container beside sidecars that are up already.
func (tr *trial) runAgent(p *pod, workload string) {
	c := tr.objects[workload].pod().Spec.Containers[0]
	p.mount(c)
	output(tr.t, p.command(c, slices.Concat(c.Command, c.Args)...))
}

func wantOnlyPayonceMountsSecrets(t *testing.T, workloads ...*object) {
	t.Helper()
	for _, o := range workloads {
		spec := o.pod().Spec
		for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
			for _, m := range c.Mounts {
				open := slices.Contains([]string{"tmp", "payonce-config", "payonce-run"}, m.Name)
				if !open && c.Name != "payonce-vault" && (c.Name != "payonce" || m.Name == "payonce-vault-login") {
					t.Errorf("%s: %s mounts %s", o.Metadata.Name, c.Name, m.Name)
				}
			}
		}
	}
}

func TestPodsTakeTheirSecretsFromACSIDriver(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, render(t, "--values", write(t, `
envoy: {enabled: false}
config: {ledger: {timeout: 10s}}
providers: {bank: {credential: {csi: bank, key: token}}}
agents: {treasury-agent: {key: {csi: gate}, workload: {serviceAccountName: gate}}}
control: {serviceAccountName: control, secrets: {witness: {csi: witness, key: url}}}`)))
	token := tr.keyFile("bank.token")
	tr.objects["SecretProviderClass/gate"] = tr.objects["Secret/treasury-agent-key"]
	tr.objects["SecretProviderClass/bank"] = &object{Data: map[string]string{"token": "not-the-banks-token"}}
	tr.objects["SecretProviderClass/witness"] = &object{Data: map[string]string{"url": "an address"}}
	delete(tr.objects, "Secret/treasury-agent-key")
	tr.run()
	tr.steerBank("reset", "")
	must.Get(os.Stat(filepath.Join(tr.control.dir, "payonce/etc/payonce/secrets/witness/url")))
	agent := tr.startSidecars(agentWorkload)
	wantOnlyPayonceMountsSecrets(t, tr.objects[agentWorkload], tr.objects["Job/pay-invoice-2"])
	if status, _, _ := agent.pay(t.Context(), "refused"); status != http.StatusUnauthorized {
		t.Fatalf("got %d with the wrong token", status)
	}
	tr.objects["SecretProviderClass/bank"].Data["token"] = token
	agent.mount(agent.template.Spec.InitContainers[0])
	agent.pay(t.Context(), "rotated")
	tr.wantPayments("rotated", 1)
}

func TestValuesAndWorkloadsThatWouldOpenTheStoreAreRefused(t *testing.T) {
	t.Parallel()
	values := []string{"--values", productionValues, "--values", vaultValues}
	const annotation = `agents.refund-agent.workload.podAnnotations.vault\.hashicorp\.com/`
	for set, want := range map[string]string{
		"vault.address=":                                                  "vault.address is empty",
		"vault.address=http://vault:8200":                                 "clear text",
		"control.serviceAccountName=":                                     "default account",
		"control.serviceAccountName=default":                              "default account",
		"agents.refund-agent.workload.serviceAccountName=":                "default account",
		"agents.refund-agent.workload.serviceAccountName=default":         "default account",
		"agents.refund-agent.workload.serviceAccountName=payonce-control": "control's service account",
		"agents.treasury-agent.key.vault=secret/data/payonce/control":     "also the key of control",
		"agents.refund-agent.vaultRole=payonce-control":                   "one vaultRole",
		annotation + "role=payonce-gate-refund-agent":                     "Vault's injector",
		annotation + "agent-copy-volume-mounts=payonce":                   "Vault's injector",
	} {
		if out, err := template(t, append(values, "--set", set)...).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%q: got %.300s, want %q", set, out, want)
		}
	}

	release, job := write(t, output(t, template(t, values...))), jobWithAccount()
	const noToken = "      automountServiceAccountToken: false\n"
	annotated := func(pair string) string {
		return strings.Replace(job, "  template:\n", "  template:\n    metadata: {annotations: {vault.hashicorp.com/"+pair+"}}\n", 1)
	}
	for _, tc := range []struct{ manifest, want string }{
		{annotated("role: the-agents-own"), "name: payonce-vault"},
		{annotated("role: Payonce-Control"), "Vault's injector"},
		{annotated("agent-copy-volume-mounts: payonce-vault"), "Vault's injector"},
		{annotated("agent-service-account-token-volume-name: payonce-vault-login"), "Vault's injector"},
		{annotated("agent-share-process-namespace: 'true'"), "Vault's injector"},
		{annotated("agent-extra-secret: paypal"), "Vault's injector"},
		{strings.Replace(job, ownAccount, "", 1), "default account"},
		{strings.Replace(job, "serviceAccountName: gate", "serviceAccountName: default", 1), "default account"},
		{strings.Replace(job, noToken, "", 1), "set automountServiceAccountToken: false"},
		{job + "      volumes: [{name: v, projected: {sources: [{serviceAccountToken: {audience: payonce}}]}}]\n", "give the agent another"},
	} {
		out, _ := exec.Command(program(t, "payonce"), "inject", "--from", release, "--agent", agentName, write(t, tc.manifest)).CombinedOutput()
		if !strings.Contains(string(out), tc.want) {
			t.Errorf("got %.300s, want %q", out, tc.want)
		}
	}
	out, _ := exec.Command(program(t, "payonce"), "inject", "--from", release, "--agent", "refund-agent",
		write(t, job+"      volumes: [{name: v, csi: {volumeAttributes: {secretProviderClass: refund-agent-key}}}]\n")).CombinedOutput()
	if !strings.Contains(string(out), "which only payonce may use") {
		t.Errorf("the gate's class: got %.300s", out)
	}
}
