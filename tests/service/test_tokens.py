"""The token that a server makes for itself, and named tokens with scopes."""

import contextlib
import os
import signal
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from hannan.client import Client
from hannan.errors import HannanError, InvalidInput, NotFound, PermissionDenied, Unauthenticated
from hannan.server import Settings
from hannan.server.callers import Scope
from hannan.server.tokens import Tokens
from hannan.wire.credentials import first_token
from tests.service.samples import CHICKEN
from tests.service.servers import eventually, logged_server, server_process

LISTED = """\
root-token
shop-token name=shop scopes=learners:shop-,learners:sale  # the web shop
lab-token  name=lab scopes=solve
zoo-token  name=zoo scopes=solve
eye-token  name=prometheus scopes=metrics
"""


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def learners_in(metrics):
    return {labels[0] for name, labels in metrics if name == "hannan_learner_pending"}


@contextlib.contextmanager
def eavesdropper(address):
    """Another program that listens at `address`. Gives its port, and the headers of each call."""
    heard = []

    class Listener(grpc.GenericRpcHandler):
        def service(self, details):
            heard.append(dict(details.invocation_metadata))

    server = grpc.server(ThreadPoolExecutor(1), [Listener()])
    port = server.add_insecure_port(address)
    server.start()
    try:
        yield port, heard
    finally:
        server.stop(0).wait()


def test_by_default_only_the_owner_reaches_what_is_stored(tmp_path, monkeypatch):
    with logged_server() as server, Client(server.address) as owner:
        path = Path(server.logged(event="started")["token_file"])
        assert (mode(path), mode(path.parent), path.is_relative_to(os.environ["XDG_CONFIG_HOME"])) == (
            0o600,
            0o700,
            True,
        )
        learner, job = owner.create_online_learner("mine", 2), owner.jobs.submit("solve", CHICKEN)
        assert server.logged(method="hannan.v1.LearnerService/CreateLearner")["token"] == "local"
        with Client(server.address.replace("127.0.0.1", "localhost")) as by_name:
            assert len(by_name.learners()) == 1
        assert learners_in(server.metrics()) == set()
        assert learners_in(server.metrics(token=path.read_text().strip())) == {"mine"}

        (tmp_path / "copy.db").touch(0o644)
        for save, name in ((owner.backup, "copy.db"), (learner.save, "it.learner"), (learner.export, "log.csv")):
            save(tmp_path / name)
            assert mode(tmp_path / name) == 0o600

        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))  # as another account's
        with Client(server.address) as other:
            assert other.solve(CHICKEN).status == "converged"
            for call in (
                other.learners,
                other.jobs.list,
                lambda: other.delete_learner("mine"),
                lambda: other.backup(tmp_path / "stolen.db"),
                lambda: other.jobs.collect(job),
                lambda: other.jobs.submit("solve", CHICKEN),
            ):
                with pytest.raises(Unauthenticated, match="need the bearer token"):
                    call()
        with Client(server.address, token_file=path) as told:
            assert len(told.learners()) == 1


def test_the_token_outlasts_a_restart_and_goes_to_no_other_listener(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    path = Path(os.environ["XDG_CONFIG_HOME"], "hannan", "tokens", address.replace(":", "-"))
    with Client(address, timeout=60) as client:
        with server_process(listen=address, data=str(tmp_path)):
            assert client.learners() == []
            token = path.read_text()
            with eavesdropper("127.0.0.1:0") as (port, beside), Client(f"127.0.0.1:{port}") as astray:
                pytest.raises(HannanError, astray.learners)
        with eavesdropper(address) as (_, after):
            pytest.raises(HannanError, client.learners)
        assert ["authorization" in headers for headers in beside + after] == [False, False]
        with server_process(listen=address, data=str(tmp_path)):
            assert (client.learners(), path.read_text()) == ([], token)
        path.chmod(0o644)
        with server_process(listen=address, data=str(tmp_path)):
            assert (client.learners(), path.read_text() == token, mode(path)) == ([], False, 0o600)


def test_a_given_token_goes_to_no_listener_on_localhost_s_other_address():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    with eavesdropper("[::1]:0") as (port, heard), Client(f"localhost:{port}", token="s3cret", timeout=0.2) as client:
        pytest.raises(HannanError, client.learners)
    assert heard == []


def test_with_no_configuration_folder_the_runtime_folder_serves(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "file"))
    with server_process() as server, Client(server.address) as client:
        assert client.learners() == []


def test_scopes_bound_each_token_and_the_file_is_followed(tmp_path):
    (file := tmp_path / "tokens").write_text(LISTED)
    with logged_server(token_file=str(file)) as server, contextlib.ExitStack() as stack:
        root, shop, lab, zoo, eye, new = (
            stack.enter_context(Client(server.address, timeout=60, token=f"{name}-token"))
            for name in ("root", "shop", "lab", "zoo", "eye", "new")
        )
        for name in ("ads", "sale-2", "shop-1", "shop-2"):
            (root if name == "ads" else shop).create_online_learner(name, 2).decide()
        assert [it.name for it in shop.learners()] == ["sale-2", "shop-1", "shop-2"]
        job = lab.jobs.submit("solve", CHICKEN)
        for refused in (
            lambda: shop.learner("ads"),
            lambda: shop.delete_learner("ads"),
            lambda: shop.create_online_learner("shop", 2),
            lambda: shop.backup(tmp_path / "copy.db"),
            lambda: shop.solve(CHICKEN),
            shop.jobs.list,
            lab.learners,
            lambda: eye.learner("ads"),
        ):
            pytest.raises(PermissionDenied, refused)
        assert server.logged(code="PERMISSION_DENIED")["token"] == "shop"
        assert lab.jobs.collect(job).status == root.jobs.collect(job).status == "converged"
        assert (len(lab.jobs.list()), zoo.jobs.list()) == (1, [])
        for call in (zoo.jobs.collect, zoo.jobs.cancel, zoo.jobs.delete):
            pytest.raises(NotFound, call, job)
        assert [len(learners_in(server.metrics(token=f"{it}-token"))) for it in ("eye", "shop", "lab")] == [4, 3, 0]

        server.send_signal(signal.SIGHUP)
        file.write_text(LISTED.replace("eye-token", "new-token name=new scopes=learners #"))
        assert "new" in server.logged(event="tokens reloaded")["names"]
        assert len(new.learners()) == 4
        pytest.raises(Unauthenticated, eye.learners)

        file.write_text("root-token\nnew-token name=new scope=learners\n")  # a slip, and a revocation
        assert "line 2" in server.logged(event="tokens not reloaded")["error"]
        assert len(new.learners()) == 4
        pytest.raises(PermissionDenied, new.jobs.list)
        pytest.raises(Unauthenticated, shop.learners)

        file.write_text("")
        eventually(lambda: '"names": []' in "".join(server.lines))
        pytest.raises(Unauthenticated, root.learners)
        assert "-token" not in "".join(server.lines)


@pytest.mark.parametrize(
    "line",
    [
        "shop s3cret learners",
        "s3cret name=shop scopes=",
        "s3cret scopes=solve",
        "s3cret name=shop scopes=learners:",
        "s3cret name=shop scopes=solve, learners",
        "s3cret name=shop scopes=solve scopes=admin",
        "s3cret name=shop scopes=admin:s3cret",
        "s3cret name='shop",
        "first name=shop scopes=solve",
        "name=operations",
        "Scopes=solve name=shop",
    ],
)
def test_a_slip_in_the_file_grants_nothing_and_shows_no_secret(tmp_path, line):
    (file := tmp_path / "tokens").write_text(f"first\n{line}\n")
    with pytest.raises(InvalidInput, match=r"^token_file: .*\(line 2\)$") as caught:
        Tokens(Settings(token_file=file))
    assert "s3cret" not in str(caught.value)


def test_a_line_may_be_typed_freely(tmp_path):
    (file := tmp_path / "tokens").write_text('\ufeff a#b\tScopes="Solve, learners:spring sale*"  NAME=shop\r\n')
    found = Tokens(Settings(token_file=file)).find(f"Bearer {first_token(file, '')}")
    assert (found.name, found.scopes, found.prefixes) == ("shop", {Scope.SOLVE, Scope.LEARNERS}, ("spring sale",))
