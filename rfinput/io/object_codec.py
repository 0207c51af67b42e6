"""Encodes fitted models with MessagePack. Unlike pickle, decoding creates only the classes that the caller lists."""

from collections.abc import Collection
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import msgpack
import numpy as np

# A map with this key holds a type's name and state. Names that users choose are strings, so none can collide with it.
_TYPE_KEY = None
_CONTAINER_TYPES = (tuple, frozenset)


def encode_object(value: object, types: Collection[type]) -> bytes:
    """`value` may contain scalars, strings, lists, tuples, frozensets, dicts, arrays and instances of `types`."""

    def encode_instance(instance: Any) -> object:
        if isinstance(instance, np.generic):
            return instance.item()
        if type(instance) not in (np.ndarray, *_CONTAINER_TYPES, *types):
            raise TypeError(f"{type(instance).__qualname__} is not among the types that may be stored")
        return {_TYPE_KEY: [type(instance).__qualname__, _get_state(instance)]}

    return bytes(msgpack.packb(value, default=encode_instance, strict_types=True))


def decode_object(content: bytes | memoryview, types: Collection[type]) -> Any:
    """Arrays are read-only. Raise KeyError for a class that is not in `types`."""
    types_by_name = {cls.__qualname__: cls for cls in (np.ndarray, *_CONTAINER_TYPES, *types)}

    def decode_instance(values: dict[Any, Any]) -> object:
        if _TYPE_KEY not in values:
            return values
        name, state = values[_TYPE_KEY]
        return _create_instance(types_by_name[name], state)

    return msgpack.unpackb(content, object_hook=decode_instance, strict_map_key=False)


def _get_state(instance: Any) -> object:
    if isinstance(instance, np.ndarray):
        return [instance.dtype.str, list(instance.shape), instance.tobytes()]
    if isinstance(instance, Enum):
        return instance.name
    if isinstance(instance, _CONTAINER_TYPES):
        return list(instance)
    if is_dataclass(instance):
        return {field.name: getattr(instance, field.name) for field in fields(instance)}
    return vars(instance)


def _create_instance(cls: Any, state: Any) -> object:
    if cls is np.ndarray:
        dtype, shape, content = state
        return np.frombuffer(content, dtype).reshape(shape)
    if issubclass(cls, Enum):
        return cls[state]
    if issubclass(cls, _CONTAINER_TYPES):
        return cls(state) if cls in _CONTAINER_TYPES else cls(*state)
    instance = object.__new__(cls)
    for name, value in state.items():
        object.__setattr__(instance, name, value)
    return instance
