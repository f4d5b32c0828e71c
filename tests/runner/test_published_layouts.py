"""Small random models in folders with the files and fields of Qwen3-Embedding and of BGE."""

import json
from pathlib import Path

import pytest
from checkpoints import (
    END_OF_TEXT,
    TEXTS,
    assert_rows_match,
    embed,
    make_bert,
    make_qwen3,
    write_json,
    write_modules,
)
from sentence_transformers import SentenceTransformer
from tokenizers import processors
from transformers import BertTokenizer, Qwen2Tokenizer

CORPUS = (Path(__file__).parents[1] / "text/corpus.txt").read_text(encoding="utf-8").splitlines()
TASK = "Given a web search query, retrieve relevant passages that answer the query"

# As transformers 4.51 writes it, with the 0.6B model's values but for the first four.
QWEN3_CONFIG = {
    "vocab_size": 800,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "architectures": ["Qwen3ForCausalLM"],
    "attention_bias": False,
    "attention_dropout": 0.0,
    "bos_token_id": 151643,
    "eos_token_id": 151643,
    "head_dim": 128,
    "hidden_act": "silu",
    "initializer_range": 0.02,
    "max_position_embeddings": 32768,
    "max_window_layers": 28,
    "model_type": "qwen3",
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "rms_norm_eps": 1e-06,
    "rope_scaling": None,
    "rope_theta": 1000000,
    "sliding_window": None,
    "tie_word_embeddings": True,
    "torch_dtype": "bfloat16",
    "transformers_version": "4.51.3",
    "use_cache": True,
    "use_sliding_window": False,
}


def pooling_flags(*names, chosen):
    return {f"pooling_mode_{name}": name == chosen for name in names}


def write_qwen_tokenizer(folder):
    tokenizer = Qwen2Tokenizer().train_new_from_iterator(CORPUS, 700, show_progress=False)
    backend = tokenizer.backend_tokenizer
    backend.add_special_tokens(["<|im_end|>"])
    frame = processors.TemplateProcessing(
        single=f"$A {END_OF_TEXT}",
        pair=f"$A $B {END_OF_TEXT}",
        special_tokens=[(END_OF_TEXT, backend.token_to_id(END_OF_TEXT))],
    )
    backend.post_processor = processors.Sequence([processors.ByteLevel(trim_offsets=False), frame])
    backend.save(str(folder / "tokenizer.json"))
    assert json.loads(backend.to_str())["model"]["continuing_subword_prefix"] == ""
    settings = {
        "add_bos_token": False,
        "add_prefix_space": False,
        "bos_token": None,
        "eos_token": "<|im_end|>",
        "errors": "replace",
        "model_max_length": 131072,
        "pad_token": END_OF_TEXT,
        "split_special_tokens": False,
        "tokenizer_class": "Qwen2Tokenizer",
        "unk_token": None,
    }
    write_json(folder / "tokenizer_config.json", settings)


@pytest.fixture(scope="module")
def qwen3(tmp_path_factory):
    folder = tmp_path_factory.mktemp("qwen3")
    sizes = {key: value for key, value in QWEN3_CONFIG.items() if "size" in key or "head" in key}
    make_qwen3(folder, dtype="bf16", **sizes)
    write_json(folder / "config.json", QWEN3_CONFIG)
    write_qwen_tokenizer(folder)
    modes = ["cls_token", "mean_tokens", "max_tokens", "weightedmean_tokens", "lasttoken"]
    pooling = {**pooling_flags(*modes, chosen="lasttoken"), "include_prompt": True}
    write_modules(folder, pooling, normalize=True)
    settings = {
        "prompts": {"query": f"Instruct: {TASK}\nQuery:", "document": ""},
        "default_prompt_name": None,
        "similarity_fn_name": "cosine",
    }
    write_json(folder / "config_sentence_transformers.json", settings)
    return folder


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ([], {}),
        (["--prompt", "document"], {}),
        (["--prompt", "query"], {"prompt_name": "query"}),
        (["--instruction", TASK], {"prompt_name": "query"}),
        (["--dimensions", "32"], {"truncate_dim": 32, "normalize_embeddings": True}),
    ],
)
def test_qwen3(treadle, qwen3, options, keywords):
    texts = TEXTS + CORPUS[::4]
    model = SentenceTransformer(str(qwen3), device="cpu", model_kwargs={"dtype": "float32"})
    actual = embed(treadle, qwen3, texts, "--device", "cpu", *options)
    assert_rows_match(actual, model.encode(texts, **keywords))


def test_qwen3s_limit_is_its_positions(treadle, qwen3):
    result = treadle("embed", "--device", "cpu", "-m", qwen3, "1" * 32768, check=False)
    assert result.returncode == 1 and "32769 tokens, but the limit is 32768" in result.stderr


def test_bge(treadle, tmp_path):
    make_bert(tmp_path, position_embedding_type="absolute", id2label={0: "LABEL_0"})
    vocabulary = BertTokenizer.from_pretrained(tmp_path).get_vocab()
    BertTokenizer(vocab=vocabulary, do_lower_case=True).save_pretrained(tmp_path)
    modes = ["cls_token", "mean_tokens", "max_tokens", "mean_sqrt_len_tokens"]
    write_modules(tmp_path, pooling_flags(*modes, chosen="cls_token"), normalize=True)
    settings = {"max_seq_length": 150, "do_lower_case": True}
    write_json(tmp_path / "sentence_bert_config.json", settings)
    versions = {"__version__": {"sentence_transformers": "2.2.2"}}
    write_json(tmp_path / "config_sentence_transformers.json", versions)
    expected = SentenceTransformer(str(tmp_path), device="cpu").encode(TEXTS)
    assert_rows_match(embed(treadle, tmp_path, TEXTS, "--device", "cpu"), expected)
