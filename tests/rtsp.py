"""On loopback: a web server, and mediamtx for RTSP, with a camera that plays a file to it at its true speed."""

import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import pytest

USER, PASSWORD = "viewer", "hunter2-secret"

needs_server = pytest.mark.skipif(not shutil.which("mediamtx"), reason="mediamtx is not installed")


@contextmanager
def web_server(answer, tls=None):
    handler = type("Handler", (BaseHTTPRequestHandler,), {"do_GET": answer, "log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"{'https' if tls else 'http'}://me:{PASSWORD}@127.0.0.1:{server.server_port}/video"
        server.shutdown()


class Camera:
    """Like a real one, it films on while the server is down. The file must have no B-frames; it repeats."""

    def __init__(self, video, folder, *, transport="tcp", certificate=None):
        self._port, self._transport = _free_port(), transport
        self.address = f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{self._port}/camera"
        user = {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}, {"action": "publish"}]}
        config = dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"), False) | {
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": [transport],
            "authInternalUsers": [user],
            "paths": {"camera": {}},
        }
        if transport == "udp":
            even = _free_port() // 2 * 2
            config |= {"rtpAddress": f"127.0.0.1:{even}", "rtcpAddress": f"127.0.0.1:{even + 1}"}
        if certificate:
            port, key = _free_port(), certificate.with_suffix(".key")
            self.secure_address = f"rtsps://{USER}:{PASSWORD}@127.0.0.1:{port}/camera"
            config |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{port}"}
            config |= {"rtspServerCert": str(certificate), "rtspServerKey": str(key)}
        self._config, self._video, self._stopped = folder / "mediamtx.yml", video, threading.Event()
        self._config.write_text(json.dumps(config))
        self._filming = threading.Thread(target=self._film)
        self.began = 0.0  # when the file's first frame was due

    def start_server(self):
        self.server = subprocess.Popen(["mediamtx", self._config], stdout=subprocess.DEVNULL, cwd=self._config.parent)
        for _ in range(200):
            with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
                return
            time.sleep(0.05)
        raise RuntimeError("mediamtx did not start")

    def kill_server(self):
        self.server.kill()
        self.server.wait()

    def __enter__(self):
        self.start_server()
        self.began = time.monotonic()
        self._filming.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self.kill_server()
        self._filming.join()

    def _film(self):
        output, offset = None, 0
        while not self._stopped.is_set():
            with av.open(str(self._video)) as source:
                stream = source.streams.video[0]
                for packet in (each for each in source.demux(stream) if each.size):
                    packet.pts = packet.dts = packet.pts + offset
                    if self._stopped.wait(max(0, self.began + packet.pts * stream.time_base - time.monotonic())):
                        break
                    try:
                        if output is None and packet.is_keyframe:
                            output = av.open(self.address, "w", "rtsp", options={"rtsp_transport": self._transport})
                            output.add_stream_from_template(stream)
                        if output:
                            packet.stream = output.streams[0]
                            output.mux(packet)
                    except av.FFmpegError:
                        output = _closed(output)
                offset += stream.duration
        _closed(output)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def _closed(output):
    with suppress(av.FFmpegError):
        if output:
            output.close()


def write_as_camera(path, frames, fps):
    """H.264 with no B-frames, and a keyframe each second."""
    options = {"crf": "18", "preset": "veryfast", "bf": "0", "g": str(fps), "threads": "1"}
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, options=options)
        for index, frame in enumerate(frames):
            if index == 0:
                stream.height, stream.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    return path
