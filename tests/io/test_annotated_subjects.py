"""Whose action each annotation is, in tables, BORIS and ELAN."""

import pympi
import pytest

from actsure.core.errors import ActsureError
from actsure.training.checks import warn_of_subjects
from tests.io.test_annotations import read


def bouts(example):
    return [(each.subject, each.label, each.start_seconds, each.end_seconds) for each in example.intervals]


def saved(file, *lines):
    file.write_text("\n".join(lines))
    return file


@pytest.mark.parametrize("column", ["subject", "Subject ID", "animal"])
def test_a_tables_subjects_take_their_usual_spelling(tmp_path, column):
    rows = ["a.mp4,Ada,run,0,1", "a.mp4,ada ,run,2,3", "a.mp4,Ada,sit,4,5", "a.mp4,Bo,,,"]
    dataset = read(saved(tmp_path / "t.csv", f"video,{column},label,start,end", *rows))
    (example,) = dataset.examples
    assert bouts(example) == [("Ada", "run", 0, 1), ("Ada", "run", 2, 3), ("Ada", "sit", 4, 5)]
    assert (example.subjects, dataset.problems) == (("Ada", "Bo"), ())


def test_one_subject_to_a_video_changes_nothing(tmp_path, caplog):
    plain = read(saved(tmp_path / "a.csv", "video,label", "a.mp4,run", "b.mp4,sit"))
    named = read(saved(tmp_path / "b.csv", "video,label,subject", "a.mp4,run,Ada", "b.mp4,sit,Bo"))
    warn_of_subjects(named.examples)
    assert (named.examples, named.counts, caplog.text) == (plain.examples, plain.counts, "")


def test_two_boris_subjects_with_and_without_regions(tmp_path, caplog):
    events = ["0,Ada,run,START", "1,Bo,run,START", "2,Bo,run,STOP", "3,Ada,run,STOP"]
    file = saved(tmp_path / "b.csv", "Time,Subject,Behavior,Status,Media file path", *(f"{e},a.mp4" for e in events))
    (merged,) = read(file).examples
    assert bouts(merged) == [("Ada", "run", 0, 3), ("Bo", "run", 1, 2)]
    regions = saved(tmp_path / "s.csv", "subject,left,top,width,height", "Ada,0,0,0.5,1", "Bo,0.5,0,0.5,1")
    apart = read(file, subjects=regions).examples
    assert [bouts(each) for each in apart] == [[("Ada", "run", 0, 3)], [("Bo", "run", 1, 2)]]
    warn_of_subjects(apart)
    assert "anyone" not in caplog.text
    warn_of_subjects([merged])
    assert 'Ada and Bo, who have no regions, so the model learns "anyone does it"' in caplog.text


def test_a_review_of_one_subject_without_its_regions_is_pointed_out(tmp_path, caplog):
    file = saved(tmp_path / "r.csv", "video,label,start,end,reviewed,subject", "a.mp4,run,0,3,true,Ada")
    regions = saved(tmp_path / "s.csv", "subject,left,top,width,height", "Ada,0,0,0.5,1")
    warn_of_subjects(read(file, subjects=regions).examples)
    assert caplog.text == ""
    warn_of_subjects(read(file).examples)
    assert "for the subject Ada, but the model learns the whole picture" in caplog.text


def eaf(file, participants):
    document = pympi.Eaf()
    document.add_linked_file("a.mp4", mimetype="video/mp4")
    for index, (tier, participant) in enumerate(participants.items()):
        document.add_tier(tier, part=participant)
        document.add_annotation(tier, 1000 * index, 3000, "run")
    document.to_file(file)
    return file


@pytest.mark.parametrize("tiers", [{"left": "Ada", "right": "Bo"}, {"moves@Ada": None, "moves@Bo": None}])
def test_an_elan_tier_to_each_subject_needs_no_choice(tmp_path, tiers):
    assert bouts(read(eaf(tmp_path / "a.eaf", tiers)).examples[0]) == [("Ada", "run", 0, 3), ("Bo", "run", 1, 3)]


def test_a_tiers_bare_name_is_a_subject_only_with_a_region(tmp_path):
    file = eaf(tmp_path / "a.eaf", {"Ada": None, "Bo": None})
    with pytest.raises(ActsureError, match="several tiers"):
        read(file)
    regions = saved(tmp_path / "s.csv", "subject,left,top,width,height", "Ada,0,0,0.5,1", "Bo,0.5,0,0.5,1")
    assert list(map(bouts, read(file, subjects=regions).examples)) == [[("Ada", "run", 0, 3)], [("Bo", "run", 1, 3)]]


def test_elans_text_names_the_participant_after_the_tier(tmp_path):
    rows = ["left\tAda\t00:00:00.000\t00:00:03.000\trun", "right\tBo\t00:00:01.000\t00:00:03.000\trun"]
    assert bouts(read(saved(tmp_path / "a.txt", *rows)).examples[0]) == [("Ada", "run", 0, 3), ("Bo", "run", 1, 3)]
