# `buf generate` writes the stubs of samples/go. To start your own, change the prefix, the plugins and `out`.
version: v2
inputs:
  - directory: protos
managed:
  # The contract names no language's package, so that each consumer can choose its own.
  enabled: true
  override:
    - file_option: go_package_prefix
      value: example.com/sample/gen
plugins:
  - local: protoc-gen-go
    out: samples/go/gen
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: samples/go/gen
    opt: paths=source_relative
