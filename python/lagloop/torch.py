"""Between theta and the trainable parameters of a PyTorch model."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from ._serve import Vector


def _trainable(model: torch.nn.Module) -> list[Any]:
    return [each for each in model.parameters() if each.requires_grad]


def _flat(tensors: Any) -> Vector:
    vector: Vector = (
        torch.cat([each.detach().reshape(-1).cpu() for each in tensors]).double().numpy()
    )
    return vector


def get_theta(model: torch.nn.Module) -> Vector:
    """Its weights, for a scenario's `start`."""
    return _flat(_trainable(model))


def set_theta(model: torch.nn.Module, theta: Vector) -> torch.nn.Module:
    """Copies theta into the model, which keeps its types and devices, and returns the model."""
    parameters = _trainable(model)
    parts = torch.as_tensor(theta).split([each.numel() for each in parameters])
    with torch.no_grad():
        for parameter, part in zip(parameters, parts):
            parameter.copy_(part.view(parameter.shape))
    return model


def descent(model: torch.nn.Module, loss: torch.Tensor) -> tuple[Vector, float]:
    """A program's reply: minus the gradient, and the loss."""
    parameters = _trainable(model)
    gradients = torch.autograd.grad(loss, parameters, allow_unused=True)
    whole = (torch.zeros_like(p) if g is None else g for p, g in zip(parameters, gradients))
    return -_flat(whole), float(loss.item())
