"""Changing a project. Each change is on the disk when its function returns, which gives its edit's id."""

from collections.abc import Sequence
from dataclasses import replace

from actsure.core.errors import ActsureError
from actsure.core.names import fold
from actsure.core.text import counted
from actsure.io.conventions import UNKNOWN
from actsure.review.behaviours import Behaviour, ConflictError, refuse_doubtful, usable_key, usable_name, with_keys
from actsure.review.decisions import Decision
from actsure.review.history import StaleError
from actsure.review.identities import ModelClass, new_id
from actsure.review.overlaps import joined, overlapping
from actsure.review.project import Annotation, Project, spelt_subject
from actsure.review.spot_checks import Check


def apply_edit(
    project: Project,
    remove: Sequence[Annotation],
    add: Sequence[Annotation],
    *,
    again: bool = False,
    exclusive: bool = False,
) -> str | None:
    """With `again`, the request may have arrived before, so its result may be there.

    No bout may come to overlap another of its behaviour; with `exclusive`, of any behaviour.
    """
    # A study's unknown bouts can be cut and put back. Its table alone can hold them, since they are no decisions.
    annotated = project.annotated() if any(each.label == UNKNOWN for each in add) else ()
    typed = [each.label for each in add if each.label != UNKNOWN or each.recording not in annotated]
    labels = {UNKNOWN: UNKNOWN} | spellings(project, [label for label in typed if label is not None])
    try:
        subjects = {place: project.subject_named(*place) for place in {(each.recording, each.subject) for each in add}}
    except ActsureError as error:  # it will not pass if it is sent again
        raise ConflictError(str(error)) from None
    names = {place: subject.name if subject else None for place, subject in subjects.items()}
    added = dict.fromkeys(
        replace(each, subject=names[each.recording, each.subject], label=labels.get(each.label or "")) for each in add
    )
    removed = set(remove) - added.keys()

    def change(made: list[Decision]) -> list[Decision]:
        annotations = project.annotations()
        present = {each for own in annotations.values() for each in own}
        if again and added.keys() <= present and removed.isdisjoint(present):
            return made
        if not set(remove) <= present:
            raise StaleError("That decision")
        _refuse_overlaps(project, present, removed, added.keys() - present, exclusive)
        kept = []
        for decision, own in annotations.items():
            if removed.isdisjoint(own):
                kept.append(decision)
            elif left := [each for each in own if each not in removed]:
                kept.append(replace(decision, labels=tuple(each.label for each in left if each.label)))
        return kept + [_decision(project, each) for each in added if each not in present]

    named = with_keys(project.behaviours(), labels.values())
    return project.edits.save({project.store: change, project.named: lambda _: named})


def _refuse_overlaps(
    project: Project, present: set[Annotation], removed: set[Annotation], new: set[Annotation], exclusive: bool
) -> None:
    """A table may come with overlaps. Such a bout can still be shortened, split, or deleted and put back."""
    tracks = {(each.recording, each.subject) for each in removed | new}
    near = {each for each in present if (each.recording, each.subject) in tracks}
    doubled = {each for pair in overlapping(near) if pair[0].label == pair[1].label for each in pair} & removed

    def is_excused(bout: Annotation) -> bool:
        moved = (old for old in doubled if replace(old, start=bout.start, end=bout.end) == bout)
        return bout in project.overlapped or any(old.start <= bout.start and bout.end <= old.end for old in moved)

    for pair in overlapping((near - removed) | new):
        for bout, other in (pair, pair[::-1]) if exclusive or pair[0].label == pair[1].label else ():
            if bout in new and not is_excused(bout):
                raise ConflictError(
                    f"It would overlap {other.label} from {other.start:g} to {other.end:g} s. Change that bout first."
                )
    project.overlapped |= doubled


def spellings(project: Project, typed: Sequence[str]) -> dict[str, str]:
    """The behaviour that each name means. A new one is refused if it needs to be confirmed."""
    known = {fold(each.name): each.name for each in project.behaviours()}
    found = {}
    for text in dict.fromkeys(typed):
        if fold(name := usable_name(text)) not in known:
            refuse_doubtful(name, known.values())
        found[text] = known.setdefault(fold(name), name)
    return found


def behaviour_with(project: Project, id_: str) -> Behaviour:
    if found := next((each for each in project.behaviours() if each.id == id_), None):
        return found
    raise ConflictError("That behaviour was deleted, or merged into another. Look again, and repeat.")


def name_behaviour(
    project: Project, typed: str, key: str | None, old: Behaviour | None, *, confirmed: bool
) -> str | None:
    """Adds one, changes its key ("" for none), or renames `old`. Renamed to another's name, the two become one."""
    name, known = usable_name(typed), project.behaviours()
    same = next((each for each in known if fold(each.name) == fold(name)), None)
    others = [each for each in known if each not in (old, same)]
    if not confirmed and not same:
        refuse_doubtful(name, [each.name for each in others])
    if not confirmed and old and same and old != same:
        raise ConflictError(f"{same.name!r} exists. Confirm to make the two one.", same.name, confirmable=True)
    kept = same or old or replace(with_keys(others, [name])[-1], id=new_id())
    new = replace(kept, name=same.name if same and same != old else name)
    if key is not None and (kept == old or not old or key != (old.key or "")):  # in a merge, the other's key stays
        new = replace(new, key=usable_key(key, others))
    listed = [new if each == kept else each for each in known if each == kept or each != old]
    return _replace_behaviour(project, old or same, new, listed if new in listed else [*listed, new])


def delete_behaviour(project: Project, old: Behaviour, *, confirmed: bool) -> str | None:
    """With its bouts, and its part in the checks."""
    bouts, checks = (
        sum(fold(label) == fold(old.name) for row in rows for label in row.labels or ())
        for rows in (project.store.get(), project.checks.get())
    )
    if (bouts or checks) and not confirmed:
        answers = f", and is the answer to {checks:,} of the checks" if checks else ""
        detail = f"{old.name!r} has {counted(bouts, 'bout')}{answers}. Confirm to delete them with it."
        raise ConflictError(detail, confirmable=True)
    return _replace_behaviour(project, old, None, [each for each in project.behaviours() if each != old])


def _replace_behaviour(
    project: Project, old: Behaviour | None, new: Behaviour | None, listed: list[Behaviour]
) -> str | None:
    """In every file. With no `old` it is added, and with no `new` it is deleted."""
    own, known = [each for each in (old, new) if each], {each.id for each in project.behaviours()}
    is_merged = bool(old and new and old.id != new.id)
    is_renamed = not old or not new or old.name != new.name
    names = {fold(each.name) for each in own} if is_renamed else set()

    def renamed(labels: tuple[str, ...]) -> tuple[str, ...]:
        found = ((new.name if new else None) if fold(label) in names else label for label in labels)
        return tuple(dict.fromkeys(filter(None, found)))

    def track_of(row: Decision, label: str) -> object:
        number = project.number_of(row.video)
        subject = spelt_subject(row.subject, () if number is None else project.subjects_of(number))
        return (row.video if number is None else number, subject) if fold(label) in names else None

    def decisions(made: list[Decision]) -> list[Decision]:
        rows = [replace(row, labels=left) for row in made if (left := renamed(row.labels)) or not row.labels]
        return joined(rows, track_of) if is_merged else rows

    def renamed_in(check: Check) -> Check:
        return replace(check, labels=check.labels and renamed(check.labels), behaviours=renamed(check.behaviours))

    def followed(each: ModelClass) -> ModelClass:
        is_its = old and (each.id == old.id if each.id in known else fold(each.label) == fold(old.name))
        return replace(each, id=new.id if new else "") if is_its else each

    def relied_on() -> object:
        """Undoing must leave no later bout under a name that is gone, and give no name or key to two behaviours."""
        rows: list[Decision | Check] = [*project.store.get(), *project.checks.get()]
        keys, ids = {each.key for each in own if each.key}, {each.id for each in own}
        return (
            {row for row in rows if names & {*map(fold, (*(row.labels or ()), *getattr(row, "behaviours", ())))}},
            {each for each in project.behaviours() if fold(each.name) in names or each.key in keys or each.id in ids},
            new
            or [[(each.id, each.name) for each in drawn] for drawn in project.regions.get().own],  # whose bouts return
        )

    project.named.update(lambda _: project.behaviours())  # so that the edit holds no other behaviour
    return project.edits.save(
        {
            project.store: decisions,
            project.checks: lambda made: [*map(renamed_in, made)],
            project.model_classes: lambda made: [*map(followed, made)],
            project.named: lambda _: listed,
        },
        relied_on,
    )


def _decision(project: Project, annotation: Annotation) -> Decision:
    labels = (annotation.label,) if annotation.label else ()
    span = annotation.start, annotation.end
    return Decision(project.recordings[annotation.recording], span, labels, annotation.subject)
