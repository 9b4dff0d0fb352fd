"""The messages and stubs of the gRPC interface, generated from the .proto files here by `make proto`."""
