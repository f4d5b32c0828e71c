"""The enums, structs and functions of the model runner. A test holds each struct to its header."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from enum import IntEnum

from ._abi import Error, each
from ._library import NEW_HANDLE, declare, fallible


class HubParts(IntEnum):
    EMBEDDER = 1
    GENERATOR = 2


class InputKind(IntEnum):
    TEXT = 0
    IDS = 1


Note = CFUNCTYPE(None, c_char_p, c_void_p)
Progress = CFUNCTYPE(c_bool, c_char_p, c_int64, c_int64, c_void_p)
Opener = CFUNCTYPE(c_int, c_char_p, c_void_p, POINTER(Error))


class HubListener(Structure):
    _fields_ = [("note", Note), ("progress", Progress), ("open", Opener), ("context", c_void_p)]


class Input(Structure):
    _fields_ = [("kind", c_int), ("data", c_char_p), ("length", c_size_t)]


class Tokens(Structure):
    _fields_ = [("ids", c_void_p), *each(c_size_t, "count uncut_count")]


class EmbedderDesc(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("precision", c_int),
        ("path", c_char_p),
        ("batch_tokens", c_uint64),
    ]


class EmbedderInfo(Structure):
    _fields_ = [
        ("architecture", c_char_p),
        *each(c_uint64, "dimensions hidden_size max_tokens positions vocabulary batch_tokens"),
        ("precision", c_int),
    ]


class EmbedReport(Structure):
    _fields_ = [*each(c_uint64, "inputs tokens truncated"), ("fault", c_int)]


class EmbedDesc(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("truncate", c_bool),
        *each(c_char_p, "prompt instruction"),
        *each(c_uint64, "dimensions max_tokens"),
    ]


class ConversationDesc(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("add_generation_prompt", c_bool),
        ("messages", c_void_p),
        ("message_count", c_size_t),
        ("variables", c_char_p),
    ]


class GeneratorDesc(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("precision", c_int),
        ("path", c_char_p),
        *each(c_uint64, "context cache_tokens batch_tokens batch_requests"),
        ("cache_type", c_int),
    ]


class GeneratorInfo(Structure):
    _fields_ = [
        ("architecture", c_char_p),
        ("tokenizer", c_void_p),
        *each(c_uint64, "vocabulary positions context cache_tokens batch_tokens batch_requests"),
        *each(c_int, "precision cache_type"),
        ("max_tokens", c_uint64),
        ("top_k", c_int64),
        *each(c_float, "temperature top_p min_p repetition_penalty"),
    ]


class GenerateDesc(Structure):
    _fields_ = [
        ("size", c_uint32),
        *each(c_float, "repetition_penalty temperature top_p min_p"),
        *each(c_bool, "ignore_end_tokens skip_special_tokens continues_prompt"),
        ("top_k", c_int64),
        *each(c_uint64, "seed max_tokens"),
        ("stops", POINTER(c_char_p)),
        ("stop_count", c_size_t),
        ("user", c_void_p),
    ]


class GeneratorEvent(Structure):
    _fields_ = [
        ("next", c_void_p),
        ("request", c_uint64),
        ("user", c_void_p),
        ("token", c_int32),
        ("finish", c_int),
        ("text", c_void_p),
        ("text_length", c_size_t),
        ("error", POINTER(Error)),
        *each(c_uint64, "seed prompt_tokens reused_tokens generated_tokens"),
    ]


_ERROR = POINTER(Error)

hub_open = fallible("python_hub_open", c_char_p, c_int, POINTER(HubListener))

# Those that open are called by the hub, and give their status and error to it.
embedder_desc_init = declare("embedder_desc_init", None, POINTER(EmbedderDesc), c_size_t)
embedder_open = declare("embedder_open", c_int, c_void_p, POINTER(EmbedderDesc), NEW_HANDLE, _ERROR)
embedder_close = declare("embedder_close", None, c_void_p)
embedder_get_info = declare("embedder_get_info", POINTER(EmbedderInfo), c_void_p)
embedder_get_report = declare("embedder_get_report", POINTER(EmbedReport), c_void_p)
embed_desc_init = declare("embed_desc_init", None, POINTER(EmbedDesc), c_size_t)
_EMBED = c_void_p, POINTER(EmbedDesc), POINTER(Input), c_size_t, c_void_p
embed = fallible("embed", *_EMBED)
embed_until = fallible("python_embed_until", *_EMBED, POINTER(c_bool))

chat_open = fallible("chat_open", c_char_p, c_void_p, NEW_HANDLE)
chat_close = declare("chat_close", None, c_void_p)
conversation_desc_init = declare(
    "conversation_desc_init", None, POINTER(ConversationDesc), c_size_t
)
chat_tokenize = fallible(
    "chat_tokenize", c_void_p, c_void_p, POINTER(ConversationDesc), POINTER(Tokens)
)
tokens_free = declare("tokens_free", None, POINTER(Tokens))

generator_desc_init = declare("generator_desc_init", None, POINTER(GeneratorDesc), c_size_t)
generator_open = declare(
    "generator_open", c_int, c_void_p, POINTER(GeneratorDesc), NEW_HANDLE, _ERROR
)
generator_close = declare("generator_close", None, c_void_p)
generator_get_info = declare("generator_get_info", POINTER(GeneratorInfo), c_void_p)
generate_desc_init = declare("generate_desc_init", None, POINTER(GenerateDesc), c_size_t)
generator_submit = fallible(
    "generator_submit", c_void_p, POINTER(GenerateDesc), POINTER(Input), POINTER(c_uint64)
)
generator_cancel = declare("generator_cancel", c_bool, c_void_p, c_uint64)
generator_step = fallible("generator_step", c_void_p, NEW_HANDLE)
