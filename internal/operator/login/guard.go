// Package login stands between the network and the console. A request gets
// past it only with a session, which starts from a one-time link or from
// OpenID Connect, or for the admin API with an ID token.
//
// Loopback is not trusted, because the agent shares it.
package login

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/payonce/payonce/internal/config"
)

const (
	maxFormBytes = 1 << 20
	// MaxUpload bounds the file in a form.
	MaxUpload      = "32 MiB"
	maxUploadBytes = 32<<20 + maxFormBytes
	// maxDrainedBytes bounds what is read, and dropped, of a form that is too
	// large. A browser that is cut off while it sends shows no answer.
	maxDrainedBytes = 1 << 30
	fieldOverhead   = 200 // bounds the number of empty fields
	formReadTime    = 2 * time.Minute

	// No script runs at all, and nothing is loaded from elsewhere.
	contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)

// A Site is what a Guard protects.
type Site struct {
	Pages  http.Handler // reached with a session; see SessionOf
	API    http.Handler // reached under /v1/ with an ID token
	Assets http.Handler // open under /assets/, so it must hold no data
	// TooLarge answers in place of Pages for a form that was too large to read.
	// Its sender is not proved, so it must change nothing.
	TooLarge http.Handler
	// Ask draws the page for someone who is not let in.
	Ask func(http.ResponseWriter, *http.Request, Prompt)
}

// A Prompt is what to tell someone who is not let in.
type Prompt struct {
	Status  int
	Problem string
	// SignOn, if set, is the address that starts single sign-on.
	SignOn string
	// Code, if set, is a one-time link's, to be posted to /login. Name is whose it is.
	Code, Name string
}

// A Guard knows who is signed in. It keeps that in memory, so a restart signs
// everyone out.
type Guard struct {
	log *slog.Logger
	now func() time.Time
	// host is the declared one. If it is empty, any loopback name will do.
	host   string
	secure bool
	// sharedHost means that others can listen on other ports of our host name.
	sharedHost bool

	issuer   *issuer // nil without OIDC
	links    *vault[*link]
	sessions *vault[*Session]
}

// New returns a guard. It does not contact the issuer, whose outage must not stop payouts.
func New(cfg config.Console, log *slog.Logger, now func() time.Time) (*Guard, error) {
	u, err := url.Parse(cfg.URL)
	if err != nil {
		return nil, err
	}
	g := &Guard{
		log: log, now: now, host: u.Host,
		secure:     u.Scheme == "https" || !cfg.TLS.IsZero(),
		sharedHost: u.Host == "" || config.IsLoopback(u.Hostname()),
		links:      newVault[*link](LinkLife, LinkLife, now),
		sessions:   newVault[*Session](sessionLife, sessionIdleLife, now),
	}
	if cfg.OIDC.Issuer != "" {
		g.issuer, err = newIssuer(cfg.OIDC, cfg.URL+callbackPath, now)
	}
	return g, err
}

// Discover fetches the identity provider's metadata, as a first sign-in does. There must be one.
func (g *Guard) Discover(ctx context.Context) error {
	_, err := g.issuer.discover(ctx)
	return err
}

// A door is a guard in front of one site.
type door struct {
	*Guard
	Site
}

// Protect returns the site behind the guard.
func (g *Guard) Protect(site Site) http.Handler {
	d := &door{g, site}
	mux := http.NewServeMux()
	mux.Handle("GET /assets/", site.Assets)
	mux.HandleFunc("GET /login", d.offerLink)
	mux.HandleFunc("POST /login", d.spendLink)
	mux.HandleFunc("/v1/", d.serveAPI)
	mux.HandleFunc("/", d.servePage)
	if g.issuer != nil {
		mux.HandleFunc("GET "+signOnPath, d.startSignOn)
		mux.HandleFunc("GET "+callbackPath, d.finishSignOn)
	}
	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.refuse(w, r, http.StatusForbidden, "That form was sent from another site, so nothing was done.")
	}))
	inner := sameOrigin.Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.setHeaders(w.Header())
		if !g.isOurHost(r.Host) {
			http.Error(w, "This is not the console's address. Use the one in console.url; a proxy must pass the Host header on.", http.StatusMisdirectedRequest)
			return
		}
		inner.ServeHTTP(w, r)
	})
}

func (g *Guard) setHeaders(h http.Header) {
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("Cache-Control", "no-store")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	if g.secure && !g.sharedHost {
		h.Set("Strict-Transport-Security", "max-age=31536000")
	}
}

// isOurHost keeps out a page whose own name has been pointed at our address.
func (g *Guard) isOurHost(host string) bool {
	if g.host == "" {
		return config.IsLoopback((&url.URL{Host: host}).Hostname())
	}
	defaultPort := ":80"
	if g.secure {
		defaultPort = ":443"
	}
	return strings.EqualFold(strings.TrimSuffix(host, defaultPort), g.host)
}

func (d *door) refuse(w http.ResponseWriter, r *http.Request, status int, problem string) {
	p := Prompt{Status: status, Problem: problem}
	if d.issuer != nil {
		p.SignOn = signOnPath
		if status == http.StatusUnauthorized && r.Method == http.MethodGet {
			_, page := d.splitBase(r.URL.RequestURI())
			p.SignOn += "?" + url.Values{"next": {page}}.Encode()
		}
	}
	d.Ask(w, r, p)
}

const unreadableForm = "The form is unreadable, so nothing was done. Go back, reload the page and try again."

// fieldsOf reads through a form whose file is too large, and keeps the rest.
func fieldsOf(r *http.Request) url.Values {
	fields, room := url.Values{}, int64(maxFormBytes)
	parts, err := r.MultipartReader()
	for err == nil && room > 0 {
		var part *multipart.Part
		if part, err = parts.NextPart(); err == nil && part.FileName() == "" {
			value, _ := io.ReadAll(io.LimitReader(part, room)) // The next part fails too.
			fields.Add(part.FormName(), string(value))
			room -= int64(len(part.FormName()) + len(value) + fieldOverhead)
		}
	}
	return fields
}

// readForm parses a posted form. After an error it has no values, unless only
// its file was too large.
func readForm(w http.ResponseWriter, r *http.Request, limit int64) error {
	deadline := http.NewResponseController(w).SetReadDeadline
	_ = deadline(time.Now().Add(formReadTime))
	body := r.Body
	if limit == maxUploadBytes && r.ContentLength > limit {
		r.Body = http.MaxBytesReader(w, body, maxDrainedBytes)
		r.PostForm = fieldsOf(r)
		_, _ = io.Copy(io.Discard, r.Body)
		return &http.MaxBytesError{Limit: limit}
	}
	r.Body = http.MaxBytesReader(w, body, limit)
	err := r.ParseForm()
	if err == nil {
		err = r.ParseMultipartForm(maxFormBytes)
	}
	if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		if limit == maxUploadBytes {
			_, _ = io.CopyN(io.Discard, body, maxDrainedBytes)
		}
		r.PostForm = url.Values{}
		return err
	}
	_ = deadline(time.Time{})
	return nil
}
