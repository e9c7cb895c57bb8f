// Package admin is the HTTP API through which people reach a running payonce,
// and the client that the commands use.
package admin

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/payonce/payonce/internal/desk"
)

// A Server routes the admin API to a desk.
type Server struct {
	desk *desk.Desk
	log  *slog.Logger
	mux  *http.ServeMux
}

// NewServer returns the API. Whoever can reach it may use it, so it belongs on
// a socket that only operators can open.
func NewServer(d *desk.Desk, log *slog.Logger) *Server {
	s := &Server{desk: d, log: log, mux: http.NewServeMux()}
	s.routePayouts()
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// handle routes a request whose answer is one JSON value.
func (s *Server) handle(pattern string, answer func(*http.Request) (any, error)) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		v, err := answer(r)
		if err != nil {
			s.writeError(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(v)
	})
}

// A line is one line of a streamed answer. The last has End or Error, so that
// a list that was cut short is never taken for the whole.
type line[T any] struct {
	Item  *T          `json:"item,omitempty"`
	End   bool        `json:"end,omitempty"`
	Error *desk.Error `json:"error,omitempty"`
}

// stream routes a request whose answer is JSON Lines.
func stream[T any](s *Server, pattern string, produce func(*http.Request, func(T) error) error) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/jsonl")
		encoder, started := json.NewEncoder(w), false
		err := produce(r, func(item T) error {
			started = true
			return encoder.Encode(line[T]{Item: &item})
		})
		switch {
		case err == nil:
			_ = encoder.Encode(line[T]{End: true})
		case started:
			_ = encoder.Encode(line[T]{Error: s.describe(r, err)})
		default:
			s.writeError(w, r, err)
		}
	})
}

// codeUnavailable is the code of any error that is not the request's fault.
const codeUnavailable desk.Code = "unavailable"

var statuses = map[desk.Code]int{
	desk.Invalid:    http.StatusBadRequest,
	desk.NotFound:   http.StatusNotFound,
	desk.Refused:    http.StatusConflict,
	codeUnavailable: http.StatusServiceUnavailable,
}

func (s *Server) describe(r *http.Request, err error) *desk.Error {
	if turnedDown, ok := errors.AsType[*desk.Error](err); ok {
		return turnedDown
	}
	s.log.Error("an admin request failed", "route", r.Pattern, "error", err)
	return &desk.Error{Code: codeUnavailable, Message: err.Error()}
}

func (s *Server) writeError(w http.ResponseWriter, r *http.Request, err error) {
	described := s.describe(r, err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(statuses[described.Code])
	_ = json.NewEncoder(w).Encode(line[struct{}]{Error: described})
}
