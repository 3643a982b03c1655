"""What a set of headers declares, read from Clang's syntax tree."""

import json
import re
from dataclasses import dataclass
from functools import cache

from toolchain import STOCK, TOOLS, binutil, run

# Stock declares its profiling calls only on request.
PROFILING = "#define DNNL_EXPERIMENTAL_PROFILING\n"
C_HEADERS = PROFILING + "".join(
    f"#include <oneapi/dnnl/{name}.h>\n"
    for name in [
        "dnnl",
        "dnnl_debug",
        "dnnl_graph_ocl",
        "dnnl_ocl",
        "dnnl_threadpool",
        "dnnl_version_hash",
    ]
)
FUNCTIONS = {"FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl"}


def clang(headers, source, *options):
    if "ocl" in source:  # OpenCL's headers lie beside stock's, which must not stand in for ours.
        options = (*options, f"-idirafter{STOCK.include}", "-DCL_TARGET_OPENCL_VERSION=120")
    return run(TOOLS / "clang-22", f"-I{headers.include}", *options, "-", stdin=source)


def syntax_trees(headers, source, language, *options):
    options = ["-skip-function-bodies", "-ast-dump=json", *options]
    options = [word for option in options for word in ("-Xclang", option)]
    dump = clang(headers, source, f"-x{language}", "-fsyntax-only", *options)
    return json.loads("[" + dump.replace("\n}\n{", "},{") + "]")


def children(node, kind):
    return [child for child in node.get("inner", []) if child["kind"] == kind]


@cache
def c_unit(headers):
    return syntax_trees(headers, C_HEADERS, "c")[0]


def c_declarations(headers, kind):
    return [node for node in children(c_unit(headers), kind) if "dnnl_" in node["name"]]


def c_macros(headers):
    """Each macro's name, with an argument if it takes one."""
    definitions = clang(headers, C_HEADERS, "-xc", "-E", "-dM")
    found = re.findall(r"^#define (DNNL_\w+)(\(?)", definitions, re.MULTILINE)
    return [name + ("(3)" if parenthesis else "") for name, parenthesis in found]


def public_members(node, scope):
    """(scope, declaration) for all that a client can name in a namespace or class."""
    access = "private" if node.get("tagUsed") == "class" else "public"
    for child in node.get("inner", []):
        if child["kind"] == "AccessSpecDecl":
            access = child["access"]
        elif access == "public" and "name" in child and not child.get("isImplicit"):
            if "parentDeclContextId" in child:  # A member that is defined outside its class.
                continue
            yield scope, child
            if child["kind"] in {"CXXRecordDecl", "NamespaceDecl"}:
                yield from public_members(child, f"{scope}::{child['name']}")


@cache
def cpp_declarations(headers):
    source = PROFILING + "#include <oneapi/dnnl/dnnl_graph_ocl.hpp>"
    trees = syntax_trees(headers, source, "c++", "-ast-dump-filter=dnnl")
    spaces = [tree for tree in trees if tree.get("name") == "dnnl"]
    return [member for space in spaces for member in public_members(space, "dnnl")]


def cpp_classes(headers):
    return {
        f"{scope}::{node['name']}": node
        for scope, node in cpp_declarations(headers)
        if node["kind"] == "CXXRecordDecl" and node.get("completeDefinition")
    }


@dataclass(frozen=True)
class Call:
    """One way to call a function: one with default arguments has several."""

    scope: str
    name: str
    types: tuple[str, ...]
    form: str  # constructor, static (or free), const or mutating

    def __str__(self):
        return f"{self.scope}::{self.name}({', '.join(self.types)})"


def parameter_types(signature):
    types, depth = [""], 0
    for character in signature[signature.index("(") + 1 : signature.rindex(")")]:
        depth += (character in "<(") - (character in ">)")
        if character == "," and depth == 0:
            types.append("")
        else:
            types[-1] += character
    return tuple(name.strip() for name in types if name)


def form_of(node, signature):
    if node["kind"] == "CXXConstructorDecl":
        return "constructor"
    if node["kind"] == "FunctionDecl" or node.get("storageClass") == "static":
        return "static"
    return "const" if signature.endswith(" const") else "mutating"


@cache
def cpp_calls(headers):
    """Every call to a public function that is not a template."""
    functions = [item for item in cpp_declarations(headers) if item[1]["kind"] in FUNCTIONS]
    # A demangled name spells each parameter's type in full, so it is valid in any scope.
    mangled = "\n".join(node["mangledName"] for _, node in functions)
    signatures = run(binutil("c++filt"), stdin=mangled).splitlines()
    calls = []
    for (scope, node), signature in zip(functions, signatures, strict=True):
        types = parameter_types(signature)
        required = sum("init" not in parameter for parameter in children(node, "ParmVarDecl"))
        for count in range(required, len(types) + 1):
            calls.append(Call(scope, node["name"], types[:count], form_of(node, signature)))
    return calls
