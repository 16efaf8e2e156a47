"""Every workload, in the order of the report."""

from .learning import Attention, Bag, Epoch, Gat, Logistic
from .workloads import Argmax, Filter, Pagerank, Quicksort, Softmax, Sort, Spmm, Spmv, Standardise, Sum, Triangles

WORKLOADS = {
    workload.name: workload
    for workload in (
        *(Sum(), Argmax(), Spmv(), Softmax(), Standardise(), Pagerank()),
        *(Filter(), Sort(), Triangles(), Quicksort()),
        *(Spmm(16), Spmm(128), Logistic(), Bag(), Gat(), Attention()),
        *(Epoch("gcn", heads=1, features=16), Epoch("gat", heads=8, features=8)),
    )
}
