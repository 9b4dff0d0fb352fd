version: v2
modules:
  - path: proto
lint:
  use: [STANDARD, COMMENTS]
  # Results are named for what they are, since other messages hold them too, and other methods return them.
  except: [RPC_RESPONSE_STANDARD_NAME, RPC_REQUEST_RESPONSE_UNIQUE]
breaking:
  use: [FILE]
  except: [FILE_SAME_GO_PACKAGE] # the first release had none, and Go could not be generated without one
