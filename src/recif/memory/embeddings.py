"""Search by meaning, with the `embeddings` extra. Vectors are cached beside the index."""

from __future__ import annotations

import os
from functools import cache
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from recif.core.errors import InputError, how_to_add
from recif.core.system.places import state_home
from recif.memory.index import Index
from recif.memory.records import Entry

if TYPE_CHECKING:
    from fastembed import TextEmbedding

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_UNEMBEDDED = """
select wording, entry from pages
where entry is not null and wording not in (select wording from vectors where model = ?) group by wording
"""
_VECTORS = "select id, vector from pages join vectors using (wording) where model = ?"


def _load(name: str) -> TextEmbedding:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if name not in {model["model"] for model in TextEmbedding.list_supported_models()}:
        # Any sentence-transformers model with an ONNX export. Its width is read from its output.
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=0)
    return TextEmbedding(
        name, cache_dir=os.environ.get("FASTEMBED_CACHE_PATH") or str(state_home() / "models")
    )


class Embedder:
    def __init__(self, name: str) -> None:
        try:
            self.name, self._model = name, _load(name)
        except ImportError:
            raise InputError("Search by meaning needs an extra.", how_to_add("embeddings")) from None
        except Exception as error:  # The hub, the runtime and the tokenizer each have errors of their own.
            fix = "Correct `embeddings` under [memory], or set it to false."
            raise InputError(f"The embedding model '{name}' could not be loaded: {error}", fix) from None
        self._matrices: WeakKeyDictionary[Index, tuple[object, list[str], Any]] = WeakKeyDictionary()

    def _embed(self, texts: list[str]) -> Any:
        import numpy

        vectors = numpy.array(list(self._model.embed(texts, batch_size=16)), dtype=numpy.float32)
        return vectors / numpy.linalg.norm(vectors, axis=1, keepdims=True)

    def _matrix(self, index: Index) -> tuple[list[str], Any]:
        import numpy

        if index not in self._matrices or self._matrices[index][0] != index.version():
            if missing := index.rows(_UNEMBEDDED, self.name):
                vectors = self._embed([Entry.model_validate_json(entry).text for _, entry in missing])
                for (wording, _), vector in zip(missing, vectors, strict=True):
                    index.rows("replace into vectors values (?, ?, ?)", self.name, wording, vector.tobytes())
            rows = index.rows(_VECTORS, self.name)
            flat = numpy.frombuffer(b"".join(row[1] for row in rows), dtype=numpy.float32)
            matrix = flat.reshape(len(rows), -1) if rows else flat
            self._matrices[index] = index.version(), [row[0] for row in rows], matrix
        return self._matrices[index][1:]

    def nearest(self, index: Index, query: str, limit: int) -> dict[str, float]:
        """The cosine of the nearest entries, by id."""
        keys, matrix = self._matrix(index)
        if not keys or not query.strip():
            return {}
        cosines = matrix @ self._embed([query[:2000].encode(errors="replace").decode()])[0]
        return {keys[at]: float(cosines[at]) for at in (-cosines).argsort()[:limit]}


@cache
def embedder(choice: bool | str) -> Embedder | None:
    if not choice or str(choice).lower() == "false":
        return None
    return Embedder(MULTILINGUAL if str(choice).lower() == "true" else str(choice))
