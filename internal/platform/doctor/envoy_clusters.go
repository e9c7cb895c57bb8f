package doctor

import (
	"net"
	"path/filepath"

	"github.com/payonce/payonce/internal/config"
)

// The keys of payonce's two sockets for Envoy.
const (
	grpcSocket  = "envoy.grpc"
	relaySocket = "envoy.relay"
)

// cluster checks that the named cluster leads to one of payonce's sockets.
func (e *exam) cluster(root node, name, key string) {
	if name == "" || !e.config.RunsGate() {
		return
	}
	want, other, otherKey := e.config.Envoy.GRPC, e.config.Envoy.Relay, relaySocket
	if key == relaySocket {
		want, other, otherKey = other, want, grpcSocket
	}
	fix, found := "point it at "+want.String(), false
	for _, cluster := range root.having("load_assignment") {
		if cluster.get("name").text() != name {
			continue
		}
		found = true
		if key == grpcSocket && cluster.having("http2_protocol_options") == nil {
			e.problem("copy part 7 of "+examplePath, "the cluster %s does not speak HTTP/2, which a Check needs", name)
		} else if key == relaySocket && len(cluster.having("explicit_http_config")) > 0 && cluster.having("http2_protocol_options") != nil {
			e.problem("copy part 7 of "+examplePath, "the cluster %s speaks HTTP/2, and the relay does not", name)
		}
		for _, endpoint := range cluster.having("endpoint") {
			switch got := addressOf(endpoint.get("endpoint", "address")); {
			case reaches(got, want):
			case reaches(got, other) || sameEnd(got, other) && !sameEnd(got, want):
				e.problem(fix, "the cluster %s leads to %s, which is %s and not %s", name, got, otherKey, key)
			default:
				e.warn(fix+", unless Envoy sees it there, as in a container", "the cluster %s leads to %s, and %s is %s", name, got, key, want)
			}
		}
	}
	if !found {
		e.warn("add it, or check that it leads to "+want.String(), "the file has no address for the cluster %s", name)
	}
}

func addressOf(address node) config.Address {
	if address.has("pipe") {
		return config.Address{Network: "unix", Addr: address.get("pipe", "path").text()}
	}
	socket := address.get("socket_address")
	return config.Address{Network: "tcp", Addr: net.JoinHostPort(socket.get("address").text(), socket.get("port_value").text())}
}

// reaches compares only the port of a TCP address, since a host has many names.
func reaches(a, b config.Address) bool {
	return sameEnd(a, b) && (!a.IsUnix() || filepath.Clean(a.Addr) == filepath.Clean(b.Addr))
}

// sameEnd compares what a mount leaves alone: the file's name, or the port.
func sameEnd(a, b config.Address) bool {
	if a.IsUnix() || b.IsUnix() {
		return a.Network == b.Network && filepath.Base(a.Addr) == filepath.Base(b.Addr)
	}
	_, portA := a.HostPort()
	_, portB := b.HostPort()
	return portA == portB
}
