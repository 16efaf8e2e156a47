// cuSPARSE's products of a matrix in compressed rows, after their preprocessing, and PageRank as a loop of them.
#include <cusparse.h>
#include <thrust/iterator/permutation_iterator.h>

#include <cub/device/device_reduce.cuh>

#include "rows.cuh"

namespace {

constexpr double DAMPING = 0.85;
constexpr auto AS_IS = CUSPARSE_OPERATION_NON_TRANSPOSE;
template <class F> constexpr cudaDataType TYPE = sizeof(F) == 4 ? CUDA_R_32F : CUDA_R_64F;

void check_sparse(cusparseStatus_t status) {
    if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
}

cusparseHandle_t library() {
    static cusparseHandle_t only = [] {
        cusparseHandle_t created;
        check_sparse(cusparseCreate(&created));
        check_sparse(cusparseSetStream(created, stream()));
        return created;
    }();
    return only;
}

template <class F> struct Matrix {
    DeviceArray<int> offsets, columns;
    DeviceArray<F> values;
    std::shared_ptr<cusparseSpMatDescr> described;

    Matrix(std::span<const int> offsets, std::span<const int> columns, std::span<const F> values, size_t width)
        : offsets(offsets), columns(columns), values(values) {
        cusparseSpMatDescr_t created;
        check_sparse(cusparseCreateCsr(&created, offsets.size() - 1, width, values.size(), this->offsets.data(),
                                       this->columns.data(), this->values.data(), CUSPARSE_INDEX_32I,
                                       CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, TYPE<F>));
        described.reset(created, cusparseDestroySpMat);
    }

    Matrix(const Request& request, size_t width)
        : Matrix(request.array<int>("offsets"), request.array<int>("columns"), request.array<F>("values"), width) {}
};

template <class F> struct Vector {
    DeviceArray<F> numbers;
    std::shared_ptr<cusparseDnVecDescr> described;

    explicit Vector(const DeviceArray<F>& numbers) : numbers(numbers) {
        cusparseDnVecDescr_t created;
        check_sparse(cusparseCreateDnVec(&created, numbers.size(), numbers.data(), TYPE<F>));
        described.reset(created, cusparseDestroyDnVec);
    }
};

template <class F> struct Features {
    DeviceArray<F> numbers;
    std::shared_ptr<cusparseDnMatDescr> described;

    Features(const DeviceArray<F>& numbers, size_t width) : numbers(numbers) {
        cusparseDnMatDescr_t created;
        check_sparse(cusparseCreateDnMat(&created, numbers.size() / width, width, width, numbers.data(), TYPE<F>,
                                         CUSPARSE_ORDER_ROW));
        described.reset(created, cusparseDestroyDnMat);
    }
};

// Gives the function of `x` and `y` that sets `y = matrix · x + beta · y`. It takes any vectors as long as these.
template <class F>
auto product(const Request& request, const Matrix<F>& matrix, const Vector<F>& x, F beta, const Vector<F>& y) {
    const auto algorithm = request.asks_for("alg1") ? CUSPARSE_SPMV_CSR_ALG1 : CUSPARSE_SPMV_CSR_ALG2;
    const auto call = [=](auto function, const Vector<F>& x, const Vector<F>& y, auto* last) {
        const F one = 1;
        check_sparse(function(library(), AS_IS, &one, matrix.described.get(), x.described.get(), &beta,
                              y.described.get(), TYPE<F>, algorithm, last));
    };
    size_t bytes = 0;
    call(cusparseSpMV_bufferSize, x, y, &bytes);
    const DeviceArray<char> scratch(bytes);
    call(cusparseSpMV_preprocess, x, y, scratch.data());
    return [=](const Vector<F>& x, const Vector<F>& y) { call(cusparseSpMV, x, y, scratch.data()); };
}

template <class F> Job spmv(const Request& request) {
    const Vector<F> x{DeviceArray<F>(request.array<F>("x"))}, y{DeviceArray<F>(request.result_bytes / sizeof(F))};
    y.numbers.fill_bytes(0);
    const auto multiply = product<F>(request, Matrix<F>(request, x.numbers.size()), x, 0, y);
    return {[=] { multiply(x, y); }, [=] { return y.numbers.numbers(); }};
}

template <class F> Job spmm(const Request& request) {
    const size_t results = request.result_bytes / sizeof(F), width = request.named("x").width;
    const Features<F> x(DeviceArray<F>(request.array<F>("x")), width), y(DeviceArray<F>(results), width);
    y.numbers.fill_bytes(0);
    const Matrix<F> matrix(request, x.numbers.size() / width);
    const auto algorithm = request.asks_for("alg1")   ? CUSPARSE_SPMM_CSR_ALG1
                           : request.asks_for("alg2") ? CUSPARSE_SPMM_CSR_ALG2
                                                      : CUSPARSE_SPMM_CSR_ALG3;
    const auto call = [=](auto function, auto* last) {
        const F one = 1, zero = 0;
        check_sparse(function(library(), AS_IS, AS_IS, &one, matrix.described.get(), x.described.get(), &zero,
                              y.described.get(), TYPE<F>, algorithm, last));
    };
    size_t bytes = 0;
    call(cusparseSpMM_bufferSize, &bytes);
    const DeviceArray<char> scratch(bytes);
    call(cusparseSpMM_preprocess, scratch.data());
    return {[=] { call(cusparseSpMM, scratch.data()); }, [=] { return y.numbers.numbers(); }};
}

// `run`, recorded once and then launched as a whole.
std::function<void()> as_graph(std::function<void()> run) {
    run();  // loads the kernels, which cannot happen while recording
    cudaGraph_t graph;
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed));
    try {
        run();
    } catch (...) {
        cudaStreamEndCapture(stream(), &graph);
        cudaGetLastError();
        throw;
    }
    check(cudaStreamEndCapture(stream(), &graph));
    cudaGraphExec_t created;
    check(cudaGraphInstantiate(&created, graph));
    check(cudaGraphDestroy(graph));
    // `run` holds the memory that the graph uses.
    return [run, ready = std::shared_ptr<CUgraphExec_st>(created, cudaGraphExecDestroy)] {
        check(cudaGraphLaunch(ready.get(), stream()));
    };
}

// Sets every rank to `base + share · *lost`.
template <class F> struct FillRanks {
    F* ranks;
    F base, share;
    const F* lost;

    __device__ void operator()(int node) const { ranks[node] = lost ? base + share * *lost : base; }
};

// The damping and the degrees go into the matrix beforehand, so a round is one product, added to a constant.
template <class F> Job pagerank(const Request& request) {
    const auto sources = request.array<int>("sources"), degrees = request.array<int>("degrees");
    const int n = degrees.size();
    std::vector<F> weights(sources.size());
    std::ranges::transform(sources, weights.begin(), [&](int source) { return DAMPING / degrees[source]; });
    std::vector<int> without_edges;
    for (int node = 0; node < n; node++) {
        if (degrees[node] == 0) without_edges.push_back(node);
    }

    const DeviceArray<int> dangling(without_edges);
    const DeviceArray<F> lost(1);
    const Vector<F> ranks[] = {Vector<F>(DeviceArray<F>(n)), Vector<F>(DeviceArray<F>(n))};
    const Matrix<F> matrix(request.array<int>("offsets"), sources, weights, n);
    const auto multiply = product<F>(request, matrix, ranks[0], 1, ranks[1]);
    const auto sum_of_dangling = [&](const Vector<F>& rank) {
        return with_scratch([=](void* scratch, size_t& bytes) {
            const auto terms = thrust::make_permutation_iterator(rank.numbers.data(), dangling.data());
            return cub::DeviceReduce::Sum(scratch, bytes, terms, lost.data(), int(dangling.size()), stream());
        });
    };
    const std::function<void()> find_lost[] = {sum_of_dangling(ranks[0]), sum_of_dangling(ranks[1])};

    const size_t rounds = request.rounds;
    const std::function<void()> run = [=] {
        const bool loses = dangling.size() > 0;
        for_each_index(n, FillRanks<F>{ranks[0].numbers.data(), F(1.0 / n), 0, nullptr});
        for (size_t round = 0; round < rounds; round++) {
            const Vector<F>&rank = ranks[round % 2], &next = ranks[1 - round % 2];
            if (loses) find_lost[round % 2]();
            const F base = (1 - DAMPING) / n, share = DAMPING / n;
            for_each_index(n, FillRanks<F>{next.numbers.data(), base, share, loses ? lost.data() : nullptr});
            multiply(rank, next);
        }
    };
    return {request.asks_for("graph") ? as_graph(run) : run, [=] { return ranks[rounds % 2].numbers.numbers(); }};
}

template <class F> Job prepare(const Request& request) {
    if (request.is("spmv")) return spmv<F>(request);
    if (request.is("pagerank")) return pagerank<F>(request);
    if (request.is("spmm")) return spmm<F>(request);
    throw request.unknown();
}

}  // namespace

Job prepare_sparse(const Request& request) {
    return request.is_double ? prepare<double>(request) : prepare<float>(request);
}
