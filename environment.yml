# Tools and peers for `make demo`, `make test` and `make bench`.
# The library itself needs only Highway's headers.
name: tilednn
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - gxx=15
  - cmake
  - ninja
  - ccache>=4.12
  - pkg-config
  - libhwy=1.4
  - opencl-headers
  - python=3.13
  - pip
  - nanobind
  - scikit-build-core
  # Peers
  - onednn=3.13.4=omp*
  - pytorch=2.14=cpu*
  - clblast
  # Demo and tilednn-bench
  - transformers
  - httpx
  - pillow
  - scikit-image
  - numpy
  - rich
  - matplotlib-base
  # Tests and checks
  - gtest
  - pocl-cpu
  - pytest
  - clang-format=22
  - clang-tools=22
  - clang-22  # the built-in headers that clang-tidy needs
  - ruff
  - mypy
