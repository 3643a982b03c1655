# A project of its own, to copy: cmake -S examples -B out -DCMAKE_PREFIX_PATH=<tileDNN's prefix>
cmake_minimum_required(VERSION 3.24)
project(tileDNNExamples LANGUAGES CXX)
find_package(dnnl 3.13 CONFIG REQUIRED)

foreach(example inference training)
  add_executable(${example} ${example}.cpp)
  target_compile_features(${example} PRIVATE cxx_std_17)
  target_link_libraries(${example} PRIVATE DNNL::dnnl)
endforeach()
