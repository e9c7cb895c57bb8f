package deploy

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/payonce/payonce/internal/x/testenv"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

// A cluster is a real API server with no nodes and no controllers.
type cluster struct {
	t                      *testing.T
	url, token, kubeconfig string
	client                 *http.Client
}

const kubeconfig = `{apiVersion: v1, kind: Config, current-context: test,
  clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}],
  users: [{name: test, user: {token: %q}}],
  contexts: [{name: test, context: {cluster: test, user: test}}]}`

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	must.Do(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func startCluster(t *testing.T) *cluster {
	loopback := func() string { return fmt.Sprint("127.0.0.1:", testenv.FreePort(t)) }
	etcd, peer, port, certs := loopback(), "http://"+loopback(), testenv.FreePort(t), t.TempDir()
	testenv.Start(t, exec.Command(program(t, "etcd"), "--data-dir", t.TempDir(),
		"--listen-client-urls", "http://"+etcd, "--advertise-client-urls", "http://"+etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)).WaitFor(etcd)

	c := &cluster{t: t, url: fmt.Sprint("https://127.0.0.1:", port), token: rand.Text()}
	key := write(t, string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(must.Get(rsa.GenerateKey(rand.Reader, 2048)))})))
	testenv.Start(t, exec.Command(program(t, "kube-apiserver"), "--etcd-servers=http://"+etcd, "--cert-dir="+certs,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file="+write(t, c.token+",admin,1,system:masters\n"),
		"--service-account-key-file="+key, "--service-account-signing-key-file="+key, "--service-account-issuer="+c.url,
	)).WaitFor(strings.TrimPrefix(c.url, "https://"))

	ca, roots := filepath.Join(certs, "apiserver.crt"), x509.NewCertPool()
	testenv.Eventually(t, "the API server's certificate", func() bool {
		data, _ := os.ReadFile(ca)
		return roots.AppendCertsFromPEM(data)
	})
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	c.kubeconfig = write(t, fmt.Sprintf(kubeconfig, c.url, ca, c.token))
	testenv.Eventually(t, "the API server", func() bool { return c.has("/readyz") })
	return c
}

func (c *cluster) do(method, path, body string) (int, http.Header, string) {
	req := must.Get(http.NewRequest(method, c.url+path, strings.NewReader(body)))
	req.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/yaml"}}
	return exchange(c.client, req)
}

func (c *cluster) has(path string) bool {
	status, _, _ := c.do(http.MethodGet, path, "")
	return status == http.StatusOK
}

// create also fails on a warning, which is all that a workload gets for a pod
// template that Pod Security would refuse.
func (c *cluster) create(path, body string) {
	c.t.Helper()
	status, header, reply := c.do(http.MethodPost, path+"?fieldValidation=Strict", body)
	if status != http.StatusCreated || header.Get("Warning") != "" {
		c.t.Errorf("POST %s: %d %s\n%.2000s", path, status, header.Get("Warning"), reply)
	}
}

func (c *cluster) createRestrictedNamespace(name string) {
	c.create("/api/v1/namespaces", fmt.Sprintf(`{metadata: {name: %s, labels: {
		pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: restricted}}}`, name))
	c.create("/api/v1/namespaces/"+name+"/serviceaccounts", "metadata: {name: default}")
}

func (c *cluster) helm(args ...string) string {
	c.t.Helper()
	return output(c.t, helm(c.t, append(args, "--kubeconfig", c.kubeconfig)...))
}

// createPods does the controllers' part, since Pod Security is enforced on Pods.
func (c *cluster) createPods(objects map[string]*object) (count int) {
	c.t.Helper()
	for _, o := range objects {
		if o.template().IsZero() {
			continue
		}
		var pod struct{ Metadata, Spec map[string]any }
		must.Do(o.template().Decode(&pod))
		pod.Metadata["generateName"] = o.Metadata.Name + "-"
		for _, claim := range o.Spec.Claims {
			volumes, _ := pod.Spec["volumes"].([]any)
			pod.Spec["volumes"] = append(volumes, map[string]any{"name": claim.Metadata.Name, "persistentVolumeClaim": map[string]any{"claimName": "claim"}})
		}
		c.create("/api/v1/namespaces/"+cmp.Or(o.Metadata.Namespace, namespace)+"/pods", string(must.Get(yaml.Marshal(pod))))
		count++
	}
	return count
}

func TestARestrictedClusterAcceptsTheChartAndInjectedWorkloads(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.createRestrictedNamespace(namespace)
	c.createRestrictedNamespace("support")
	if status, _, reply := c.do(http.MethodPost, "/api/v1/namespaces/"+namespace+"/pods",
		"{metadata: {name: lax}, spec: {containers: [{name: a, image: a}]}}"); !strings.Contains(reply, "violates PodSecurity") {
		t.Fatalf("the namespace is not restricted: %d %s", status, reply)
	}

	const jobPath = "/apis/batch/v1/namespaces/" + namespace + "/jobs/payonce-ledger-init"
	c.helm("install", "payonce", chart, "--values", exampleValues)
	release := c.helm("get", "manifest", "payonce")
	if pods := c.createPods(parse(release)); pods != 5 || !c.has(jobPath) {
		t.Errorf("%d pods, want Redis, the bank, the ledger's Job, control and the agent", pods)
	}

	injected := parse(inject(t, release, "testdata/workloads.yaml", "--workload", "Deployment/a,StatefulSet/a,Job/a,CronJob/a"))
	for _, o := range injected {
		group := map[bool]string{true: "batch", false: "apps"}[strings.HasSuffix(o.Kind, "Job")]
		c.create(fmt.Sprintf("/apis/%s/v1/namespaces/%s/%ss", group, namespace, strings.ToLower(o.Kind)), string(must.Get(yaml.Marshal(&o.node))))
		wantGuarded(t, o)
	}
	if pods := c.createPods(injected); pods != 4 {
		t.Errorf("%d injected pods, want 4", pods)
	}

	c.helm(append([]string{"upgrade", "payonce", chart, "--values", exampleValues}, withEvents...)...)
	if c.has(jobPath) {
		t.Error("an upgrade kept the Job that creates a ledger")
	}
	c.helm("uninstall", "payonce")
	notes := c.helm("install", "payonce", chart, "--values", exampleValues)
	if c.has(jobPath) || !strings.Contains(notes, "No ledger was created") {
		t.Errorf("a second install creates a ledger, or does not say that it made none:\n%s", notes)
	}

	c.create("/api/v1/namespaces/"+namespace+"/serviceaccounts", "metadata: {name: payonce-control}")
	c.helm("install", "live", chart, "--values", productionValues, "--set", "monitoring.podMonitor=false,monitoring.rules=false")
	c.createPods(parse(c.helm("get", "manifest", "live")))
	c.create("/api/v1/namespaces/support/serviceaccounts", "metadata: {name: refund-agent}")
	c.helm("upgrade", "live", chart, "--reuse-values", "--values", vaultValues)
	c.createPods(parse(c.helm("get", "manifest", "live")))
}
