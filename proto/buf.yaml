version: v2
modules:
  - path: src/main/proto
lint:
  use:
    - STANDARD
    - COMMENT_RPC
    - COMMENT_SERVICE
    - COMMENT_MESSAGE
    - COMMENT_ENUM
breaking:
  use:
    - FILE
