package login

import (
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/x/outbound"
)

const (
	issuerTimeout = 15 * time.Second
	// Anyone can make us call the issuer, with a made-up token or code.
	issuerCallsPerSecond = 5
	issuerBurst          = 50
	groupsScope          = "groups"
)

// errIssuerDown marks a failure that is not the person's.
var errIssuerDown = errors.New("the identity provider cannot be reached")

// An issuer is the OpenID provider that vouches for people.
type issuer struct {
	config   config.OIDC
	redirect string
	now      func() time.Time
	client   *http.Client
	seal     cipher.AEAD // for sign-ons under way
	provider atomic.Pointer[oidc.Provider]
	filled   *vault[claims] // thin tokens of the API, with what the userinfo endpoint added
}

func newIssuer(cfg config.OIDC, redirect string, now func() time.Time) (*issuer, error) {
	tlsConfig, err := cfg.TLS.Config()
	if err != nil {
		return nil, fmt.Errorf("oidc.%w", err)
	}
	i := &issuer{config: cfg, redirect: redirect, now: now, filled: newVault[claims](userinfoLife, userinfoLife, now)}
	transport := outbound.Transport(tlsConfig)
	transport.DisableKeepAlives = true
	i.client = &http.Client{Timeout: issuerTimeout, Transport: &pacedTransport{
		next:  transport,
		limit: rate.NewLimiter(issuerCallsPerSecond, issuerBurst),
	}}
	if _, err := i.secret(); err != nil {
		return nil, err
	}
	i.seal, err = newSeal()
	return i, err
}

type pacedTransport struct {
	next  http.RoundTripper
	limit *rate.Limiter
}

func (t *pacedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if !config.IsPrivateURL(r.URL) {
		return nil, errors.New("the issuer names an address that is not https")
	}
	if !t.limit.Allow() {
		return nil, errors.New("too many sign-ins at once; try again in a moment")
	}
	return t.next.RoundTrip(r)
}

func (i *issuer) secret() (string, error) {
	if i.config.ClientSecret.IsZero() {
		return "", nil
	}
	secret, err := i.config.ClientSecret.Read()
	if err != nil {
		return "", fmt.Errorf("oidc.client_secret: %w", err)
	}
	return secret, nil
}

func (i *issuer) discover(ctx context.Context) (*oidc.Provider, error) {
	if p := i.provider.Load(); p != nil {
		return p, nil
	}
	p, err := oidc.NewProvider(oidc.ClientContext(ctx, i.client), i.config.Issuer)
	if err != nil {
		return nil, fmt.Errorf("%w as %q; check console.oidc.issuer: %w", errIssuerDown, i.config.Issuer, err)
	}
	i.provider.Store(p)
	return p, nil
}

func (i *issuer) oauth(ctx context.Context) (*oauth2.Config, error) {
	p, err := i.discover(ctx)
	if err != nil {
		return nil, err
	}
	secret, err := i.secret()
	return &oauth2.Config{
		ClientID: i.config.ClientID, ClientSecret: secret, Endpoint: p.Endpoint(), RedirectURL: i.redirect,
		Scopes: append([]string{oidc.ScopeOpenID, "email", "profile"}, i.config.Scopes...),
	}, err
}

// offersGroups reports whether the issuer has a groups scope that the config
// does not name. Okta sends no groups without it, and Google refuses it.
func (i *issuer) offersGroups(ctx context.Context) bool {
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	p, err := i.discover(ctx)
	return err == nil && p.Claims(&offered) == nil && slices.Contains(offered.Scopes, groupsScope) && !slices.Contains(i.config.Scopes, groupsScope)
}

// verify checks an ID token's signature, issuer, audience and expiry.
func (i *issuer) verify(ctx context.Context, raw string) (_ *oidc.IDToken, c claims, _ error) {
	p, err := i.discover(ctx)
	if err != nil {
		return nil, nil, err
	}
	token, err := p.Verifier(&oidc.Config{ClientID: i.config.ClientID, Now: i.now}).Verify(ctx, raw)
	if err == nil {
		err = token.Claims(&c)
	}
	// Keycloak signs access tokens with the same key, and the audience of another
	// application's names each client in which its user has a role.
	if kind := c.text("typ"); kind == "Bearer" || kind == "DPoP" {
		return nil, nil, errors.New("it is an access token")
	}
	return token, c, err
}
