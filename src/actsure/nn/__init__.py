"""The papers' parts, for use in your own torch models, and what a head of your own builds on."""

from actsure.nn.attention import Attended, ProbabilisticAttention, entropy, mutual_information, positional_encoding
from actsure.nn.debiasing import ContrastiveDebiasing, DebiasingLosses, hsic
from actsure.nn.evidential import EvidentialHead, Opinion, edl_loss, euc_annealing, euc_loss
from actsure.nn.head import Head, HeadAnswer

__all__ = [
    "Attended",
    "ContrastiveDebiasing",
    "DebiasingLosses",
    "EvidentialHead",
    "Head",
    "HeadAnswer",
    "Opinion",
    "ProbabilisticAttention",
    "edl_loss",
    "entropy",
    "euc_annealing",
    "euc_loss",
    "hsic",
    "mutual_information",
    "positional_encoding",
]
