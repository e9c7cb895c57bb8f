package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/payonce/payonce/authz"
	"github.com/payonce/payonce/internal/config"
)

// A skeleton takes a call along payonce's hops: Check, and then a relay that
// pays on a new connection. It guards nothing.
type skeleton struct {
	authv3.UnimplementedAuthorizationServer
	config   *config.Config
	decide   func(ctx context.Context, body []byte) (id, receipt string, err error)
	conclude func(ctx context.Context, id string, reply []byte) error
}

var unpooled = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func (s *skeleton) serve(ctx context.Context) error {
	relayed, relayErr := s.config.Envoy.Relay.Listen()
	checked, checkErr := s.config.Envoy.GRPC.Listen()
	if err := errors.Join(relayErr, checkErr); err != nil {
		return err
	}
	relay := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	checker := grpc.NewServer(grpc.NumStreamWorkers(64), grpc.StaticStreamWindowSize(64<<10), grpc.StaticConnWindowSize(4<<20)) // as authz has them
	authv3.RegisterAuthorizationServer(checker, s)
	defer context.AfterFunc(ctx, func() { checker.Stop(); _ = relay.Close() })()
	var group errgroup.Group
	group.Go(func() error { return relay.Serve(relayed) })
	group.Go(func() error { return checker.Serve(checked) })
	return group.Wait()
}

func (s *skeleton) Check(ctx context.Context, check *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	request := check.GetAttributes().GetRequest().GetHttp()
	id, receipt, err := s.decide(ctx, append(request.GetRawBody(), request.GetBody()...))
	header := func(name, value string) []*corev3.HeaderValueOption {
		return []*corev3.HeaderValueOption{{Header: &corev3.HeaderValue{Key: name, Value: value}}}
	}
	return &authv3.CheckResponse{HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: &authv3.OkHttpResponse{
		Headers: header(authz.TicketHeader, id), ResponseHeadersToAdd: header("payonce-receipt", receipt),
	}}}, err
}

func (s *skeleton) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, err := s.pay(r)
	if err == nil {
		err = s.conclude(r.Context(), r.Header.Get(authz.TicketHeader), reply)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	_, _ = w.Write(reply)
}

func (s *skeleton) pay(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, s.config.Providers["bank"].URL+"/v1/payouts", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := unpooled.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // It was only read.
	return io.ReadAll(response.Body)
}
