package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

const (
	redisPort    = "6379"
	sentinelPort = "26379"

	sentinelMode = "sentinel"
	clusterMode  = "cluster"
)

// A redisURL is a parsed address. It is parsed by hand because net/url takes
// no list of hosts, and quotes passwords in its errors.
type redisURL struct {
	tls                bool
	mode               string // "", sentinelMode or clusterMode
	hosts              []string
	master             string
	db                 int
	username, password string
	shown              string // without credentials
}

// ValidateURL says why Open would refuse a URL, without showing a password.
func ValidateURL(rawURL string) error {
	opts, err := Options{URL: rawURL}.complete()
	if _, isFile := opts.filePath(); err == nil && !isFile {
		_, err = parseRedisURL(rawURL)
	}
	return err
}

func parseRedisURL(raw string) (u redisURL, err error) {
	scheme, rest, found := strings.Cut(raw, "://")
	scheme = strings.ToLower(scheme)
	base, mode, _ := strings.Cut(scheme, "+")
	if !found || (base != "redis" && base != "rediss") || (mode != "" && mode != sentinelMode && mode != clusterMode) {
		return u, errors.New("the ledger URL must start with file:, redis://, redis+sentinel:// or redis+cluster:// (rediss for TLS)")
	}
	u.tls, u.mode = base == "rediss", mode
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if err := u.setCredentials(rest[:at]); err != nil {
			return u, err
		}
		rest = rest[at+1:]
	}
	if strings.ContainsAny(rest, "?#") {
		return u, errors.New("the ledger URL takes no query: use the other ledger settings instead")
	}
	u.shown = scheme + "://" + rest
	hosts, path, _ := strings.Cut(rest, "/")
	return u, cmp.Or(u.setHosts(hosts), u.setPath(strings.TrimSuffix(path, "/")))
}

func (u *redisURL) setCredentials(credentials string) error {
	username, password, _ := strings.Cut(credentials, ":")
	var usernameErr, passwordErr error
	u.username, usernameErr = url.PathUnescape(username)
	u.password, passwordErr = url.PathUnescape(password)
	if usernameErr != nil || passwordErr != nil {
		return errors.New("the ledger URL's user or password has a bad % escape: write % as %25, or use a password file")
	}
	return nil
}

func (u *redisURL) setHosts(hosts string) error {
	defaultPort := redisPort
	if u.mode == sentinelMode {
		defaultPort = sentinelPort
	}
	for address := range strings.SplitSeq(hosts, ",") {
		address = strings.TrimSpace(address)
		if !strings.Contains(address, ":") || strings.HasSuffix(address, "]") {
			address += ":" + defaultPort
		}
		host, port, err := net.SplitHostPort(address)
		if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || number == 0 || host == "" {
			return fmt.Errorf("host %d of the ledger URL must be HOST or HOST:PORT", len(u.hosts)+1)
		}
		u.hosts = append(u.hosts, address)
	}
	if u.mode == "" && len(u.hosts) > 1 {
		return errors.New("the ledger URL lists several hosts: use redis+sentinel:// or redis+cluster://")
	}
	return nil
}

func (u *redisURL) setPath(path string) (err error) {
	if u.mode == sentinelMode {
		if u.master, path, _ = strings.Cut(path, "/"); u.master == "" {
			return errors.New("the ledger URL names no master: write it like redis+sentinel://HOST1,HOST2/MASTER")
		}
	}
	if u.db, err = strconv.Atoi(cmp.Or(path, "0")); err != nil || u.db < 0 {
		return errors.New("the ledger URL must end in a database number, such as /0, or in nothing")
	}
	if u.mode == clusterMode && u.db != 0 {
		return errors.New("a Redis Cluster has only database 0: remove the number from the ledger URL")
	}
	return nil
}
