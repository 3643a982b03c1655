# A project that fetches tileDNN from REPOSITORY, and builds its examples as if they were its own.
cmake_minimum_required(VERSION 3.24)
project(client LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(dnnl GIT_REPOSITORY ${REPOSITORY} GIT_TAG HEAD OVERRIDE_FIND_PACKAGE)
FetchContent_MakeAvailable(dnnl)
add_subdirectory(${dnnl_SOURCE_DIR}/examples examples)
