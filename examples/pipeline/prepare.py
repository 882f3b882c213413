"""Sets digits aside for validation, so that training never sees the test digits."""

import gzip
import math
import struct
from pathlib import Path

VALIDATION_DIGITS = 500


def write(path: Path, items: bytes, shape: tuple[int, ...] | None = None) -> None:
    """With the `shape` of an item, it writes an IDX file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    header = b""
    if shape is not None:
        sizes = (len(items) // math.prod(shape), *shape)
        header = struct.pack(f">xxBB{len(sizes)}I", 8, len(sizes), *sizes)
    path.write_bytes(header + items)


for kind, shape in (("images", (28, 28)), ("labels", ())):
    name = f"{kind}-idx{len(shape) + 1}-ubyte"
    train, test = (
        gzip.decompress(Path(f"mnist/{part}-{name}.gz").read_bytes())[8 + 4 * len(shape) :]
        for part in ("train", "t10k")
    )
    cut = VALIDATION_DIGITS * math.prod(shape)
    write(Path(f"outputs/fit/train-{name}"), train[cut:], shape)
    write(Path(f"outputs/fit/t10k-{name}"), train[:cut], shape)
    write(Path(f"outputs/test/{kind}"), test)
print(f"Set {VALIDATION_DIGITS} digits aside for validation.")
