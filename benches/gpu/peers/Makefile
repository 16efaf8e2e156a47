# Builds the peers that are called from C++ into $(OUT)/peers.so. It needs CUDA 13 and no GPU.
CUDA_HOME ?= /usr/local/cuda
ARCH ?= sm_90
OUT ?= .
NVCC = $(CUDA_HOME)/bin/nvcc -std=c++20 -O3 -arch=$(ARCH) -Xcompiler -fPIC,-fvisibility=hidden

$(OUT)/peers.so: $(patsubst %.cu,$(OUT)/%.o,$(wildcard *.cu))
	$(NVCC) -shared -o $@ $^ -L$(CUDA_HOME)/lib -Xlinker -l:libcusparse.so.12,--exclude-libs=ALL,--strip-all

$(OUT)/%.o: %.cu $(wildcard *.cuh)
	$(NVCC) -c -o $@ $<
