"""The heat equation as one CUDA kernel, compiled for one step a pass or for many."""

from functools import lru_cache
from numbers import Integral, Real
from typing import NamedTuple, Self

import numpy as np

from peakbench.arrays.host import Array
from peakbench.errors import Unsupported, quoted
from peakbench.kernels.checks import check_array, output
from peakbench.kernels.compiling import FOLDER, blocks_for, cuda_kernel
from peakbench.kernels.passes import Pass, Passes, balanced_depth, extents

SOURCE = FOLDER / "stencil_steps.cu"
_REALS = (np.dtype(np.float32), np.dtype(np.float64))


class _Tile(NamedTuple):
    """Threads across and down, each one's 16-byte packs and rows, and the planes on their way."""

    width: int
    height: int
    packs: int
    rows: int
    ahead: int
    steps: tuple[int, int] = (1, 1)
    """At orders 2 and 4. With more, the planes that a thread keeps outgrow its registers."""


# All are the best of sweeps on an H100. By dimensions, and then by bytes a cell.
_ONE_STEP = {1: _Tile(32, 1, 2, 1, 1), 2: _Tile(32, 1, 1, 1, 4), 3: _Tile(32, 8, 1, 2, 2)}
_FUSED = {
    1: dict.fromkeys((4, 8), _Tile(32, 1, 4, 1, 1, steps=(24, 12))),
    2: {4: _Tile(32, 1, 1, 1, 8, steps=(12, 6)), 8: _Tile(32, 1, 2, 1, 4, steps=(8, 6))},
    3: {4: _Tile(16, 16, 1, 4, 2, steps=(4, 2)), 8: _Tile(32, 8, 1, 4, 2, steps=(4, 2))},
}
# One step is quickest in shallow tiles, which keep all blocks in one region of memory.
_ONE_STEP_DEPTH = 8


def heat_steps(
    u: Array,
    steps: int,
    k: float,
    out: Array = None,
    *,
    order: int = 2,
    boundary: str = "zero",
    fuse: bool = True,
) -> Array:
    """What `steps` steps of u += k * laplace(u) make of `u`, which is left as it is.

    With `boundary="zero"` the edge keeps its values, and with "periodic" indices wrap. Unless
    `fuse` is false, several steps share each pass over memory.
    """
    check_array("u", u, _REALS)
    if not isinstance(steps, int | Integral) or steps < 1:
        raise ValueError(f"`steps` must be a whole number from 1 up, not {quoted(steps)}")
    if not isinstance(k, float | Real):
        raise TypeError(f"`k` must be one real number on the host, not {quoted(k)}")
    passes = passes_for(Stencil.on(u, order, boundary), int(steps), fuse)
    out = output(out, u.shape, u.dtype, u)
    spare = output(None, u.shape, u.dtype) if passes.count > 1 else None
    return passes.run(u, out, spare, u.dtype.type(k))


class Stencil(NamedTuple):
    """All that a kernel is compiled for, but its steps."""

    shape: tuple[int, ...]
    dtype: np.dtype
    order: int
    boundary: str
    device: int

    @classmethod
    def on(cls, u: Array, order: int, boundary: str) -> Self:
        if order not in (2, 4):
            raise ValueError(f"`order` must be 2 or 4, not {quoted(order)}")
        if boundary not in ("zero", "periodic"):
            raise ValueError(f"`boundary` must be 'zero' or 'periodic', not {quoted(boundary)}")
        if not 1 <= u.ndim <= 3 or min(u.shape) <= order:
            raise Unsupported(f"`u` must have 1 to 3 axes, each longer than {order}, not {u.shape}")
        return cls(u.shape, u.dtype, int(order), boundary, u.data.device_id)

    def most_steps(self) -> int:
        """In one pass, as far as registers and shared memory allow."""
        limit = _attributes(self.device)["MaxSharedMemoryPerBlockOptin"]
        steps = _FUSED[len(self.shape)][self.dtype.itemsize].steps[self.order == 4]
        while steps > 1 and self.shared_bytes(steps) > limit:
            steps -= 1
        return steps

    def shared_bytes(self, steps: int) -> int:
        """The size of the kernel's `Shared`, whose rims only 3-D arrays use."""
        tile = self._tile(steps)
        rims = 2 * steps * self.order if len(self.shape) == 3 else 0
        return (tile.ahead * tile.rows + rims) * tile.width * tile.height * tile.packs * 16

    def compiled(self, steps: int, heat: bool = True) -> Pass:
        """So many steps, or without `heat` the Laplacian times k. Its further argument is k."""
        tile, (nz, ny, nx) = self._tile(steps), extents(self.shape)
        radius, periodic = self.order // 2, self.boundary == "periodic"
        pack = 16 // self.dtype.itemsize
        lanes, piece = tile.packs * pack, 1 if nx % pack else pack
        halo_x, halo_y = blocks_for(steps * radius, piece) * piece, steps * radius * (ny > 1)

        def tiles(extent: int, cells: int, halo: int) -> int:
            return max(1, blocks_for(extent if periodic else extent - 2 * halo, cells - 2 * halo))

        across = tiles(nx, tile.width * lanes, halo_x)
        down = tiles(ny, tile.height * tile.rows, halo_y)
        kernel = cuda_kernel(
            SOURCE,
            "steps",
            self.dtype,
            **{"NZ": nz, "NY": ny, "NX": nx, "ACROSS": across, "DOWN": down},
            **{"RADIUS": radius, "PERIODIC": int(periodic), "HEAT": int(heat), "STEPS": steps},
            **{"WIDTH": tile.width, "HEIGHT": tile.height, "LANES": lanes, "ROWS": tile.rows},
            **{"AHEAD": tile.ahead, "PIECE": piece, "HALO_X": halo_x},
        )
        threads, shared = tile.width * tile.height, self.shared_bytes(steps)
        kernel.max_dynamic_shared_size_bytes = shared
        depth = min(nz, _ONE_STEP_DEPTH * (radius if ny > 1 else 1))
        if steps > 1:
            at_once = _resident_blocks(_attributes(self.device), threads, kernel.num_regs, shared)
            depth = balanced_depth(nz, steps * radius, across * down, at_once)
        grid, planes = (across * down * blocks_for(nz, depth),), np.int32(depth)
        cells = zip((depth, tile.height * tile.rows, tile.width * lanes), (nz, ny, nx), strict=True)
        return Pass(
            lambda b, a, k: kernel(grid, (threads,), (b, a, k, planes), shared_mem=shared),
            "x".join(str(count) for count, extent in cells if extent > 1),
        )

    def _tile(self, steps: int) -> _Tile:
        rank = len(self.shape)
        return _ONE_STEP[rank] if steps == 1 else _FUSED[rank][self.dtype.itemsize]


@lru_cache(256)
def passes_for(stencil: Stencil, steps: int, fuse: bool) -> Passes:
    return Passes(steps, stencil.most_steps() if fuse else 1, stencil.compiled)


def _attributes(device: int) -> dict[str, int]:
    import cupy

    return cupy.cuda.Device(device).attributes


def _resident_blocks(device: dict[str, int], threads: int, registers: int, shared: int) -> int:
    """Registers come in eights, from four banks a multiprocessor, and a warp keeps to one bank."""
    bank = device["MaxRegistersPerMultiprocessor"] // 4
    warps = 4 * (bank // (32 * 8 * blocks_for(registers, 8)))
    blocks = min(warps * 32 // threads, device["MaxSharedMemoryPerMultiprocessor"] // shared)
    return max(1, blocks) * device["MultiProcessorCount"]
