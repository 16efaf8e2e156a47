# What `run` and `fit` start with: it installs the peers, and defines `build` and the environment of every contender.
target=${CARGO_TARGET_DIR:-$benches/../target}
peers=${XDG_CACHE_HOME:-$HOME/.cache}/flatwork/peers

if ! cmp -s "$benches/environment.yml" "$peers/environment.yml"; then
    echo "Installing the peers in $peers" >&2
    micromamba create --yes --quiet --prefix "$peers" --file "$benches/environment.yml" >&2
    cp "$benches/environment.yml" "$peers"
fi

build() { cargo build --quiet --release --manifest-path "$benches/$1/Cargo.toml" --target-dir "$2"; }

# Huge pages for everybody. Freed memory is kept, which spares page faults to the peers that cannot reuse outputs.
export GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=0x400000000
export POLARS_THP=1
# OpenMP's threads spin from call to call within a sample, as by default, but give up in 1 ms instead of 200.
export KMP_BLOCKTIME=1 NUMBA_THREADING_LAYER=omp
