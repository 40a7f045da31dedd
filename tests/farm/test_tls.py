"""Who may talk to a node, and that all of lumel works once they may."""
import shutil
import socket
import ssl
import stat
import subprocess
from contextlib import suppress
from datetime import datetime, timedelta, timezone

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key

from builder import UP
from edits import move
from levels import QUICK, yard
from nodes import Node, free_port
from programs import LUMELD, TIMEOUT, Lumel


@pytest.fixture(scope="module")
def other_certs(tmp_path_factory):
    """Of another authority, with the same names."""
    folder = tmp_path_factory.mktemp("other")
    Lumel(folder).run("certs", ".", "--node", "localhost,127.0.0.1", "--client", "ann")
    return folder


def trusting(certs, credentials, folder):
    """A copy of the credentials that trusts the authority in `certs`."""
    shutil.copytree(credentials, folder)
    shutil.copy(certs / "authority/ca.pem", folder)
    return folder


def signed_again(certs, name, days, folder):
    """A copy of the credentials, which the right authority has made valid for this many days."""
    identity, authority = ((certs / owner / "identity.pem").read_bytes() for owner in (name, "authority"))
    old, now = x509.load_pem_x509_certificate(identity), datetime.now(timezone.utc).replace(tzinfo=None)
    new = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), old.serial_number,
                                  now - timedelta(9), now + timedelta(days), list(old.extensions))
    text = new.sign(load_pem_private_key(authority, None), SHA256()).public_bytes(Encoding.PEM)
    (trusting(certs, certs / name, folder) / "identity.pem").write_bytes(
        identity.replace(old.public_bytes(Encoding.PEM), text))
    return folder


def is_admitted(node, credentials):
    """Asks with another TLS library, which checks nothing itself, so that only the node can refuse."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if credentials:
        context.load_cert_chain(credentials / "identity.pem")
    with suppress(ssl.SSLError, ConnectionError):
        with context.wrap_socket(socket.create_connection(("127.0.0.1", node.port), TIMEOUT)) as link:
            link.sendall(b"\0SP\0\0\x30\0\0")
            return link.recv(8) == b"\0SP\0\0\x31\0\0"
    return False


def test_a_node_admits_only_a_valid_client_of_its_own_authority(node, certs, other_certs, tmp_path):
    assert not is_admitted(node, None)
    assert not is_admitted(node, other_certs / "client-ann")
    assert not is_admitted(node, signed_again(certs, "client-ann", -1, tmp_path / "expired"))
    assert not is_admitted(node, certs / "node-localhost")
    assert is_admitted(node, signed_again(certs, "client-ann", 1, tmp_path / "renewed"))
    assert is_admitted(node, certs / "client-ann")


def test_a_refused_client_is_told_why(lumel, lone_lumel, node, certs, other_certs, tmp_path):
    assert "--tls" in lone_lumel.refusal("status", "--connect", node.address)
    assert "absent/ca.pem" in lumel.refusal("status", "--tls", "absent")
    expired = signed_again(certs, "client-ann", -1, tmp_path / "expired")
    assert "identity.pem expired on" in lumel.refusal("status", "--tls", expired, status=3)
    stranger = trusting(certs, other_certs / "client-ann", tmp_path / "stranger")
    assert "one authority" in lumel.refusal("status", "--tls", stranger, status=3)
    (stranger / "identity.pem").write_text("mine")
    assert "must hold a certificate and its key" in lumel.refusal("status", "--tls", stranger)
    lumel.run("status")


@pytest.mark.parametrize("fault", ["other authority", "expired", "other host"])
def test_a_client_refuses_a_node_that_it_cannot_verify(lumel, certs, other_certs, tmp_path, fault):
    shown = tmp_path / "shown"
    if fault == "other authority":
        trusting(certs, other_certs / "node-localhost", shown)
    elif fault == "expired":
        signed_again(certs, "node-localhost", -1, shown)
    else:
        lumel.run("certs", certs, "--node", "elsewhere")
        shown = certs / "node-elsewhere"
    with Node(shown) as impostor:
        assert "TLS handshake" in lumel.refusal("status", "--connect", impostor.address, status=3)
        assert is_admitted(impostor, certs / "client-ann"), "it was the client that refused"


def test_clients_that_give_up_halfway_do_not_lock_others_out(lumel, node):
    greeting = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), greeting).do_handshake()
    hello = greeting.read()
    for sent in (b"", hello[:20], hello, hello):
        with socket.create_connection(("127.0.0.1", node.port)) as hasty:
            hasty.sendall(sent)
    assert "TLS" in lumel.refusal("status", "--connect", node.address.removeprefix("tls+"), status=3)
    lumel.run("status")


def test_every_command_works_on_a_remote_node(lumel, node):
    by_name = node.address.replace("127.0.0.1", "localhost")
    assert any(device["chosen"] for device in lumel.json("--connect", by_name, "devices"))
    lumel.run("bake", lumel.scene_path(yard()), "-o", "baked", *QUICK)
    with lumel.open(yard(), density=8, samples=8) as resident:
        resident.wait()
        assert resident.sample((3, 0, 3), UP) == pytest.approx(lumel.sample("baked", (3, 0, 3), UP))
        lumel.run("pause", resident.name)
        assert resident.status()["paused"]
        lumel.run("resume", resident.name)
        assert resident.edit(move("crate", (3, 0.6, 3)), wait="preview")[0]["tiles"] > 0
        assert lumel.json("watch", resident.name, "--until", "final")[-1]["version"] == 2
        assert max(resident.export().irradiance((3, 0, 3), UP)) < 1
        lumel.run("render", resident.name, "-o", "yard.png", "--size", "48x27")
    assert lumel.json("status")[0]["scenes"] == []


def test_plain_tcp_needs_consent_unless_it_is_to_127_0_0_1(lone_lumel):
    def refusal(*arguments):
        done = subprocess.run([LUMELD, "--listen", *arguments], capture_output=True, text=True,
                              timeout=TIMEOUT)
        assert done.returncode == 1
        return done.stderr

    assert "--insecure" in refusal(f"tcp://127.0.0.2:{free_port()}")
    assert "--tls" in refusal(f"tls+tcp://127.0.0.1:{free_port()}", "--insecure")
    with Node(None, "--insecure", host="127.0.0.2") as plain:
        assert "--insecure" in lone_lumel.refusal("status", "--connect", plain.address)
        lone_lumel.run("--insecure", "status", "--connect", plain.address)


def test_certs_keeps_its_authority_and_hides_its_keys(lone_lumel):
    folder = lone_lumel.folder / "farm/certs"
    made = lone_lumel.json("certs", folder, "--client", "ann", "--node", "gpu-1,::1", "--days", 30)
    assert [record["name"] for record in made] == ["authority", "node-gpu-1", "client-ann"]
    before = {path: path.read_bytes() for path in folder.glob("*/*")}
    assert len(before) == 6 and {stat.S_IMODE(path.stat().st_mode) for path in before} == {0o600}
    lone_lumel.run("certs", folder, "--client", "ann")
    changed = [path for path in before if path.read_bytes() != before[path]]
    assert changed == [folder / "client-ann/identity.pem"]
    subprocess.run(["openssl", "verify", "-x509_strict", "-purpose", "sslserver", "-verify_ip", "::1",
                    "-CAfile", folder / "client-ann/ca.pem", folder / "node-gpu-1/identity.pem"], check=True)
    assert "letters, digits" in lone_lumel.refusal("certs", folder, "--node", "../gpu", status=2)
    (folder / "authority/identity.pem").write_text("damaged")
    assert "restore it" in lone_lumel.refusal("certs", folder, "--client", "bo")
    assert (folder / "authority/identity.pem").read_text() == "damaged"
