package login

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	signOnPath   = "/oidc/start"
	callbackPath = "/oidc/callback"
	signOnCookie = "payonce-signon"
	signOnLife   = 10 * time.Minute
	sealKeyBytes = 32
)

// A signOn is a trip to the issuer and back. It travels sealed in a cookie, so
// that strangers cannot fill our memory by starting many.
type signOn struct {
	State, Nonce, Verifier, Page string
	Expires                      time.Time
	// Guessed means that the groups scope was asked for only because the issuer has it.
	Guessed bool
}

func newSeal() (cipher.AEAD, error) {
	key := make([]byte, sealKeyBytes)
	_, _ = rand.Read(key) // It never fails.
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// ownPage matches a path that no browser reads as another site's.
var ownPage = regexp.MustCompile(`^/[a-z]*(\?[\w%&=+.~-]{0,1000})?$`)

func (d *door) startSignOn(w http.ResponseWriter, r *http.Request) {
	d.sendToIssuer(w, r, r.URL.Query().Get("next"), true)
}

func (d *door) sendToIssuer(w http.ResponseWriter, r *http.Request, page string, mayGuess bool) {
	client, err := d.issuer.oauth(r.Context())
	if err != nil {
		d.signOnFailed(w, r, err)
		return
	}
	trip := signOn{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), page, d.now().Add(signOnLife), mayGuess && d.issuer.offersGroups(r.Context())}
	if trip.Guessed {
		client.Scopes = append(client.Scopes, groupsScope)
	}
	if !ownPage.MatchString(trip.Page) {
		trip.Page = "/"
	}
	plain, _ := json.Marshal(trip) // It holds only text and a time.
	d.setCookie(w, signOnCookie, base64.RawURLEncoding.EncodeToString(d.issuer.seal.Seal(nil, nil, plain, nil)), "/", signOnLife)
	http.Redirect(w, r, client.AuthCodeURL(trip.State, oidc.Nonce(trip.Nonce), oauth2.S256ChallengeOption(trip.Verifier)), http.StatusSeeOther)
}

// trip returns the sign-on that this browser started and the issuer now answers.
func (d *door) trip(r *http.Request) (trip signOn, ok bool) {
	for _, cookie := range r.CookiesNamed(d.cookieName(signOnCookie)) {
		sealed, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
		plain, err := d.issuer.seal.Open(nil, nil, sealed, nil)
		if err == nil && json.Unmarshal(plain, &trip) == nil && equal(trip.State, r.URL.Query().Get("state")) && d.now().Before(trip.Expires) {
			return trip, true
		}
	}
	return signOn{}, false
}

func (d *door) finishSignOn(w http.ResponseWriter, r *http.Request) {
	trip, ok := d.trip(r)
	if !ok {
		d.refuse(w, r, http.StatusForbidden, "That sign-in has expired, or was started in another browser. Start again.")
		return
	}
	answer := r.URL.Query()
	// Keycloak lists all of a realm's scopes, and refuses those that a client lacks.
	if trip.Guessed && answer.Get("error") == "invalid_scope" {
		d.sendToIssuer(w, r, trip.Page, false)
		return
	}
	d.setCookie(w, signOnCookie, "", "/", -time.Second)
	if refusal := answer.Get("error"); refusal != "" {
		d.signOnFailed(w, r, fmt.Errorf("the issuer answered %.100s: %.500s", refusal, answer.Get("error_description")))
		return
	}
	person, incomplete := d.issuer.redeem(r.Context(), answer.Get("code"), trip)
	actor, err := d.issuer.actor(person)
	switch {
	case err != nil && incomplete != nil:
		d.signOnFailed(w, r, incomplete)
		return
	case err != nil:
		d.log.Warn("a console sign-in was refused", "sub", person.text("sub"), "error", err)
		d.refuse(w, r, http.StatusForbidden, "You cannot come in: "+err.Error()+".")
		return
	case incomplete != nil:
		d.log.Warn("a role comes from the ID token alone", "actor", actor.Name, "error", incomplete)
	}
	d.signIn(w, r, actor, "oidc", trip.Page)
}

// redeem returns claims with an error only if they are verified, but may not be all.
func (i *issuer) redeem(ctx context.Context, code string, trip signOn) (claims, error) {
	client, err := i.oauth(ctx)
	if err != nil {
		return nil, err
	}
	granted, err := client.Exchange(oidc.ClientContext(ctx, i.client), code, oauth2.VerifierOption(trip.Verifier))
	if refusal := new(oauth2.RetrieveError); errors.As(err, &refusal) && refusal.ErrorCode == "invalid_client" {
		err = fmt.Errorf("%w; check console.oidc.client_id and client_secret", err)
	}
	if err != nil {
		return nil, err
	}
	raw, _ := granted.Extra("id_token").(string)
	_, token, err := i.verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	if !equal(token.text("nonce"), trip.Nonce) {
		return nil, errors.New("the ID token belongs to another sign-in")
	}
	return i.complete(ctx, token, granted)
}

// signOnFailed keeps the details for the log, since anyone can get this far.
func (d *door) signOnFailed(w http.ResponseWriter, r *http.Request, err error) {
	d.log.Warn("a console sign-in failed", "error", err)
	if r.URL.Query().Get("error") == "access_denied" {
		d.refuse(w, r, http.StatusForbidden, "The identity provider did not let you through. You may need to be assigned to this application there; payonce's log has its reason.")
		return
	}
	if errors.Is(err, errIssuerDown) {
		d.refuse(w, r, http.StatusServiceUnavailable, "The identity provider cannot be reached. Try again in a moment; payonce's log has the cause.")
		return
	}
	d.refuse(w, r, http.StatusForbidden, "The identity provider did not confirm who you are. Start again; payonce's log has the cause.")
}
