"""Secured servers, and all that can be wrong before a run starts."""

import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from select import select
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest
from support.programs import need

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("command", "flags", "message"),
    [
        ("run", "--temporal localhost:7233", "--remote is missing"),
        ("run", "--temporal http://localhost --remote .", "HOST:PORT"),
        ("worker", "", "--temporal is missing"),
        ("worker", "--temporal localhost:7233 --remote nowhere.git", "nowhere.git cannot be reached"),
    ],
)
def test_bad_flags_are_named(project, command, flags, message):
    done = project.recif(command, *(["Goal"] if command == "run" else []), *flags.split())

    assert (done.code, message in done.err) == (2, True), done


@pytest.mark.parametrize("listening", [False, True])
def test_a_server_that_refuses_or_never_answers_is_named(project, listening):
    project.configure(cluster={"patience": 1})
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if listening:
            mute.listen()
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        done = project.run("Goal", "--temporal", address, "--remote", ".")

    assert (done.code, f"The Temporal server at {address} cannot be used" in done.err) == (2, True), done
    assert not (project.root / ".recif").exists()


def test_without_a_worker_nothing_starts(project, cluster):
    cluster.configure(patience=5)
    done = cluster.run("Goal")

    assert done.code == 2
    assert "No worker with the runtime 'scripted' answered" in done.err
    assert f"recif worker {' '.join(cluster.flags)}" in done.err
    assert not (project.root / ".recif").exists()


def test_a_worker_leaves_the_checkout_of_another_project_alone(project, cluster):
    project.git("init", "--quiet", str(cluster.folder / "one" / "clone"))
    cluster.hire("one", clone=False)

    assert f"is ready in {cluster.folder / 'one' / 'state' / 'clones'}" in cluster.log("one")


def test_a_worker_offers_a_runtime_by_its_own_table_alone(cluster):
    (defaults := cluster.folder / "one/.config/recif/config.toml").parent.mkdir(parents=True)
    defaults.write_text('model = "for-another-runtime"')
    cluster.hire("one", env={"ANTHROPIC_API_KEY": "dummy"})

    assert "Runtimes: scripted, api." in cluster.log("one")


@pytest.fixture
def secured(server, tmp_path):
    """The address of a front that demands TLS and a client certificate, and the variables that satisfy it."""
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = (
        "req -x509 -nodes -newkey rsa:2048 -subj /CN=localhost "
        "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"
    )
    openssl = [need("openssl", "install OpenSSL"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(openssl, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate, key)
    context.set_alpn_protocols(["h2"])
    context.verify_mode = ssl.CERT_REQUIRED

    class Relay(BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as outer,
                socket.create_connection(tuple(server.address.split(":"))) as inner,
            ):
                other = {outer: inner, inner: outer}
                while data := (source := select(other, [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as front:
        front.daemon_threads = True
        threading.Thread(target=front.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{front.server_address[1]}", {
            "TEMPORAL_TLS_SERVER_NAME": "localhost",
            "TEMPORAL_TLS_SERVER_CA_CERT_PATH": str(certificate),
            "TEMPORAL_TLS_CLIENT_CERT_PATH": str(certificate),
            "TEMPORAL_TLS_CLIENT_KEY_PATH": str(key),
        }  # fmt: skip
        front.shutdown()


def test_a_run_goes_through_mutual_tls_and_keeps_the_key_to_itself(project, cluster, secured, monkeypatch):
    cluster.address, variables = secured
    refused = cluster.run("Goal")
    for name, value in (variables | {"TEMPORAL_API_KEY": "key-of-the-test-4711"}).items():
        monkeypatch.setenv(name, value)
    cluster.hire("one")
    check = 'test -z "$TEMPORAL_API_KEY"'
    done = cluster.run("Goal", "--quality", "standard", "--max-depth", 1, "--check", check)

    assert (refused.code, "TEMPORAL_TLS_" in refused.err) == (2, True)
    assert (done.status, done.verified_by) == ("delivered", "checks")
    assert "key-of-the-test" not in str(project.journal())
