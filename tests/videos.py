"""Small videos for tests."""

import av

from actsure.video.writer import REPEATABLE


def write_video(path, frames, fps=10, **options):
    """Write uint8 RGB `frames` of shape (N, H, W, 3) to `path` as H.264, and return `path`."""
    _, height, width, _ = frames.shape
    with av.open(f"file:{path}", "w") as container:
        options = {"crf": "12", "preset": "veryfast"} | REPEATABLE | options
        stream = container.add_stream("libx264", rate=fps, options=options)
        encoder = stream.codec_context
        encoder.width, encoder.height = width, height
        encoder.pix_fmt = "yuv444p" if width % 2 or height % 2 else "yuv420p"  # 4:2:0 needs even sides
        encoder.thread_count = 1
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return path
