package outbound

import (
	"cmp"
	"context"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	linger = 30 * time.Second // two calls this close are traffic
	tick   = 100 * time.Millisecond
	// A handshake quicker than worthwhile is not worth the risk of a spare.
	worthwhile = 5 * time.Millisecond
	// A spare's dial is overdue after this, and four of the quickest.
	dialGrace = time.Second

	minSpares, firstSpares, maxSpares = 2, 4, 64
	maxSpareAge                       = 5 * time.Second

	scouts    = 3
	scoutLife = 7 * time.Second
	probation = 500 * time.Millisecond // for the scouts, before any spare is used
	// A peer that closes idle connections sooner than shortestLimit gets no spares.
	shortestLimit = time.Second

	// Idle connections may hold all the workers of a peer that has answered no call for
	// this long. If it is only slow, a handshake adds little.
	stall = time.Second

	restAfterClose = 10 * time.Minute
	restAfterDial  = 30 * time.Second
	restAfterStall = 30 * time.Second
)

// Spares hands out connections that have carried nothing. While there is
// traffic it dials a few ahead, so that a call need not wait for a handshake.
//
// A call that crosses the peer's closing of its connection has an unknown
// outcome. So the first few connections are scouts, which are never used, and a
// spare is used only at an age that they have all outlived. A peer that closes
// them at one age has a limit, and spares are retired at half of it. After
// anything less regular there is a rest, in which each call dials for itself.
type Spares struct {
	dial func(context.Context) (net.Conn, error)

	mu        sync.Mutex
	lastCall  time.Time
	underWay  int           // calls that have no answer yet
	progress  time.Time     // when one last ended, or the first began
	handshake time.Duration // the quickest of this traffic
	restUntil time.Time
	closed    bool
	stock     *stock // nil while idle or resting
}

// A stock is the spares of one spell of traffic, and what it has shown of the peer.
type stock struct {
	life           context.Context //nolint:containedctx // It is the lifetime of the stock.
	end            context.CancelFunc
	scouts, ready  []*idleConn // oldest first
	dialling, want int
	outlived       time.Duration // by every scout
	limit          time.Duration // the age at which the peer closed the first scout, if it has
}

// NewSpares dials nothing yet.
func NewSpares(dial func(context.Context) (net.Conn, error)) *Spares { return &Spares{dial: dial} }

// Get returns a connection. The caller closes it, and calls done once the call has an
// answer or has ended. lost says that it left and brought none.
func (s *Spares) Get(ctx context.Context) (conn net.Conn, done func(lost bool), err error) {
	s.noteCall()
	for spare := s.take(); spare != nil; spare = s.take() {
		if spare.claim() {
			return spare.Conn, s.begin(true), nil
		}
		_ = spare.Close()
	}
	started, done := time.Now(), s.begin(false) // a handshake may need a worker too
	if conn, err = s.dial(ctx); err != nil {
		done(false)
		s.rest(restAfterDial)
		return nil, nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timeHandshake(started)
	return conn, done, nil
}

func (s *Spares) begin(onSpare bool) (done func(lost bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.underWay++; s.underWay == 1 {
		s.progress = time.Now()
	}
	return func(lost bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.underWay, s.progress = s.underWay-1, time.Now()
		if lost && onSpare {
			s.discard(restAfterClose)
		}
	}
}

// Close closes the spares for good. Get then dials for each call.
func (s *Spares) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.discard(0)
}

func (s *Spares) noteCall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.lastCall) > linger {
		s.handshake = 0
	}
	if s.lastCall = time.Now(); s.stock == nil && s.handshake >= worthwhile && !s.closed && s.lastCall.After(s.restUntil) {
		s.open()
	}
}

func (s *Spares) timeHandshake(started time.Time) {
	if took := max(time.Since(started), 1); s.handshake == 0 || took < s.handshake {
		s.handshake = took
	}
}

func (s *Spares) open() {
	k := &stock{want: firstSpares}
	k.life, k.end = context.WithCancel(context.Background())
	s.stock = k
	for range scouts {
		s.add(true)
	}
	go func() {
		for {
			select {
			case <-k.life.Done():
				return
			case <-time.After(tick):
				s.mu.Lock()
				s.tend()
				s.mu.Unlock()
			}
		}
	}()
}

func (s *Spares) add(scout bool) {
	s.stock.dialling++
	go s.keep(s.stock, scout, dialGrace+4*s.handshake)
}

// keep dials one connection, and watches it for as long as it is idle.
func (s *Spares) keep(k *stock, scout bool, patience time.Duration) {
	ctx, cancel := context.WithTimeout(k.life, patience)
	started := time.Now()
	conn, err := s.dial(ctx)
	cancel()

	s.mu.Lock()
	defer s.mu.Unlock()
	k.dialling--
	switch {
	case err == nil && s.stock != k:
		go func() { _ = conn.Close() }()
		return
	case s.stock != k:
		return
	case err != nil: // The peer may be gone without a word, or take only so many.
		s.discard(restAfterDial)
		return
	}
	s.timeHandshake(started)
	// The peer's clock starts somewhere in the handshake. Each age errs on the safe side.
	idle := newIdleConn(conn, started)
	if scout {
		idle.born = time.Now()
		k.scouts = append(k.scouts, idle)
	} else {
		k.ready = append(k.ready, idle)
	}
	go func() {
		if idle.watch() {
			s.closedByPeer(k, idle)
		}
	}()
}

func (s *Spares) closedByPeer(k *stock, c *idleConn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch i, age := slices.Index(k.scouts, c), c.age(); {
	case s.stock != k:
	case i < 0 || age < shortestLimit:
		s.discard(restAfterClose)
	default:
		c.retire()
		k.scouts, k.limit = slices.Delete(k.scouts, i, i+1), cmp.Or(k.limit, age)
		s.tend()
	}
}

// take returns the oldest spare that is safe to use, or nil.
func (s *Spares) take() *idleConn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tend(); s.stock == nil || s.stock.outlived < probation {
		return nil
	}
	defer s.tend()
	k := s.stock
	// A handshake is at least two round trips, and so covers a close that is under way.
	i := slices.IndexFunc(k.ready, func(c *idleConn) bool { return c.age()+s.handshake < k.outlived })
	if i < 0 {
		k.want = min(k.want+1, maxSpares)
		return nil
	}
	spare := k.ready[i]
	k.ready = slices.Delete(k.ready, i, i+1)
	return spare
}

// tend learns from the scouts, retires what is old, and dials what is missing.
func (s *Spares) tend() {
	k := s.stock
	switch {
	case k == nil:
		return
	case time.Since(s.lastCall) > linger || s.handshake < worthwhile:
		s.discard(0)
		return
	case s.underWay > 0 && time.Since(s.progress) > stall:
		s.discard(restAfterStall)
		return
	case k.limit > 0 && len(k.scouts) > 0 && k.scouts[0].age() > k.limit+k.limit/8:
		s.discard(restAfterClose) // it has no one limit
		return
	case len(k.scouts) == scouts:
		k.outlived = k.scouts[scouts-1].age()
	}
	if k.outlived > scoutLife {
		retire(k.scouts)
		k.scouts = nil
	}
	if k.outlived < 2*s.handshake {
		return // a spare would be too near the scouts in age
	}
	maxAge := maxSpareAge
	if k.limit > 0 {
		maxAge = k.limit / 2
	}
	coming := k.dialling
	k.ready = slices.DeleteFunc(k.ready, func(c *idleConn) bool {
		switch age := c.age(); {
		case age > maxAge:
			k.want = max(k.want-1, minSpares)
			c.retire()
			return true
		case age < max(maxAge-s.handshake-tick, maxAge/2):
			coming++ // an older one needs its successor now
		}
		return false
	})
	for ; coming < k.want; coming++ {
		s.add(false)
	}
}

func (s *Spares) rest(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.discard(d)
}

func (s *Spares) discard(rest time.Duration) {
	if until := time.Now().Add(rest); until.After(s.restUntil) {
		s.restUntil = until
	}
	if k := s.stock; k != nil {
		s.stock = nil
		k.end()
		retire(slices.Concat(k.scouts, k.ready))
	}
}
