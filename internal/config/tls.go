package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// TLS adjusts how payonce connects to a server. Verification cannot be switched off.
type TLS struct {
	CAFile     string `yaml:"ca_file"` // trusted instead of the system's roots
	CertFile   string `yaml:"cert_file"`
	KeyFile    string `yaml:"key_file"`
	ServerName string `yaml:"server_name"`
}

// IsZero reports whether nothing is adjusted.
func (t TLS) IsZero() bool { return t == TLS{} }

func (t *TLS) check(c *checker, key string) {
	if (t.CertFile == "") != (t.KeyFile == "") {
		c.Problem(key, "a client certificate needs both cert_file and key_file; add the other")
	}
	c.path(&t.CAFile)
	c.path(&t.CertFile)
	c.path(&t.KeyFile)
}

// Config reads the files and returns a client configuration. The client
// certificate is read again for each handshake, so that a renewed one applies.
func (t TLS) Config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("tls.ca_file: %w; name a readable PEM file", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls.ca_file: %s holds no certificate; it must be in PEM form (BEGIN CERTIFICATE)", t.CAFile)
		}
	}
	if t.CertFile != "" {
		if _, err := t.certificate(nil); err != nil {
			return nil, err
		}
		config.GetClientCertificate = t.certificate
	}
	return config, nil
}

func (t TLS) certificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("tls.cert_file and tls.key_file: %w; name a PEM certificate and its own key", err)
	}
	return &pair, nil
}
