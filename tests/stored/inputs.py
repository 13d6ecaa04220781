"""Made-up feature files and videos: those that the stored models learn from, and those that they answer for."""

import av
import numpy as np

from tests.temporal import poses

CENTRES = {"a": [3, 0, 0, 0], "b": [0, 3, 0, 0], "": [0, 0, 3, 0], "?": [0, 0, 0, 9], "c": [-3, 0, 0, 0]}
# The tiny X-CLIP tells these two apart by name too, so that a model of them scores names.
BALL, BOX, BAR = "a red dot jumps", "blue square", "growing green bar"
FPS = 8


def rows(rng, script):
    return np.array([CENTRES[label] for label in script]) + rng.normal(0, 0.5, (len(script), 4))


def scene(rng, script, side=32):
    """A second for each entry of `script`, which lists what moves in it. All happens at the left, off the centre."""
    y, x = np.mgrid[0 : 1 : side * 1j, 0 : 2 : 2 * side * 1j]
    frames = np.empty((len(script) * FPS, side, 2 * side, 3), np.uint8)
    frames[:] = np.where(y[..., None] < 0.75, rng.integers(150, 180, 3), rng.integers(50, 80, 3))
    phase, left = rng.uniform(0, 6), rng.uniform(0.3, 0.5)
    for index, frame in enumerate(frames):
        wave = np.sin(phase + 4 * index / FPS)
        shapes = {
            BOX: ((abs(x - left - 0.2 * wave) < 0.25) & (abs(y - 0.6) < 0.25), (20, 40, 230)),
            BALL: (np.hypot(x - left, y - 0.6 + 0.35 * abs(wave)) < 0.22, (230, 30, 20)),
            BAR: ((abs(x - 1.2) < 0.2) & (y > 0.5 + 0.4 * wave), (20, 220, 40)),
        }
        for action in script[index // FPS]:
            frame[shapes[action][0]] = shapes[action][1]
    return frames


def write_lossless(path, frames):
    """In RGB and at the backbone's size, since FFmpeg's scaling and colour conversion vary with the processor."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264rgb", rate=FPS, options={"crf": "0"})
        stream.height, stream.width, stream.pix_fmt = *frames.shape[1:3], "rgb24"
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())


def write_questions(folder):
    rng, (ball, box, bar) = np.random.default_rng(1), ([BALL], [BOX], [BAR])
    np.save(folder / "known.npy", rows(rng, "bbbbbaaa"))
    np.save(folder / "strange.npy", rows(rng, "aaaa????"))
    np.save(folder / "ordered.npy", rows(rng, "aaabbbcccbbbcccbbbaaabbb"))
    np.save(folder / "wide.npy", rng.normal(size=(4, 16)))
    np.save(folder / "wide-512.npy", rng.normal(size=(4, 512)).astype(np.float32))
    videos = {
        "ball": scene(rng, [ball] * 3),
        "strange": scene(rng, [bar] * 3),
        "long": scene(rng, [ball] * 4 + [[]] * 3 + [box] * 4 + [ball + box] * 4 + [bar] * 3),
        "longest": scene(rng, ([ball] * 9 + [box] * 9) * 2),  # more windows than one entry of the cache holds
        "dim": scene(rng, [box] * 3) // 6,
        "frozen": scene(rng, [ball] * 3)[[0] * 3 * FPS],
        "blank": np.zeros((3 * FPS, 32, 64, 3), np.uint8),
        "noise": rng.integers(0, 2, (FPS, 32, 32, 1), np.uint8).repeat(3, axis=3) * 255,
        "large": scene(rng, [ball] * 2 + [box] * 2, side=224),
    }
    for name, frames in videos.items():
        write_lossless(folder / f"{name}.mp4", frames)


def write_feature_tables(folder):
    rng = np.random.default_rng(2)
    tables = {name: [] for name in ("clips", "several", "steps", "timed", "ordered")}
    for index, label in enumerate("ab" * 4):
        np.save(folder / f"{index}.npy", rows(rng, label * 5 + "a" * 3))
        tables["clips"] += [f"{index}.npy,{label}"]
        tables["several"] += [f"{index}.npy,{each}" for each in dict.fromkeys([label, "ac"[index // 4]])]
        tables["steps"] += [f"{index}.npy,first {label},0,5", f"{index}.npy,last,5,8"]
    for index in range(3):
        np.save(folder / f"timed{index}.npy", rows(rng, (["a"] * 4 + [""] * 4 + ["b"] * 4) * 4))
        spans = [(label, 12 * turn + start) for turn in range(4) for label, start in (("a", 0), ("b", 8))]
        tables["timed"] += [f"timed{index}.npy,{label},{start},{start + 4}" for label, start in spans]
        # b and d look alike, and only what went before tells them apart: that earns a refiner.
        script = "".join(rng.choice(["ab", "cd"], 28))
        np.save(folder / f"ordered{index}.npy", rows(rng, np.repeat([*script.replace("d", "b")], 3)))
        tables["ordered"] += [f"ordered{index}.npy,{label},{3 * k},{3 * k + 3}" for k, label in enumerate(script)]
    tables["open"] = ["../known.npy,b", "../ordered.npy,b", "timed0.npy,a", "../strange.npy,other"]
    _write_tables(folder, tables)


def write_video_tables(folder):
    rng, tables = np.random.default_rng(3), {}

    def add(table, script, *, side=32, timed=False, cells=None):
        lines = tables.setdefault(table, [])
        name = f"{table}{len({line.split(',')[0] for line in lines})}.mp4"
        write_lossless(folder / name, scene(rng, script, side))
        if timed:
            lines += [f"{name},{action},{k},{k + 1}" for k, actions in enumerate(script) for action in actions]
        else:
            lines += [f"{name},{cell}" for cell in cells or script[0]]

    ball, box = [BALL], [BOX]
    for actions in [ball, box] * 6:
        add("videos", [actions] * 3)
    for actions in [ball, box] * 4:
        add("large", [actions] * 3, side=224)
    for actions in [ball, box, ball + box] * 4:
        add("several-videos", [actions] * 3)
    for _ in range(4):
        add("others", [[BAR]] * 3, cells=[",,,true"])
    for _ in range(3):
        add("recordings", [ball] * 4 + [[]] * 4 + [box] * 4, timed=True)
        add("overlapping", [ball] * 3 + [ball + box] * 3 + [box] * 3 + [[]] * 3, timed=True)
        add("large-recordings", [ball] * 3 + [[]] * 2 + [box] * 2, side=224, timed=True)
    tables["with-others"] = tables["videos"] + tables.pop("others")
    _write_tables(folder, tables)


def _write_tables(folder, tables):
    for name, lines in tables.items():
        (folder / f"{name}.csv").write_text("\n".join(["video,label,start,end,unknown", *lines, ""]))


def write_pose_table(folder):
    scripts = {(f"poses{seed}.csv", ""): poses.script(seed, 6) for seed in range(2)}
    for seed, ((name, _), actions) in enumerate(scripts.items()):
        points = poses.animal(actions, seed)[::2].round(1)
        points[50:65] = np.nan
        poses.write(folder / name, points)
    poses.labels(folder, scripts).rename(folder / "poses.csv")
