package provider

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/payonce/payonce/internal/x/outbound"
)

const (
	tlsSessions = 16
	idleReaders = 16
	// readerIdleTime is shorter than the time after which a NAT forgets a connection.
	readerIdleTime = 30 * time.Second
)

// A route is the way to a provider. A request marked Close gets a connection
// that has carried nothing, and is written once. Any other must change nothing:
// those share a pool, which may resend them. No redirect is followed.
type route struct {
	base   *url.URL
	proxy  outbound.Proxy
	tls    *tls.Config // nil for plain HTTP
	spares *outbound.Spares
	pool   *http.Transport
}

func newRoute(base *url.URL, o Options) *route {
	r := &route{base: base, proxy: o.Proxy}
	if base.Scheme == "https" {
		r.tls = cmp.Or(o.TLS, &tls.Config{MinVersion: tls.VersionTLS12}).Clone()
		r.tls.NextProtos = []string{"http/1.1"}
		r.tls.ClientSessionCache = tls.NewLRUClientSessionCache(tlsSessions) // crypto/tls sends no early data
	}
	r.spares = outbound.NewSpares(func(ctx context.Context) (net.Conn, error) { return r.dial(ctx, base) })
	// Without a TLS handshake, nothing shows that the server has taken a connection from its backlog.
	if r.tls == nil || o.DialPerCall {
		r.spares.Close()
	}
	dial := func(ctx context.Context, _, address string) (net.Conn, error) {
		// It gives up before the read does, whose error would not say what hung.
		ctx, cancel := context.WithTimeout(ctx, o.Timeout/2)
		defer cancel()
		conn, err := r.dial(ctx, &url.URL{Scheme: base.Scheme, Host: address})
		if err != nil {
			return nil, notSent(err)
		}
		return conn, nil
	}
	r.pool = &http.Transport{
		DialContext: dial, DialTLSContext: dial, DisableCompression: true,
		MaxIdleConnsPerHost: idleReaders, IdleConnTimeout: readerIdleTime, MaxResponseHeaderBytes: maxReplyHeaderBytes,
	}
	return r
}

func (r *route) close() {
	r.spares.Close()
	r.pool.CloseIdleConnections()
}

func (r *route) roundTrip(request *http.Request, sendBy time.Time) (*http.Response, error) {
	if !request.Close {
		return r.pool.RoundTrip(request)
	}
	conn, done, err := r.fresh(request, sendBy)
	if err != nil {
		return nil, notSent(err)
	}
	response, err := writeOnce(conn, request, sendBy)
	givenUp := errors.Is(err, ErrNotSent) || errors.Is(request.Context().Err(), context.Canceled)
	done(!givenUp && (err != nil || response.StatusCode == http.StatusRequestTimeout))
	return response, err
}

func (r *route) fresh(request *http.Request, sendBy time.Time) (conn net.Conn, done func(lost bool), err error) {
	ctx := request.Context()
	if !sendBy.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, sendBy)
		defer cancel()
	}
	if request.URL.Host == r.base.Host {
		return r.spares.Get(ctx)
	}
	conn, err = r.dial(ctx, request.URL)
	return conn, func(bool) {}, err
}

func (r *route) dial(ctx context.Context, target *url.URL) (net.Conn, error) {
	conn, err := r.proxy.Dial(ctx, target)
	if err != nil || r.tls == nil {
		return conn, err
	}
	config := r.tls.Clone()
	config.ServerName = cmp.Or(config.ServerName, target.Hostname())
	secured := tls.Client(conn, config)
	if err = secured.HandshakeContext(ctx); err == nil {
		return secured, nil
	}
	_ = conn.Close()
	proxy, _ := r.proxy.Address(target)
	if proxy == nil {
		return nil, err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w; if the proxy %s inspects TLS, exempt %s from that, or name its CA in tls.ca_file or SSL_CERT_FILE", err, proxy.Host, target.Hostname())
	}
	return nil, fmt.Errorf("no TLS handshake with %s through the proxy %s: %w; see the proxy's log", target.Host, proxy.Host, err)
}
