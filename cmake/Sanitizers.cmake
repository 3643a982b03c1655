# AddressSanitizer for the library, and UBSan for all of it but the kernels, which it would make
# slow to compile. Programs that link the library get only the runtimes.
target_link_options(dnnl PUBLIC -fsanitize=address,undefined)
target_compile_options(tilednn_private INTERFACE -O1 -g1 -DNDEBUG -fsanitize=address
  -fno-sanitize-address-use-after-scope --param=asan-instrumentation-with-call-threshold=0)

foreach(precision IN ITEMS f32 f64)
  # C callers may pass any enumerator and any alignment. The other checks that are left out find
  # little that AddressSanitizer does not.
  target_compile_options(tilednn_${precision} PRIVATE
    -fsanitize=undefined,bounds-strict,float-cast-overflow
    -fno-sanitize=alignment,enum,null,object-size,pointer-overflow,vptr)
  target_precompile_headers(tilednn_${precision} PRIVATE
    <algorithm> <cmath> <functional> <map> <memory> <optional> <span> <sstream> <vector>)
  # Highway would replace its masked loads and stores if it saw the sanitizer.
  foreach(isa IN LISTS instruction_sets)
    target_compile_options(tilednn_${precision}_${isa} PRIVATE -U__SANITIZE_ADDRESS__)
  endforeach()
endforeach()
