# The peers. Those that use OpenMP come from conda-forge, where they share one runtime and so one pool of threads.
channels: [conda-forge]
dependencies:
  - python=3.12
  - _openmp_mutex=*=*_llvm
  - mkl=2025.3
  - numba=0.68
  - python-graphblas=2025.2
  - pytorch-cpu=2.10
  - scipy=1.18
  - pip
  - pip:
      - awkward==2.16.*
      - jax==0.10.*
      - polars==2.2.*
      - pyarrow==27.*
      - scikit-learn==1.9.*
      - torch_geometric==2.7.*
