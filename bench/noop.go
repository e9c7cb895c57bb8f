package main

import (
	"context"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"

	"github.com/payonce/payonce/internal/config"
)

// noopCommand runs the no-op server, in a process of its own like the others.
const noopCommand = "noop"

type noop struct {
	authv3.UnimplementedAuthorizationServer
}

func (noop) Check(context.Context, *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	return &authv3.CheckResponse{}, nil
}

func serveNoop(ctx context.Context, socket string) error {
	var address config.Address
	if err := address.UnmarshalText([]byte("unix:" + socket)); err != nil {
		return err
	}
	listener, err := address.Listen()
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	authv3.RegisterAuthorizationServer(server, noop{})
	defer context.AfterFunc(ctx, server.Stop)()
	return server.Serve(listener)
}
