package config

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// An Address is where something listens: HOST:PORT or unix:PATH.
type Address struct {
	Network string // "tcp" or "unix"
	Addr    string

	// mode and folderMode apply to a Unix socket; zero means owner only.
	mode, folderMode fs.FileMode
}

func unixAddress(path string) Address { return Address{Network: "unix", Addr: path} }

var hostName = regexp.MustCompile(`^[A-Za-z0-9._-]*$`)

// UnmarshalText reads HOST:PORT, unix:PATH or unix://PATH.
func (a *Address) UnmarshalText(data []byte) error {
	s := strings.TrimSpace(string(data))
	if path, ok := strings.CutPrefix(s, "unix:"); ok {
		path = strings.TrimPrefix(path, "//")
		if path == "" || path[0] == '@' || strings.ContainsRune(path, 0) {
			return errors.New("a Unix socket needs a file, whose permissions guard it; write a path, such as unix:run/admin.sock")
		}
		*a = unixAddress(path)
		return nil
	}
	host, port, ok := splitHostPort(s)
	if !ok {
		return fmt.Errorf("%q is not an address; write HOST:PORT, such as 127.0.0.1:8481, or unix:PATH", s)
	}
	*a = Address{Network: "tcp", Addr: net.JoinHostPort(host, strconv.Itoa(int(port)))}
	return nil
}

func splitHostPort(s string) (host string, port uint16, ok bool) {
	host, portText, err := net.SplitHostPort(s)
	n, portErr := strconv.ParseUint(portText, 10, 16)
	_, ipErr := netip.ParseAddr(host)
	return host, uint16(n), err == nil && portErr == nil && (ipErr == nil || hostName.MatchString(host))
}

// String returns the address as the config writes it.
func (a Address) String() string {
	if a.IsUnix() {
		return "unix:" + a.Addr
	}
	return a.Addr
}

// IsZero reports whether no address is set.
func (a Address) IsZero() bool { return a.Network == "" }

// IsUnix reports whether the address is a socket file.
func (a Address) IsUnix() bool { return a.Network == "unix" }

// IsLoopback reports whether only this machine can reach a TCP address.
func (a Address) IsLoopback() bool {
	host, _ := a.HostPort()
	return IsLoopback(host)
}

// HostPort splits a TCP address. It writes localhost and the empty host as the
// IP addresses that they stand for.
func (a Address) HostPort() (host string, port uint16) {
	host, port, _ = splitHostPort(a.Addr)
	switch strings.ToLower(host) {
	case "":
		host = "0.0.0.0"
	case "localhost":
		host = "127.0.0.1"
	}
	return host, port
}

// clashes reports whether a and b cannot both be listened on.
func (a Address) clashes(b Address) bool {
	if a.Network != "tcp" || b.Network != "tcp" {
		return a.IsUnix() && b.IsUnix() && a.Addr == b.Addr
	}
	hostA, portA := a.HostPort()
	hostB, portB := b.HostPort()
	wildcard := net.ParseIP(hostA).IsUnspecified() || net.ParseIP(hostB).IsUnspecified()
	return portA == portB && portA != 0 && (wildcard || strings.EqualFold(hostA, hostB))
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// IsPrivateURL reports whether what is sent to u is hidden from the network.
func IsPrivateURL(u *url.URL) bool {
	return u.Hostname() != "" && (u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Hostname()))
}
