"""Two tabs, each of which may be behind, make random edits. The files must always equal a plain reference.

The reference is a set of facts in which nothing refers to a name, so a rename changes one fact and no bout.
"""

import csv
import random
from collections import Counter, namedtuple
from itertools import combinations

from tests.review.editing import open_editor

Behaviour = namedtuple("Behaviour", "id name")
Subject = namedtuple("Subject", "recording id name left")
Bout = namedtuple("Bout", "recording subject behaviour start end")

LABELS, ANIMALS, LEFTS = ["walk", "dig", "=rear", "sniff"], ["Ada", "Bo", "Cy", "Di"], [0.0, 0.25, 0.5, 0.75]
SEEDS, STEPS = 3, 150


def of(kind, facts):
    return sorted(each for each in facts if type(each) is kind)


def clash(one, other):
    return one[:3] == other[:3] and one.start < other.end and other.start < one.end


def merged(facts):
    while pair := next((pair for pair in combinations(of(Bout, facts), 2) if clash(*pair)), None):
        facts = facts - {*pair} | {pair[0]._replace(end=max(each.end for each in pair))}
    return facts


def is_sound(facts):
    subjects, behaviours = {each[:2] for each in of(Subject, facts)}, {each.id for each in of(Behaviour, facts)}
    return merged(facts) == facts and all(b[:2] in subjects and b.behaviour in behaviours for b in of(Bout, facts))


def as_sent(subject):
    return {"id": subject.id, "name": subject.name, "region": [subject.left, 0, 0.25, 1]}


class Tab:
    def __init__(self, facts):
        self.seen, self.done, self.undone = facts, [], []


class Trial:
    """Each action gives the request, and the facts after it: None if it must be refused."""

    def __init__(self, folder, seed):
        self.folder, self.random, self.outcomes = folder, random.Random(seed), Counter()
        rows = [f"{n}.mp4,{name},{left},0,0.25,1" for n in (0, 1) for name, left in (("Ada", 0), ("Bo", 0.5))]
        (folder / "out.subjects.csv").write_text("\n".join(["video,subject,left,top,width,height", *rows]))
        (folder / "out.behaviours.csv").write_text("name,key\nwalk,1\ndig,2\n")
        self.restart()
        self.facts = self.named_in(self.client.get("project").json())
        self.tabs = [Tab(self.facts), Tab(self.facts)]

    def restart(self):
        self.client = open_editor([self.folder / f"{n}.mp4" for n in (0, 1)], self.folder / "out.csv")
        self.edits = set()

    def named_in(self, project):
        return {Behaviour(each["id"], each["name"]) for each in project["behaviours"]} | {
            Subject(video["id"], each["id"], each["name"], each["region"][0])
            for video in project["recordings"]
            for each in video["subjects"]
        }

    def bouts(self, tab, remove, add):
        """With the names that the tab knows, however old."""
        subjects = {each[:2]: each.name for each in of(Subject, tab.seen)}
        labels = dict(of(Behaviour, tab.seen))

        def sent(bout):
            names = {"subject": subjects.get(bout[:2], "gone"), "label": labels.get(bout.behaviour, "gone")}
            ids = {"subject_id": bout.subject, "label_id": bout.behaviour}
            return {"recording": bout.recording, "start": bout.start, "end": bout.end} | names | ids

        after = self.facts - remove | add
        fits = remove <= self.facts and is_sound(after)
        return "edit", {"remove": [*map(sent, remove)], "add": [*map(sent, add)]}, after if fits else None

    def mark(self, tab):
        subject, behaviour = (self.random.choice(of(kind, tab.seen)) for kind in (Subject, Behaviour))
        start = self.random.randrange(8)
        return self.bouts(tab, set(), {Bout(*subject[:2], behaviour.id, start, start + self.random.randint(1, 3))})

    def change_bout(self, tab):
        if not (bouts := of(Bout, tab.seen)):
            return self.mark(tab)
        old, label = self.random.choice(bouts), self.random.choice(of(Behaviour, tab.seen)).id
        return self.bouts(tab, {old}, self.random.choice([set(), {old._replace(behaviour=label, end=old.end + 1)}]))

    def add_behaviour(self, _):
        name = self.random.choice(LABELS)
        new = set() if name in dict(of(Behaviour, self.facts)).values() else {Behaviour("", name)}
        return "behaviours", {"name": name}, self.facts | new

    def change_behaviour(self, tab):
        """Renames, merges or deletes."""
        id_, present = self.random.choice(of(Behaviour, tab.seen)).id, dict(of(Behaviour, self.facts))
        name = self.random.choice([*LABELS, None] if len(present) > 2 else LABELS)
        body = {"id": id_, "name": name, "confirmed": True}
        if id_ not in present:
            return "behaviours", body, None
        heir = next((other for other in present if present[other] == name), id_)
        own = {each for each in of(Bout, self.facts) if each.behaviour == id_}
        after = self.facts - own - {Behaviour(id_, present[id_])}
        if name:
            after |= {Behaviour(heir, name), *(each._replace(behaviour=heir) for each in own)}
        return "behaviours", body, merged(after)

    def draw(self, tab):
        """Deals out names and regions afresh, so that swaps and a deleted subject's name are common."""
        number = self.random.randrange(2)
        seen = [each for each in of(Subject, tab.seen) if each.recording == number]
        ids = [each.id for each in seen]
        ids = self.random.choice([ids, ids, [*ids[:2], ""], [*ids[1:], ""]])
        dealt = zip(ids, self.random.sample(ANIMALS, 3), self.random.sample(LEFTS, 3), strict=False)
        drawn = sorted((Subject(number, *each) for each in dealt), key=lambda each: each.left)
        heir = self.random.choice([None, "", *(each for each in drawn if each.id)])
        body = {"recording": number, "subjects": [*map(as_sent, drawn)], "heir": heir and heir.name}
        body["seen"] = [as_sent(each) for each in sorted(seen, key=lambda each: each.left)]
        lost = {each for each in of(Bout, self.facts) if each.recording == number and each.subject not in ids}
        if seen != [each for each in of(Subject, self.facts) if each.recording == number] or (lost and heir is None):
            return "subjects", body, None
        given = {each._replace(subject=heir.id) for each in lost if heir}
        return "subjects", body, merged(self.facts - {*seen} - lost | {*drawn} | given)

    def act(self, tab, action):
        route, body, after = action(tab)
        reply = self.client.post(route, json=body)
        assert reply.status_code == (409 if after is None else 200), (body, reply.text)
        self.outcomes[action.__name__, after is not None] += 1
        if after is None:
            return
        if route != "edit":  # the server chooses the id of a new one
            ids = {each._replace(id=""): each for each in self.named_in(reply.json()) - self.facts}
            after = {ids.get(each, each) for each in after}
        if edit := reply.json()["edit"]:
            self.edits.add(edit)
            tab.done.append((None if route == "edit" else edit, self.facts, after))
            tab.undone = []
        self.facts = tab.seen = after

    def replay(self, tab, way):
        """As the page does: bouts by the inverse edit, and any other edit by its id."""
        source, target = (tab.done, tab.undone) if way == "undo" else (tab.undone, tab.done)
        if not source:
            return
        edit, wanted, expected = source.pop()
        remove, add = expected - wanted, wanted - expected
        route, body, after = (way, {"edit": edit}, None) if edit else self.bouts(tab, remove, add)
        status = self.client.post(route, json=body).status_code
        if not edit:
            assert status == (409 if after is None else 200)
        elif edit not in self.edits:
            assert status == 409
        elif self.facts == expected:
            assert status == 200
        self.outcomes[way, bool(edit), status == 200] += 1
        if status == 200:
            assert remove <= self.facts
            self.facts = tab.seen = self.facts - remove | add
            target.append((edit, expected, wanted))

    def step(self):
        tab = self.tabs[self.random.random() < 0.25]
        if self.random.random() < 0.3:
            tab.seen = self.facts
        actions = [self.mark, self.change_bout, self.add_behaviour, self.change_behaviour, self.draw]
        [action] = self.random.choices([*actions, "undo", "redo", "restart"], [12, 3, 3, 5, 4, 7, 4, 0.5])
        if action == "restart":
            self.restart()
        elif action in ("undo", "redo"):
            self.replay(tab, action)
        else:
            self.act(tab, action)

    def read(self, name, *columns):
        if not (path := self.folder / name).exists():
            return []
        with path.open(encoding="utf-8-sig", newline="") as file:
            return sorted(tuple(row[each].removeprefix("'") for each in columns) for row in csv.DictReader(file))

    def check(self):
        assert is_sound(self.facts)
        subjects, labels = {each[:2]: each.name for each in of(Subject, self.facts)}, dict(of(Behaviour, self.facts))
        assert self.read("out.behaviours.csv", "name") == sorted((name,) for name in {*labels.values()})
        assert len({*labels.values()}) == len(labels)
        drawn = self.read("out.subjects.csv", "video", "subject", "left")
        assert [(*row[:2], float(row[2])) for row in drawn] == sorted(
            (f"{each.recording}.mp4", each.name, each.left) for each in of(Subject, self.facts)
        )
        bouts = self.read("out.csv", "video", "subject", "label", "start", "end")
        assert sorted((*row[:3], *map(float, row[3:])) for row in bouts) == sorted(
            (f"{each.recording}.mp4", subjects[each[:2]], labels[each.behaviour], *each[3:])
            for each in of(Bout, self.facts)
        )


def test_the_files_always_equal_the_reference(tmp_path, monkeypatch):
    ids = random.Random(0)  # choices are made from facts in the order of their ids
    monkeypatch.setattr("secrets.token_hex", lambda size=32: ids.randbytes(size).hex())
    outcomes = Counter()
    for seed in range(SEEDS):
        (folder := tmp_path / str(seed)).mkdir()
        trial = Trial(folder, seed)
        for _ in range(STEPS):
            trial.step()
            trial.check()
        outcomes += trial.outcomes
    for passed in (True, False):
        assert all(outcomes[action, passed] for action in ("mark", "change_bout", "change_behaviour", "draw")), outcomes
        assert all(outcomes["undo", by_id, passed] for by_id in (True, False)), outcomes
