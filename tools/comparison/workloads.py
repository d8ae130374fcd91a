"""This module describes the workloads of tools/bench for the peers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product, starmap
from typing import Literal

Shape = tuple[int, ...]  # inputs, hidden layers, outputs
Head = Literal["binary", "softmax", "regression"]

GPU_POPULATION = 1056
CPU_SCALE = 33


@dataclass(frozen=True)
class Training:
    """Describes the work that a peer repeats. Without a shape, it uses the mixed shapes."""

    shape: Shape | None
    events: int = 32000
    batch: int = 64
    adam: bool = True
    head: Head = "binary"
    gpu_networks: int = GPU_POPULATION
    frequencies: int = 0  # With any, it is tune's kind of network, whose first inputs are periodic.

    def shapes(self, on_gpu: bool) -> list[Shape]:
        count = self.gpu_networks if on_gpu else max(round(self.gpu_networks / CPU_SCALE), 1)
        return [self.shape] * count if self.shape else mixed_shapes(count)

    def updates(self, on_gpu: bool) -> int:
        """Returns the connection updates of one epoch."""
        return self.events * sum(map(self.parameters, self.shapes(on_gpu)))

    def parameters(self, shape: Shape) -> int:
        if not self.frequencies:
            return connections(shape)
        periodic = shape[0] * self.frequencies
        inputs = periodic + shape[0]
        return connections((inputs, *shape[1:])) + inputs + 2 * periodic


@dataclass(frozen=True)
class Chains:
    """Describes HMC trajectories of a Bayesian regression, timed in gradients a second.

    A second output is the scale of a noise with Student's t distribution.
    """

    on_gpu: int
    on_cpu: int
    shape: Shape = (19, 10, 1)
    events: int = 10000
    steps: int = 100

    def count(self, on_gpu: bool) -> int:
        return self.on_gpu if on_gpu else self.on_cpu


@dataclass(frozen=True)
class Densities:
    """Describes gradients of the four-species likelihood or, with components, EM iterations."""

    events: int
    components: int = 0
    dimensions: int = 0

    def count(self, on_gpu: bool) -> int:
        return GPU_POPULATION // 8 // (1 if on_gpu else CPU_SCALE)


@dataclass(frozen=True)
class Workload:
    name: str
    training: Training | Chains | Densities | None
    peers: tuple[str, ...]
    runs_by_default: Literal["everywhere", "on GPUs", "nowhere"] = "everywhere"
    relative_to: str | None = None  # It names another of lockstep's workloads.


def connections(shape: Shape) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(shape))


def mixed_shapes(count: int) -> list[Shape]:
    """Draws 35 inputs and 1 to 3 hidden layers of 8 to 128 units, as tools/bench does."""
    state = 1

    def draw(choices: int) -> int:
        nonlocal state
        state = (state * 1664525 + 1013904223) % 2**32
        return (state >> 16) % choices

    return [(35, *(8 + 8 * draw(16) for _ in range(1 + draw(3))), 1) for _ in range(count)]


def online(
    name: str, shape: Shape, head: Head = "binary", events: int = 6000, count: int = GPU_POPULATION
) -> Workload:
    training = Training(shape, events, batch=1, adam=False, head=head, gpu_networks=count)
    return Workload(name, training, ("JAX", "FANN", "TMVA"))


def large(name: str, width: int, batch: int, count: int) -> Workload:
    training = Training((256, width, width, width, 1), 32768, batch, gpu_networks=count)
    return Workload(name, training, ("JAX",))


def grid_point(width: int, batch: int, count: int) -> Workload:
    events = 32768 if count * width * width < 2**25 else 32 * batch
    training = Training((35, width, width, 1), events, batch, gpu_networks=count)
    return Workload(f"grid-{width}-{batch}-{count}", training, ("JAX",), "nowhere")


EMBEDDED = Training(
    (32, 256, 256, 256, 1), 32768, 256, gpu_networks=GPU_POPULATION // 8, frequencies=8
)
GRID = product((32, 64, 128, 256, 512, 1024), (64, 256, 1024), (5, 64, 1000))

WORKLOADS = (
    Workload("embedded", EMBEDDED, ("JAX",)),
    large("deep", 128, 128, GPU_POPULATION // 4),
    large("wide", 384, 256, 64),
    large("wide-few", 384, 256, 5),
    Workload("uniform", Training((35, 64, 32, 1)), ("JAX",)),
    Workload("mixed", Training(None), ("JAX",)),
    Workload("realistic", None, (), relative_to="mixed"),
    online("online-small", (4, 9, 1), count=4 * GPU_POPULATION),
    online("online-atlas", (35, 40, 1), events=32000),
    Workload("single", Training((35, 64, 32, 1), gpu_networks=1), ("PyTorch",)),
    Workload(
        "tandem",
        Training((378, 2048, 71), 32 * 8192, 8192, adam=False, head="softmax", gpu_networks=1),
        ("PyTorch",),
        runs_by_default="on GPUs",
    ),
    Workload("hmc-many", Chains(GPU_POPULATION, 32), ("JAX",)),
    Workload("hmc-few", Chains(8, 8), ("JAX",)),
    Workload("hmc-deep", Chains(GPU_POPULATION, 16, (28, 16, 16, 16, 2)), ("JAX",)),
    Workload("likelihood", Densities(500000), ("JAX",)),
    Workload("gmm", Densities(200000, 16, 8), ("JAX",)),
    online("proben1-building", (14, 16, 3), "regression"),
    online("proben1-cancer", (9, 4, 2, 1)),
    online("proben1-card", (51, 32, 1)),
    online("proben1-diabetes", (8, 32, 1)),
    online("proben1-gene", (120, 4, 2, 3), "softmax"),
    online("proben1-glass", (9, 16, 8, 6), "softmax"),
    online("proben1-thyroid", (21, 16, 8, 3), "softmax"),
    *starmap(grid_point, GRID),
)
NAMES = (*(w.name for w in WORKLOADS if w.runs_by_default != "nowhere"), "grid")


def select(names: Sequence[str]) -> list[Workload]:
    """A name that no workload has selects those that it is a prefix of, as "online" does."""
    chosen: list[Workload] = []
    for name in names:
        found = [w for w in WORKLOADS if w.name == name]
        found = found or [w for w in WORKLOADS if w.name.startswith(f"{name}-")]
        if not found:
            raise ValueError(f'there is no workload "{name}". There are: {", ".join(NAMES)}.')
        chosen += found
    return chosen
