"""Where a clip's time goes on one core, beside the floors that the decoder and the matrix rate set.

With --export, a folder that `actsure export` wrote for an X-CLIP model, the engines are compared instead.
"""

import tempfile
import time
from pathlib import Path

import av
import numpy as np
import torch
from common import CLIP_SETS, examples_in, parser, print_header, print_row, reader_for

from actsure.backbones.extractors.plain import BackboneExtractor
from actsure.backbones.framing import views
from actsure.core.settings.groups import (
    ClipOptions,
    FramingSettings,
    RunSettings,
)
from actsure.engines.onnx_engine import graph_file, load_graph, onnxruntime
from actsure.video import Video
from actsure.video.source import read_windows

PRODUCTS = ("qlinear", "_linear_pointwise", "aten::linear")


def seconds_each(work, items, clock=time.perf_counter):
    start = clock()
    results = [work(item) for item in items]
    return (clock() - start) / len(items), results


def every_frame(path):
    with av.open(str(path)) as container:
        container.streams.video[0].thread_count = 1
        return sum(1 for _ in container.decode(video=0))


def per_tensor(exact, scratch):
    """ONNX Runtime's own dynamic int8, with the sensitive layer in float32 as in actsure's."""
    onnxruntime()
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    graph = onnx.load(exact)
    # The quantiser splits each Gemm, and names the product so.
    sensitive = [f"{node.name}_MatMul" for node in graph.graph.node if node.op_type == "Gemm" and "fc2" in node.name][
        :1
    ]
    only = {"op_types_to_quantize": ["MatMul"], "nodes_to_exclude": sensitive}
    quantize_dynamic(graph, path := Path(scratch, "per-tensor.onnx"), per_channel=True, **only)
    return load_graph(path)


def compare_engines(extractor, export, windows):
    """The video tower alone. The engines take turns at each pair of windows."""

    def with_torch(precision):
        network = BackboneExtractor.load_network(extractor.on(RunSettings(device="cpu", precision=precision)))
        return torch.inference_mode()(lambda pair: network(torch.from_numpy(pair))["frames"])

    def with_onnx(graph):
        return lambda pair: np.concatenate([graph(window[None])["frames"] for window in pair])

    exact, rounded = (export / graph_file("xclip", precision) for precision in ("float32", "int8"))
    with tempfile.TemporaryDirectory() as scratch:
        engines = {
            "torch, float32": with_torch("float32"),
            "ONNX Runtime, float32": with_onnx(load_graph(exact)),
            "torch, int8 by token": with_torch("int8"),
            "ONNX Runtime, int8 by token": with_onnx(load_graph(rounded)),
            "ONNX Runtime, int8 by tensor": with_onnx(per_tensor(exact, scratch)),
        }
    pairs = np.split(np.stack(windows), len(windows) // 2)
    turns = [
        {name: seconds_each(engine, [pair], time.process_time) for name, engine in engines.items()}
        for pair in [pairs[0], *pairs]
    ][1:]
    embeddings = {name: torch.tensor(np.concatenate([t[name][1][0] for t in turns])).mean(dim=1) for name in engines}
    print_header("Engine", "CPU milliseconds a window, median (range)", "Cosine with float32, mean (least)")
    for name in engines:
        low, middle, high = np.percentile([500 * turn[name][0] for turn in turns], [0, 50, 100])
        cosines = torch.cosine_similarity(embeddings[name], embeddings["torch, float32"])
        print_row(name, f"{middle:.0f} ({low:.0f}–{high:.0f})", f"{cosines.mean():.4f} ({cosines.min():.4f})")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--export", type=Path, metavar="DIR")
    chosen = arguments.parse_args()
    clips, settings = chosen.data / "clips", ClipOptions(device="cpu")
    torch.set_num_threads(1)
    reader = reader_for(settings)
    [extractor] = reader.extractors

    def window(path):
        video = Video(path)
        _, seconds = reader.sampling.place(video.duration_seconds, video.frame_rate, 8)
        [(_, _, frames)] = read_windows(video, [(seconds[:1], 224)])
        return views(frames, settings.only(FramingSettings), 224, 224)[0][0]

    if chosen.export:
        sets = (examples_in(clips / name) for name in (*CLIP_SETS, "kinetics"))
        compare_engines(extractor, chosen.export, [window(e.video) for own in sets for e in own[:: len(own) // 3][:3]])
        return
    network = torch.inference_mode()(extractor.load_network())
    print_header("Milliseconds a clip", "Decoding every frame", "Decoding here", "Model", "Of it, matrix products")
    for name in ("kinetics", "workouts"):
        paths = [example.video for example in examples_in(clips / name)]
        paths = paths[:: len(paths) // 10]
        decoding, windows = seconds_each(window, paths)
        pairs = torch.from_numpy(np.stack(windows[:10])).split(2)
        network(pairs[0])
        model = seconds_each(network, pairs)[0] / 2
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            seconds_each(network, pairs)
        products = sum(e.self_cpu_time_total for e in profile.key_averages() if any(k in e.key for k in PRODUCTS)) / 1e7
        print_row(name, *(round(1000 * s) for s in (seconds_each(every_frame, paths)[0], decoding, model, products)))
    print(f"\nAt {extractor.precision}, the products run at {75 / products:.0f} GFLOP/s (75 GFLOP a window).")


if __name__ == "__main__":
    main()
