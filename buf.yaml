version: v2
modules:
  - path: protos
lint:
  use:
    - STANDARD
    - COMMENT_FIELD
    - COMMENT_ENUM_VALUE
breaking:
  use:
    - FILE
