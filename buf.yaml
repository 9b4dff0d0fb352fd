version: v2
modules:
  - path: proto
lint:
  use: [STANDARD, COMMENTS]
  except: [RPC_RESPONSE_STANDARD_NAME]  # results are named for what they are, since other messages hold them too
breaking:
  use: [FILE]
