"""Web servers and cameras of many kinds, all on loopback, read without a model."""

import io
import re
import shutil
import socket
import ssl
import struct
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from itertools import islice
from socketserver import StreamRequestHandler, ThreadingTCPServer
from types import SimpleNamespace

import av
import numpy as np
import pytest

from actsure.core.errors import ActsureError
from actsure.video import certificates, connection, receiver, streams
from actsure.video.address import Address
from actsure.video.streams import open_stream
from tests.rtsp import PASSWORD, Camera, needs_server, web_server, write_as_camera
from tests.video.cameras import chunks_of, image

pytestmark = pytest.mark.filterwarnings("error:The demuxer did not use")


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT_SECONDS", 0.01)


def film(path, seconds, seed=0, side=32):
    """Noise, at 10 frames a second."""
    return write_as_camera(
        path, np.random.default_rng(seed).integers(0, 256, (10 * seconds, side, side, 3), np.uint8), 10
    )


def sending(content, *, length=False, seconds=0.0, asked=None):
    """In chunks that are spread over `seconds`, unless it states the length. It takes no Range requests."""

    def answer(request):
        body = content() if callable(content) else content
        if asked is not None:
            asked.append(request.path)
        request.protocol_version = "HTTP/1.1"
        request.send_response(200)
        request.send_header(*(("Content-Length", len(body)) if length else ("Transfer-Encoding", "chunked")))
        request.end_headers()
        with suppress(OSError):
            for part in map(bytes, np.array_split(np.frombuffer(body, np.uint8), min(40, len(body)))):
                request.wfile.write(part if length else b"%x\r\n%s\r\n" % (len(part), part))
                time.sleep(seconds / 40)
            request.wfile.write(b"" if length else b"0\r\n\r\n")

    return answer


def times(address, most=2000, **options):
    """Of the frames, with None for a lost connection."""
    with closing(open_stream(address, **options).frames()) as frames:
        return [frame and round(frame.seconds, 2) for frame in islice(frames, most)]


def tenths(count):
    return [number / 10 for number in range(count)]


def refusal(address, **options):
    with pytest.raises(ActsureError) as raised:
        times(address, 1, **options)
    assert PASSWORD not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(("name", "seconds"), [("a.ts", 20), ("a.mkv", 20), ("a.ts", 70)])
def test_a_web_file_of_no_stated_length_is_read_once_and_waits_for_its_reader(tmp_path, monkeypatch, name, seconds):
    for module, limit in ((receiver, "_LOST_SECONDS"), (connection, "_LATE_SECONDS")):
        monkeypatch.setattr(module, limit, -1)  # no reader is quick enough for a live source
    monkeypatch.setattr(receiver, "_HICCUP_SECONDS", 30)
    with web_server(sending(film(tmp_path / name, seconds).read_bytes(), asked=(asked := []))) as address:
        frames = [*islice(open_stream(address).frames(), 2000)]
    assert [round(frame.seconds, 2) for frame in frames] == tenths(10 * seconds)
    assert (len(asked), any(frame.is_late for frame in frames)) == (1, False)


def test_a_web_file_that_comes_slowly_is_not_played_again(tmp_path, caplog):
    with web_server(sending(film(tmp_path / "a.ts", 2).read_bytes(), seconds=2)) as address:
        assert times(address, 40) == [*tenths(20), None]
    assert "it is a recording, and has ended" in caplog.text


def test_a_web_file_that_stalls_gives_its_frames_and_then_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(receiver, "STALL_SECONDS", 0.3)
    content, seen = film(tmp_path / "a.ts", 20).read_bytes(), []

    def answer(request):
        request.send_response(200)
        request.end_headers()
        request.wfile.write(content)
        request.rfile.read()

    with web_server(answer) as address, pytest.raises(ActsureError, match="broke off at 20 s"):
        seen.extend(round(frame.seconds, 2) for frame in open_stream(address).frames() if frame)
    assert seen[:195] == tenths(195) and len(seen) <= 200


def test_a_live_web_stream_that_ends_is_connected_to_again(tmp_path):
    films = (film(tmp_path / "a.ts", 2, seed).read_bytes() for seed in range(9))
    with web_server(sending(lambda: next(films), seconds=2)) as address:
        *first, again = times(address, 22)
    assert first == [*tenths(20), None] and again > 1.9


@pytest.mark.parametrize("length", [True, False])
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("live.m3u8", "a playlist (HLS"),
        ("live", "a playlist (HLS"),
        ("snapshot.jpg", "a snapshot"),
        ("snapshot.cgi", "a snapshot"),
        ("index.html", "a web page"),
        ("a.mp4", "no Range requests"),
    ],
)
def test_what_is_no_stream_is_named(tmp_path, name, cause, length):
    content = {
        "live": lambda: b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\npart.ts\n",
        "snapshot": lambda: image(0, "JPEG"),
        "index": lambda: b"\n<!doctype html><title>Camera</title>",
        "a": lambda: film(tmp_path / name, 4, side=400).read_bytes(),  # more than FFmpeg buffers
    }[name.partition(".")[0]]()
    with web_server(sending(content, length=length, asked=(asked := []))) as address:
        assert cause in refusal(f"{address}/{name}")
    assert {*asked} == {f"/video/{name}"}


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    """Certificates by name, each with its key beside it."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder = tmp_path_factory.mktemp("certificates")
    by_lab = "-CA lab.pem -CAkey lab.key -addext basicConstraints=CA:FALSE -addext subjectAltName="
    kinds = {"lab": "", "own": "", "twin": "", "here": by_lab + "IP:127.0.0.1", "elsewhere": by_lab + "DNS:*.lab.test"}
    for name, more in kinds.items():
        command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key "
        command += f"-out {name}.pem -subj /CN={name.replace('twin', 'own')} {more}"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return {name: folder / f"{name}.pem" for name in kinds}


def showing(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context


@pytest.mark.parametrize(
    ("shown", "trusted"), [("here", "lab"), ("here", "here"), ("own", "own"), ("elsewhere", "elsewhere")]
)
def test_https_trusts_an_issuer_or_the_very_certificate(tmp_path, issued, shown, trusted):
    with web_server(sending(film(tmp_path / "a.ts", 2).read_bytes(), length=True), showing(issued[shown])) as address:
        assert times(address, ca_file=issued[trusted]) == tenths(20)


def test_https_trusts_the_systems_authorities(tmp_path, issued, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(issued["lab"]))
    with web_server(sending(film(tmp_path / "a.ts", 2).read_bytes(), length=True), showing(issued["here"])) as address:
        assert times(address) == tenths(20)


@pytest.mark.parametrize(
    ("shown", "trusted", "cause"),
    [
        ("own", None, "self.signed"),
        ("here", None, "issuer"),
        ("twin", "own", "self.signed"),
        ("elsewhere", "lab", "mismatch"),
    ],
)
def test_https_sends_nothing_to_another_certificate(issued, shown, trusted, cause):
    with web_server(sending(b"video", asked=(asked := [])), showing(issued[shown])) as address:
        assert re.search(f"not trusted .*{cause}.*--ca-file", refusal(address, ca_file=issued.get(trusted)))
    assert asked == []


@pytest.mark.parametrize("is_plain", [True, False])
def test_the_target_of_a_redirection_is_verified_too(issued, is_plain):
    def redirect(request):
        request.send_response(302)
        request.send_header("Location", target)
        request.end_headers()

    with (
        web_server(sending(b"video", asked=(asked := [])), showing(issued["own"])) as target,
        web_server(redirect, None if is_plain else showing(issued["here"])) as address,
    ):
        assert "certificate" in refusal(address, ca_file=None if is_plain else issued["lab"])
    assert asked == []


def test_a_certificate_that_changes_is_refused_and_named(tmp_path, issued, caplog, monkeypatch):
    context, content = showing(issued["own"]), film(tmp_path / "a.ts", 2).read_bytes()

    def interrupt(_):
        if "not trusted" in caplog.text:
            raise KeyboardInterrupt

    monkeypatch.setattr(connection, "time", SimpleNamespace(monotonic=time.monotonic, sleep=interrupt))
    with web_server(sending(content, seconds=2, asked=(asked := [])), context) as address:
        next(frames := open_stream(address, ca_file=issued["own"]).frames())
        context.load_cert_chain(issued["twin"], issued["twin"].with_suffix(".key"))
        with pytest.raises(KeyboardInterrupt):
            list(frames)
    assert len(asked) == 1


def test_https_to_a_plain_port_is_named():
    with web_server(sending(b"video")) as address:
        assert "no encrypted connection can be made" in refusal(address.replace("http", "https"))


def test_a_ca_file_that_cannot_serve_is_refused(tmp_path, issued, monkeypatch):
    (binary := tmp_path / "a.cer").write_bytes(ssl.PEM_cert_to_DER_cert(issued["own"].read_text()))
    with web_server(sending(b"video")) as plain:
        address = plain.replace("http", "https")
        assert "openssl x509 -inform der" in refusal(address, ca_file=binary)
        assert "cannot be read" in refusal(address, ca_file=tmp_path / "missing.pem")
        assert "not encrypted" in refusal(plain, ca_file=issued["own"])
        assert "Leave it out" in refusal(str(binary), ca_file=issued["own"])
        monkeypatch.setattr(certificates, "sys", SimpleNamespace(platform="win32"))
        assert "certutil" in refusal(address, ca_file=issued["own"])


@needs_server
@pytest.mark.parametrize(("shown", "trusted", "other"), [("own", "own", "twin"), ("elsewhere", "elsewhere", "lab")])
def test_rtsps_is_verified(tmp_path, issued, monkeypatch, shown, trusted, other):
    with Camera(film(tmp_path / "a.mp4", 3), tmp_path, certificate=issued[shown]) as camera:
        monkeypatch.setattr(connection, "_FIRST_ATTEMPTS", 12)  # until the camera has reached the server
        assert None not in times(camera.secure_address, 5, ca_file=issued[trusted])
        assert "not trusted" in refusal(camera.secure_address)
        assert "not trusted" in refusal(camera.secure_address, ca_file=issued[other])


@needs_server
def test_a_camera_that_offers_only_udp(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_ATTEMPTS", 12)
    with Camera(film(tmp_path / "a.mp4", 3), tmp_path, transport="udp") as camera:
        assert np.diff(times(camera.address, 12))[2:] == pytest.approx(0.1, abs=0.02)


@contextmanager
def recorder(video, pause):
    """Plays a recording of small H.264 frames over RTSP, and thinks for `pause` before each answer."""
    sdp = "v=0\r\na=range:npt=0-2\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:film\r\n"

    class Handler(StreamRequestHandler):
        def handle(self):
            method = ""
            while method != "PLAY":
                request = b"".join(iter(lambda: self.rfile.readline().strip(b"\r\n"), b"")).decode()
                method, number = request.split()[0], re.search(r"CSeq: (\d+)", request)[1]
                body = sdp * (method == "DESCRIBE")
                head = f"RTSP/1.0 200 OK\r\nCSeq: {number}\r\nSession: 1\r\nContent-Length: {len(body)}\r\n"
                time.sleep(pause)
                self.wfile.write(f"{head}Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n{body}".encode())
            units = [(n, unit) for n, (chunk, _) in enumerate(chunks_of(video)) for unit in chunk.split(b"\0\0\1")[1:]]
            for count, (frame, unit) in enumerate(units):
                packet = struct.pack(">BBHII", 0x80, 96, count, 9000 * (frame + 1), 1) + unit.rstrip(b"\0")
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
            self.request.shutdown(socket.SHUT_WR)
            self.rfile.read()

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"rtsp://127.0.0.1:{server.server_address[1]}/recording"
        server.shutdown()


def test_a_recorder_may_be_slow_to_answer_and_is_played_once(tmp_path, monkeypatch):
    monkeypatch.setattr(receiver, "STALL_SECONDS", 1)
    with recorder(film(tmp_path / "a.h264", 2), pause=0.3) as address:
        *seen, lost = times(address, 40)
    assert (len(seen), lost) == (20, None)


def test_a_camera_that_has_no_frame_yet_is_waited_for(tmp_path, monkeypatch):
    """As macOS's driver behaves: FFmpeg says "try again" between any two frames."""
    content = film(tmp_path / "a.ts", 2).read_bytes()

    class Driver:
        def __init__(self):
            self._container = av.open(io.BytesIO(content))
            self._packets = self._container.demux()

        def __getattr__(self, name):
            return getattr(self._container, name)

        def demux(self):
            for packet in islice(self._packets, 1):
                yield packet
                raise av.error.BlockingIOError(35, "Resource temporarily unavailable")

        def close(self):
            self._container.close()

    monkeypatch.setattr(Address, "open", lambda *_: closing(Driver()))
    with closing(connection.live_frames(Address("camera 0", "0:none", "none", "avfoundation"))) as frames:
        assert [frame and round(frame.seconds, 2) for frame in islice(frames, 20)] == tenths(20)


@pytest.mark.parametrize(
    ("platform", "source", "remedy"),
    [("linux", "video=Cam", "Give its number"), ("win32", "0", "by its name"), ("win32", "video=Cam", "has no dshow")],
)
def test_a_camera_of_another_system_is_refused(monkeypatch, platform, source, remedy):
    monkeypatch.setattr(streams, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(av, "formats_available", set())
    assert remedy in refusal(source)


@pytest.mark.skipif(sys.platform == "win32", reason="cameras have names there")
def test_this_systems_driver_is_found():
    assert open_stream(0).name == "camera 0"  # nothing is opened yet
