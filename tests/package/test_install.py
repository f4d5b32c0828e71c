"""The snippets of docs/install.md, run outside the checkout with a home folder of their own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="it reads ELF")]

ROOT = Path(__file__).parents[2]
SECTIONS = {
    section.split("\n")[0]: dict(re.findall(r"```(\w+)\n(.*?)```", section, re.S))
    for section in (ROOT / "docs/install.md").read_text().split("\n## ")
}
CLASSES = "point 0: 0.665 0.245 0.090\npoint 1: 0.016 0.117 0.867\n"
C_LIBRARY = re.compile(r"lib(c|m|dl|pthread)\.so|ld-linux")
RUNNER_NEEDS = ["libjansson", "libpcre2-8", "libutf8proc"]
# All that CMake reads.
SOURCES = ["CMakeLists.txt", "LICENSE", "cmake", "include", "python", "src"]


@pytest.fixture
def settings(build_folder):
    """The build's CMake variables."""
    return dict(re.findall(r"^(\w+):\w+=(.*)", (build_folder / "CMakeCache.txt").read_text(), re.M))


@pytest.fixture
def shell(tmp_path, settings):
    """Runs a script as on a machine with no GPU, and returns what it printed.

    Builds get the main one's tools, and save time: they neither optimize nor compile CUDA.
    """
    names = "TREADLE_GLSLANG", "TREADLE_VULKAN_INCLUDE"
    quick = {name: settings[name] for name in names} | {"TREADLE_CUDA": "OFF"}
    lines = [f'set({name} "{value}" CACHE STRING "")\n' for name, value in quick.items()]
    (tmp_path / "quick.cmake").write_text("".join(lines))
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": tmp_path,
        "CMAKE_TOOLCHAIN_FILE": tmp_path / "quick.cmake",
        "CMAKE_BUILD_TYPE": "None",
        "CMAKE_GENERATOR": "Ninja",
        "CMAKE_BUILD_PARALLEL_LEVEL": os.environ.get("JOBS", ""),
        "VK_DRIVER_FILES": tmp_path / "none.json",
        "CUDA_VISIBLE_DEVICES": "",
    }

    def run(script, folder=tmp_path, status=0):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        result = subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, **options)
        assert result.returncode == status, result.stdout
        return result.stdout

    return run


@pytest.fixture
def prefix(shell, build_folder, tmp_path):
    """An installed copy, which was first put elsewhere."""
    (tmp_path / "build").symlink_to(build_folder)
    (tmp_path / "first").mkdir()
    assert "cpu" in shell("HOME=$HOME/first\n" + SECTIONS["From source"]["sh"])
    return (tmp_path / "first/.local").rename(tmp_path / ".local")


@pytest.fixture
def app(tmp_path):
    """A folder with the examples' C files."""
    others = shutil.ignore_patterns("CMakeLists.txt")
    return shutil.copytree(ROOT / "examples", tmp_path / "app", ignore=others)


@pytest.fixture
def sources(tmp_path):
    """A copy of the project with no tools or builds in it."""
    (tmp_path / "sources").mkdir()
    subprocess.run(["cp", "-R", *SOURCES, tmp_path / "sources"], cwd=ROOT, check=True)
    return tmp_path / "sources"


def needs(file):
    """The shared libraries that a file names, but for the C library's."""
    printed = subprocess.check_output(["readelf", "--dynamic", file], text=True)
    names = re.findall(r"NEEDED.*\[(.*)\]", printed)
    return sorted(name.split(".so")[0] for name in names if not C_LIBRARY.match(name))


def project(suffix=""):
    """The documented project, with the other examples too. `suffix` ends each target's name."""
    text = SECTIONS["With CMake"]["cmake"]
    for example, layer in [("paged_decode", "treadle"), ("complete", "treadle-model")]:
        text += f"add_executable({example} {example}.c)\n"
        text += f"target_link_libraries({example} PRIVATE treadle::{layer} m)\n"
    return re.sub(r"treadle::[\w-]+", rf"\g<0>{suffix}", text)


def assert_examples_run(shell, folder, tiny):
    assert shell("./classify", folder) == CLASSES
    assert "agrees with dense attention" in shell("./paged_decode", folder)
    assert shell(f"./search '{tiny}' cat dog cat", folder).endswith("best: cat\n")
    assert "can embed but not generate" in shell(f"./complete '{tiny}' a", folder, status=1)


def test_what_is_installed(shell, prefix):
    assert needs(prefix / "lib/libtreadle.so") == []
    assert needs(prefix / "lib/libtreadle-model.so") == sorted(["libtreadle", *RUNNER_NEEDS])
    assert needs(prefix / "bin/treadle") == RUNNER_NEEDS
    for name in "treadle", "treadle-model":
        assert f"soname: [lib{name}.so.0]" in shell(f"readelf --dynamic lib/lib{name}.so", prefix)
        version = shell(f"PKG_CONFIG_PATH=lib/pkgconfig pkg-config --modversion {name}", prefix)
        assert shell("bin/treadle --version", prefix) == f"treadle {version}"
    assert str(ROOT) not in shell("cat lib/cmake/treadle/* lib/pkgconfig/*", prefix)


@pytest.mark.parametrize("suffix", ["", "-static"])
def test_find_package(shell, prefix, app, tiny, suffix):
    (app / "CMakeLists.txt").write_text(project(suffix))
    assert shell(SECTIONS["With CMake"]["sh"], app).endswith(CLASSES)
    assert_examples_run(shell, app / "build", tiny)
    assert needs(app / "build/classify") == ([] if suffix else ["libtreadle"])
    assert ("libtreadle-model" in needs(app / "build/search")) == (not suffix)


def test_pkg_config(shell, prefix, app, tiny):
    assert shell(SECTIONS["With pkg-config"]["sh"], app) == CLASSES
    flags = f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig pkg-config --static --cflags --libs"
    shell(f"rm {prefix}/lib/*.so; cc search.c -o static $({flags} treadle-model)", app)
    for program in "search", "static":
        assert shell(f"./{program} '{tiny}' cat dog cat", app).endswith("best: cat\n")


def test_fetch_content(shell, sources, app, tiny):
    shell("git init -qb main; git add .; git -c user.name=a -c user.email=a commit -qm a", sources)
    fetching = SECTIONS["With FetchContent"]["cmake"]
    (app / "CMakeLists.txt").write_text(re.sub("find_package.*", fetching, project()))
    shell(f"cmake -B build -DTREADLE_URL={sources}; cmake --build build", app)
    assert_examples_run(shell, app / "build", tiny)
    shell("cmake --install build --prefix unused; test ! -e unused", app)

    # That build has no CUDA. Configured as a project of its own, it shows what CPack then says.
    refusal = shell("cmake -B build -DTREADLE_TESTS=OFF; cd build; cpack", sources, status=1)
    assert re.search(r"must have every tier.*\sCUDA", refusal, re.S)


def test_the_kernels_alone(shell, sources, app, tmp_path):
    shell("export PKG_CONFIG=false\n" + SECTIONS["The kernels alone"]["sh"], sources)
    headers_read = shell("ninja -C build/kernels -t deps", sources)
    assert "treadle/launch.h" in headers_read
    assert not re.search(r"/(jansson|pcre2|utf8proc|curl|microhttpd|cmocka)\.h", headers_read)

    installed = {header.name for header in tmp_path.glob(".local/include/treadle/*.h")}
    for header in ROOT.glob("include/treadle/*.h"):
        assert (header.name in installed) == ("libtreadle-model" not in header.read_text())

    text = SECTIONS["With CMake"]["cmake"]
    (app / "CMakeLists.txt").write_text(text)
    assert "without the component model" in shell(SECTIONS["With CMake"]["sh"], app, status=1)
    (app / "CMakeLists.txt").write_text(re.sub(" COMPONENTS model|.*search.*", "", text))
    assert shell(SECTIONS["With CMake"]["sh"], app).endswith(CLASSES)


def test_packages(shell, build_folder, tiny, tmp_path):
    configuration = build_folder / "CPackConfig.cmake"
    if re.search('CPACK_TREADLE_LEFT_OUT "[^"]', configuration.read_text()):
        assert "CI" not in os.environ
        pytest.skip("this build left out a tier")
    (tmp_path / "build").mkdir()
    shutil.copy(configuration, tmp_path / "build")
    shell(SECTIONS["Packages"]["sh"])

    def assert_runs(program):
        assert " 0 failed" in shell(f"{program} check --quick norm")
        assert '"embedding"' in shell(f"{program} embed -m '{tiny}' cat")

    shell("mkdir tar; tar -xf build/packages/treadle-*.tar.gz -C tar --strip-components=1")
    assert_runs("tar/bin/treadle")
    for file in "bin/treadle", "lib/libtreadle-model.so":
        found = dict(re.findall(r"(\S+)\.so\S* => (\S+)", shell(f"ldd tar/{file}")))
        assert all(found[name].startswith(f"{tmp_path}/tar/") for name in RUNNER_NEEDS)

    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("the tarball runs, but a .deb needs dpkg-dev")
    package = "./build/packages/treadle_*.deb"
    shell(f"apt-get install --simulate --no-install-recommends {package}; dpkg -x {package} deb")
    assert_runs("deb/usr/bin/treadle")
    depends = re.findall(r"lib[\w-]+", shell(f"dpkg --field {package} Depends"))
    assert len(depends) == 4 and all(map(str.startswith, depends, ["libc6", *RUNNER_NEEDS]))
    assert not (tmp_path / "deb/usr/lib/treadle").exists()
