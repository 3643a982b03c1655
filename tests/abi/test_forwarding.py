"""The C++ API makes the same C calls as stock's, for every overload of every operation.

One generated program is built with each set of headers. It replaces the C functions with
recorders, so it also covers operations that the library does not serve.
"""

import re

from declarations import c_declarations, children, cpp_calls, cpp_classes
from toolchain import OURS, STOCK, differences, facts

RECORDED = re.compile(r"primitive_desc_create|_attr_set_|_post_ops_append_")


def recorders():
    for function in c_declarations(STOCK, "FunctionDecl"):
        if RECORDED.search(name := function["name"]):
            types = [node["type"]["qualType"] for node in children(function, "ParmVarDecl")]
            parameters = ", ".join(f"{type_name} p{i}" for i, type_name in enumerate(types))
            arguments = ", ".join(f"p{i}" for i in range(1, len(types)))
            yield f'dnnl_status_t {name}({parameters}) {{ return record("{name}", {arguments}); }}'


def is_descriptor(scope):
    return scope.endswith("::primitive_desc") and scope != "dnnl::primitive_desc"


def call_statements():
    for call in cpp_calls(STOCK):
        if call.scope.startswith("dnnl::graph"):  # Its calls are tested by running them.
            continue
        samples = ", ".join(f"sample<{name}>({i + 1})" for i, name in enumerate(call.types))
        if call.form == "constructor" and is_descriptor(call.scope) and len(call.types) > 1:
            yield f'trace("{call}", [] {{ show(bool({call.scope}({samples}))); }});'
        elif call.form == "mutating" and call.name.startswith(("set_", "append_")):
            yield f'trace("{call}", [] {{ {call.scope}().{call.name}({samples}); }});'


def query_statements():
    queries = [call for call in cpp_calls(STOCK) if call.form == "const" and not call.types]
    for scope in filter(is_descriptor, cpp_classes(STOCK)):
        owners = {scope, "dnnl::primitive_desc_base"}
        names = {call.name for call in queries if call.scope in owners} - {"get_primitive_attr"}
        body = " ".join(f'show("{name}"); show(pd.{name}());' for name in sorted(names))
        yield f'adopt_each_fake<{scope}>("{scope}", [](const {scope}& pd) {{ {body} }});'


def test_overloads_and_queries_reach_the_same_c_calls(tmp_path):
    prologue = "\n".join(['#include "recorder.hpp"', *recorders()])
    statements = [*call_statements(), *query_statements()]
    stock, ours = (facts(side, statements, tmp_path, prologue) for side in (STOCK, OURS))
    assert len(stock) == len(statements) > 300
    assert all("dnnl_" in trace or "get_kind" in trace for trace in stock.values())
    assert differences(stock, ours) == {}
