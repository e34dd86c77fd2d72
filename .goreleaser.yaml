version: 2
project_name: etcd-init
builds:
  - main: ./cmd/etcd-init
    env: [CGO_ENABLED=0]
    goos: [linux]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
archives:
  - formats: [tar.gz]
    files: [LICENSE, README.md, docs/*]
checksum:
  name_template: checksums.txt
changelog:
  use: git
