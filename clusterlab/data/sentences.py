"""Pretrained sentence models, through sentence-transformers. Only their weights are read: their code never runs."""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np

from clusterlab.core.errors import ClusterlabError
from clusterlab.core.threads import with_progress
from clusterlab.core.types import Matrix

BATCH = 256
REMEMBERED = 200_000  # texts; some 300 MB at 384 dimensions
_LOCK = Lock()  # a tokeniser serves one thread at a time


def vectors(model: str, texts: Sequence[str]) -> Matrix:
    """Unit vectors, shape (texts, dimensions). Each distinct text is embedded once, however often it is asked for."""
    with _LOCK:
        network, known = _loaded(model)
        if len(known) > REMEMBERED:
            known.clear()
        # Texts of one length need no padding, and a fixed order keeps the rounding errors the same.
        new = sorted(set(texts) - known.keys(), key=lambda text: (len(text), text))
        batches = [new[start : start + BATCH] for start in range(0, len(new), BATCH)]
        for batch in with_progress(batches, len(batches), "Embedding"):
            found = network.encode(batch, normalize_embeddings=True, show_progress_bar=False)
            known.update(zip(batch, found, strict=True))
        return np.array([known[text] for text in texts], float)


@lru_cache(maxsize=2)
def _loaded(model: str) -> tuple[Any, dict[str, Any]]:
    """The network, and a store for the vectors that it gives."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise ClusterlabError(
            f"The sentence model {model!r} needs sentence-transformers: pip install 'sentence-transformers>=6'"
        ) from None
    try:
        return SentenceTransformer(model, trust_remote_code=False), {}
    except Exception as error:  # the hub, its HTTP client and each format of weights have errors of their own
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        if "trust_remote_code" in str(error):
            raise ClusterlabError(
                f"The sentence model {model!r} needs code of its own, which clusterlab never runs. Choose another."
            ) from None
        raise ClusterlabError(
            f"The sentence model {model!r} could not be loaded. Check its name and the connection to huggingface.co, "
            f"or give embed= a folder that holds it. The cause: {cause}"
        ) from error
