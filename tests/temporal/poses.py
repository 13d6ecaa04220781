"""Made-up animals that rest, walk and stretch."""

import numpy as np

RATE, NAMES, BOUT = 10, ("nose", "back", "tail"), 4


def script(seed, bouts=12):
    steps = np.random.default_rng(seed).integers(1, 3, bouts).cumsum()
    return [("", "walk", "stretch")[k % 3] for k in steps]


def animal(actions, seed, home=(200, 200)):
    """(frames, points, 2). It walks in a circle."""
    frames = np.repeat(actions, BOUT * RATE)
    angle = np.cumsum(frames == "walk") * 0.08 + seed
    centre, heading = (np.column_stack([np.cos(angle + turn), np.sin(angle + turn)]) for turn in (0, np.pi / 2))
    along = np.where(frames == "stretch", 1.6, 1)[:, None] * [15, 0, -15]
    points = home + 60 * centre[:, None] + along[..., None] * heading[:, None]
    return points + np.random.default_rng(seed).normal(0, 0.3, points.shape)


def write(path, *animals, names=NAMES, individuals=("Ada", "Bo")):
    points = np.stack(animals, axis=1)
    if is_flat := points.shape[3] == 2:
        points = np.concatenate([points, np.full((*points.shape[:3], 1), 0.9)], axis=3)
    coordinates = "x", "y", "likelihood" if is_flat else "z"
    columns = [
        ("net", who, name, each) for who in individuals[: len(animals)] for name in names for each in coordinates
    ]
    header = "\n".join(map(",".join, zip(("scorer", "individuals", "bodyparts", "coords"), *columns, strict=True)))
    table = np.column_stack([np.arange(len(points)), points.reshape(len(points), -1)])
    np.savetxt(path, table, "%.7g", ",", header=header, comments="")
    return path


def labels(folder, scripts):
    """`scripts` is by file and subject."""
    rows = [
        f"{name},{subject},{action},{BOUT * k},{BOUT * (k + 1)}"
        for (name, subject), actions in scripts.items()
        for k, action in enumerate(actions)
        if action
    ]
    (folder / "labels.csv").write_text("\n".join(["video,subject,label,start,end", *rows]))
    return folder / "labels.csv"
