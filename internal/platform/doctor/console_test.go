package doctor

import (
	"testing"

	"github.com/payonce/payonce/internal/config/setup"
	"github.com/payonce/payonce/internal/operator/login/logintest"
)

func TestSingleSignOn(t *testing.T) {
	issuer, f := logintest.Start(t), fresh(t, setup.Options{})
	f.edit("payonce.yaml", "console: {", "console: {url: 'http://127.0.0.1:8480', oidc: {issuer: '"+issuer.URL+
		"', client_id: payonce, client_secret: {env: PAYONCE_TEST_SECRET}, roles: {operator: [finance]}}, ")
	f.want("problem sign-on: console.oidc.client_secret")
	t.Setenv("PAYONCE_TEST_SECRET", "secret")
	f.want("ok sign-on: answers")
	f.edit("payonce.yaml", issuer.URL, issuer.URL+"/")
	f.want("problem sign-on: did not match")
	issuer.Close()
	f.want("problem sign-on: nobody can sign in")
}
