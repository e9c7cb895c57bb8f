package config

import (
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// The values of Ledger.Durability.
const (
	DurabilityFsync   = "fsync"
	DurabilityRelaxed = "relaxed"
)

// The values of LedgerTarget.Kind.
const (
	LedgerFile     = "file"
	LedgerRedis    = "redis"
	LedgerSentinel = "sentinel"
	LedgerCluster  = "cluster"
)

// Ledger says where the ledger lives and how durable a write must be.
type Ledger struct {
	// URL may hold a password, so never print it; print Target() instead.
	URL              string        `yaml:"url"`
	Namespace        string        `yaml:"namespace"`
	CaseSensitive    bool          `yaml:"case_sensitive"`
	Durability       string        `yaml:"durability"`
	Replicas         int           `yaml:"replicas"`
	Timeout          time.Duration `yaml:"timeout"`
	Username         string        `yaml:"username"`
	Password         Secret        `yaml:"password"`
	SentinelPassword Secret        `yaml:"sentinel_password"`
	TLS              TLS           `yaml:"tls"`
	// MaxBacklog bounds the receipts that wait to be archived.
	MaxBacklog int `yaml:"max_backlog"`
}

var defaultLedger = Ledger{
	URL:        "file:data/ledger.db",
	Namespace:  "default",
	Durability: DurabilityFsync,
	Timeout:    2 * time.Second,
	MaxBacklog: 1_000_000,
}

func (l *Ledger) check(c *checker) {
	c.name("ledger.namespace", l.Namespace)
	c.oneOf("ledger.durability", &l.Durability, DurabilityFsync, DurabilityRelaxed)
	c.atLeast("ledger.replicas", l.Replicas, 0)
	c.atLeast("ledger.max_backlog", l.MaxBacklog, 1)
	c.positive("ledger.timeout", l.Timeout)
	l.Password.check(c, "ledger.password")
	l.SentinelPassword.check(c, "ledger.sentinel_password")
	l.TLS.check(c, "ledger.tls")

	target, err := l.Target()
	if err != nil {
		c.Problem("ledger.url", "%v", err)
		return
	}
	if target.Kind == LedgerFile {
		c.path(&target.Path)
		l.URL = target.String()
		if l.Replicas > 0 {
			c.Problem("ledger.replicas", "a file ledger has no replicas; remove the key, or use Redis")
		}
	}
	if !target.TLS && !l.TLS.IsZero() {
		c.Problem("ledger.tls", "ledger.url does not use TLS; start it with rediss, or remove these settings")
	}
	if target.Password != "" && !l.Password.IsZero() {
		c.Problem("ledger.password", "ledger.url holds a password too; remove it from the URL")
	}
}

// A LedgerTarget is a ledger URL taken apart.
type LedgerTarget struct {
	Kind     string
	Path     string   // of a file ledger
	Hosts    []string // each HOST:PORT
	Master   string   // the name that Sentinel knows
	DB       int
	TLS      bool
	Username string // as far as the URL gives them
	Password string
}

var redisKinds = map[string]string{"": LedgerRedis, "+sentinel": LedgerSentinel, "+cluster": LedgerCluster}

// Target parses the URL. Its errors quote no part of it: in a malformed URL
// any part might be the password.
func (l Ledger) Target() (LedgerTarget, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(l.URL), ":")
	scheme = strings.ToLower(scheme)
	rest, hasSlashes := strings.CutPrefix(rest, "//")
	if scheme == "file" && rest != "" {
		return LedgerTarget{Kind: LedgerFile, Path: rest}, nil
	}
	variant, isRedis := strings.CutPrefix(scheme, "redis")
	variant, secure := strings.CutPrefix(variant, "s")
	t := LedgerTarget{Kind: redisKinds[variant], TLS: secure}
	if !isRedis || !hasSlashes || t.Kind == "" {
		return LedgerTarget{}, errors.New("not a ledger URL; write file:PATH, redis://HOST:PORT/DB, redis+sentinel://HOST,HOST/MASTER or redis+cluster://HOST,HOST (rediss for TLS)")
	}
	var userErr error
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		userErr = t.readUser(rest[:at])
		rest = rest[at+1:]
	}
	if strings.ContainsAny(rest, "?#") {
		return LedgerTarget{}, errors.New("the URL cannot carry options; use the keys beside it, such as ledger.timeout")
	}
	hosts, path, _ := strings.Cut(rest, "/")
	for _, err := range []error{userErr, t.readHosts(hosts), t.readPath(strings.TrimSuffix(path, "/"))} {
		if err != nil {
			return LedgerTarget{}, err
		}
	}
	return t, nil
}

func (t *LedgerTarget) readUser(s string) error {
	user, password, hasPassword := strings.Cut(s, ":")
	var userErr, passwordErr error
	t.Username, userErr = url.PathUnescape(user)
	t.Password, passwordErr = url.PathUnescape(password)
	if userErr != nil || passwordErr != nil || !hasPassword {
		return errors.New("the part before @ is not a percent-encoded USER:PASSWORD; use ledger.username and ledger.password instead")
	}
	return nil
}

func (t *LedgerTarget) readHosts(s string) error {
	defaultPort := "6379"
	if t.Kind == LedgerSentinel {
		defaultPort = "26379"
	}
	for address := range strings.SplitSeq(s, ",") {
		address = strings.TrimSpace(address)
		if _, _, err := net.SplitHostPort(address); err != nil {
			address += ":" + defaultPort
		}
		if host, port, ok := splitHostPort(address); !ok || host == "" || port == 0 {
			return errors.New("a host or its port is not valid; write HOST or HOST:PORT")
		}
		t.Hosts = append(t.Hosts, address)
	}
	if t.Kind == LedgerRedis && len(t.Hosts) > 1 {
		return errors.New("redis:// takes one host; for several, write redis+sentinel:// or redis+cluster://")
	}
	return nil
}

func (t *LedgerTarget) readPath(db string) error {
	if t.Kind == LedgerSentinel {
		if t.Master, db, _ = strings.Cut(db, "/"); t.Master == "" {
			return errors.New("the master's name is missing; write redis+sentinel://HOST,HOST/MASTER")
		}
	}
	if db == "" {
		return nil
	}
	n, err := strconv.ParseUint(db, 10, 16)
	if err != nil {
		return errors.New("the database is not a number; end the URL with one, such as /0")
	}
	if t.DB = int(n); t.Kind == LedgerCluster && t.DB != 0 {
		return errors.New("a cluster has only database 0; remove the number, and keep ledgers apart with ledger.namespace")
	}
	return nil
}

// String returns the URL without user and password.
func (t LedgerTarget) String() string {
	if t.Kind == LedgerFile {
		return "file:" + t.Path
	}
	u := "redis"
	if t.TLS {
		u += "s"
	}
	if t.Kind != LedgerRedis {
		u += "+" + t.Kind
	}
	u += "://" + strings.Join(t.Hosts, ",") + "/"
	if t.Master != "" {
		u += t.Master + "/"
	}
	return u + strconv.Itoa(t.DB)
}
