import torch

from . import _C  # noqa: F401

run = torch.ops.op.run
