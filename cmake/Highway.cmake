# Sets HIGHWAY_INCLUDE_DIR, unless the user has: to an installed Highway, else to conda-forge's, else
# to a pinned download. Only the headers are used. The folder may be a conda prefix that also holds
# stock oneDNN's headers, so add it as a SYSTEM include, which is searched after ours.
set(highway_version 1.4.0)
set(highway_sha256 e72241ac9524bb653ae52ced768b508045d4438726a303f10181a38f764a453c)
set(highway_root ${PROJECT_BINARY_DIR}/highway)

# Each way leaves `result` unset when it has nothing to offer.
function(highway_installed result)
  find_package(hwy ${highway_version} CONFIG QUIET)
  if(hwy_FOUND)
    get_target_property(folders hwy::hwy INTERFACE_INCLUDE_DIRECTORIES)
    list(GET folders 0 folder)
    set(${result} ${folder} PARENT_SCOPE)
  endif()
endfunction()

function(highway_from_conda_forge result)
  find_program(conda NAMES micromamba mamba conda NO_CACHE)
  if(NOT conda)
    return()
  endif()
  message(STATUS "Getting Highway ${highway_version} from conda-forge with ${conda}")
  file(REMOVE_RECURSE ${highway_root}/conda)
  execute_process(
    COMMAND ${conda} create --yes --quiet --prefix ${highway_root}/conda
            --override-channels --channel conda-forge --no-deps libhwy=${highway_version}
    OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(EXISTS ${highway_root}/conda/include/hwy/highway.h)
    set(${result} ${highway_root}/conda/include PARENT_SCOPE)
  else()
    message(STATUS "That failed: ${log}")
  endif()
endfunction()

function(highway_from_download result)
  set(url https://github.com/google/highway/archive/refs/tags/${highway_version}.tar.gz)
  set(archive ${highway_root}/source.tar.gz)
  message(STATUS "Downloading ${url}")
  file(DOWNLOAD ${url} ${archive} TLS_VERIFY ON INACTIVITY_TIMEOUT 60 STATUS status)
  if(NOT status MATCHES "^0;")
    message(STATUS "That failed: ${status}")
    return()
  endif()
  file(SHA256 ${archive} sha256)
  if(NOT sha256 STREQUAL highway_sha256)
    message(FATAL_ERROR "${url} has SHA-256 ${sha256}, not ${highway_sha256}")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${highway_root})
  set(${result} ${highway_root}/highway-${highway_version} PARENT_SCOPE)
endfunction()

foreach(way IN ITEMS highway_installed highway_from_conda_forge highway_from_download)
  if(NOT HIGHWAY_INCLUDE_DIR)
    cmake_language(CALL ${way} HIGHWAY_INCLUDE_DIR)
  endif()
endforeach()

if(NOT EXISTS "${HIGHWAY_INCLUDE_DIR}/hwy/highway.h")
  message(FATAL_ERROR "tileDNN needs the headers of Highway ${highway_version}. Install it, or pass "
                      "-DHIGHWAY_INCLUDE_DIR=<the folder that holds hwy/highway.h>.")
endif()
set(HIGHWAY_INCLUDE_DIR ${HIGHWAY_INCLUDE_DIR} CACHE PATH "The folder that holds hwy/highway.h")
message(STATUS "Highway: ${HIGHWAY_INCLUDE_DIR}")
