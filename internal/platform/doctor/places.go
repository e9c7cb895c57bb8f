package doctor

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/payonce/payonce/internal/config"
)

// listeners checks that payonce could listen on each of its addresses.
func (e *exam) listeners() {
	cfg := e.config
	e.canListen("metrics", cfg.Metrics)
	if cfg.RunsControl() {
		e.canListen("admin", cfg.Admin)
		e.canListen("console.listen", cfg.Console.Listen)
	}
	if cfg.RunsGate() && cfg.Door == config.DoorEnvoy {
		e.canListen(grpcSocket, cfg.Envoy.GRPC)
		e.canListen(relaySocket, cfg.Envoy.Relay)
	}
	for _, name := range cfg.ProviderNames() {
		if cfg.RunsGate() && cfg.Door != config.DoorEnvoy {
			e.canListen("providers."+name+".listen", cfg.Providers[name].Listen)
		}
		if cfg.RunsControl() {
			e.canListen("providers."+name+".events.listen", cfg.Providers[name].Events.Listen)
		}
	}
}

// canListen leaves the address itself alone, since a running payonce may hold it.
func (e *exam) canListen(key string, address config.Address) {
	switch {
	case address.IsZero():
	case address.IsUnix():
		if info, err := os.Lstat(address.Addr); err == nil && info.Mode().Type() != fs.ModeSocket {
			e.problem("move it, or choose another path", "%s is %s, where there is something other than a socket", key, address)
		}
		e.canCreate(key, address.Addr)
	default:
		host, _ := address.HostPort()
		l, err := config.Address{Network: address.Network, Addr: net.JoinHostPort(host, "0")}.Listen()
		if err != nil {
			e.problem("write an address of this machine, such as 127.0.0.1", "%s is %s: %v", key, address, errors.Unwrap(err))
			return
		}
		_ = l.Close()
	}
}

// canCreate checks a path that payonce makes at its start, with its folders, if it is missing.
func (e *exam) canCreate(key, path string) {
	if path == "" || exists(path) {
		return
	}
	dir := filepath.Dir(path)
	for !exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	// With the slash, a file fails as "not a directory".
	if err := unix.Access(dir+"/", unix.W_OK|unix.X_OK); err != nil {
		e.problem("make it a folder that payonce's user can write to, or change "+key, "%s cannot be created in %s: %v", path, dir, err)
	}
}
