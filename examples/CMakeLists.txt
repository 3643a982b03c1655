# A project of its own, to copy: cmake -S examples -B out -DCMAKE_PREFIX_PATH=<tileDNN's prefix>
cmake_minimum_required(VERSION 3.24)
project(tileDNNExamples LANGUAGES C CXX)
find_package(dnnl 3.13 CONFIG REQUIRED)

foreach(example graph inference training)
  add_executable(${example} ${example}.cpp)
  target_compile_features(${example} PRIVATE cxx_std_17)
  target_link_libraries(${example} PRIVATE DNNL::dnnl)
endforeach()

add_executable(gpu_round_trip gpu_round_trip.c)
target_link_libraries(gpu_round_trip PRIVATE DNNL::dnnl)

# Programs for the older interfaces, in the C++ of their time. A file's name says which it is for.
set(CMAKE_CXX_STANDARD 11)
add_executable(time_adapters older/time_adapters/main.cpp)
target_link_libraries(time_adapters PRIVATE DNNL::dnnl)

foreach(interface mkldnn-1 mkldnn-0 mkl-2017)
  file(GLOB sources older/${interface}_*.c older/${interface}_*.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM example)
    add_executable(${example} ${source})
    target_link_libraries(${example} PRIVATE DNNL::${interface})
  endforeach()

  add_library(time_${interface} OBJECT older/time_adapters/${interface}.cpp)
  target_link_libraries(time_${interface} PRIVATE DNNL::${interface})
  target_link_libraries(time_adapters PRIVATE time_${interface})
endforeach()
