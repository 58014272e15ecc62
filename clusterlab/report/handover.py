"""Passing a study, with its finished fits, to the report's kernel.

Large arrays lie beside the pickle and are mapped, so that the kernel holds only the rows that a cell looks at.
"""

import mmap
import os
import pickle
from pathlib import Path
from typing import Any

import cloudpickle

from clusterlab.core.threads import STAGE_VARIABLE
from clusterlab.report.record import STUDY

CACHE, ARRAYS = "study.cache", "study.arrays"
ALIGNMENT = 64


def hand_over(study: Any, stage: Path) -> None:
    buffers: list[pickle.PickleBuffer] = []
    packed = cloudpickle.dumps(study, protocol=5, buffer_callback=buffers.append)
    spans = []
    with (stage / ARRAYS).open("wb") as file:
        for buffer in buffers:
            file.write(bytes(-file.tell() % ALIGNMENT))
            start = file.tell()
            file.write(buffer.raw())
            spans.append(slice(start, file.tell()))
    (stage / CACHE).write_bytes(pickle.dumps((packed, spans)))


def staged(path: Path) -> Any | None:
    """In a report's kernel, the study behind the staged study.yaml.

    The cache is a pickle. Only the run that started this kernel can point to it; no stored file can.
    """
    stage = os.environ.get(STAGE_VARIABLE)
    if stage is None or path != Path(stage, STUDY):
        return None
    packed, spans = pickle.loads(Path(stage, CACHE).read_bytes())
    with Path(stage, ARRAYS).open("rb") as file:
        arrays = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads(packed, buffers=[arrays[span] for span in spans])
