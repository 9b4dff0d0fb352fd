"""TLS, client certificates and tokens, on loopback. Other addresses are only ever judged, never bound or called."""

import asyncio
import ssl
import urllib.error
from types import SimpleNamespace

import grpc
import pytest
import trustme
from click.testing import CliRunner
from google.protobuf import descriptor_pool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from hannan.cli.app import app
from hannan.cli.commands import serve
from hannan.client import AsyncClient, Client
from hannan.errors import InvalidInput, Unauthenticated, Unavailable
from hannan.server import Settings
from hannan.server.access import OPEN_METHOD, Access
from tests.service.samples import CHICKEN
from tests.service.servers import logged_server, server_process

TOKEN, SPARE = "s3cret-first-0123456789", "s3cret-spare-0123456789"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    ca, stranger = trustme.CA(), trustme.CA()
    texts = {"ca": ca.cert_pem.bytes(), "tokens": f"\ufeff# sales\r\n{TOKEN}\r\n\r\n {SPARE} \r\n".encode()}
    for name, issuer in (("server", ca), ("client", ca), ("stranger", stranger), ("local", ca)):
        leaf = issuer.issue_cert("localhost" if name == "local" else "127.0.0.1")
        texts |= {f"{name}_cert": leaf.cert_chain_pems[0].bytes(), f"{name}_key": leaf.private_key_pem.bytes()}
    for name, text in texts.items():
        (folder / name).write_bytes(text)
    return SimpleNamespace(**{name: str(folder / name) for name in texts})


@pytest.fixture(scope="module")
def guarded(files):
    with logged_server(tls_cert=files.server_cert, tls_key=files.server_key, token_file=files.tokens) as server:
        yield server


def solves(address, **access):
    with Client(address, timeout=120, **access) as client:
        return client.solve(CHICKEN).status == client.solve(CHICKEN, progress=id).status == "converged"


def test_each_token_of_the_file_is_let_in_by_both_clients(guarded, files):
    async def awaited():
        async with AsyncClient(guarded.address, tls_ca=files.ca, token=SPARE) as client:
            return (await client.solve(CHICKEN)).status, (await client.solve(CHICKEN, progress=id)).status

    assert solves(guarded.address, tls_ca=files.ca, token_file=files.tokens)
    assert asyncio.run(awaited()) == ("converged", "converged")
    with Client(guarded.address, tls_ca=files.ca, token=TOKEN) as client:
        assert client.learners() == []


@pytest.mark.parametrize("token", [None, "s3cret-wrong", TOKEN[:-1], TOKEN + "0"])
def test_other_tokens_are_refused_and_never_shown(guarded, files, token):
    with pytest.raises(Unauthenticated) as caught:
        solves(guarded.address, tls_ca=files.ca, token=token)
    assert guarded.logged(code="UNAUTHENTICATED")["level"] == "warning"
    assert "s3cret" not in repr(caught.value) + repr(guarded.lines) + repr(Settings(token=TOKEN))


def test_every_method_but_the_health_probe_needs_a_token(guarded, files):
    with (
        Client(guarded.address, tls_ca=files.ca, token=TOKEN) as known,
        Client(guarded.address, tls_ca=files.ca) as not_known,
    ):
        database = ProtoReflectionDescriptorDatabase(known._connection.endpoint.channel)
        reflect = database._stub.ServerReflectionInfo
        database._stub.ServerReflectionInfo = lambda requests: reflect(
            requests, metadata=[("authorization", f"Bearer {TOKEN}")]
        )
        pool = descriptor_pool.DescriptorPool(database)
        services = [pool.FindServiceByName(name) for name in database.get_services()]
        codes = {}
        for path in (f"/{service.full_name}/{method.name}" for service in services for method in service.methods):
            call = not_known._connection.endpoint.channel.stream_stream(path)(iter([b""]), timeout=30)
            codes[path] = call.code() if path != OPEN_METHOD else list(call) and call.code()
    assert codes.pop(OPEN_METHOD) is grpc.StatusCode.OK
    assert "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo" in codes
    assert set(codes.values()) == {grpc.StatusCode.UNAUTHENTICATED}


def test_a_client_that_cannot_connect_is_told_why(guarded, server, files):
    for address, access, cause in (
        (guarded.address, {}, "may need TLS"),
        (guarded.address, {"tls": True}, "authority that this client does not trust"),
        (guarded.address.replace("127.0.0.1", "localhost"), {"tls": True}, "does not trust"),
        (guarded.address.replace("127.0.0.1", "localhost"), {"tls_ca": files.ca}, "for another name"),
        (server.address, {"tls_ca": files.ca}, "does not use TLS"),
    ):
        with pytest.raises(Unavailable, match=cause):
            solves(address, token=TOKEN, **access)


def test_a_certificate_for_localhost_serves_beside_the_server_s_own_token(files):
    with (
        server_process(tls_cert=files.local_cert, tls_key=files.local_key) as server,
        Client(server.address.replace("127.0.0.1", "localhost"), tls_ca=files.ca) as client,
    ):
        assert client.learners() == []


def test_metrics_are_under_the_same_rule(guarded, files):
    context = ssl.create_default_context(cafile=files.ca)
    assert ("hannan_queue_depth", ()) in guarded.metrics(context, TOKEN)
    with pytest.raises(urllib.error.HTTPError, match="401"):
        guarded.metrics(context, "wrong")
    with pytest.raises(OSError, match=r"closed|reset"):
        guarded.metrics(None, TOKEN)


def test_mutual_tls_admits_only_the_authority_s_clients(files):
    with logged_server(tls_cert=files.server_cert, tls_key=files.server_key, tls_client_ca=files.ca) as server:
        assert solves(server.address, tls_ca=files.ca, tls_cert=files.client_cert, tls_key=files.client_key)
        for own in ({}, {"tls_cert": files.stranger_cert, "tls_key": files.stranger_key}):
            with pytest.raises(Unavailable):
                solves(server.address, tls_ca=files.ca, **own)
        context = ssl.create_default_context(cafile=files.ca)
        with pytest.raises(OSError, match=r"closed|reset|required|EOF|Broken pipe"):
            server.metrics(context)
        context.load_cert_chain(files.client_cert, files.client_key)
        assert server.metrics(context)


def test_the_command_line_takes_a_token_from_a_file_or_the_environment(guarded, files):
    solve = ["solve", "examples/crossing.json", "--no-check", "--server", guarded.address, "--tls-ca", files.ca]
    assert CliRunner().invoke(app, [*solve, "--token-file", files.tokens]).exit_code == 0
    assert CliRunner().invoke(app, solve, env={"HANNAN_TOKEN": TOKEN}).exit_code == 0
    refused = CliRunner().invoke(app, solve, env={"HANNAN_TOKEN": "s3cret-wrong"})
    assert (refused.exit_code, "bearer token" in refused.stderr) == (1, True)
    mistyped = CliRunner().invoke(app, [*solve, "--token-file", TOKEN])
    assert (mistyped.exit_code, mistyped.stderr) == (
        2,
        "Error: --token-file: cannot be read: No such file or directory\n",
    )


@pytest.mark.parametrize("name", ["listen", "metrics"])
@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", "192.0.2.1:0", "example.com:0"])
def test_beyond_loopback_takes_both_encryption_and_authentication(files, name, address):
    tls = {"tls_cert": files.server_cert, "tls_key": files.server_key}
    for given, lacking in (
        ({}, "encryption .* and authentication"),
        (tls, "authentication"),
        ({"token": TOKEN}, "encr"),
    ):
        with pytest.raises(InvalidInput, match=f"{name}: .* needs {lacking}"):
            Settings(**{name: address}, **given)
    for given in ({**tls, "token": TOKEN}, {**tls, "tls_client_ca": files.ca}, {"insecure": True}):
        assert Settings(**{name: address}, **given).exposed == name
    with pytest.raises(InvalidInput, match="16 characters"):
        Access(Settings(**{name: address}, **tls, token="short"))


def test_the_refusal_names_the_flags(monkeypatch):
    monkeypatch.setattr(serve, "serve", pytest.fail)
    result = CliRunner().invoke(app, ["serve", "--listen", "192.0.2.1:50051"])
    assert result.exit_code == 2
    assert all(flag in result.stderr for flag in ("--tls-cert", "--token-file", "--insecure"))


def test_a_token_never_leaves_the_machine_in_the_clear(monkeypatch):
    monkeypatch.setattr(grpc, "insecure_channel", pytest.fail)
    with pytest.raises(InvalidInput, match="would be sent unencrypted"):
        Client("192.0.2.1:50051", token=TOKEN)


def test_bad_secrets_are_named_but_not_shown(files):
    for settings, start in (
        ({"token": "s3cret with spaces"}, "token: a token must be"),
        ({"token": ""}, "token: a token must be"),
        ({"token_file": files.server_key}, "token_file: a token must be"),
        ({"tls_cert": files.server_cert}, "tls_key: is missing"),
        ({"tls_cert": files.server_cert, "tls_key": files.client_key}, "tls_cert: must be a PEM certificate"),
        ({"tls_cert": files.server_cert, "tls_key": files.server_key, "tls_client_ca": files.tokens}, "tls_client_ca"),
    ):
        with pytest.raises(InvalidInput, match=f"^{start}") as caught:
            Access(Settings(**settings))
        assert "s3cret" not in str(caught.value)


def test_jobs_and_learners_work_with_a_token(tmp_path):
    with server_process(token=TOKEN) as server, Client(server.address, timeout=120, token=TOKEN) as client:
        job = client.jobs.submit("solve", CHICKEN)
        assert client.jobs.collect(job).status == "converged"
        assert client.jobs.cancel(job) in client.jobs.list()
        client.jobs.delete(job)
        learner = client.create_online_learner("it", 2)
        learner.observe(learner.decide(), [0, 1])
        assert learner.export(tmp_path / "log.csv") == range(1, 2)
        assert learner.snapshot()
        client.backup(tmp_path / "copy.db")
