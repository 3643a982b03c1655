# TILEDNN_SANITIZE instruments the library alone. A program that was built without it runs with the
# sanitizer's runtime and this library preloaded.
add_library(tilednn_sanitized INTERFACE)
target_compile_options(tilednn_sanitized INTERFACE -O1 -g1 -fsanitize=${TILEDNN_SANITIZE})
target_link_options(dnnl PUBLIC -fsanitize=${TILEDNN_SANITIZE})

if(TILEDNN_SANITIZE STREQUAL thread)
  set(sanitized f32)  # The f64 code shares out its work in the same way.
elseif(TILEDNN_SANITIZE STREQUAL address)
  set(sanitized f32 f64)
  target_link_options(dnnl PUBLIC -fsanitize=undefined)
  target_compile_options(tilednn_sanitized INTERFACE
    -fno-sanitize-address-use-after-scope --param=asan-instrumentation-with-call-threshold=0)
  # UBSan would make the kernels slow to compile. C callers may pass any enumerator and any
  # alignment. The other checks that are left out find little that AddressSanitizer does not.
  foreach(precision IN LISTS sanitized)
    target_compile_options(tilednn_${precision} PRIVATE
      -fsanitize=undefined,bounds-strict,float-cast-overflow
      -fno-sanitize=alignment,enum,null,object-size,pointer-overflow,vptr)
  endforeach()
else()
  message(FATAL_ERROR "TILEDNN_SANITIZE is '${TILEDNN_SANITIZE}', and must be address or thread")
endif()

# With their own -Os they could not use the precompiled header.
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS "")
foreach(precision IN LISTS sanitized)
  target_link_libraries(tilednn_${precision} PRIVATE tilednn_sanitized)
  target_precompile_headers(tilednn_${precision} PRIVATE
    <algorithm> <cmath> <functional> <map> <memory> <optional> <span> <sstream> <vector>)
  foreach(isa IN LISTS instruction_sets)
    target_link_libraries(tilednn_${precision}_${isa} PRIVATE tilednn_sanitized)
    # Highway would replace its masked loads and stores if it saw the sanitizer.
    target_compile_options(tilednn_${precision}_${isa} PRIVATE
      -U__SANITIZE_ADDRESS__ -U__SANITIZE_THREAD__)
  endforeach()
endforeach()
