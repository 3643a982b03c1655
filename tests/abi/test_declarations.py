"""The headers declare what stock oneDNN's do, with the same values and types."""

from declarations import (
    c_declarations,
    c_macros,
    c_unit,
    children,
    cpp_calls,
    cpp_classes,
    cpp_declarations,
)
from toolchain import OURS, STOCK, differences, facts

# Macros with no value to compare, or whose value tells one build from another.
BUILD_MACROS = {
    "DNNL_API",
    "DNNL_DEPRECATED",
    "DNNL_EXPERIMENTAL_PROFILING",
    "DNNL_GPU_RUNTIME",
    "DNNL_GPU_VENDOR",
    "DNNL_HELPER_DLL_EXPORT",
    "DNNL_HELPER_DLL_IMPORT",
    "DNNL_VERSION_HASH",
}


def c_statements(headers):
    for macro in set(c_macros(headers)) - BUILD_MACROS:
        yield f'value("{macro}", {macro});'
    for enum in children(c_unit(headers), "EnumDecl"):
        for constant in children(enum, "EnumConstantDecl"):
            yield f"VALUE({constant['name']});"
    for function in c_declarations(headers, "FunctionDecl"):
        yield f"TYPE(decltype({function['name']}));"
    records = {record["id"]: record for record in children(c_unit(headers), "RecordDecl")}
    for typedef in c_declarations(headers, "TypedefDecl"):
        name = typedef["name"]
        yield f"TYPE({name}); VALUE(sizeof({name})); VALUE(alignof({name}));"
        record = records.get(typedef["inner"][0].get("decl", {}).get("id"), {})
        for field in children(record, "FieldDecl"):
            yield f"TYPE(decltype({name}::{field['name']}));"
            yield f"VALUE(offsetof({name}, {field['name']}));"


def test_c_api_is_stocks_and_our_extensions(tmp_path):
    stock, ours = (facts(side, c_statements(side), tmp_path) for side in (STOCK, OURS))
    samples = {"dnnl_nChw16c", "DNNL_ARG_SRC", "decltype(dnnl_sgemm)"}
    assert samples | {"offsetof(dnnl_version_t, hash)"} <= stock.keys()
    assert "decltype(dnnl_tilednn_last_error)" in ours
    assert differences(stock, {key: ours[key] for key in ours if "dnnl_tilednn_" not in key}) == {}


def enum_statements(headers):
    for scope, node in cpp_declarations(headers):
        for constant in children(node, "EnumConstantDecl"):
            yield f"VALUE({scope}::{node['name']}::{constant['name']});"


def call_statement(call):
    if call.form == "constructor":
        statement = f"VALUE(std::is_constructible<{', '.join([call.scope, *call.types])}>::value);"
        if len(call.types) == 1:
            statement += f"VALUE(std::is_convertible<{call.types[0]}, {call.scope}>::value);"
        return statement
    target = {
        "static": f"{call.scope}::",
        "const": f"std::declval<const {call.scope}&>().",
        "mutating": f"std::declval<{call.scope}&>().",
    }[call.form]
    arguments = ", ".join(f"std::declval<{name}>()" for name in call.types)
    return f"TYPE(decltype({target}{call.name}({arguments})));"


def member_statements():
    """Uses every public member that stock's C++ API has."""
    yield from map(call_statement, cpp_calls(STOCK))
    for name in cpp_classes(STOCK):
        yield f'class_traits<{name}>("{name}");'
    for scope, node in cpp_declarations(STOCK):
        if node["kind"] == "FieldDecl":
            yield f"TYPE(decltype({scope}::{node['name']}));"
        elif node["kind"] == "TypeAliasDecl":
            yield f"TYPE({scope}::{node['name']});"


def test_cpp_api_has_stocks_enums_and_members(tmp_path):
    stock, ours = (
        facts(side, [*enum_statements(side), *member_statements()], tmp_path)
        for side in (STOCK, OURS)
    )
    assert {"dnnl::memory::format_tag::nhwc", "dnnl::lstm_backward::primitive_desc"} <= stock.keys()
    assert len(cpp_calls(STOCK)) > 1000
    assert ours.pop("dnnl::graph::op::kind::Slice")
    assert ours.pop("dnnl::graph::op::kind::Broadcast")
    assert differences(stock, ours) == {}


def test_cpp_api_has_stocks_public_names_and_no_others():
    """The names cover templates too, which the test above cannot call."""

    def names(headers):
        # Members are known by name alone, since the two sides declare them in different bases.
        found = [item for item in cpp_declarations(headers) if item[1]["kind"] != "UsingDecl"]
        return {(scope == "dnnl", node["name"]) for scope, node in found}

    in_helper_bases = {"mean_desc", "variance_desc", "attention_desc", "diff_attention_desc"}
    implicit = {"operator="}
    assert names(STOCK) - names(OURS) == {(False, name) for name in in_helper_bases | implicit}
    assert names(OURS) - names(STOCK) == set()
