package config

import (
	"strings"
	"testing"
)

func TestConsoleIsNeverPlainOnTheNetwork(t *testing.T) {
	const (
		base = "agent: a\nproviders: {bank: {listen: \"127.0.0.1:8481\", url: \"https://bank.example\", profile: stripe, credential: {env: T}}}\nconsole: "
		oidc = `oidc: {issuer: "https://id.example", client_id: c, roles: {viewer: [staff]}}`
	)
	for section, problem := range map[string]string{
		`{listen: "127.0.0.1:0"}`:                                                "",
		`{listen: "[::1]:8480", tls: {cert_file: c, key_file: k}}`:               "",
		`{listen: ":8480", url: "https://pay.example", ` + oidc + `}`:            "",
		`{listen: "127.0.0.1:8480", url: "http://localhost:8480", ` + oidc + `}`: "",
		`{listen: ":8480"}`:                                                                           "console.url: missing",
		`{listen: "unix:c.sock"}`:                                                                     "console.url: missing",
		`{listen: "127.0.0.1:8480", ` + oidc + `}`:                                                    "console.url: missing",
		`{listen: ":8480", url: "http://localhost:8480"}`:                                             "must be https",
		`{listen: "127.0.0.1:8480", url: "http://pay.example"}`:                                       "must be https",
		`{listen: ":8480", url: "https://pay.example/console"}`:                                       "no path",
		`{url: "https://pay.example"}`:                                                                "no listen",
		`{listen: "127.0.0.1:8481"}`:                                                                  "clashes",
		`{listen: "127.0.0.1:0", tls: {cert_file: c}}`:                                                "both cert_file and key_file",
		`{listen: ":1", url: "https://p.example", oidc: {issuer: "http://i.example"}}`:                "console.oidc.issuer",
		`{listen: ":1", url: "https://p.example", oidc: {issuer: "https://i.example", client_id: c}}`: "names nobody",
	} {
		_, err := Parse("payonce.yaml", []byte(base+section))
		if (err == nil) != (problem == "") || err != nil && !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: got %v, want %q", section, err, problem)
		}
	}
	cfg, err := Parse("payonce.yaml", []byte(base+`{listen: ":8480", url: "HTTPS://Pay.Example:443/"}`))
	if err != nil || cfg.Console.URL != "https://pay.example" {
		t.Fatalf("got %+v, error %v", cfg, err)
	}
}
