"""The installed libraries, as a C programmer meets them."""

import os
import subprocess

import pytest

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(pullarm REQUIRED)
foreach(library pullarm pullarm-static pullarm-core pullarm-core-static)
  add_executable(${library}-user ${EXAMPLE})
  target_link_libraries(${library}-user pullarm::${library})
endforeach()
"""


def output(*command, **environment):
    return subprocess.check_output(command, text=True, env=os.environ | environment)


@pytest.fixture
def example(request):
    return request.config.rootpath / "examples" / "choose_and_learn.c"


def assert_learns(program, **environment):
    assert int(output(program, **environment).split("%")[0]) > 85


@pytest.mark.parametrize("name", ["pullarm.so", "pullarm.a", "pullarm-core.so", "pullarm-core.a"])
def test_only_our_prefix_is_exported(prefix, name):
    (library,) = prefix.glob(f"lib*/lib{name}")
    lines = output(
        "nm", "--defined-only", "-D" if name.endswith("so") else "-g", library
    ).splitlines()
    names = [line.split()[2] for line in lines if len(line.split()) == 3]
    assert "pullarm_policy_choose" in names
    assert [name for name in names if not name.startswith("pullarm_")] == []


def test_pkg_config_links_the_core_alone(prefix, example, tmp_path):
    (folder,) = prefix.glob("lib*/pkgconfig")
    flags = output("pkg-config", "--cflags", "--libs", "pullarm-core", PKG_CONFIG_PATH=str(folder))
    output("cc", example, "-o", tmp_path / "user", *flags.split())
    assert_learns(tmp_path / "user", LD_LIBRARY_PATH=str(folder.parent))
    needed = output("ldd", folder.parent / "libpullarm-core.so")
    assert "curl" not in needed
    assert "archive" not in needed


@pytest.mark.parametrize(
    ("library", "needs"), [("pullarm-core", {"utf8proc"}), ("pullarm", {"utf8proc", "nettle"})]
)
def test_pkg_config_names_what_a_static_library_needs(prefix, library, needs):
    (folder,) = prefix.glob("lib*/pkgconfig")
    flags = output("pkg-config", "--static", "--libs", library, PKG_CONFIG_PATH=str(folder))
    assert {f"-l{name}" for name in needs} <= set(flags.split())


def test_cmake_finds_all_four_libraries(prefix, example, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DEXAMPLE={example}", "-GNinja"]
    output("cmake", "-S", tmp_path, "-B", tmp_path, *options)
    output("cmake", "--build", tmp_path)
    for library in ["pullarm", "pullarm-static", "pullarm-core", "pullarm-core-static"]:
        assert_learns(tmp_path / f"{library}-user")
