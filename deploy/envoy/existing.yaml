# An Envoy that serves other routes, with payonce added for one provider. The
# seven marked parts are the additions. See docs/deploying.md.
static_resources:
  listeners:
  - address: {socket_address: {address: 127.0.0.1, port_value: 10000}}
    enable_reuse_port: false  # no other process may share the port
    per_connection_buffer_limit_bytes: 32768
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: egress
          # 1. How calls are read. This holds for the whole listener, so if it does not
          # suit the other hosts, give the provider a listener of its own.
          normalize_path: true
          merge_slashes: true
          path_with_escaped_slashes_action: KEEP_UNCHANGED  # a payout id may hold one; Check refuses any other
          generate_request_id: false  # a profile may take that header for the key
          http_protocol_options:
            accept_http_10: true
            ignore_http_11_upgrade: [{safe_regex: {regex: ".*"}}]  # some clients offer one unasked
          http2_protocol_options: {max_concurrent_streams: 128, initial_stream_window_size: 65535, initial_connection_window_size: 1048576}
          max_request_headers_kb: 32
          request_headers_timeout: 10s
          request_timeout: 80s
          stream_idle_timeout: 110s
          common_http_protocol_options: {idle_timeout: 300s}
          route_config:
            # 2. The agent cannot bring its own ticket, or choose the provider.
            internal_only_headers: [x-payonce-ticket, x-payonce-provider]
            virtual_hosts:
            - name: everything-else  # stands for your other hosts
              domains: ["*"]
              routes:
              - {match: {prefix: /}, direct_response: {status: 404}}
            # 3. The provider's routes: to the relay, with no retry policy.
            - name: bank
              domains: [bank.internal, "bank.internal:10000"]
              routes:
              - match: {prefix: /.payonce/}
                route: {cluster: payonce_relay, timeout: 90s}
                typed_per_filter_config:
                  payonce:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
                    check_settings:
                      context_extensions: {provider: bank}
              # MCP is decided at the relay, since a refusal is a result and a reply may be a stream.
              - match: {path: /mcp}
                route: {cluster: payonce_relay, timeout: 0s}
                request_headers_to_add:
                - {header: {key: x-payonce-provider, value: bank}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
                request_headers_to_remove: [expect]
              # A body that may be large is not held here. The gate decides on it as it arrives at the relay.
              - match:
                  prefix: /
                  headers:
                  - {name: content-length, range_match: {start: 0, end: 16385}, invert_match: true, treat_missing_header_as_empty: true}
                  - {name: ":method", string_match: {safe_regex: {regex: "GET|HEAD"}}, invert_match: true}
                route: {cluster: payonce_relay, timeout: 90s}
                request_headers_to_add:
                - {header: {key: x-payonce-provider, value: bank}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
                request_headers_to_remove: [expect]
              - match: {prefix: /}
                route: {cluster: payonce_relay, timeout: 90s}
                typed_per_filter_config:
                  payonce:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
                    check_settings:
                      context_extensions: {provider: bank}
          http_filters:
          # 4. Envoy turns a refusal into a 200 if the request's Content-Type is gRPC's.
          # This turns it back, and touches no reply that lacks Payonce-Reason.
          - name: payonce.refusals
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
              default_source_code:
                inline_string: |
                  function envoy_on_response(response)
                    local headers = response:headers()
                    if not (headers:get("grpc-status") and headers:get("payonce-reason")) then return end
                    local body = (headers:get("grpc-message") or ""):gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end)
                    headers:replace(":status", body:match('"status":([45]%d%d)') or "400")
                    headers:replace("content-type", "application/problem+json")
                    headers:replace("content-length", #body)
                    headers:remove("grpc-status")
                    headers:remove("grpc-message")
                    if body ~= "" then response:body(true):setBytes(body) end
                  end
          # 5. The check, last before the router, and off for other routes. Its timeout
          # leaves time for a lookup, and max_request_bytes is the largest body that does not stream.
          - name: payonce
            disabled: true
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
              transport_api_version: V3
              grpc_service: {envoy_grpc: {cluster_name: payonce_grpc}, timeout: 20s}
              failure_mode_allow: false
              status_on_error: {code: ServiceUnavailable}
              encode_raw_headers: true
              with_request_body: {max_request_bytes: 16384, allow_partial_message: false, pack_as_bytes: true}
          - name: envoy.filters.http.router
            typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router, suppress_envoy_headers: true}
          # 6. Envoy's own errors say whether the call was sent, as in `payonce envoy config`.
          # These match only calls that are routed to the relay. Put your own mappers after them.
          local_reply_config:
            mappers:
            - filter:
                extension_filter:
                  name: envoy.access_loggers.extension_filters.cel
                  typed_config:
                    "@type": type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter
                    expression: "xds.cluster_name == 'payonce_relay' && response.code_details != 'ext_authz_denied' && (response.code_details in ['ext_authz_error', 'overload'] || response.code_details.matches('^upstream_reset_before_response_started.(overflow|(local|remote)_connection_failure)'))"
              status_code: 503
              headers_to_add:
              - {header: {key: payonce-decision, value: deny}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
              - {header: {key: payonce-reason, value: unavailable}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
              body: {inline_string: '{"detail":"payonce is not answering or is busy, so this call was not sent. Wait, then retry with the same idempotency key and payout id.","error":{"code":"unavailable","message":"payonce is not answering or is busy, so this call was not sent. Wait, then retry with the same idempotency key and payout id.","type":"payonce_error"},"next":"retry_same_key","status":503,"title":"Service Unavailable","type":"urn:payonce:unavailable"}'}
              body_format_override: {content_type: application/problem+json, text_format_source: {inline_string: "%LOCAL_REPLY_BODY%"}}
            - filter:
                extension_filter:
                  name: envoy.access_loggers.extension_filters.cel
                  typed_config:
                    "@type": type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter
                    expression: "xds.cluster_name == 'payonce_relay' && response.code_details != 'ext_authz_denied' && (response.code == 413 || response.code == 431)"
              status_code: 413
              headers_to_add:
              - {header: {key: payonce-decision, value: deny}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
              - {header: {key: payonce-reason, value: too_large}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
              body: {inline_string: '{"detail":"The body is over 8MiB or the headers are over 32KiB or too many, so this call was not sent. Send a smaller request, for example by splitting a batch.","error":{"code":"too_large","message":"The body is over 8MiB or the headers are over 32KiB or too many, so this call was not sent. Send a smaller request, for example by splitting a batch.","type":"payonce_error"},"next":"fix_call","status":413,"title":"Request Entity Too Large","type":"urn:payonce:too_large"}'}
              body_format_override: {content_type: application/problem+json, text_format_source: {inline_string: "%LOCAL_REPLY_BODY%"}}
            - filter:
                extension_filter:
                  name: envoy.access_loggers.extension_filters.cel
                  typed_config:
                    "@type": type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter
                    expression: "xds.cluster_name == 'payonce_relay' && response.code_details != 'ext_authz_denied' && (response.code < 500 || response.code_details.startsWith('http1.'))"
              status_code: 400
              headers_to_add:
              - {header: {key: payonce-decision, value: deny}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
              - {header: {key: payonce-reason, value: malformed}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
              body: {inline_string: '{"detail":"The request is not well-formed HTTP or did not arrive in time, so this call was not sent. Correct the request and send it with the same idempotency key and payout id.","error":{"code":"malformed","message":"The request is not well-formed HTTP or did not arrive in time, so this call was not sent. Correct the request and send it with the same idempotency key and payout id.","type":"payonce_error"},"next":"fix_call","status":400,"title":"Bad Request","type":"urn:payonce:malformed"}'}
              body_format_override: {content_type: application/problem+json, text_format_source: {inline_string: "%LOCAL_REPLY_BODY%"}}
            - filter:
                extension_filter:
                  name: envoy.access_loggers.extension_filters.cel
                  typed_config:
                    "@type": type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter
                    expression: "xds.cluster_name == 'payonce_relay' && response.code_details != 'ext_authz_denied' && (response.code == 504)"
              status_code: 504
              headers_to_add:
              - {header: {key: payonce-decision, value: allow}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
              - {header: {key: payonce-reason, value: outcome_unknown}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
              body: {inline_string: '{"detail":"The call was allowed but no reply came in time, so its outcome is unknown. The payment may have been made: retry with the same idempotency key and payout id, never with new ones.","error":{"code":"outcome_unknown","message":"The call was allowed but no reply came in time, so its outcome is unknown. The payment may have been made: retry with the same idempotency key and payout id, never with new ones.","type":"payonce_error"},"next":"retry_same_key","status":504,"title":"Gateway Timeout","type":"urn:payonce:outcome_unknown"}'}
              body_format_override: {content_type: application/problem+json, text_format_source: {inline_string: "%LOCAL_REPLY_BODY%"}}
            - filter:
                extension_filter:
                  name: envoy.access_loggers.extension_filters.cel
                  typed_config:
                    "@type": type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter
                    expression: "xds.cluster_name == 'payonce_relay' && response.code_details != 'ext_authz_denied' && (true)"
              status_code: 502
              headers_to_add:
              - {header: {key: payonce-decision, value: allow}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
              - {header: {key: payonce-reason, value: outcome_unknown}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
              body: {inline_string: '{"detail":"The call was allowed but the connection to payonce broke, so its outcome is unknown. The payment may have been made: retry with the same idempotency key and payout id, never with new ones.","error":{"code":"outcome_unknown","message":"The call was allowed but the connection to payonce broke, so its outcome is unknown. The payment may have been made: retry with the same idempotency key and payout id, never with new ones.","type":"payonce_error"},"next":"retry_same_key","status":502,"title":"Bad Gateway","type":"urn:payonce:outcome_unknown"}'}
              body_format_override: {content_type: application/problem+json, text_format_source: {inline_string: "%LOCAL_REPLY_BODY%"}}
  # 7. Both clusters lead to the same payonce process, whose memory holds the tickets.
  # Keep the relay's idle_timeout under the two minutes after which it closes a connection.
  # max_retries: 0 also stops the retries that a caller asks for by header.
  clusters:
  - name: payonce_grpc
    per_connection_buffer_limit_bytes: 32768
    circuit_breakers: {thresholds: [{max_connections: 1024, max_pending_requests: 1024, max_requests: 1024, max_retries: 0}]}
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        common_http_protocol_options: {idle_timeout: 30s}
        explicit_http_config: {http2_protocol_options: {}}
    load_assignment:
      cluster_name: payonce_grpc
      endpoints: [{lb_endpoints: [{endpoint: {address: {pipe: {path: /run/payonce/authz.sock}}}}]}]
  - name: payonce_relay
    per_connection_buffer_limit_bytes: 32768
    circuit_breakers: {thresholds: [{max_connections: 1024, max_pending_requests: 1024, max_requests: 1024, max_retries: 0}]}
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        common_http_protocol_options: {idle_timeout: 30s}
        explicit_http_config: {http_protocol_options: {}}
    load_assignment:
      cluster_name: payonce_relay
      endpoints: [{lb_endpoints: [{endpoint: {address: {pipe: {path: /run/payonce/relay.sock}}}}]}]
