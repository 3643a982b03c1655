# A client's project, as it would be written for oneDNN.
cmake_minimum_required(VERSION 3.24)
project(client LANGUAGES C)

find_package(dnnl 3.13 CONFIG REQUIRED)
add_executable(convolution convolution.c)
target_link_libraries(convolution PRIVATE DNNL::dnnl)
