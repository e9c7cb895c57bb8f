# An Envoy that serves other routes, with payonce added for one provider. The
# five marked parts are the additions. See docs/envoy.md.
static_resources:
  listeners:
  - address: {socket_address: {address: 127.0.0.1, port_value: 10000}}
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: egress
          # 1. One spelling for each path.
          normalize_path: true
          merge_slashes: true
          path_with_escaped_slashes_action: REJECT_REQUEST
          route_config:
            # 2. The agent cannot bring its own ticket.
            internal_only_headers: [x-payonce-ticket]
            virtual_hosts:
            - name: everything-else
              domains: ["*"]
              routes:
              - {match: {prefix: /}, direct_response: {status: 204}}
            # 3. The provider's route: to the relay, with the check on and no retry policy.
            - name: bank
              domains: [bank.internal, "bank.internal:10000"]
              routes:
              - match: {prefix: /}
                route: {cluster: payonce_relay, timeout: 90s}
                typed_per_filter_config:
                  payonce:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
                    check_settings:
                      context_extensions: {provider: bank}
          http_filters:
          # 4. The check, last before the router, and off for other routes.
          - name: payonce
            disabled: true
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
              transport_api_version: V3
              grpc_service: {envoy_grpc: {cluster_name: payonce_grpc}, timeout: 20s}
              failure_mode_allow: false
              status_on_error: {code: ServiceUnavailable}
              encode_raw_headers: true
              with_request_body: {max_request_bytes: 8388608, allow_partial_message: false, pack_as_bytes: true}
          - name: envoy.filters.http.router
            typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}
  # 5. Both clusters lead to the same payonce process.
  clusters:
  - name: payonce_grpc
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        explicit_http_config: {http2_protocol_options: {}}
    load_assignment:
      cluster_name: payonce_grpc
      endpoints: [{lb_endpoints: [{endpoint: {address: {pipe: {path: /run/payonce/authz.sock}}}}]}]
  - name: payonce_relay
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        common_http_protocol_options: {idle_timeout: 30s}
        explicit_http_config: {http_protocol_options: {}}
    load_assignment:
      cluster_name: payonce_relay
      endpoints: [{lb_endpoints: [{endpoint: {address: {pipe: {path: /run/payonce/relay.sock}}}}]}]
