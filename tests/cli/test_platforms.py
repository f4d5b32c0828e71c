"""What a Mac needs, as far as Linux can show it: a driver like MoltenVK, and Homebrew."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_a_portability_driver_is_found(treadle, tmp_path):
    if "VK_DRIVER_FILES" not in os.environ:
        pytest.skip("no Vulkan driver is named")
    original = Path(os.environ["VK_DRIVER_FILES"])
    manifest = json.loads(original.read_text())
    driver = manifest["ICD"]
    if "/" in driver["library_path"]:
        driver["library_path"] = str(original.parent / driver["library_path"])
    driver["is_portability_driver"] = True  # so the loader shows it only to those who ask
    copy = tmp_path / "driver.json"
    copy.write_text(json.dumps({**manifest, "file_format_version": "1.0.1"}))
    assert "vulkan:0" in treadle("devices", env={"VK_DRIVER_FILES": copy}).stdout


def test_the_setup_installs_with_homebrew_where_there_is_no_apt(tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("bash", "dirname", "cc", "as"):
        (tools / name).symlink_to(shutil.which(name))
    (tools / "brew").write_text(
        f'#!/bin/sh\n[ "$1" = --prefix ] || echo "$@" >"{tmp_path}/asked"\n'
    )
    (tools / "brew").chmod(0o755)
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(ROOT / "scripts/setup", tmp_path / "scripts")

    subprocess.run([script, "build"], env={"PATH": str(tools)}, check=True)
    verb, *formulas = (tmp_path / "asked").read_text().split()
    assert verb == "install"
    assert set(formulas) - {"vulkan-headers"} == {
        *("cmake", "ninja", "pkgconf", "glslang"),
        *("jansson", "pcre2", "utf8proc", "curl", "libmicrohttpd", "cmocka"),
    }


def test_a_checks_report_names_all_that_it_depends_on(treadle):
    arguments = ("check", "norm", "--quick", "--seed", 7, "--device", "cpu", "--json")
    report = json.loads(treadle(*arguments).stdout)
    device = json.loads(treadle("devices", "--json", "--device", "cpu").stdout)[0]
    assert report["treadle"] in treadle("--version").stdout
    assert report["system"].endswith(os.uname().machine)
    assert (report["quick"], report["seed"], report["failed"]) == (True, 7, 0)
    assert (report["description"], report["driver"]) == (device["description"], device["driver"])
    assert report["passed"] + report["skipped"] == len(report["variants"])
