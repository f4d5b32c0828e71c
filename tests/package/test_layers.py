"""The sources keep the layer rules, and a breach of each rule is found."""

import shutil

import layers
import pytest

PROBE = "src/drivers/vulkan/probe.comp"


@pytest.fixture(scope="module")
def rules():
    return layers.Rules(layers.ROOT)


@pytest.fixture
def tree(tmp_path):
    """A checkout with every folder, and with as few files as keep the rules."""
    for folder in layers.subfolders(layers.ROOT / "src"):
        (tmp_path / "src" / folder).mkdir(parents=True)
    kept = ["drivers/cpu/interop.c", "kernels/operators.h", "kernels/glsl/kernel.glsl"]
    for file in layers.PAGE, PROBE, "src/runtime/device.h", *(f"src/{file}" for file in kept):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(layers.ROOT / file, tmp_path / file)
    assert layers.breaches(tmp_path) == []
    return tmp_path


def test_the_sources_keep_the_rules():
    assert layers.breaches(layers.ROOT) == []


@pytest.mark.parametrize(
    ("file", "text", "breach"),
    [
        ("ops/a.c", '#include "runtime/device.h"', "ops/ may not use runtime/"),
        ("ops/a.c", " # include <runtime/device.h>", "ops/ may not use runtime/"),
        ("ops/a.c", '#include "ops/../runtime/device.h"', "by its path from src/"),
        ("ops/a.c", '#include "door.h"', "by its path from src/"),
        ("check/a.c", '#include "formats/json.h"', "check/ may not use formats/"),
        ("cli/a.c", '#include "server/server.h"', "cli/ may not use server/"),
        ("drivers/cpu/a.c", '#include "runtime/device.h"', "drivers/ may not use runtime/"),
        ("drivers/cpu/interop.c", '#include "ops/door.h"', "drivers/ may not use ops/"),
        ("models/a.c", '#include "core/half.h"', "only the public headers"),
        ("cli/a.c", '#include "runtime/device.h"', "only the public headers"),
        ("drivers/cuda/a.c", '#include "drivers/vulkan/gpu.h"', "only the vulkan driver"),
        ("drivers/cuda/a.c", '#include "treadle/operators.h"', "knows no operators"),
        ("drivers/cuda/a.c", "if (kind == TRD_OP_ROPE)", "knows no operators"),
        ("drivers/cuda/a.c", "const trd_norm_params *p;", "knows no operators"),
        ("drivers/cuda/a.c", 'strstr(name, "attention")', "knows no operators"),
        ("ops/a.c", "if (caps->features & TRD_ON_CUDA)", "which back end"),
        ("ops/a.c", "if (backend->driver == &trd_metal_driver)", "which back end"),
        ("ops/a.c", '#include "kernels/matmul/cuda/tiles.h"', "which back end"),
        ("models/a.c", 'strcmp(info->name, "vulkan:0")', "which back end"),
        ("engine/a.c", '#include "treadle/cuda.h"', "which back end"),
        ("reference/a.c", '#include "core/half.h"', "shares no code"),
        ("reference/a.c", "trd_convert(to, TRD_F32, from, type, 1, NULL);", "shares no code"),
        ("devices/a.c", '#include "reference/reference.h"', "only check/"),
        ("core/a.c", 'printf("%d", n);', "never prints"),
        ("text/a.c", "fputs(text, stderr);", "never prints"),
        ("hub/a.c", "_exit(1);", "never prints"),
        ("engine/a.c", "if (!page) abort ();", "never prints"),
    ],
)
def test_a_breach_is_found(rules, file, text, breach):
    [found] = rules.judge(layers.Line(file, 1, text))
    assert breach in found


def test_comments_and_messages_are_not_code(tree):
    lines = ["// exit(1)", "/* abort()", "*/", 'say("puts(x)");', 'c = \'"\'; say("//"); exit(1);']
    (tree / "src/core/a.c").write_text("\n".join(lines))
    [found] = layers.breaches(tree)
    assert found.startswith("src/core/a.c:5: ")


def test_the_order_is_that_of_the_page(tree):
    (tree / "src/devices/a.c").write_text('#include "runtime/device.h"')
    assert layers.breaches(tree) == []
    page = tree / layers.PAGE
    swapped = {"| `devices/` |": "| `runtime/` |", "| `runtime/` |": "| `devices/` |"}
    lines = page.read_text().splitlines()
    page.write_text("\n".join(swapped.get(line[:14], line[:14]) + line[14:] for line in lines))
    [found] = layers.breaches(tree)
    assert "devices/ may not use runtime/" in found


def test_the_page_names_each_folder_and_no_needless_exception(tree):
    (tree / "src/hub").rename(tree / "src/downloads")
    (tree / PROBE).unlink()
    assert layers.breaches(tree) == [
        f"src/downloads/ is not in {layers.PAGE}",
        f"{layers.PAGE}: there is no src/hub/",
        f"{layers.PAGE}: drivers/vulkan/probe.comp no longer uses kernels/",
    ]
