package envoyconf

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/payonce/payonce/authz"
	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/x/testenv"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

// fakePayonce plays the Check server and the relay, as the request's path says.
type fakePayonce struct {
	checked atomic.Pointer[authv3.AttributeContext]
	relayed atomic.Pointer[http.Request]
	sends   atomic.Int64
}

func headers(pairs ...string) (all []*corev3.HeaderValueOption) {
	for pair := range slices.Chunk(pairs, 2) {
		all = append(all, &corev3.HeaderValueOption{Header: &corev3.HeaderValue{Key: pair[0], Value: pair[1]}})
	}
	return all
}

func (f *fakePayonce) Check(_ context.Context, r *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	f.checked.Store(r.GetAttributes())
	var code typev3.StatusCode
	if _, err := fmt.Sscanf(r.GetAttributes().GetRequest().GetHttp().GetPath(), "/deny/%d", &code); err != nil {
		ok := &authv3.OkHttpResponse{Headers: headers(authz.TicketHeader, "issued")}
		if strings.HasSuffix(r.GetAttributes().GetRequest().GetHttp().GetPath(), "?receipt") {
			ok.ResponseHeadersToAdd = headers("payonce-reason", "new", "payonce-receipt", "signed")
			for _, h := range ok.GetResponseHeadersToAdd() {
				h.AppendAction = corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD
			}
		}
		return &authv3.CheckResponse{HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: ok}}, nil
	}
	return &authv3.CheckResponse{
		Status: status.New(codes.PermissionDenied, "").Proto(),
		HttpResponse: &authv3.CheckResponse_DeniedResponse{DeniedResponse: &authv3.DeniedHttpResponse{
			Status:  &typev3.HttpStatus{Code: code},
			Headers: headers("payonce-reason", "own", "content-type", "application/json"),
			Body:    `{"own":"100%"}`,
		}},
	}, nil
}

func (f *fakePayonce) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.sends.Add(1)
	f.relayed.Store(r)
	n, _ := io.Copy(io.Discard, r.Body)
	switch r.URL.Path {
	case "/break":
		panic(http.ErrAbortHandler)
	case "/mcp": // a stream that never ends
		_, _ = io.WriteString(w, "data: progress\n\n")
		_ = http.NewResponseController(w).Flush()
		fallthrough
	case "/hang":
		<-r.Context().Done()
	case "/fail":
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_, _ = io.WriteString(w, strconv.FormatInt(n, 10))
}

type answer struct {
	status int
	header http.Header
	body   string
}

// send writes raw bytes, since net/http would refuse to send a malformed request.
func send(t *testing.T, address, request string) answer {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	must.Succeed(t, err)
	defer func() { _ = conn.Close() }()
	must.Succeed(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	go func() { _, _ = io.WriteString(conn, request) }()
	r, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must.Succeed(t, err)
	defer func() { _ = r.Body.Close() }()
	body, err := io.ReadAll(r.Body)
	must.Succeed(t, err)
	return answer{r.StatusCode, r.Header, string(body)}
}

func post(path, body string, headers ...string) string {
	headers = append(headers, "Host: bank", "Content-Length: "+strconv.Itoa(len(body)))
	return "POST " + path + " HTTP/1.1\r\n" + strings.Join(headers, "\r\n") + "\r\n\r\n" + body
}

func (a answer) wantProblem(t *testing.T, status int, decision, reason string) {
	t.Helper()
	var p struct {
		Type, Title, Detail, Next string
		Status                    int
		Error                     struct{ Type, Code, Message string }
	}
	if json.Unmarshal([]byte(a.body), &p) != nil || a.status != status || p.Status != status || p.Error.Code != reason ||
		slices.Contains([]string{p.Type, p.Title, p.Detail, p.Next, p.Error.Type, p.Error.Message}, "") ||
		a.header.Get("Content-Type") != "application/problem+json" ||
		a.header.Get("Payonce-Decision") != decision || a.header.Get("Payonce-Reason") != reason {
		t.Errorf("got %v, want %d %s %s", a, status, decision, reason)
	}
}

type rig struct {
	fakePayonce
	authz           *grpc.Server
	relay           *http.Server
	bank, impatient string // the two listeners
}

func startRig(t *testing.T) *rig {
	t.Helper()
	return startRigOn(t, Bootstrap)
}

func startRigOn(t *testing.T, bootstrap func(*config.Config) ([]byte, error)) *rig {
	t.Helper()
	address := func() string { return fmt.Sprint("127.0.0.1:", testenv.FreePort(t)) }
	r := &rig{bank: address(), impatient: address(), authz: grpc.NewServer(grpc.MaxRecvMsgSize(16 << 20))}
	cfg := parse(t, testenv.ShortTempDir(t), "envoy: {admin: 'unix:run/envoy.sock'}", r.bank, r.impatient)
	cfg.Providers["1"].Timeout = 250*time.Millisecond - relayMargin

	authv3.RegisterAuthorizationServer(r.authz, r)
	grpcSocket, err := cfg.Envoy.GRPC.Listen()
	must.Succeed(t, err)
	go func() { _ = r.authz.Serve(grpcSocket) }()
	t.Cleanup(r.authz.Stop)

	r.relay = &http.Server{Handler: r}
	relaySocket, err := cfg.Envoy.Relay.Listen()
	must.Succeed(t, err)
	go func() { _ = r.relay.Serve(relaySocket) }()
	t.Cleanup(func() { _ = r.relay.Close() })

	out, err := bootstrap(cfg)
	must.Succeed(t, err)
	addresses := []string{r.bank, r.impatient, cfg.Envoy.Admin.String()}
	if !bytes.Contains(out, []byte(cfg.Envoy.Admin.Addr)) {
		addresses = addresses[:1] // the example has one listener, and no admin interface
	}
	testenv.StartEnvoy(t, out, addresses...)
	return r
}

// expectSends fails the test unless n more calls reach the relay before it ends.
func (r *rig) expectSends(t *testing.T, n int64) {
	before := r.sends.Load()
	t.Cleanup(func() {
		if got := r.sends.Load() - before; got != n {
			t.Errorf("%d calls reached the relay, want %d", got, n)
		}
	})
}

func (r *rig) checkedHeader(name string) (values []string) {
	for _, h := range r.checked.Load().GetRequest().GetHttp().GetHeaderMap().GetHeaders() {
		if h.GetKey() == name {
			values = append(values, string(h.GetRawValue()))
		}
	}
	return values
}

func TestCheckSeesTheWholeCall(t *testing.T) {
	r := startRig(t)
	r.expectSends(t, 2)
	body := strings.Repeat("\xff", maxCheckedBytes)
	a := send(t, r.bank, post("//v1/x/../pay", body, "Key: a", "Key: b", authz.TicketHeader+": forged", "X-Forwarded-For: 127.0.0.1"))
	if a.status != http.StatusOK || a.body != strconv.Itoa(len(body)) {
		t.Fatalf("got %v", a)
	}
	call := r.checked.Load().GetRequest().GetHttp()
	if !bytes.Equal(call.GetRawBody(), []byte(body)) || call.GetPath() != "/v1/pay" {
		t.Errorf("Check saw %s with %d bytes", call.GetPath(), len(call.GetRawBody()))
	}
	if keys, tickets := r.checkedHeader("key"), r.checkedHeader(authz.TicketHeader); len(keys) != 2 || len(tickets) != 0 {
		t.Errorf("Check saw keys %q and tickets %q", keys, tickets)
	}
	if got := r.relayed.Load(); got.Proto != "HTTP/1.1" || got.URL.Path != "/v1/pay" || !slices.Equal(got.Header.Values(authz.TicketHeader), []string{"issued"}) {
		t.Errorf("the relay got %s %s %v", got.Proto, got.URL, got.Header)
	}
	send(t, r.bank, "GET /.payonce/payouts/p1 HTTP/1.1\r\nHost: bank\r\n\r\n")
	if got := r.checked.Load(); got.GetContextExtensions()["provider"] != "0" || got.GetRequest().GetHttp().GetMethod() != "GET" {
		t.Errorf("Check saw %v", got)
	}
}

func TestABodyThatMayBeLargeStreamsToTheRelay(t *testing.T) {
	for name, bootstrap := range map[string]func(*config.Config) ([]byte, error){"0": Bootstrap, "bank": example} {
		r := startRigOn(t, bootstrap)
		forged := authz.TicketHeader + ": forged\r\n" + authz.ProviderHeader + ": forged"
		for size, request := range map[int]string{
			maxCheckedBytes + 1: post("/pay", strings.Repeat("x", maxCheckedBytes+1), forged),
			2:                   "POST /pay HTTP/1.1\r\nHost: bank\r\nTransfer-Encoding: chunked\r\n" + forged + "\r\n\r\n2\r\n{}\r\n0\r\n\r\n",
		} {
			a := send(t, r.bank, strings.Replace(request, "Host: bank", "Host: bank.internal", 1))
			got := r.relayed.Load().Header
			if a.body != strconv.Itoa(size) || r.checked.Load() != nil || got.Get(authz.TicketHeader) != "" || !slices.Equal(got.Values(authz.ProviderHeader), []string{name}) {
				t.Errorf("%d bytes: got %v, and the relay %v", size, a, got)
			}
		}
	}
	r := startRig(t)
	must.Succeed(t, r.relay.Close())
	send(t, r.bank, post("/pay", strings.Repeat("x", maxCheckedBytes+1))).wantProblem(t, 503, "deny", "unavailable")
}

func TestMCPReachesTheRelayUncheckedAndItsReplyStreams(t *testing.T) {
	for name, bootstrap := range map[string]func(*config.Config) ([]byte, error){"0": Bootstrap, "bank": example} {
		r := startRigOn(t, bootstrap)
		for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
			request := must.Get(http.NewRequestWithContext(t.Context(), method, "http://"+r.bank+"/mcp", strings.NewReader("{}")))
			request.Host, request.Header = "bank.internal", http.Header{authz.TicketHeader: {"forged"}, authz.ProviderHeader: {"forged"}}
			reply, err := (&http.Client{Timeout: time.Minute}).Do(request)
			must.Succeed(t, err)
			event, _ := bufio.NewReader(reply.Body).ReadString('\n')
			must.Succeed(t, reply.Body.Close())
			got := r.relayed.Load()
			if event != "data: progress\n" || r.checked.Load() != nil || got.Host != request.Host ||
				got.Header.Get(authz.TicketHeader) != "" || !slices.Equal(got.Header.Values(authz.ProviderHeader), []string{name}) {
				t.Errorf("%s: got %q, and the relay %v", method, event, got.Header)
			}
		}
	}
}

func TestPayoncesOwnAnswersPassUntouched(t *testing.T) {
	r := startRig(t)
	r.expectSends(t, 1)
	for _, code := range []int{200, 400, 403, 409, 413, 502, 503, 504} {
		a := send(t, r.impatient, post(fmt.Sprint("/deny/", code), "{}"))
		if a.status != code || a.body != `{"own":"100%"}` || a.header.Get("Payonce-Reason") != "own" ||
			a.header.Get("Content-Type") != "application/json" || a.header.Get("Payonce-Decision") != "" {
			t.Errorf("denial %d became %v", code, a)
		}
	}
	if got := r.checked.Load().GetContextExtensions()["provider"]; got != "1" {
		t.Errorf("the second listener names provider %q", got)
	}
	a := send(t, r.bank, post("/fail", "{}", "x-envoy-retry-on: 5xx", "x-envoy-max-retries: 3", "X-Forwarded-For: 127.0.0.1"))
	if a.status != http.StatusServiceUnavailable || a.body != "2" {
		t.Errorf("the relay's 503 became %v", a)
	}
}

func TestEnvoysRefusalsSendNothing(t *testing.T) {
	r := startRig(t)
	r.expectSends(t, 0)
	for name, request := range map[string]string{
		"body":    "GET" + strings.TrimPrefix(post("/pay", strings.Repeat("x", maxCheckedBytes+1)), "POST"),
		"headers": post("/pay", "", "Big: "+strings.Repeat("x", 33<<10)),
	} {
		t.Run(name, func(t *testing.T) { send(t, r.bank, request).wantProblem(t, 413, "deny", "too_large") })
	}
	for name, request := range map[string]string{
		"two lengths": post("/pay", "{}", "Content-Length: 1"),
		"gRPC's type": post("/pay", "{}", "Content-Type: application/grpc", "Transfer-Encoding: rot13"),
		"tunnel":      "CONNECT bank:443 HTTP/1.1\r\nHost: bank:443\r\n\r\n",
		"encoding":    "POST /pay HTTP/1.1\r\nHost: bank\r\nTransfer-Encoding: rot13\r\n\r\n",
		"no host":     "GET /pay HTTP/1.1\r\n\r\n",
		"not HTTP":    "hello there\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) { send(t, r.bank, request).wantProblem(t, 400, "deny", "malformed") })
	}
	r.authz.Stop()
	send(t, r.bank, post("/pay", "{}")).wantProblem(t, 503, "deny", "unavailable")
	send(t, r.bank, post("/pay", "{}", "Content-Type: application/grpc")).wantProblem(t, 503, "deny", "unavailable")
}

func TestALostReplyKeepsTheHeadersOfItsDecision(t *testing.T) {
	for _, bootstrap := range []func(*config.Config) ([]byte, error){Bootstrap, example} {
		a := send(t, startRigOn(t, bootstrap).bank, strings.Replace(post("/break?receipt", "{}"), "Host: bank", "Host: bank.internal", 1))
		if a.status != http.StatusBadGateway || !strings.Contains(a.body, `"code":"outcome_unknown"`) ||
			a.header.Get("Payonce-Reason") != "new" || a.header.Get("Payonce-Receipt") != "signed" {
			t.Errorf("got %v", a)
		}
	}
}

func TestALostReplyIsUnknown(t *testing.T) {
	r := startRig(t)
	t.Run("broken", func(t *testing.T) {
		r.expectSends(t, 1)
		send(t, r.bank, post("/break", "{}", "x-envoy-retry-on: reset")).wantProblem(t, 502, "allow", "outcome_unknown")
	})
	send(t, r.impatient, post("/hang", "{}")).wantProblem(t, 504, "allow", "outcome_unknown")
}
