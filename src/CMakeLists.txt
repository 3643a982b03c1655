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

add_library(tilednn_objects OBJECT ${sources})
target_link_libraries(tilednn_objects PRIVATE tilednn_private OpenMP::OpenMP_CXX)
target_compile_options(tilednn_objects PRIVATE $<$<CONFIG:Release>:-O2>)
target_compile_definitions(tilednn_objects PRIVATE TILEDNN_VERSION="${PROJECT_VERSION}")
set(objects $<TARGET_OBJECTS:tilednn_objects>)

foreach(isa IN LISTS instruction_sets)
  add_library(tilednn_${isa} OBJECT ${kernel_sources})
  target_link_libraries(tilednn_${isa} PRIVATE tilednn_private)
  target_include_directories(tilednn_${isa} SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
  # Only written FMAs fuse, so that a sum has the same bits in every shape of tile.
  target_compile_options(tilednn_${isa} PRIVATE $<$<CONFIG:Release>:-O2> -ffp-contract=off)
  target_compile_definitions(tilednn_${isa} PRIVATE
    HWY_HEADER_ONLY HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES TILEDNN_ISA=${isa})
  if(NOT isa STREQUAL BASELINE)
    target_compile_definitions(tilednn_${isa} PRIVATE HWY_BASELINE_TARGETS=HWY_${isa})
  endif()
  target_compile_definitions(tilednn_objects PRIVATE TILEDNN_HAS_${isa})
  list(APPEND objects $<TARGET_OBJECTS:tilednn_${isa}>)
endforeach()

add_library(dnnl SHARED ${objects})
add_library(DNNL::dnnl ALIAS dnnl)
set_target_properties(dnnl PROPERTIES VERSION 3.13 SOVERSION 3 LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_options(dnnl PRIVATE
  LINKER:-Bsymbolic LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(tilednn_static STATIC EXCLUDE_FROM_ALL ${objects})
set_target_properties(tilednn_static PROPERTIES LINKER_LANGUAGE CXX)

foreach(library dnnl tilednn_static)
  target_link_libraries(${library} PRIVATE OpenMP::OpenMP_CXX)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
