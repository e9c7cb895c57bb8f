package outbound

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const roundTrip = 30 * time.Millisecond

// A peer is a server at the end of a slow link, on a fake clock.
type peer struct {
	// closesAt says when it closes a connection that has been idle since then.
	closesAt func(idleSince time.Time) time.Time

	mu           sync.Mutex
	down         bool
	dialed, open int
}

// A link is a connection to a peer. News of its closing takes half a round trip.
type link struct {
	net.Conn
	closesAt time.Time
	close    func()
}

func (l *link) Close() error { l.close(); return nil }

func (p *peer) dial(ctx context.Context) (net.Conn, error) {
	accepted := time.Now().Add(roundTrip * 3 / 2)
	select {
	case <-time.After(2 * roundTrip):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down {
		return nil, errors.New("no route")
	}
	near, far := net.Pipe()
	l := &link{Conn: near, closesAt: p.closesAt(accepted)}
	says408 := p.dialed%2 == 0
	goodbye := time.AfterFunc(time.Until(l.closesAt)+roundTrip/2, func() {
		if says408 {
			_, _ = io.WriteString(far, "HTTP/1.1 408 Request Timeout\r\n\r\n")
		}
		_ = far.Close()
	})
	p.dialed++
	p.open++
	l.close = sync.OnceFunc(func() {
		goodbye.Stop()
		_ = near.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.open--
	})
	return l, nil
}

func (p *peer) counts() (dialed, open int) {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dialed, p.open
}

func after(limit time.Duration) func(time.Time) time.Time {
	return func(since time.Time) time.Time { return since.Add(limit) }
}

type tally struct{ calls, waited, unknown int }

// pay makes calls, one after another. One that arrives after the close is unknown.
func pay(s *Spares, calls int, gap func() time.Duration) (n tally) {
	for n.calls = 0; n.calls < calls; n.calls++ {
		time.Sleep(gap())
		started := time.Now()
		conn, done, err := s.Get(context.Background())
		if time.Since(started) > 0 {
			n.waited++
		}
		if err != nil {
			continue
		}
		late := !time.Now().Add(roundTrip / 2).Before(conn.(*link).closesAt)
		if time.Sleep(roundTrip); late {
			n.unknown++
		}
		done(late)
		_ = conn.Close()
	}
	return n
}

func every(d time.Duration) func() time.Duration { return func() time.Duration { return d } }

// compare runs the same seeded calls against the same kind of peer, with spares and without.
func compare(t *testing.T, seed uint64, closing func(*rand.Rand) func(time.Time) time.Time) (ahead, perCall tally) {
	for _, into := range []*tally{&ahead, &perCall} {
		synctest.Test(t, func(*testing.T) {
			s := NewSpares((&peer{closesAt: closing(rand.New(rand.NewPCG(seed, 1)))}).dial)
			defer s.Close()
			if into == &perCall {
				s.Close()
			}
			random, longest := rand.New(rand.NewPCG(seed, 2)), []time.Duration{time.Millisecond, 300 * time.Millisecond, 4 * time.Second}[seed%3]
			*into = pay(s, 100, func() time.Duration { return between(random, 0, longest) })
		})
	}
	return ahead, perCall
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

func TestAnIdleLimitOfAnyLengthAddsNoUnknown(t *testing.T) {
	spared := 0
	for seed := range uint64(150) {
		ahead, perCall := compare(t, seed, func(random *rand.Rand) func(time.Time) time.Time {
			return after(between(random, 0, []time.Duration{100 * time.Millisecond, 1500 * time.Millisecond, 3 * time.Second, 9 * time.Second}[seed%4]))
		})
		if spared += ahead.calls - ahead.waited; ahead.unknown > perCall.unknown {
			t.Errorf("seed %d: %d unknowns, and %d when each call dials", seed, ahead.unknown, perCall.unknown)
		}
	}
	if spared < 3000 {
		t.Errorf("only %d calls had a spare", spared)
	}
}

// atRandom closes each connection at an age of its own, which is at least least.
func atRandom(least time.Duration) func(*rand.Rand) func(time.Time) time.Time {
	return func(random *rand.Rand) func(time.Time) time.Time {
		longest := between(random, 100*time.Millisecond, 10*time.Second)
		return func(since time.Time) time.Time { return since.Add(between(random, least, longest)) }
	}
}

// Either way a call is exposed for one round trip, so the totals differ only by chance.
func TestClosingAtAnyMomentHitsSparesNoMoreOften(t *testing.T) {
	for name, closing := range map[string]func(*rand.Rand) func(time.Time) time.Time{
		"each at its own age": atRandom(0),
		"all at once": func(random *rand.Rand) func(time.Time) time.Time {
			period := between(random, 100*time.Millisecond, 10*time.Second)
			return func(since time.Time) time.Time { return since.Truncate(period).Add(period) }
		},
	} {
		var ahead, perCall float64
		for seed := range uint64(150) {
			with, without := compare(t, seed, closing)
			ahead, perCall = ahead+float64(with.unknown), perCall+float64(without.unknown)
		}
		t.Logf("%s: %v unknowns in 15,000 calls, and %v when each call dials", name, ahead, perCall)
		if perCall == 0 || ahead > perCall+3*math.Sqrt(ahead+perCall) {
			t.Errorf("%s: that is not chance", name)
		}
	}
}

// The worst peer never closes a new connection, and the others unforeseeably.
func TestTheWorstPeerCostsOneUnknownBeforeTheRest(t *testing.T) {
	total := 0
	for seed := range uint64(150) {
		ahead, perCall := compare(t, seed, atRandom(2*roundTrip))
		if total += ahead.unknown; ahead.unknown > 1 || perCall.unknown > 0 {
			t.Errorf("seed %d: %d unknowns, and %d when each call dials", seed, ahead.unknown, perCall.unknown)
		}
	}
	t.Logf("%d unknowns in 15,000 calls", total)
}

func TestSparesKeepUpWithTrafficAndEndWithIt(t *testing.T) {
	for _, limit := range []time.Duration{2 * time.Second, time.Minute} {
		for _, gap := range []time.Duration{0, 200 * time.Millisecond, 3 * time.Second, 20 * time.Second} {
			synctest.Test(t, func(t *testing.T) {
				p := &peer{closesAt: after(limit)}
				s := NewSpares(p.dial)
				defer s.Close()
				pay(s, 10, every(gap))
				if n := pay(s, 200, every(gap)); n.waited > 0 || n.unknown > 0 {
					t.Errorf("limit %v, gap %v: %+v", limit, gap, n)
				}
				time.Sleep(linger + time.Second)
				before, open := p.counts()
				time.Sleep(time.Hour)
				if dialed, _ := p.counts(); open > 0 || dialed > before {
					t.Errorf("limit %v, gap %v: %d stayed open, and %d more were dialled", limit, gap, open, dialed-before)
				}
			})
		}
	}
}

func TestCallsFarApartDialOnlyForThemselves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &peer{closesAt: after(time.Minute)}
		pay(NewSpares(p.dial), 5, every(linger+time.Second))
		if dialed, _ := p.counts(); dialed != 5 {
			t.Errorf("5 calls dialled %d times", dialed)
		}
	})
}

func TestAPeerThatCannotBeDialledLosesItsSpares(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &peer{closesAt: after(time.Minute)}
		s := NewSpares(p.dial)
		defer s.Close()
		pay(s, 20, every(0))
		p.mu.Lock()
		p.down = true
		p.mu.Unlock()
		pay(s, 1, every(0))
		time.Sleep(2 * roundTrip)
		if _, _, err := s.Get(t.Context()); err == nil {
			t.Error("a spare was handed out after a dial had failed")
		}
	})
}

// A peer with few workers answers a call only while no more connections than that are open.
func TestIdleConnectionsGiveWayToACallThatWaitsBehindThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workers = 2
		p := &peer{closesAt: after(time.Minute)}
		s := NewSpares(p.dial)
		defer s.Close()
		var longest time.Duration
		for range 100 {
			started := time.Now()
			conn, done, err := s.Get(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			for open := workers + 1; open > workers && time.Since(started) < time.Minute; _, open = p.counts() {
				time.Sleep(roundTrip)
			}
			done(false)
			_ = conn.Close()
			longest = max(longest, time.Since(started))
			time.Sleep(time.Second)
		}
		if longest < stall || longest > stall+3*tick {
			t.Errorf("the longest call took %s", longest)
		}
	})
}

func TestIdleConnectionsGiveWayToAHandshakeThatNeedsAWorker(t *testing.T) {
	for workers := 2; workers < 10; workers++ {
		synctest.Test(t, func(t *testing.T) {
			p := &peer{closesAt: after(time.Minute)}
			s := NewSpares(func(ctx context.Context) (net.Conn, error) {
				for ; ctx.Err() == nil; time.Sleep(roundTrip) {
					p.mu.Lock()
					free := p.open < workers
					if p.mu.Unlock(); free {
						return p.dial(ctx)
					}
				}
				return nil, ctx.Err()
			})
			defer func() { s.Close(); time.Sleep(time.Second) }()
			for range 100 {
				started := time.Now()
				if pay(s, 1, every(tick)); time.Since(started) > stall+5*tick {
					t.Fatalf("with %d workers, a call took %s", workers, time.Since(started))
				}
			}
		})
	}
}

func TestOneSlowCallAmongOthersCostsNoSpare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewSpares((&peer{closesAt: after(time.Minute)}).dial)
		defer s.Close()
		pay(s, 10, every(200*time.Millisecond))
		if _, _, err := s.Get(t.Context()); err != nil {
			t.Fatal(err)
		}
		if n := pay(s, 50, every(200*time.Millisecond)); n.waited > 0 {
			t.Errorf("%+v", n)
		}
	})
}

func TestAClaimSeesWhatNoReaderHasWokenFor(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	for name, act := range map[string]func(net.Conn){
		"nothing": nil,
		"a close": func(c net.Conn) { _ = c.Close() },
		"a 408":   func(c net.Conn) { _, _ = io.WriteString(c, "HTTP/1.1 408\r\n") },
	} {
		near, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		far, _ := listener.Accept()
		if act != nil {
			act(far)
			for deadline := time.Now().Add(time.Minute); !hasUnread(near) && time.Now().Before(deadline); {
				time.Sleep(time.Millisecond)
			}
		}
		idle := newIdleConn(near, time.Now())
		idle.quiet <- true
		if idle.claim() != (act == nil) {
			t.Errorf("%s: the claim is wrong", name)
		}
		_, _ = near.Close(), far.Close()
	}
}
