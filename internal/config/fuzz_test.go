package config

import "testing"

func FuzzConfig(f *testing.F) {
	f.Add(minimal)
	f.Add(minimal + "    credential: {file: ../token, client_id: {env: ID}}\n    timeout: 1d12h\nlimits: {body: 8MiB}\n")
	f.Add(minimal + "ledger: {url: \"rediss+sentinel://u:p@a:1,[::1]/main/2\", replicas: 1}\narchive: {url: \"s3://b/p\"}\n")
	f.Add("\ufeffagent: a\r\nproviders:\r\n  a: &p {listen: 'unix:a', url: 'https://a', profile: wise}\r\n  b: {<<: *p, listen: ':1'}\r\n")
	f.Fuzz(func(t *testing.T, source string) {
		cfg, err := Parse("/etc/payonce.yaml", []byte(source))
		if err != nil {
			return
		}
		if _, err := cfg.Ledger.Target(); err != nil {
			t.Errorf("the ledger's URL passed, and is not usable: %v", err)
		}
		if cfg.Limits.Body < minBody || cfg.Limits.Concurrency < 1 || cfg.Ledger.Timeout <= 0 {
			t.Errorf("these passed: %+v, %+v", cfg.Limits, cfg.Ledger)
		}
		for name, p := range cfg.Providers {
			if p == nil || p.Timeout <= 0 {
				t.Errorf("the provider %q passed as %+v", name, p)
			}
		}
	})
}
