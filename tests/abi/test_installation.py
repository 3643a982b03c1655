"""What is installed: the library's symbols and needs, its headers, and the ways to find it."""

import re
import shlex
from pathlib import Path

import pytest
from declarations import c_declarations, clang
from toolchain import OURS, OVERRIDABLE_PATH, PROGRAMS, STOCK, TOOLS, binutil, compiler, run

SOURCE_HEADERS = Path(__file__).parents[2] / "include"
HEADERS = sorted(str(path.relative_to(SOURCE_HEADERS)) for path in SOURCE_HEADERS.rglob("*.h*"))
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wundef", "-Werror"]
RUNTIMES = re.compile(r"lib(c|m|pthread|gcc_s|stdc\+\+|gomp)\.so.*|ld-linux.*")


def exports(side):
    return set(
        run(binutil("nm"), "--dynamic", "--defined-only", "--just-symbols", side.library).split()
    )


def test_exports_are_the_declared_functions():
    declared = {function["name"] for function in c_declarations(OURS, "FunctionDecl")}
    assert exports(OURS) == declared | {"dnnl_gemm_bf16bf16f32"}  # As in oneDNN, it has no header.


def test_every_function_that_stock_declares_and_exports_is_exported():
    headers = [
        path for path in (STOCK.include / "oneapi/dnnl").glob("*.h") if "sycl" not in path.name
    ]
    declared = {
        name for path in headers for name in re.findall(r"\b(dnnl_\w+)\(", path.read_text())
    }
    expected = declared & exports(STOCK)
    assert len(expected) > 200
    assert expected - exports(OURS) == set()


def test_library_has_stocks_soname_and_needs_only_runtimes():
    dynamic = run(binutil("readelf"), "--dynamic", OURS.library)
    assert re.findall(r"\(SONAME\).*\[(.*)\]", dynamic) == ["libdnnl.so.3"]
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert needed
    assert [name for name in needed if not RUNTIMES.fullmatch(name)] == []


@pytest.mark.parametrize("header", HEADERS)
def test_header_is_installed_and_compiles_alone(header):
    assert (OURS.include / header).is_file()
    language = ["-xc", "-std=c99"] if header.endswith(".h") else ["-xc++", "-std=c++11"]
    source = f"#include <{header}>\n#include <{header}>\ntypedef int not_empty;\n"
    clang(OURS, source, *language, *WARNINGS, "-fsyntax-only")


@pytest.mark.parametrize("mode", ["-std=c++23", "-fno-exceptions"])
def test_cpp_client_compiles_without_warnings(mode):
    source = PROGRAMS / "convolution.cpp"
    run(*compiler(source), mode, *WARNINGS, f"-I{OURS.include}", "-fsyntax-only", source)


@pytest.mark.parametrize("headers", [STOCK, OURS], ids=lambda side: side.name)
@pytest.mark.parametrize("source", ["convolution.c", "convolution.cpp", "objects.cpp", "graph.cpp"])
def test_program_runs_on_either_library_without_a_rebuild(source, headers, tmp_path):
    program = headers.build(PROGRAMS / source, tmp_path)
    for library in (STOCK, OURS):
        assert library.run(program) == f"{headers.name} headers, {library.name} library\n"


def test_preloading_replaces_stock_in_a_program_with_an_rpath(tmp_path):
    rpath = f"-Wl,--disable-new-dtags,-rpath,{STOCK.library.parent}"
    program = STOCK.build(PROGRAMS / "convolution.c", tmp_path, rpath)
    assert run(program, LD_PRELOAD=OURS.library) == "stock headers, ours library\n"


def test_client_builds_with_cmake(tmp_path):
    settings = [f"-DCMAKE_PREFIX_PATH={OURS.prefix}", f"-DCMAKE_C_COMPILER={TOOLS / 'gcc'}"]
    settings += ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={TOOLS / 'ninja'}"]
    run(TOOLS / "cmake", "-S", PROGRAMS, "-B", tmp_path, *settings, LDFLAGS=OVERRIDABLE_PATH)
    run(TOOLS / "cmake", "--build", tmp_path)
    assert OURS.run(tmp_path / "convolution") == "ours headers, ours library\n"


def test_client_builds_with_pkg_config(tmp_path):
    search = OURS.library.parent / "pkgconfig"
    flags = run(TOOLS / "pkg-config", "--cflags", "--libs", "dnnl", PKG_CONFIG_PATH=search)
    source, program = PROGRAMS / "convolution.c", tmp_path / "convolution"
    run(*compiler(source), *WARNINGS, source, *shlex.split(flags), OVERRIDABLE_PATH, "-o", program)
    assert OURS.run(program) == "ours headers, ours library\n"


def test_no_masked_store_can_fault_past_a_buffer():
    """An extraction to memory touches the lanes that its mask leaves out."""
    code = run(binutil("objdump"), "--disassemble", "--no-show-raw-insn", OURS.library)
    assert not re.findall(r"vextract.*\)\{%k", code)
