package login

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/x/testenv"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

const (
	entra    = "/entra/v2.0"
	okta     = "/okta"
	keycloak = "/realms/acme"
	google   = "/google"
)

type logLines struct {
	sync.Mutex
	strings.Builder
}

func (l *logLines) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.Builder.Write(line)
}

func (l *logLines) has(words string) bool {
	l.Lock()
	defer l.Unlock()
	return strings.Contains(l.String(), words)
}

// A company is one console, and npm's oidc-provider in the shape of each identity provider.
type company struct {
	*rig
	issuers string
	log     logLines
}

func startCompany(t *testing.T) *company {
	port := strconv.Itoa(testenv.FreePort(t))
	c := &company{rig: start(t, config.Console{}), issuers: "http://127.0.0.1:" + port}
	script := filepath.Join("testdata", "issuer.mjs")
	testenv.DependOn(t, filepath.Join("internal", "operator", "login", "testdata"))
	testenv.Start(t, exec.Command(testenv.Tool(t, "node22"), script, filepath.Join(testenv.Root(t), ".tools", "oidc"), port, c.url+callbackPath)).WaitFor("127.0.0.1:" + port)
	t.Setenv("CLIENT_SECRET", "secret")
	genuine := googleIssuer
	googleIssuer = c.issuers + google
	t.Cleanup(func() { googleIssuer = genuine })
	return c
}

// use points the console at one of the identity providers.
func (c *company) use(kind, groupsClaim string) {
	c.guard(must.Get(New(config.Console{URL: c.url, OIDC: config.OIDC{
		Issuer: c.issuers + kind, ClientID: "payonce", ClientSecret: config.Secret{Env: "CLIENT_SECRET"}, NameClaim: "email", GroupsClaim: groupsClaim,
		Roles: config.Roles{Viewer: []string{"acme.example"}, Approver: []string{"finance", "/eu/treasury"}, Operator: []string{"lead@acme.example", "lead@gmail.com"}},
	}}, slog.New(slog.NewTextHandler(&c.log, nil)), time.Now)))
	c.newBrowser()
}

// signIn follows the redirects to the issuer's login page, answers it, and follows them back.
func (c *company) signIn(t *testing.T, kind, groupsClaim string, person claims) page {
	t.Helper()
	c.t = t
	c.use(kind, groupsClaim)
	form := c.do(signOnPath, "").want(200, "Who are you?")
	return c.do(c.issuers+form.path, string(must.Get(json.Marshal(person))))
}

func TestTheFourIdentityProvidersWithDefaultSettings(t *testing.T) {
	c := startCompany(t)
	const ana, lead = "Ana@acme.example", "lead@acme.example"
	finance := []string{"staff", "finance"}
	for i, tc := range []struct {
		kind, groupsClaim string
		person            claims
		status            int
		says              string
	}{
		{entra, "groups", claims{"email": ana, "groups": finance}, 200, "ana@acme.example (unverified) approver"},
		{entra, "groups", claims{"preferred_username": ana, "groups": finance}, 200, "ana@acme.example (unverified) approver"},
		{entra, "groups", claims{"email": lead, "xms_edov": true}, 200, "lead@acme.example operator"},
		{entra, "groups", claims{"email": lead, "xms_edov": "1"}, 200, "lead@acme.example operator"},
		{entra, "groups", claims{"email": lead, "xms_edov": "0"}, 403, "has not verified it"},
		{entra, "groups", claims{"email": lead, "groups": finance}, 200, "lead@acme.example (unverified) approver"},
		{entra, "groups", claims{"email": lead}, 403, "add the optional claim xms_edov"},
		{entra, "groups", claims{"email": lead, "xms_edov": false}, 403, "has not verified it"},
		{entra, "groups", claims{"preferred_username": lead, "xms_edov": true}, 403, "named no groups"},
		{entra, "groups", claims{"email": ana, "groups": slices.Repeat(finance, 101)}, 403, "group overage"},
		{entra, "roles", claims{"email": ana, "groups": slices.Repeat(finance, 101), "roles": finance}, 200, "approver"},
		{entra, "groups", claims{"email": ana, "groups": []string{"5f1c-77"}}, 403, "5f1c-77"},
		{entra, "groups", claims{"email": ana, "groups": finance, "fault": "down"}, 200, "approver"},

		{okta, "groups", claims{"email": ana, "email_verified": true, "groups": finance}, 200, "ana@acme.example approver"},
		{okta, "groups", claims{"email": lead, "email_verified": true}, 200, "lead@acme.example operator"},
		{okta, "groups", claims{"email": lead, "email_verified": false}, 403, "has not verified it"},
		{okta, "groups", claims{"email": ana, "groups": []string{"/finance"}}, 403, "only resembles"},
		{okta, "groups", claims{"email": ana, "groups": finance, "fault": "other sub"}, 403, "did not confirm"},
		{okta, "groups", claims{"email": ana, "groups": finance, "fault": "down"}, 503, "cannot be reached"},
		{okta, "groups", claims{"fault": "unassigned"}, 403, "assigned to this application"},

		{keycloak, "groups", claims{"email": ana, "email_verified": true, "groups": []string{"/finance"}}, 200, "ana@acme.example approver"},
		{keycloak, "groups", claims{"email": ana, "email_verified": false, "groups": []string{"/eu/treasury"}}, 200, "(unverified) approver"},
		{keycloak, "groups", claims{"email": ana, "email_verified": true, "groups": []string{"/interns/finance"}}, 403, "its whole path"},
		{keycloak, "groups", claims{"email": ana, "email_verified": true, "groups": []string{"/finance/interns"}}, 403, "its whole path"},

		{google, "groups", claims{"email": lead, "email_verified": true, "hd": "acme.example"}, 200, "lead@acme.example operator"},
		{google, "groups", claims{"email": "lead@gmail.com", "email_verified": true}, 200, "lead@gmail.com operator"},
		{google, "groups", claims{"email": lead, "email_verified": true}, 403, "personal Google account"},
		{google, "groups", claims{"email": ana, "email_verified": true, "hd": "acme.example"}, 403, "Google names no groups"},
		{google, "hd", claims{"email": ana, "email_verified": true, "hd": "acme.example"}, 200, "ana@acme.example viewer"},
		{google, "hd", claims{"email": ana, "email_verified": true}, 403, "no role"},
	} {
		t.Run(fmt.Sprint(tc.kind, " ", tc.says), func(t *testing.T) {
			tc.person["sub"] = fmt.Sprint("person-", i)
			c.log.Reset()
			got := c.signIn(t, tc.kind, tc.groupsClaim, tc.person).want(tc.status, tc.says)
			if strings.Contains(got.body, "no role") && !c.log.has(tc.says) {
				t.Errorf("the log does not say why:\n%s", &c.log.Builder)
			}
		})
	}

	t.Run("an unverified address makes no second approver", func(t *testing.T) {
		as := func(sub, email string, verified bool) (p payout.Person) {
			got := c.signIn(t, entra, "groups", claims{"sub": sub, "email": email, "xms_edov": verified, "groups": finance}).want(200, "approver")
			must.Succeed(t, json.Unmarshal([]byte(got.header.Get("Person")), &p))
			return p
		}
		first := as("ana", ana, false)
		for _, again := range []payout.Person{as("ana", "bo@acme.example", false), as("ana-as-guest", ana, false), as("ana-as-member", ana, true)} {
			if first.Distinct(again) || again.Distinct(first) {
				t.Errorf("%v and %v count as two", first, again)
			}
		}
		if bo := as("bo", "bo@acme.example", false); !first.Distinct(bo) {
			t.Errorf("%v and %v count as one", first, bo)
		}
	})
}

func TestTheLogNamesTheSettingThatIsWrong(t *testing.T) {
	c := startCompany(t)
	t.Setenv("CLIENT_SECRET", "mistyped")
	c.signIn(t, keycloak, "groups", claims{"sub": "ana"}).want(403, "did not confirm")
	if !c.log.has("check console.oidc.client_id and client_secret") {
		t.Errorf("a wrong secret:\n%s", &c.log.Builder)
	}

	c.use(keycloak+"/", "groups")
	c.do(signOnPath, "").want(503, "cannot be reached")
	if !c.log.has("check console.oidc.issuer") {
		t.Errorf("a wrong issuer:\n%s", &c.log.Builder)
	}
}

func TestAProofNeverPassesFromOneAddressToAnother(t *testing.T) {
	for _, pair := range [][2]claims{
		{{"email": "lead@acme.example"}, {"email": "ana@acme.example", "email_verified": true}},
		{{"email": "lead@acme.example"}, {"email_verified": true}},
		{{"xms_edov": true}, {"email": "lead@acme.example"}},
		{{"email": "lead@acme.example", "email_verified": false}, {"email": "ana@acme.example", "xms_edov": true}},
	} {
		if got := new(issuer).verifiedEmail(pair[0].with(pair[1])); got == "lead@acme.example" {
			t.Errorf("%v verifies %s", pair, got)
		}
	}
}
