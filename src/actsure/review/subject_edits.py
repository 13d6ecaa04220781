"""Drawing, renaming and deleting subjects. Decisions, checks and facts follow a subject by its id."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from actsure.core.errors import ActsureError
from actsure.core.names import fold
from actsure.core.text import counted
from actsure.io.poses import is_poses, video_of
from actsure.io.tables.subject_table import Subject
from actsure.review.behaviours import ConflictError
from actsure.review.cells import Cells
from actsure.review.decisions import Decision
from actsure.review.history import StaleError
from actsure.review.identities import new_id
from actsure.review.overlaps import joined
from actsure.review.project import Project, spelt_subject
from actsure.review.regions import WHOLE_PICTURE, Regions, checked, names_by_id, redrawn
from actsure.review.spot_checks import Check

_Place = tuple[int, str | None]  # a recording, and a subject's name


def draw_subjects(
    project: Project,
    recording: int,
    subjects: Sequence[Subject],
    elsewhere: str | None = None,
    *,
    seen: Sequence[Subject] | None = None,
    heir: str | None = None,
) -> str | None:
    """Gives a recording these subjects, of which those with no id are new.

    `elsewhere` is what the other recordings take over: "regions", "names" or nothing. `seen` are the subjects from
    which the change was made. `heir` names the subject that gets the decisions of any that go; "" deletes them.
    """
    if project.settings.subjects:
        raise ActsureError(
            f"The regions come from {project.settings.subjects}. Edit that table, or leave out the setting."
        )
    if project.individuals:
        raise ActsureError(
            "The subjects are the individuals of the pose files. They are named there, and need no regions."
        )
    if is_poses(path := project.recordings[recording]) and not video_of(path):
        raise ActsureError(
            f"{path.name} has no video to draw regions in. To label each individual, open annotations whose "
            "column subject names one."
        )
    with project.edits.lock:
        before = replace(stored := project.regions.get(), own=project.subjects())
        source, kept = before.own[recording], [each.id for each in subjects if each.id]
        if (seen is not None and tuple(seen) != source) or not Counter(kept) <= Counter(each.id for each in source):
            raise StaleError("A subject")
        drawn = checked([replace(each, id=each.id or new_id()) for each in subjects])
        changed = {recording: (drawn, {each.id: each.id for each in drawn})}
        for number, own in enumerate(before.own) if elsewhere else ():
            if number != recording:
                changed[number] = _taken_over(project.names[number], own, source, drawn, elsewhere == "regions")
        unshown = [each.video for each in _rows(project) if project.number_of(each.video) is None]
        shared = elsewhere == "regions" or (elsewhere == "names" and before.shared)
        shared = shared and all(own == drawn for own, _ in changed.values())
        # Of a study's subjects with no regions, only one that is alone in its recording can keep the whole picture.
        alone = {number: own for number, own in enumerate(before.own) if len(own) == 1 and drawn}
        given = {number: own if stored.own[number] else checked(own) for number, (own, _) in changed.items()}
        after = redrawn(stored, alone | given, unshown, shared=shared)
        left = {number for number, own in enumerate(after.own) if not (own or stored.own[number] or number in changed)}
        before = replace(before, own=tuple(() if number in left else own for number, own in enumerate(before.own)))
        names: dict[_Place, str | None] = {}  # of each subject that stays
        for number, (old, new) in enumerate(zip(before.own, after.own, strict=True)):
            ids, now = changed[number][1] if number in changed else {}, names_by_id(new)
            for id_, name in names_by_id(old).items():
                if ids.get(id_, id_) in now:
                    names[number, name] = now[ids.get(id_, id_)]
        return _save(project, before, after, names, heir)


def _taken_over(
    video: str, own: Sequence[Subject], source: Sequence[Subject], drawn: tuple[Subject, ...], with_regions: bool
) -> tuple[tuple[Subject, ...], dict[str, str]]:
    """Another recording's new subjects, and the new id for each old one. Ids match them, or else the earlier names."""
    earlier, ids = {each.id for each in source}, {each.id for each in own}
    candidates = [*(each for each in drawn if with_regions and each.id not in earlier), *source]
    by_name = {fold(each.name): each.id for each in candidates if each.id not in ids}
    twins = {each.id: each.id if each.id in earlier else by_name.get(fold(each.name), each.id) for each in own}
    if with_regions:
        return drawn, twins
    renamed = {
        each.id: each.name for each in drawn if all((old.id, old.name) != (each.id, each.name) for old in source)
    }
    subjects = tuple(replace(each, name=renamed.get(twins[each.id], each.name)) for each in own)
    if len({fold(each.name) for each in subjects}) < len(subjects):
        raise ActsureError(f"{video} would have two subjects of one name. Rename one there first.")
    return subjects, {}


def _rows(project: Project) -> list[Decision | Check]:
    return [*project.store.get(), *project.checks.get()]


def _save(
    project: Project, before: Regions, after: Regions, names: dict[_Place, str | None], heir: str | None
) -> str | None:
    def place(row: Decision | Check) -> _Place | None:
        """None for a row that the change leaves alone."""
        if (number := project.number_of(row.video)) is None or before.own[number] == after.own[number]:
            return None
        if isinstance(row, Decision) and row.only_lists and not row.subject:  # it holds for any subjects
            return None
        return number, spelt_subject(row.subject, before.own[number])

    def orphans(rows: Sequence[Decision | Check]) -> Counter[_Place]:
        """A subject that a study only lists counts once."""
        found = [(row, at) for row in rows if (at := place(row)) and at not in names and not is_stray(at)]
        made = Counter(at for row, at in found if not (isinstance(row, Decision) and row.only_lists))
        return made | Counter({at for _, at in found})

    def is_stray(at: _Place) -> bool:
        """Its subject was typed into the table, and has no region yet."""
        return at[1] is not None and all(each.name != at[1] for each in before.own[at[0]])

    decided, answered = orphans(project.store.get()), orphans(project.checks.get())
    if lost := decided + answered:
        offered = [[each.name for each in after.own[number] or [WHOLE_PICTURE]] for number, _ in lost]
        heirs = [name for name in offered[0] if decided and all(name in others for others in offered)]
        if heir != "" and heir not in heirs:
            raise ConflictError(_loss(project, decided, answered), heirs=heirs)
    given = {at: heir if after.own[at[0]] else None for at in decided if heir}

    def followed(rows: Sequence[Decision | Check], moved: dict[_Place, str | None]) -> list[Decision | Check]:
        kept = ((row, at) for row in rows if (at := place(row)) in moved or at not in lost)
        return [replace(row, subject=moved[at]) if at in moved else row for row, at in kept]

    def decisions(made: list[Decision]) -> list[Decision]:
        rows = [row for row in followed(made, names | given) if isinstance(row, Decision)]
        heirs = {(number, name) for (number, _), name in given.items()}
        return joined(rows, lambda row, _: at if (at := (project.number_of(row.video), row.subject)) in heirs else None)

    def facts(rows: list[Cells]) -> list[Cells]:
        """A subject's own rows follow it, or go with it. Its heir takes them only if that is new."""
        kept, about = [], project.about
        for row in rows:
            number = project.number_of(video) if (video := about.video_of(row)) and about.subject_of(row) else None
            if number is None or is_stray(at := (number, spelt_subject(about.subject_of(row), before.own[number]))):
                kept.append(row)
            elif at in names:
                kept.append(row if names[at] == at[1] else about.with_subject(row, names[at]))
            elif at in given and all(own != number or name != given[at] for (own, _), name in names.items()):
                kept.append(about.with_subject(row, given[at]))
        return kept

    numbers = [number for number, own in enumerate(before.own) if own != after.own[number]]
    same = {
        number: dict(names_by_id(before.own[number]).items() & names_by_id(after.own[number]).items())
        for number in numbers
    }
    behaviours = {each.id for each in project.behaviours() if lost}  # in the rows that undoing puts back

    def relied_on() -> object:
        """Undoing must leave no later decision with another subject, or with none."""
        rows = ((project.number_of(row.video), row) for row in _rows(project))
        return (
            {row for number, row in rows if number in same and row.subject not in same[number].values()},
            {each.id: each.name for each in project.behaviours() if each.id in behaviours},
        )

    # A check was drawn at random for its own subject, so it says nothing fair of another.
    return project.edits.save(
        {
            project.regions: lambda _: after,
            project.store: decisions,
            project.checks: lambda made: followed(made, names),
            project.about: facts,
        },
        relied_on,
    )


def _loss(project: Project, decided: Counter[_Place], answered: Counter[_Place]) -> str:
    places = [*(decided + answered)]
    whose = " and ".join(dict.fromkeys(repr(name) if name else "the whole picture" for _, name in places))
    videos = [*dict.fromkeys(project.names[number] for number, _ in places)]
    counts = {"decision": decided.total(), "check": answered.total()}
    what = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    where = videos[0] if len(videos) == 1 else f"{len(videos)} recordings"
    checks = " The checks will be deleted either way." if decided and answered else ""
    return f"{what} of {whose}, in {where}, would belong to no subject.{checks}"
