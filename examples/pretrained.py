"""Fine-tunes a PyTorch model, with pretrained weights in and out: python3 examples/pretrained.py"""
from typing import Any

import lagloop
import torch
from lagloop.torch import descent, get_theta, set_theta

torch.manual_seed(1)
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(1, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))
x = torch.linspace(-1, 1, 1000)[:, None]  # load your own weights and data here
y = torch.sin(3 * x)


def f(theta: Any, request: lagloop.Request) -> Any:
    rows = request.rng().integers(len(x), size=8 if request.role == "mobile" else 256)
    return descent(model, torch.nn.functional.mse_loss(set_theta(model, theta)(x[rows]), y[rows]))


def score(theta: Any) -> Any:
    return {"loss": torch.nn.functional.mse_loss(set_theta(model, theta)(x), y).item()}


start = get_theta(model)
scenario = {"problem": {"type": "program", "dimension": len(start)}, "start": start, "alpha": 0.03}
settings = {"steps": 3000, "mobile.delay": 0, "cloud": {"delay": 3, "gain": 0.5}}
result = lagloop.run(scenario, settings, program=f, evaluate=score)
torch.save(set_theta(model, result.theta()).state_dict(), f"{result.folder}/tuned.pt")
print(result)
