# The native half of the Python package: target `tilednn_python`, install component `python`.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NB_DOMAIN tilednn NB_SUPPRESS_WARNINGS NOMINSIZE ${native_sources})
target_link_libraries(_native PRIVATE tilednn_static OpenMP::OpenMP_CXX)
# The process may hold stock oneDNN too: neither may bind to the other's functions.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

add_subdirectory(tilednn/bench)

add_custom_target(tilednn_python DEPENDS _native dnnl tilednn_bench_loops)
install(TARGETS _native DESTINATION tilednn COMPONENT python EXCLUDE_FROM_ALL)
# A wheel holds no symbolic links, so the file itself takes the soname.
install(PROGRAMS $<TARGET_FILE:dnnl> RENAME $<TARGET_SONAME_FILE_NAME:dnnl>
  DESTINATION tilednn/lib COMPONENT python EXCLUDE_FROM_ALL)
