# Runs of the suite under qemu-user, which `make emulators` unpacks. Each takes a share of the cases,
# and checks that the library picks `kernels` by itself.
set(emulation ${PROJECT_SOURCE_DIR}/build/emulation/usr)

# These start their own program anew, which qemu-user leaves to the host's CPU.
set(left_out Exit.*:Driver.*:Process.RunsAfterForkFromAProgramThatUsedOpenMp)
# These are large whatever the share: billions of elements, very long sums, or dozens of problems.
string(APPEND left_out :HugeTensors.*:LongSums.*:Process.*:ManyCores.*:FlatMemory.*)

function(add_emulated_test kernels share)
  cmake_parse_arguments(PARSE_ARGV 2 with "" "" "EMULATOR;SETTINGS")
  add_test(NAME emulated_${kernels}
    COMMAND ${with_EMULATOR} $<TARGET_FILE:tilednn_tests> --gtest_brief=1 --gtest_filter=-${left_out})
  set(settings TILEDNN_TEST_KERNELS=${kernels} TILEDNN_TEST_CASES=${share} TILEDNN_TEST_SAMPLES=1
    ${with_SETTINGS})
  set_tests_properties(emulated_${kernels} PROPERTIES LABELS emulated ENVIRONMENT "${settings}")
endfunction()

if(CMAKE_CROSSCOMPILING_EMULATOR AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_emulated_test(neon 0.05 EMULATOR ${CMAKE_CROSSCOMPILING_EMULATOR})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT TILEDNN_NATIVE_ONLY)
  set(qemu env LD_LIBRARY_PATH=${emulation}/lib/x86_64-linux-gnu ${emulation}/bin/qemu-x86_64)
  # It has no AVX. The C runtime of conda's compiler starts on nothing older.
  add_emulated_test(sse2 0.03 EMULATOR ${qemu} -cpu Nehalem)
  # Unlike a CPU, qemu reads the lanes that a masked load leaves out.
  add_emulated_test(avx2 0.03 EMULATOR ${qemu} -cpu Haswell,check=off
    SETTINGS TILEDNN_TEST_READABLE_GUARDS=1)
endif()
