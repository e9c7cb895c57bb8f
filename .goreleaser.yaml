# `make release` builds this without publishing, and then packs the images.
version: 2
project_name: payonce

builds:
  - main: ./cmd/payonce
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - README*
      - CHANGELOG.md
      - CONTRIBUTING.md
      - SECURITY.md
      - docs
      - deploy/helm
      - deploy/envoy
      - deploy/istio
      - examples/compose
      - examples/kubernetes
      - examples/policies
      # The manual links to these.
      - examples/agent
      - examples/mcp
      - examples/message
      - examples/stripe
      - examples/verifier
      - internal/operator/admin/openapi.yaml
      - internal/operator/intake/*.yaml
      - internal/provider/profile/builtin
      - policy/input.schema.json
      - receipts/testdata/vectors.json

checksum:
  name_template: checksums.txt
