"""Opens the cache of a profile's fitted models, under a key made from its takes, its front end and the code."""

import sys
from functools import cache
from pathlib import Path

from rfinput.contracts import ModelCache
from rfinput.io.example_store import Examples, describe_stored_takes
from rfinput.io.model_cache import CACHE_DIRECTORY_NAME, FileModelCache, compute_key
from rfinput.pipeline.factory import PipelineFactory


def open_model_cache(factory: PipelineFactory, examples: Examples) -> ModelCache:
    """`examples` must be those stored with the profile. Without any, the cache stores nothing."""
    if not examples.takes:
        return ModelCache()
    classes = (PipelineFactory, factory.front_end_type, *factory.recognizer_types.values())
    code_keys = list(map(_compute_code_key, sorted({cls.__module__.partition(".")[0] for cls in classes})))
    directory = factory.profile.examples_directory / CACHE_DIRECTORY_NAME
    model_cache = FileModelCache(directory, compute_key(describe_stored_takes(examples), code_keys))
    return model_cache.add_dependencies(factory.front_end_name, factory.profile.values.get("front_end"))


@cache
def _compute_code_key(package_name: str) -> str:
    """Sizes and modification times stand for the contents, because hashing the built-in models would delay a start."""
    path = Path(sys.modules[package_name].__file__ or "")
    paths = sorted(path.parent.rglob("*.*")) if path.stem == "__init__" else [path]
    statuses = [path.stat() for path in paths if path.parent.name != "__pycache__"]
    return compute_key([(status.st_size, status.st_mtime_ns) for status in statuses])
