"""Small videos in many containers, and an RTSP camera on this computer."""

import re
import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import numpy as np

RATE = 30
SIZE = 96, 64


def numbered(index):
    """Noise, which gives each packet some size, beside two patches whose brightness gives the frame's number."""
    picture = np.random.default_rng(index).integers(0, 255, (SIZE[1], SIZE[0], 3), np.uint8)
    picture[:32, :32] = 20 + 30 * (index % 60 // 8)
    picture[16:32, :32] = 20 + 30 * (index % 60 % 8)
    return picture


def number_of(image):
    eights, ones = (round((image[top : top + 8, 8:24].mean() - 20) / 30) for top in (4, 20))
    return 8 * eights + ones


def encode(path, ticks=range(60), codec="libx264", sound=0, aspect=None, pictures=numbered, pixels=None, **options):
    """`ticks` are the frames' times, in frames. `sound` is in seconds. `options` go to the container."""
    with av.open(str(path), "w", container_options=options) as container:
        video = container.add_stream(codec, RATE, options={"g": "15", "qp": "10"} if codec == "libx264" else {})
        encoder = video.codec_context
        encoder.height, encoder.width = pictures(0).shape[:2]
        encoder.pix_fmt = pixels or ("yuvj420p" if codec == "mjpeg" else "yuv420p")
        if aspect:
            encoder.sample_aspect_ratio = Fraction(aspect)
        audio = container.add_stream("aac", 8000, layout="mono") if sound else None
        for tick in ticks:
            frame = av.VideoFrame.from_ndarray(pictures(max(tick, 0)), "gray16le" if pixels == "gray16le" else "bgr24")
            frame.pts = tick
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(audio.encode(silence) + audio.encode())
    return path


@contextmanager
def rtsp_camera(frames, status="200 OK", then_silent=False):
    """Serves `frames` numbered pictures to one client, as H.264 over TCP (RFC 2326 and 6184). Gives the address."""
    done = threading.Event()

    def serve():
        with suppress(OSError), listener.accept()[0] as client:
            if _answer_until_play(client, status):
                _play(client, frames, done)
                done.wait(30 if then_silent else 0.2)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield f"rtsp://127.0.0.1:{listener.getsockname()[1]}/camera"
        finally:
            done.set()
            thread.join(5)


def _answer_until_play(client, status):
    description = "v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
    headers = "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
    while request := client.recv(4096).decode():
        body = description if request.startswith("DESCRIBE") else ""
        sequence = re.search(r"CSeq: \d+", request)[0]
        client.sendall(
            f"RTSP/1.0 {status}\r\n{sequence}\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        if request.startswith("PLAY"):
            return True
    return False


def _play(client, frames, done):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height = SIZE
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, RATE)
    encoder.options = {"tune": "zerolatency", "g": "15", "qp": "20"}
    sequence, started = 0, time.monotonic()
    for index in range(frames):
        frame = av.VideoFrame.from_ndarray(numbered(index), "bgr24")
        frame.pts = index
        units = re.split(b"\0?\0\0\1", b"".join(map(bytes, encoder.encode(frame))))[1:]
        for unit in units:
            sequence += 1
            marker = 0x80 * (unit is units[-1])
            packet = struct.pack(">BBHII", 0x80, 96 | marker, sequence, index * 90000 // RATE, 1) + unit
            client.sendall(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
        if done.wait(max(started + index / RATE - time.monotonic(), 0)):
            return
