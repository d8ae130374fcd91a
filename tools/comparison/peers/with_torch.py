"""PyTorch trains one network: eagerly, as an Optuna objective would, or as a CUDA graph."""

from itertools import pairwise

import torch

from comparison.peers import AbsentError, Row
from comparison.peers.common import steady_seconds
from comparison.workloads import Training


def _epoch_seconds(training: Training, graph: bool, half: bool) -> float:
    [shape] = training.shapes(on_gpu=True)
    many = training.head == "softmax"
    activation = torch.nn.Sigmoid if many else torch.nn.Tanh
    parts = [part for a, b in pairwise(shape) for part in (torch.nn.Linear(a, b), activation())]
    net = torch.nn.Sequential(*parts[:-1]).cuda()
    x = torch.randn(training.events // training.batch, training.batch, shape[0], device="cuda")
    y = x[..., : shape[-1]].argmax(-1) if many else (x[..., :1] > 0).float()
    losses = torch.nn.functional
    loss = losses.cross_entropy if many else losses.binary_cross_entropy_with_logits
    optimizer = (
        torch.optim.Adam(net.parameters(), fused=True, capturable=graph)
        if training.adam
        else torch.optim.SGD(net.parameters(), 0.01)
    )

    def epoch() -> None:
        for xb, yb in zip(x, y, strict=True):
            optimizer.zero_grad()
            with torch.autocast("cuda", torch.bfloat16, enabled=half, cache_enabled=False):
                value = loss(net(xb), yb)
            value.backward()
            optimizer.step()

    run = epoch
    if graph:
        with torch.cuda.stream(torch.cuda.Stream()):
            epoch()
        torch.cuda.synchronize()
        # JAX's threads may still be freeing memory, which would spoil a process-wide capture.
        captured = torch.cuda.CUDAGraph()
        with torch.cuda.graph(captured, capture_error_mode="thread_local"):
            epoch()
        run = captured.replay

    def run_to_the_end() -> None:
        run()
        torch.cuda.synchronize()

    return steady_seconds(run_to_the_end)


def measure(training: Training, on_gpu: bool) -> list[Row]:
    if not on_gpu or not torch.cuda.is_available():
        raise AbsentError("it is a peer on a GPU only, and needs PyTorch's build for CUDA.")
    torch.backends.cuda.matmul.allow_tf32 = True
    ways = {"CUDA graph, TF32": (True, False)}
    if training.head == "softmax":
        ways["CUDA graph, bfloat16"] = (True, True)
    else:
        ways["eager, TF32"] = (False, False)
    return [
        Row(name, training.updates(on_gpu) / _epoch_seconds(training, graph, half) / 1e9)
        for name, (graph, half) in ways.items()
    ]
