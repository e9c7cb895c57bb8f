package authz

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	rpcstatus "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/envoyconf"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/provider"
)

const (
	partialBodyHeader = "x-envoy-auth-partial-body"
	// checkOverheadBytes is room for the rest of a CheckRequest.
	checkOverheadBytes = 4 * config.MaxHeaderBytes
	// checksArriving bounds the checks that are being received. Each of the
	// others can send only checkWindowBytes ahead.
	checksArriving   = 4
	checkWindowBytes = 64 << 10
	linkWindowBytes  = 4 << 20
)

// steeringHeaders would let an agent make Envoy retry, hedge or cut a call short.
var steeringHeaders = []string{
	"x-envoy-retry-on", "x-envoy-retry-grpc-on", "x-envoy-max-retries", "x-envoy-hedge-on-per-try-timeout",
	"x-envoy-retriable-status-codes", "x-envoy-retriable-header-names",
	"x-envoy-upstream-rq-timeout-ms", "x-envoy-upstream-rq-per-try-timeout-ms", "x-envoy-upstream-rq-timeout-alt-response",
	"expect", // net/http would answer 417 before the relay saw the call
}

// ExtAuthz returns a gRPC server that answers Envoy's ext_authz v3 Check.
func (g *Gate) ExtAuthz() *grpc.Server {
	server := grpc.NewServer(
		grpc.MaxRecvMsgSize(int(g.opts.Config.Limits.Body)+checkOverheadBytes),
		// Long-lived workers spare each call the growing of a new stack.
		grpc.NumStreamWorkers(uint32(max(64, runtime.GOMAXPROCS(0)))), //nolint:gosec // A count of cores is small.
		grpc.StaticStreamWindowSize(checkWindowBytes), grpc.StaticConnWindowSize(linkWindowBytes),
	)
	// A unary handler runs only once its whole request is in memory, however
	// many there are. On the wire, a stream of one message is the same.
	service := authv3.Authorization_ServiceDesc
	service.Methods, service.Streams = nil, []grpc.StreamDesc{{StreamName: "Check", Handler: checkInTurn(g.Authorization())}}
	server.RegisterService(&service, nil)
	return server
}

func checkInTurn(service authv3.AuthorizationServer) grpc.StreamHandler {
	arriving := make(chan struct{}, checksArriving)
	return func(_ any, stream grpc.ServerStream) error {
		select {
		case arriving <- struct{}{}:
		case <-stream.Context().Done():
			return stream.Context().Err()
		}
		var check authv3.CheckRequest
		err := stream.RecvMsg(&check)
		<-arriving
		if err != nil {
			return err
		}
		response, err := service.Check(stream.Context(), &check)
		if err != nil {
			return err
		}
		return stream.SendMsg(response)
	}
}

// Authorization returns the service that ExtAuthz serves.
func (g *Gate) Authorization() authv3.AuthorizationServer { return extAuthz{gate: g} }

type extAuthz struct {
	authv3.UnimplementedAuthorizationServer
	gate *Gate
}

// Check never returns an error, which Envoy could be set up to take for an allow.
func (s extAuthz) Check(ctx context.Context, check *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	a := s.gate.check(ctx, requestOf(check.GetAttributes()))
	if a.refusal != nil {
		a.set(a.refusal.Header)
		return &authv3.CheckResponse{
			// Envoy reads only this code: without it, a denial is an allow.
			Status: &rpcstatus.Status{Code: int32(codes.PermissionDenied)},
			HttpResponse: &authv3.CheckResponse_DeniedResponse{DeniedResponse: &authv3.DeniedHttpResponse{
				Status:  &typev3.HttpStatus{Code: typev3.StatusCode(a.refusal.Status)}, //nolint:gosec // An HTTP status is small.
				Headers: headerOptions(a.refusal.Header),
				Body:    string(a.refusal.Body),
			}},
		}, nil
	}
	if err := ctx.Err(); err != nil {
		// Envoy has stopped waiting, so the call will not come.
		s.gate.abandon(a.ticket.id, err)
	}
	// Envoy adds the stamp itself, so that it is there even if the relay breaks.
	stamped := http.Header{}
	a.set(stamped)
	return &authv3.CheckResponse{
		Status: &rpcstatus.Status{Code: int32(codes.OK)},
		HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: &authv3.OkHttpResponse{
			Headers:              headerOptions(http.Header{envoyconf.TicketHeader: {a.ticket.id}}),
			HeadersToRemove:      steeringHeaders,
			ResponseHeadersToAdd: headerOptions(stamped),
		}},
	}, nil
}

func headerOptions(header http.Header) []*corev3.HeaderValueOption {
	options := make([]*corev3.HeaderValueOption, 0, len(header))
	for name, values := range header {
		options = append(options, &corev3.HeaderValueOption{
			Header:       &corev3.HeaderValue{Key: name, Value: values[0]},
			AppendAction: corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD,
		})
	}
	return options
}

// requestOf reads both forms in which Envoy can send headers and bodies.
func requestOf(attributes *authv3.AttributeContext) *request {
	in := attributes.GetRequest().GetHttp()
	raw := in.GetHeaderMap().GetHeaders()
	header := make(http.Header, len(raw)+len(in.GetHeaders()))
	for _, h := range raw {
		value := h.GetValue()
		if value == "" {
			value = string(h.GetRawValue())
		}
		header.Add(h.GetKey(), value)
	}
	for name, value := range in.GetHeaders() {
		header.Add(name, value)
	}
	body := in.GetRawBody()
	if len(body) == 0 {
		body = []byte(in.GetBody())
	}
	return &request{
		provider: attributes.GetContextExtensions()["provider"],
		Request:  provider.Request{Method: in.GetMethod(), Target: in.GetPath(), Header: header, Body: body},
		tooLarge: header.Get(partialBodyHeader) == "true",
	}
}

var errOtherCall = errors.New("the call that reached the relay is not the one that was decided on")

// Relay returns the upstream that Envoy routes allowed calls to.
func (g *Gate) Relay() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t := g.redeem(r.Header.Get(envoyconf.TicketHeader))
		if t == nil {
			// Most likely Envoy is retrying a call that has been sent already.
			_, _ = io.Copy(io.Discard, io.LimitReader(r.Body, int64(g.opts.Config.Limits.Body)))
			spent := refusal{
				code:     string(payout.ReasonOutcomeUnknown),
				detail:   "This call's ticket is spent or void, so payonce did not send it again.",
				guidance: guidanceNoReply,
			}
			write(w, stamp{}, spent.reply(nil))
			return
		}
		if err := sameCall(w, r, t); err != nil {
			g.void(t, err)
			write(w, t.stamp, noReply(t, provider.ErrNotSent))
			return
		}
		g.serve(r.Context(), w, t)
	})
}

// sameCall makes sure that no filter after Check changed the call. The headers
// that reach the provider are those that Check saw, so they need no comparing.
func sameCall(w http.ResponseWriter, r *http.Request, t *ticket) error {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	body, err := io.ReadAll(io.LimitReader(r.Body, int64(len(t.decided.Body))+1))
	if err != nil {
		return err
	}
	_ = control.SetReadDeadline(time.Time{})
	if r.Method != t.decided.Method || r.RequestURI != t.decided.Target || !bytes.Equal(body, t.decided.Body) {
		return errOtherCall
	}
	return nil
}
