"""The table of methods. It imports none of them, so that --help is quick and torch loads only for a network."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from actsure.core.errors import ActsureError, not_one_of
from actsure.core.settings.base import names_in
from actsure.core.settings.call import Call
from actsure.core.settings.groups import ClipOptions, DataSettings, KernelOptions, MethodName, Options, TemporalOptions
from actsure.core.settings.networks import (
    FieldOptions,
    Finetune,
    NetworkOptions,
    NeuralOptions,
    RegionOptions,
    UgptOptions,
)

if TYPE_CHECKING:
    from actsure.methods.base import Method, Task


@dataclass(frozen=True)
class Row:
    method: "str | type[Method]"
    options: type[Options] = ClipOptions
    defaults: dict[str, Any] = field(default_factory=dict)  # where they differ from those that `options` declares


def _neural(**defaults: Any) -> Row:
    return Row("actsure.methods.papers.neural:Neural", NeuralOptions, {"rows": "frames"} | defaults)


def _two_stream(encoder: str) -> Row:
    return Row("actsure.methods.papers.two_stream:TwoStream", NetworkOptions, {"rows": "frames", "encoder": encoder})


_KERNEL = Row(
    "actsure.methods.clips.kernel:Kernel",
    KernelOptions,
    {"rows": "frames", "max_steps": 256, "focus": True},
)
_SEQUENCES = {
    "rows": "frames",
    "hidden_width": 80,
    "layers": 1,
    "max_steps": 32,
    "step_dropout": 0.1,
    "learning_rate": 2e-3,
    "batch_size": 16,
}
METHODS = {
    "auto": _KERNEL,  # but see `chosen_method`
    "kernel": _KERNEL,
    "temporal": Row("actsure.methods.recordings.temporal:Temporal", TemporalOptions, {"stretch_levels": True}),
    "linear": Row("actsure.methods.clips.linear:Linear"),
    "dear": _neural(head="evidential", euc_weight=1.0, ced_weight=0.1),
    "dear-no-ced": _neural(head="evidential", euc_weight=1.0),
    "edl": _neural(head="evidential"),
    "softmax": _neural(head="softmax"),
    "openmax": _neural(head="openmax"),
    "mc-dropout": _neural(head="mc-dropout"),
    "bnn": _neural(head="bnn"),
    "rpl": _neural(head="rpl"),
    "ugpt": Row(
        "actsure.methods.papers.ugpt:Ugpt", UgptOptions, _SEQUENCES | {"encoder": "probabilistic", "draws": 20}
    ),
    "transformer": _neural(encoder="transformer", **_SEQUENCES),
    "timeception": _neural(encoder="timeception", max_steps=32),
    "videograph": _neural(encoder="videograph", max_steps=32, hidden_width=48),
    "ghrm": _neural(encoder="ghrm", max_steps=32, layers=3),
    "temporal-fields": Row(
        "actsure.methods.papers.temporal_fields:TemporalFields", FieldOptions, {"rows": "frames", "max_steps": 25}
    ),
    "region-graphs": Row(
        "actsure.methods.papers.region_graphs:RegionGraphs", RegionOptions, {"max_windows": 10, "batch_size": 16}
    ),
    "actionvlad": _neural(encoder="actionvlad"),
    "trn": _neural(encoder="trn"),
    "non-local": _neural(encoder="non-local"),
    "lstm": _neural(encoder="lstm"),
    "two-stream": _two_stream("mean"),
    "two-stream-lstm": _two_stream("lstm"),
}
# What --finetune starts from, beneath the method's own defaults: DEAR's optimiser, on the backbone's mean feature.
FINETUNE_DEFAULTS: dict[str, Any] = {
    "encoder": "mean",
    "epochs": 50,
    "batch_size": 8,
    "optimiser": "sgd",
    "learning_rate": 1e-3,
    "weight_decay": 1e-4,
    "stretch_levels": False,
}


def find_row(name: str) -> Row:
    if name not in METHODS:
        raise not_one_of("method", name, METHODS)
    return METHODS[name]


def method_class(name: str) -> "type[Method]":
    method = find_row(name).method
    return resolve_name(method) if isinstance(method, str) else method


def build_method(task: "Task", options: Options) -> "Method":
    return method_class(options.method)(task, options)


def as_options_of(name: str, options: Options) -> Options:
    """For another method that answers from the same features."""
    return options.only(find_row(name).options, method=name)


def chosen_method(call: Call, *, is_timed: bool) -> str:
    """`auto` is the method that suits the data. Any other name is taken as it is."""
    if (name := call.get(MethodName).method) != "auto":
        return name
    return "temporal" if is_timed else "softmax" if call.get(Finetune).finetune else name


def options_for(call: Call, name: str) -> Options:
    """Refuses what cannot work together, before any video is read."""
    row, finetune = find_row(name), call.get(Finetune).finetune
    if finetune and not issubclass(row.options, Finetune):
        names = ", ".join(name for name, row in METHODS.items() if issubclass(row.options, Finetune))
        raise ActsureError(f"The method {name} needs a frozen backbone. With --finetune choose from: {names}.")
    defaults = (FINETUNE_DEFAULTS if finetune else {}) | row.defaults
    if finetune and call.get(MethodName).method == "auto":  # a config's table for auto is about these clips too
        defaults |= call.tables.get("auto", {})
    defaults |= {"tokens": "localiser"} if call.get(DataSettings).steps else {}
    options = call.with_values(method=name).get(row.options, defaults, name)
    method_class(name).check(options)
    return options


def refuse_other_options(call: Call, *names: str) -> None:
    """Those of other methods, which none of these would use."""
    own = names_in(Finetune, *(find_row(name).options for name in names))
    for option in sorted(call.values.keys() - own.keys()):
        if owners := [name for name, row in METHODS.items() if option in row.options.model_fields and name != "auto"]:
            shown = ", ".join(owners[:3]) + " and others" * (len(owners) > 3)
            raise ActsureError(
                f"The method {' or '.join(names)} has no setting {option}, which is for {shown}. "
                "Leave it out, or choose another --method."
            )
