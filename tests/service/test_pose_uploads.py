import actsure
from tests.temporal.test_poses import QUICK, animal, labels, script, write


def test_a_pose_file_is_answered_within_the_limit(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("actsure.methods.recordings.kernel._UPDATES", 5)
    files = [write(tmp_path / f"{seed}.csv", animal(script(seed), seed)) for seed in range(2)]
    table = labels(tmp_path, {(file.name, ""): script(seed) for seed, file in enumerate(files)})
    model = actsure.train(table, out=tmp_path / "poses", **QUICK)
    client, content = serve(tmp_path / "poses", max_upload_seconds=50), files[0].read_bytes()
    answer = client.post("/v1/timeline", content=content).json()
    assert [(each["label"], each["start"]) for each in answer] == [(s.label, s.start) for s in model.timeline(files[0])]
    assert "not whole" in client.post("/v1/timeline", content=content[:-30]).text
    longer = write(tmp_path / "long.csv", animal(script(0, 13), 0))
    assert client.post("/v1/timeline", content=longer.read_bytes()).status_code == 413
