package sidecar

import (
	"context"
	"time"

	"github.com/payonce/payonce/internal/admin"
	"github.com/payonce/payonce/internal/control"
	"github.com/payonce/payonce/internal/desk"
)

const (
	pollInterval    = 500 * time.Millisecond
	expiryInterval  = time.Minute
	expiriesPerStep = 200
)

func (s *Sidecar) startControl() error {
	settler := s.settler("")
	for name, on := range s.rails {
		s.repeat("check payouts at "+name, pollInterval, control.NewPoller(settler, on).Poll)
	}
	s.repeat("drop old replies", expiryInterval, func(ctx context.Context) (bool, error) {
		n, err := s.book.Expire(ctx, s.config.LookalikeWindow, expiriesPerStep)
		return n == expiriesPerStep, err
	})
	return s.serveHTTP("admin", s.config.Admin, admin.NewServer(desk.New(s.config, settler), s.log))
}
