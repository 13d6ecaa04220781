"""The settings of the papers' methods, which are networks."""

from pathlib import Path
from typing import Literal

from actsure.core.settings.base import Listed, Settings, When, setting
from actsure.core.settings.groups import ClipOptions, MaxSteps, Seed

_TRANSFORMERS = When("encoder", ("probabilistic", "transformer"))
_PROBABILISTIC = When("encoder", ("probabilistic",))
_EVIDENTIAL, _OPENMAX = When("head", ("evidential",)), When("head", ("openmax",))
_SGD, _CED, _FINETUNE = When("optimiser", ("sgd",)), When("ced_weight"), When("finetune")
_SEGMENTS, _LOCALISER = When("tokens", ("segments",)), When("tokens", ("localiser",))


class _Draws(Seed):
    draws: int = setting(10, "Samples behind an answer, where the encoder or the head draws them.", ge=2, le=1000)


class _Width(Settings):
    hidden_width: int = setting(128, "The encoder's width.", ge=8, le=8192)


class EncoderSettings(_Width, _Draws, MaxSteps):
    layers: int = setting(
        2, "Its layers.", ge=1, le=48, when=When("encoder", (*_TRANSFORMERS.values, "timeception", "non-local", "ghrm"))
    )
    heads: int = setting(5, "The heads of its attention.", ge=1, le=64, when=_TRANSFORMERS)
    blocks: Literal["pre-norm", "printed"] = setting("pre-norm", "Where a block normalises.", when=_TRANSFORMERS)
    attention: Literal["softmax", "printed"] = setting("softmax", "How attention is normalised.", when=_PROBABILISTIC)
    nll_weight: float = setting(0.15, "The weight of the attention's own loss.", ge=0, when=_PROBABILISTIC)
    nll_form: Literal["mean", "printed"] = setting("mean", "The form of that loss.", when=_PROBABILISTIC)
    min_sigma: float = setting(0.5, "The floor of the attention's σ.", ge=0, when=_PROBABILISTIC)


class HeadSettings(_Draws):
    dropout: float = setting(0.5, "Dropout before the head.", ge=0, lt=1)
    evidence: Literal["exp", "softplus", "relu"] = setting("exp", "How logits become evidence.", when=_EVIDENTIAL)
    evidence_clamp: float | None = setting(None, "A limit on those logits.", gt=0, when=_EVIDENTIAL)
    euc_weight: float = setting(0.0, "The weight of EUC's loss.", ge=0, when=_EVIDENTIAL)
    euc_start: float = setting(0.01, "Where its annealing starts.", gt=0, le=1, when=_EVIDENTIAL)
    openmax_tail: int = setting(20, "Distances in each Weibull fit.", ge=2, when=_OPENMAX)
    openmax_rank: int = setting(1, "How many of the top classes are revised.", ge=1, when=_OPENMAX)


class OptimiserSettings(Settings):
    epochs: int = setting(20, "Passes over the data. Few clips are repeated to make eight batches.", ge=1)
    batch_size: int = setting(32, "Clips in a batch.", ge=1)
    optimiser: Literal["adamw", "sgd"] = setting("adamw", "The optimiser.")
    learning_rate: float = setting(1e-3, "Its rate at the start.", gt=0)
    weight_decay: float = setting(0.05, "Its weight decay.", ge=0)
    momentum: float = setting(0.9, "Its momentum.", ge=0, lt=1, when=_SGD)
    nesterov: bool = setting(True, "Use Nesterov's momentum.", when=_SGD)
    schedule: Literal["cosine", "step", "constant"] = setting("cosine", "How the rate falls.")
    step_epochs: Listed[int] = setting(
        (20, 40), "The epochs at which it falls to a tenth.", when=When("schedule", ("step",))
    )
    warmup_epochs: int = setting(0, "Epochs over which it first rises from a tenth.", ge=0)
    max_gradient_norm: float = setting(40.0, "Longer gradients are clipped.", gt=0)


class TokenSettings(Settings):
    tokens: Literal["windows", "segments", "localiser"] = setting(
        "windows", "What the network reads. With the setting steps, it is the localiser's steps."
    )
    segment_count: int = setting(8, "The most kinds of segment in a video.", ge=1, le=100, when=_SEGMENTS)
    segment_seconds: float | None = setting(None, "The segmenter's window, in place of that.", gt=0, when=_SEGMENTS)
    localiser_epochs: int = setting(30, "Epochs on the labels of steps.", ge=1, when=_LOCALISER)
    joint_finetuning: bool = setting(True, "Go on training the localiser with the classifier.", when=_LOCALISER)
    unlabelled: Path | None = setting(None, "A folder of further videos for it to adapt to.", when=_LOCALISER)


class NetworkOptions(ClipOptions, EncoderSettings, HeadSettings, OptimiserSettings):
    """An encoder under a head."""

    encoder: str = setting("conv", "mean, conv, probabilistic, or that of one of UGPT's rivals.")
    head: str = setting("softmax", "evidential, openmax, mc-dropout, bnn, rpl, or your own as package.module:Name.")
    ced_weight: float = setting(0.0, "The weight of CED's loss.", ge=0)
    ced_width: int = setting(64, "The width of its branches.", ge=1, le=8192, when=_CED)
    ced_mode: Literal["joint", "alternating"] = setting("joint", "How its two terms are trained.", when=_CED)
    hsic_weight: float = setting(1.0, "The weight of HSIC within it.", ge=0, when=_CED)
    step_dropout: float = setting(0.0, "The share of rows left out of each training sequence.", ge=0, lt=1)


class UgptOptions(NetworkOptions, TokenSettings):
    sample_weights: Literal["rank", "printed", "equal"] = setting(
        "rank", "How the majority and the minority model weigh their samples."
    )
    linear_path: bool = setting(True, "Blend the Transformers with linear models.")


class FieldOptions(ClipOptions, OptimiserSettings):
    """Of `temporal-fields`."""

    intents: int = setting(30, "The values of a video's hidden intent.", ge=1, le=1000)
    sigma_seconds: float = setting(6.25, "How far in time two frames bear on each other.", gt=0)


class RegionOptions(ClipOptions, _Width, OptimiserSettings):
    """Of `region-graphs`."""


class Finetune(Settings):
    finetune: bool = setting(False, "Train the backbone too, with the method softmax unless another is named.")


class NeuralOptions(NetworkOptions, TokenSettings, Finetune):
    """Of the methods that are one network, which can be trained together with the backbone."""

    augmentation: Literal["resized-crop", "multiscale-crop"] = setting(
        "resized-crop", "How training crops are drawn.", when=_FINETUNE
    )
    crop_scales: Listed[float] = setting((1.0, 0.875, 0.75, 0.66), "The scales of multiscale-crop.", when=_FINETUNE)
    train_crop_size: int | None = setting(None, "Their size, if not crop_size.", ge=16, le=1024, when=_FINETUNE)
    flip: bool = setting(True, "Mirror half of the training clips.", when=_FINETUNE)
    colour_jitter: bool = setting(False, "Change their colours at random.", when=_FINETUNE)
    tsm_rates: bool = setting(False, "Use TSM's own rates for biases and the last layer.", when=_FINETUNE)
    head_boost: float = setting(20.0, "How much faster the parts that start at random learn.", gt=0, when=_FINETUNE)
    freeze_norms: bool | None = setting(
        None, "Keep batch norm's stored statistics. Without it, they are kept for weights=hub.", when=_FINETUNE
    )
    freeze_stages: int = setting(0, "Leave so many first stages of a ResNet as they are.", ge=0, le=4, when=_FINETUNE)
