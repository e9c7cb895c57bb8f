package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestApprovalsAreChecked(t *testing.T) {
	const base = "agent: a\nproviders: {p: {listen: '127.0.0.1:0', url: 'http://127.0.0.1:1', profile: stripe, credential: {env: K}}}\napprovals: "
	for section, want := range map[string]string{
		`{webhook: {url: "https://hooks.example.com", secret: {env: S}}}`: "",
		`{webhook: {url_secret: {env: U}, format: Slack}}`:                "",
		`{valid_for: 0s}`:                                                     "at least 1s",
		`{webhook: {secret: {env: S}}}`:                                       "has no url",
		`{webhook: {url: "https://hooks.example.com"}}`:                       "has no secret",
		`{webhook: {url: "http://hooks.example.com", format: slack}}`:         "clear text",
		`{webhook: {url: "hooks.example.com", format: slack}}`:                "not an HTTP URL",
		`{webhook: {url: "https://hooks.example.com", url_secret: {env: U}}}`: "keep one",
	} {
		_, err := Parse("payonce.yaml", []byte(base+section))
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got the error %v, want %q", section, err, want)
		}
	}
}
