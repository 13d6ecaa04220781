"""The built-in backbones. Each repeats its pinned model's sizes, so that naming it needs no download."""

from functools import partial

from actsure.backbones.base import Family
from actsure.backbones.dinov2 import Dinov2, read_dinov2
from actsure.backbones.resnets import SLOW, I3d, ResNet, SlowFast, Tpn
from actsure.backbones.siglip2 import Siglip2, read_siglip2
from actsure.backbones.spec import Preprocessing
from actsure.backbones.starting_weights import read_residual
from actsure.backbones.vjepa2 import VJepa2, read_vjepa2
from actsure.backbones.xclip import XClip, read_xclip

# Blocks in each stage, by depth.
DEPTHS = {50: [3, 4, 6, 3], 101: [3, 4, 23, 3], 152: [3, 8, 36, 3]}

_XCLIP = {
    "projection_dim": 512,
    "vision_config": {
        "hidden_size": 768,
        "intermediate_size": 3072,
        "num_attention_heads": 12,
        "num_hidden_layers": 12,
        "image_size": 224,
        "patch_size": 32,
        "num_frames": 8,
        "mit_hidden_size": 512,
        "mit_intermediate_size": 2048,
        "mit_num_attention_heads": 8,
        "mit_num_hidden_layers": 1,
    },
}
_DINOV2 = {
    "hidden_size": 384,
    "mlp_ratio": 4,
    "num_attention_heads": 6,
    "num_hidden_layers": 12,
    "image_size": 518,
    "patch_size": 14,
    "layer_norm_eps": 1e-6,
}
# These two are also transformers' defaults, which a config.json may leave out.
_VJEPA2 = {
    "hidden_size": 1024,
    "mlp_ratio": 4,
    "num_attention_heads": 16,
    "num_hidden_layers": 24,
    "patch_size": 16,
    "tubelet_size": 2,
    "hidden_act": "gelu",
    "layer_norm_eps": 1e-6,
    "qkv_bias": True,
}
_SIGLIP2 = {
    "vision_config": {
        "hidden_size": 768,
        "intermediate_size": 3072,
        "num_attention_heads": 12,
        "num_hidden_layers": 12,
        "image_size": 224,
        "patch_size": 16,
        "hidden_act": "gelu_pytorch_tanh",
        "layer_norm_eps": 1e-6,
    }
}
_RESNET = {
    "depths": DEPTHS[50],
    "embedding_size": 64,
    "hidden_sizes": [256, 512, 1024, 2048],
    "layer_type": "bottleneck",
}

_BICUBIC = Preprocessing(interpolation="bicubic")

_residual = partial(
    Family,
    read=read_residual,
    source="microsoft/resnet-50",
    revision="34c2154c194f829b11125337b98c8f5f9965ff19",
    config=_RESNET,
    is_residual=True,
)

RESNET = _residual(ResNet, preprocessing=_BICUBIC)
I3D = _residual(I3d, frames=32)
TSM = _residual(partial(ResNet, shift=True))
SLOWFAST = _residual(SlowFast, frames=32)
TPN = _residual(Tpn)
RESNET3D = _residual(partial(ResNet, inflation=SLOW))
XCLIP = Family(
    *(XClip, read_xclip, "microsoft/xclip-base-patch32", "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963", _XCLIP),
    short_side=224,
    knows_actions=True,
)
VJEPA2 = Family(
    *(VJepa2, read_vjepa2, "facebook/vjepa2-vitl-fpc64-256", "b3c1679b7c34d3255ef3547f27c7b226aefab26f", _VJEPA2),
    short_side=292,
    crop_size=256,
    knows_actions=True,
)
SIGLIP2 = Family(
    *(
        Siglip2,
        read_siglip2,
        "google/siglip2-base-patch16-224",
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        _SIGLIP2,
    ),
    frames=2,
    short_side=224,
    preprocessing=Preprocessing(mean=(0.5,) * 3, std=(0.5,) * 3, squash=True),
    knows_actions=True,
)
DINOV2 = Family(
    *(Dinov2, read_dinov2, "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", _DINOV2),
    preprocessing=_BICUBIC,
)
