package doctor

import (
	"os"
	"path/filepath"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/x/text"
)

func (e *exam) sockets() string {
	cfg := e.config
	e.listeners()
	if cfg.RunsControl() {
		if info, err := os.Stat(cfg.Admin.Addr); err == nil && info.Mode()&sharedAccess != 0 {
			e.problem("chmod 600 "+text.ShellWord(cfg.Admin.Addr), "other users can open the admin socket, and act as operators")
		}
		e.socketFolder("admin", cfg.Admin)
	}
	if !cfg.RunsGate() {
		return "only this user can open the admin socket"
	}
	if cfg.Door == config.DoorEnvoy {
		e.envoySocket(grpcSocket, cfg.Envoy.GRPC)
		e.envoySocket(relaySocket, cfg.Envoy.Relay)
	}
	for _, name := range cfg.ProviderNames() {
		if listen := cfg.Providers[name].Listen; !listen.IsUnix() && !listen.IsLoopback() {
			e.warn("listen on 127.0.0.1, or guard the port with a firewall", "whoever reaches %s pays at %s as %s", listen, name, cfg.Agent)
		}
	}
	return "none is open to other machines, and no other user can act as an operator"
}

func (e *exam) envoySocket(key string, address config.Address) {
	switch {
	case !address.IsUnix():
		e.warn("write unix:PATH", "%s is a TCP port, so the agent can go around Envoy", key)
	case e.config.SocketMode&othersWrite != 0:
		e.warn("set socket_mode: 0660, and put Envoy in payonce's group", "any user who can reach its folder can open %s", key)
	}
	e.socketFolder(key, address)
}

func (e *exam) socketFolder(key string, address config.Address) {
	dir := filepath.Dir(address.Addr)
	if info, err := os.Stat(dir); err == nil && address.IsUnix() && info.Mode()&othersWrite != 0 && info.Mode()&os.ModeSticky == 0 {
		e.warn("chmod o-w "+text.ShellWord(dir)+", or keep the folder out of the agent's container", "any user can replace the %s socket", key)
	}
}
