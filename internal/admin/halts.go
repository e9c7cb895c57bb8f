package admin

import (
	"context"
	"net/http"

	"github.com/payonce/payonce/internal/desk"
)

type haltRequest struct {
	desk.Scope
	Reason string `json:"reason"`
}

type haltList struct {
	Halts []desk.Halt `json:"halts"`
}

func (s *Server) routeHalts() {
	s.handle("GET /v1/halts", func(r *http.Request) (any, error) {
		halts, err := s.desk.Halts(r.Context())
		return haltList{halts}, err
	})
	for pattern, change := range map[string]func(context.Context, desk.Scope, string) ([]desk.Halt, error){
		"POST /v1/halt": s.desk.Halt, "POST /v1/resume": s.desk.Resume,
	} {
		s.handle(pattern, func(r *http.Request) (any, error) {
			body, err := bodyOf[haltRequest](r, maxActionBytes)
			if err != nil {
				return nil, err
			}
			halts, err := change(r.Context(), body.Scope, body.Reason)
			return haltList{halts}, err
		})
	}
}

// Halts returns the halts in force.
func (c *Client) Halts(ctx context.Context) ([]desk.Halt, error) {
	return c.halts(ctx, http.MethodGet, "/v1/halts", nil)
}

// Halt stops a scope's calls, and returns the halts in force.
func (c *Client) Halt(ctx context.Context, scope desk.Scope, reason string) ([]desk.Halt, error) {
	return c.halts(ctx, http.MethodPost, "/v1/halt", haltRequest{scope, reason})
}

// Resume lifts a halt, and returns those that remain.
func (c *Client) Resume(ctx context.Context, scope desk.Scope, reason string) ([]desk.Halt, error) {
	return c.halts(ctx, http.MethodPost, "/v1/resume", haltRequest{scope, reason})
}

func (c *Client) halts(ctx context.Context, method, target string, request any) ([]desk.Halt, error) {
	list, err := call[haltList](ctx, c, method, target, request)
	if err != nil {
		return nil, err
	}
	return list.Halts, nil
}
