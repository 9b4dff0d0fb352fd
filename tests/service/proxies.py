"""What may stand between a client and a server, on loopback."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import grpc


class Proxy(grpc.GenericRpcHandler):
    """It fails calls as Envoy does, with status 14 and ordinary headers.

    `fate(method)` says what becomes of a call: "pass", "refuse", "lose" its reply, or "cut" that after one message.
    """

    def __init__(self, channel):
        self._channel = channel
        self.fate = lambda method: "pass"

    def plan(self, method, *fates):
        """The next calls of one method. The last fate holds for all that follow."""
        fates = list(fates)
        self.fate = lambda called: "pass" if called != method else fates.pop(0) if len(fates) > 1 else fates[0]

    def service(self, details):
        def relay(requests, context):
            fate = self.fate(details.method.rpartition("/")[2])
            if fate != "refuse":
                call = self._channel.stream_stream(details.method)(requests)
                try:
                    replies = list(call)
                except grpc.RpcError:
                    context.set_trailing_metadata(call.trailing_metadata())
                    context.abort(call.code(), call.details())
                yield from {"pass": replies, "lose": [], "cut": replies[:-1]}[fate]
            if fate != "pass":
                context.set_trailing_metadata([("server", "envoy")])
                context.abort(grpc.StatusCode.UNAVAILABLE, "no healthy upstream")

        return grpc.stream_stream_rpc_method_handler(relay)


@contextlib.contextmanager
def proxied(address):
    with grpc.insecure_channel(address) as channel, ThreadPoolExecutor(4) as pool:
        server = grpc.server(pool, [proxy := Proxy(channel)])
        proxy.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        try:
            yield proxy
        finally:
            server.stop(0).wait()
