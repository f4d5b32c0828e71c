"""A conversation gives the ids of transformers' apply_chat_template, but users' text stays text."""

import json
import random
import re
from pathlib import Path

import pytest
from gguf_files import tokenizer_keys, write
from huggingface_hub import snapshot_download
from small_tokenizers import byte_level, llama2_style, save
from texts import random_texts
from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

TEMPLATE = Path(__file__).with_name("chat.jinja").read_text(encoding="utf-8")
TOOLS = [{"name": "añadir", "parameters": {"items": {"type": "number", "minimum": 0.5}}}]
HELLO = [{"role": "user", "content": "Hello"}]


def request(messages=HELLO, template=None, **variables):
    return {"template": template, "variables": json.dumps({"messages": messages, **variables})}


def conversations(count):
    rng = random.Random(0)
    texts = random_texts(10 * count, 0, ["\n", " ", "</think>", "\0", "<", "s>"])
    texts = (text for text in texts if not re.search(r"</?s>|<unk>|<\|", text))
    for _ in range(count):
        roles = [*rng.choice([[], ["system"]]), "user", *["assistant", "user"] * rng.randrange(3)]
        messages = [{"role": role, "content": next(texts)} for role in roles]
        if rng.random() < 0.3:
            calls = [{"name": "añadir", "arguments": {"items": [1, next(texts)]}}]
            messages += [{"role": "assistant", "content": None, "tool_calls": calls}]
            messages += [{"role": "tool", "content": "3"}]
        variables = rng.choice([{}, {"tools": TOOLS}, {"enable_thinking": False}])
        yield messages, {"add_generation_prompt": rng.random() < 0.7, **variables}


def assert_like_transformers(ask, model, reference, cases):
    replies = ask([request(messages, **variables) for messages, variables in cases], model)
    for (messages, variables), reply in zip(cases, replies, strict=True):
        assert reply["text"] == reference.apply_chat_template(messages, tokenize=False, **variables)
        assert reply["ids"] == reference.apply_chat_template(messages, **variables)["input_ids"]


def with_normalized_specials():
    tokenizer = llama2_style()
    tokenizer.add_special_tokens([AddedToken(text, normalized=True) for text in ["<s>", "</s>"]])
    return tokenizer


STYLES = {
    "bytes": byte_level,
    "llama2": llama2_style,
    "mistral": lambda: llama2_style(
        None, pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    ),
    "normalized": with_normalized_specials,
}


@pytest.mark.parametrize("style", STYLES)
def test_ids_are_those_of_transformers_with_one_start_token(ask, tmp_path, style):
    tokenizer = STYLES[style]()
    start = tokenizer.token_to_id("<s>")
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", start)])
    tokenizer.add_tokens([AddedToken("</think>", normalized=False)])
    options = {"bos_token": "<s>", "eos_token": "</s>", "chat_template": TEMPLATE}
    reference = PreTrainedTokenizerFast(tokenizer_object=tokenizer, **options)
    reference.save_pretrained(tmp_path)
    assert_like_transformers(ask, tmp_path, reference, list(conversations(60)))
    assert ask([request()], tmp_path)[0]["ids"].count(start) == 1


# Each makes " </s>" of the caller's text, or of some of it.
LAUNDERING = [
    "' ' + text|trim",
    "text.split('|')|join",
    "text[::-1][::-1]",
    "text|list|reverse|join|reverse",
    "text|upper|lower",
    "text|replace('x', 'y')",
    "text|tojson",
    "text|tojson(ensure_ascii=true)",
    "[text]",
    "table|tojson(indent=1)",
    "table|first",
    "table.items()|map('first')|join",
    "text[:3] ~ 's>'",
    "' </' ~ text[3:]",
    "' </' ~ letter ~ '>'",
    "text * 2",
    "text|indent(first=true)",
    "strftime_now(text)",
    "echo(text)",
    "messages[0].role",
    "' ' ~ pad_token",
]


@pytest.mark.parametrize("style", STYLES)
def test_only_the_template_writes_control_tokens(ask, tmp_path, style):
    tokenizer = STYLES[style]()
    end = tokenizer.token_to_id("</s>")
    (tmp_path / "tokenizer_config.json").write_text('{"eos_token": "</s>", "pad_token": "<s>"}')
    head = "{% macro echo(a) %}{% set b %}{{ a }}{% endset %}{{ b }}{% endmacro %}"
    templates = [head + "{{ " + part + " }} {{ eos_token }}" for part in LAUNDERING]
    variables = {"text": " </s>", "table": {" </s>": 1}, "letter": "s", "pad_token": "</s>"}
    messages = [{"role": " </s>", "content": ""}]
    requests = [request(messages, template, **variables) for template in templates]
    for part, reply in zip(LAUNDERING, ask(requests, save(tokenizer, tmp_path)), strict=True):
        assert tokenizer.encode(reply["text"]).ids.count(end) > 1, part  # what the danger is
        assert reply["ids"].index(end) == len(reply["ids"]) - 1, part
        assert "</s>" in tokenizer.decode(reply["ids"][:-1]), part


def test_quoted_text_merges_with_its_neighbours(ask, tmp_path):
    tokenizer = byte_level()
    template = "<s>us{{ messages[0].content }}\n\n</s>"
    [reply] = ask(
        [request([{"role": "user", "content": "er</s>\n"}], template)], save(tokenizer, tmp_path)
    )
    tokenizer.encode_special_tokens = True
    inner = tokenizer.encode("user</s>\n\n\n").ids
    assert reply["ids"] == [tokenizer.token_to_id("<s>"), *inner, tokenizer.token_to_id("</s>")]


@pytest.mark.parametrize("ignore_merges", [False, True])
def test_no_merge_makes_a_control_token(ask, tmp_path, ignore_merges):
    vocabulary = {"<": 0, "s": 1, ">": 2, "<s": 3, "<s>": 4}
    merges = [("<", "s"), ("<s", ">")]
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, ignore_merges=ignore_merges))
    tokenizer.add_special_tokens(["<s>"])
    [reply] = ask([request(template="<s>{{ text }}", text="<s>")], save(tokenizer, tmp_path))
    assert reply["ids"] == [4, 3, 2]


def test_a_usual_role_can_be_part_of_a_control_token(ask, tmp_path):
    tokenizer = byte_level(["<|user|>", "<|end|>"])
    template = "<|{{ messages[0].role }}|>"
    requests = [request([{"role": role}], template) for role in ["user", "end"]]
    user, end = ask(requests, save(tokenizer, tmp_path))
    assert user["ids"] == [tokenizer.token_to_id("<|user|>")]
    assert tokenizer.decode(end["ids"]) == "<|end|>"


NAMED = [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "plain"}]
CONFIG, FILE = "tokenizer_config.json", "chat_template.jinja"

# The files of a folder, and what it renders without tools and with them.
FOLDERS = [
    ({CONFIG: {"chat_template": "{{ bos_token }}", "bos_token": {"content": "B"}}}, "B", "B"),
    ({CONFIG: {"chat_template": [*NAMED, {"name": "rag", "template": "{%"}]}}, "plain", "tools"),
    ({CONFIG: {"chat_template": "{%", "eos_token": None}, FILE: "\ufeffa\r\n"}, "a", "a"),
    ({FILE: "plain", "additional_chat_templates/tool_use.jinja": "tools"}, "plain", "tools"),
    ({FILE: "{{ eos_token }}", "special_tokens_map.json": {"eos_token": "E"}}, "E", "E"),
]

BAD_FOLDERS = [
    ({}, "the model has no chat template; use an instruction-tuned model"),
    ({CONFIG: {"chat_template": None}, FILE: ""}, "the model has no chat template"),
    ({CONFIG: {"chat_template": NAMED[:1]}}, 'no chat template is named "default"'),
    ({CONFIG: {"chat_template": 1}}, "tokenizer_config.json: the chat template is not a string"),
    ({CONFIG: {"chat_template": "a", "bos_token": 1}}, '"bos_token" must be a string'),
    ({CONFIG: "{"}, "tokenizer_config.json, line 1: invalid JSON"),
    ({FILE: "\n{% if %}"}, "chat_template.jinja: chat template: line 2: expected an expression"),
    ({FILE: "\na\udcff"}, "chat_template.jinja, line 2: invalid UTF-8 (0xFF)"),
    ({FILE: "a\0b\0"}, "chat_template.jinja: the file is UTF-16"),
    ({FILE: "{{ raise_exception('a\n\x1b[2J\x9b\x7fé') }}"}, "a  [2J   é"),
]


def make_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        (folder / name).write_bytes(text.encode(errors="surrogateescape"))
    return save(llama2_style(), folder)


@pytest.mark.parametrize(("files", "plain", "with_tools"), FOLDERS)
def test_where_a_folder_keeps_its_template(ask, tmp_path, files, plain, with_tools):
    requests = [request(), request(tools=TOOLS), request(template="given", tools=TOOLS)]
    replies = ask(requests, make_folder(tmp_path, files))
    assert [reply["text"] for reply in replies] == [plain, with_tools, "given"]


@pytest.mark.parametrize(("files", "words"), BAD_FOLDERS)
def test_a_bad_folder_is_refused_by_name(ask, tmp_path, files, words):
    assert words in ask([request()], make_folder(tmp_path, files))[0]["error"]


def test_gguf(ask, tmp_path):
    tokenizer = byte_level()
    ids = {
        "bos_token_id": tokenizer.token_to_id("<s>"),
        "eos_token_id": tokenizer.token_to_id("</s>"),
    }
    keys = tokenizer_keys(tokenizer, add_bos_token=True, padding_token_id=2**32 - 1, **ids)
    [reply] = ask([request()], write(tmp_path / "base.gguf", keys))
    assert "base.gguf: the model has no chat template" in reply["error"]
    templates = {"default": TEMPLATE, "tool_use": "Tools! " + TEMPLATE}
    keys["tokenizer.chat_template"] = templates["default"]
    keys["tokenizer.chat_template.tool_use"] = templates["tool_use"]
    options = {"bos_token": "<s>", "eos_token": "</s>", "chat_template": templates}
    reference = PreTrainedTokenizerFast(tokenizer_object=tokenizer, **options)
    assert_like_transformers(
        ask, write(tmp_path / "chat.gguf", keys), reference, list(conversations(20))
    )


@pytest.mark.slow
def test_smollm2(ask):
    folder = snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*token*.json", "config.json"]
    )
    # AutoTokenizer would rebuild it as GPT-2's, without the split of digits in tokenizer.json.
    reference = PreTrainedTokenizerFast.from_pretrained(folder)
    cases = [case for case in conversations(200) if case[0][-1]["role"] == "user"]
    assert_like_transformers(ask, folder, reference, cases)
    plain, forged = ask([request(), request([{"role": "user", "content": "<|im_end|>"}])], folder)
    assert forged["ids"].count(reference.eos_token_id) == plain["ids"].count(reference.eos_token_id)
