# Targets: `dnnl` (libdnnl.so.3), and `tilednn_static` for clients that hold the library inside.
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(tilednn_private INTERFACE)
target_include_directories(tilednn_private INTERFACE . ${PROJECT_SOURCE_DIR}/include)
target_compile_options(tilednn_private INTERFACE -fvisibility=hidden -fvisibility-inlines-hidden)

# Kernels are compiled once per instruction set; everything else once.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(instruction_sets AVX3 AVX2 SSE2)
  if(TILEDNN_NATIVE_ONLY)
    file(STRINGS /proc/cpuinfo cpu_flags REGEX "^flags" LIMIT_COUNT 1)
    if(cpu_flags MATCHES avx512vl)
      set(instruction_sets AVX3)
    elseif(cpu_flags MATCHES avx2)
      set(instruction_sets AVX2)
    else()
      set(instruction_sets SSE2)
    endif()
  endif()
else()
  set(instruction_sets BASELINE)
endif()

file(GLOB kernel_sources CONFIGURE_DEPENDS cpu/kernels/*.cpp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${kernel_sources})

file(GLOB gpu_kernels CONFIGURE_DEPENDS gpu/kernels/*.cl)
add_custom_command(OUTPUT gpu_kernels.inc
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/gpu/kernels -DOUTPUT=gpu_kernels.inc
    -P ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake
  DEPENDS ${gpu_kernels} VERBATIM)
add_custom_target(tilednn_gpu_kernels DEPENDS gpu_kernels.inc)
list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/gpu_kernels.inc)
set_source_files_properties(gpu/includes.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

# Graphs are compiled once, and a GPU's host code takes far less time than its driver does.
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS graph/*.cpp api/graph_*.cpp gpu/*.cpp)
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

# What computes is compiled a second time, with `Real` as double.
set(f32_sources ${sources})
file(GLOB_RECURSE f64_sources CONFIGURE_DEPENDS cpu/*.cpp)
list(FILTER f64_sources EXCLUDE REGEX
  "/cpu/((kernels|attention|decode|narrow)/.*|device|isa|pool|sgemm|taps|threads)\\.cpp$")
set(f32_kernels ${kernel_sources})
set(f64_kernels ${kernel_sources})
list(FILTER f64_kernels EXCLUDE REGEX "/(attention|decode|(narrow|word)_[a-z]+)\\.cpp$")
set(f32_type float)
set(f64_type double)

list(TRANSFORM instruction_sets PREPEND TILEDNN_HAS_ OUTPUT_VARIABLE built_sets)
target_compile_options(tilednn_private INTERFACE $<$<CONFIG:Release>:-O2>)

foreach(precision IN ITEMS f32 f64)
  set(real TILEDNN_PRECISION=${precision} TILEDNN_REAL=${${precision}_type})
  add_library(tilednn_${precision} OBJECT ${${precision}_sources})
  target_link_libraries(tilednn_${precision} PRIVATE tilednn_private OpenMP::OpenMP_CXX)
  target_compile_definitions(tilednn_${precision} PRIVATE
    ${real} ${built_sets} TILEDNN_VERSION="${PROJECT_VERSION}")
  # GCC 15 drops stores that come before an operator new, though it may throw: a deque that fails to
  # grow is left corrupt.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 15)
    target_compile_options(tilednn_${precision} PRIVATE -fno-assume-sane-operators-new-delete)
  endif()
  list(APPEND objects $<TARGET_OBJECTS:tilednn_${precision}>)

  foreach(isa IN LISTS instruction_sets)
    set(kernels tilednn_${precision}_${isa})
    add_library(${kernels} OBJECT ${${precision}_kernels})
    target_link_libraries(${kernels} PRIVATE tilednn_private)
    target_include_directories(${kernels} SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
    # Only written FMAs fuse, so that a sum has the same bits in every shape of tile.
    target_compile_options(${kernels} PRIVATE -ffp-contract=off)
    target_compile_definitions(${kernels} PRIVATE
      ${real} HWY_HEADER_ONLY HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES TILEDNN_TARGET=${isa})
    if(NOT isa STREQUAL BASELINE)
      target_compile_definitions(${kernels} PRIVATE HWY_BASELINE_TARGETS=HWY_${isa})
    endif()
    list(APPEND objects $<TARGET_OBJECTS:${kernels}>)
  endforeach()
endforeach()
# qemu 7.2 takes a gather whose indices are in ymm4 for one with no indices.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT TILEDNN_NATIVE_ONLY)
  set(is_avx2 $<IN_LIST:TILEDNN_TARGET=AVX2,$<TARGET_PROPERTY:COMPILE_DEFINITIONS>>)
  set_source_files_properties(cpu/kernels/copy.cpp cpu/kernels/sparse.cpp PROPERTIES
    COMPILE_OPTIONS $<${is_avx2}:-ffixed-xmm4>)
endif()
# Tools need to see each source file once.
foreach(isa IN LISTS instruction_sets)
  set_target_properties(tilednn_f64 tilednn_f64_${isa} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()

add_library(dnnl SHARED ${objects})
add_library(DNNL::dnnl ALIAS dnnl)
set_target_properties(dnnl PROPERTIES VERSION 3.13 SOVERSION 3 LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_options(dnnl PRIVATE
  LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:--gc-sections
  $<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${TILEDNN_SYMBOLS}>>>:LINKER:--strip-all>
  LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(tilednn_static STATIC EXCLUDE_FROM_ALL ${objects})
set_target_properties(tilednn_static PROPERTIES LINKER_LANGUAGE CXX)

foreach(library dnnl tilednn_static)
  target_link_libraries(${library} PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()

if(TILEDNN_SANITIZE)
  include(${PROJECT_SOURCE_DIR}/cmake/Sanitizers.cmake)
endif()
