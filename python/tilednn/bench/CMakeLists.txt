# The timing loops of tilednn-bench. They link neither library: both are loaded by path.
add_library(tilednn_bench_loops MODULE loops.cpp)
set_target_properties(tilednn_bench_loops PROPERTIES OUTPUT_NAME loops)
install(TARGETS tilednn_bench_loops LIBRARY DESTINATION tilednn/bench COMPONENT python EXCLUDE_FROM_ALL)
