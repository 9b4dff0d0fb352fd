"""What may stand between a client and a server, on loopback."""

import contextlib
import socket
import threading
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


class Relay:
    """Passes TCP on to a loopback port. While it `is_cut`, whatever is sent vanishes, as when a network fails."""

    def __init__(self, port):
        self._listener, self._target = socket.create_server(("127.0.0.1", 0)), ("127.0.0.1", port)
        self.port, self.is_cut = self._listener.getsockname()[1], False
        self.ports = []  # from which it has connected
        self._lost = None
        threading.Thread(target=self._accept, daemon=True).start()

    def lose_a_commit(self):
        """Break the connection once PostgreSQL has committed a change to a learner, before it can say so."""
        self._lost = lost = threading.Event()
        assert lost.wait(60)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while near := self._listener.accept()[0]:
                try:
                    far = socket.create_connection(self._target)
                except OSError:
                    near.close()
                    continue
                self.ports.append(far.getsockname()[1])
                has_written = threading.Event()
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pump, args=(*ends, has_written), daemon=True).start()

    def _pump(self, source, sink, has_written):
        with contextlib.suppress(OSError), source:
            while data := source.recv(2**16):
                if self._lost and b"INSERT INTO replies" in data:
                    has_written.set()
                if data.startswith(b"C") and b"COMMIT" in data and has_written.is_set():
                    lost, self._lost = self._lost, None
                    lost.set()
                    break
                if not self.is_cut:
                    sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
