"""AdamW, as the paper has it, and Muon, with which small networks learn in fewer steps."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors with values near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Jordan et al. (2024), with updates scaled to AdamW's size so that one rate serves both."""

    def __init__(self, matrices: Sequence[nn.Parameter], rate: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": rate})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            ahead = weight.grad.lerp(momentum.lerp_(weight.grad, 0.05), 0.95).flatten(1)
            update = orthogonalised(ahead.to(self.dtype)).reshape(weight.shape)
            weight.mul_(1 - 0.02 * group["lr"]).sub_(
                update, alpha=0.2 * group["lr"] * max(ahead.shape) ** 0.5
            )


def optimisers(
    name: str, parameters: Sequence[nn.Parameter], rate: float, dtype: torch.dtype
) -> list[torch.optim.Optimizer]:
    """Muon takes the hidden layers' matrices, and leaves the rest to AdamW."""
    inner = [name == "muon" and each.ndim in (2, 4) and min(each.shape[:2]) >= 32 for each in parameters]
    matrices = [each for each, taken in zip(parameters, inner, strict=True) if taken]
    rest = [each for each, taken in zip(parameters, inner, strict=True) if not taken]
    adam = torch.optim.AdamW(rest, rate, weight_decay=0, fused=True)
    return [adam, Muon(matrices, rate, dtype)] if matrices else [adam]
