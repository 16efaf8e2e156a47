//! What programs cost on the CPU, by counts of kernels, elements and bytes. Each also checks its result.

use flatwork::prelude::*;
use flatwork::{Cost, Cpu, compile};

const MEGABYTE: usize = 1 << 20;

/// Asserts that the elements and the bytes grow, from `n` to `10 * n`, as these powers of `n` at most.
#[track_caller]
fn assert_growth(n: usize, (work, memory): (u32, u32), cost: impl Fn(usize) -> Cost) {
    let (small, large) = (cost(n), cost(10 * n));
    let is_within = |small: u64, large: u64, power| 2 * large <= 3 * 10u64.pow(power) * small;
    assert!(is_within(small.elements, large.elements, work), "the work grows from {small:?} to {large:?}");
    let bytes = |cost: &Cost| cost.peak_bytes as u64;
    assert!(is_within(bytes(&small), bytes(&large), memory), "the memory grows from {small:?} to {large:?}");
}

/// `0..n` in a scattered order, for an `n` whose only prime factors are 2 and 5.
fn permutation(n: usize) -> Vec<u32> {
    (0..n).map(|i| (i * 7919 % n) as u32).collect()
}

#[test]
fn a_recursive_lookup_shares_its_table() {
    let follow = |next: Arr<u32>, start: Exp<u32>| {
        fix((next, start, 5), |follow, (next, at, steps): (Arr<u32>, Exp<u32>, Exp<i32>)| {
            cond(steps.eq(0), || at, || follow((next, next.at(at), steps - 1)))
        })
    };
    let program = compile(|next: Arr<u32>| next.indices().map(|start| follow(next, start))).unwrap();
    assert_growth(1000, (1, 1), |n| {
        let next = permutation(n);
        let (ends, cost) = program.measure(&next).unwrap();
        let expected = (0..n as u32).map(|start| (0..5).fold(start, |at, _| next[at as usize]));
        assert_eq!(ends.to_vec(), expected.collect::<Vec<_>>());
        cost
    });
}

#[test]
fn searches_that_halve_a_table_share_it() {
    fn half(table: Arr<u32>, x: Exp<u32>) -> Arr<u32> {
        let middle = table.len() / 2;
        cond(x.lt(table.at(middle)), || table.take(middle), || table.skip(middle))
    }
    let recursive = |table: Arr<u32>, x| {
        fix(table, |floor, table: Arr<u32>| cond(table.len().eq(1), || table.at(0), || floor(half(table, x))))
    };
    let looping = |table: Arr<u32>, x| while_loop(table, |table| table.len().gt(1), |table| half(table, x)).at(0);
    for floor in [recursive, looping] {
        let program = compile(|table: Arr<u32>, xs: Arr<u32>| xs.map(|x| floor(table, x))).unwrap();
        assert_growth(10_000, (0, 0), |n| {
            let (table, xs): (Vec<_>, _) = ((0..n as u32).map(|i| 10 * i).collect(), permutation(1000));
            let (floors, cost) = program.measure((&table, &xs)).unwrap();
            assert_eq!(floors.to_vec(), xs.iter().map(|x| x / 10 * 10).collect::<Vec<_>>());
            cost
        });
    }
}

#[test]
fn rank_by_counting_takes_linear_memory() {
    let counting = compile(|xs: Arr<u32>| xs.map(|x| xs.count(|y| y.lt(x)))).unwrap();
    let filtering = compile(|xs: Arr<u32>| xs.map(|x| xs.filter(|y| y.lt(x)).len())).unwrap();
    for program in [counting, filtering] {
        assert_growth(400, (2, 1), |n| {
            let xs = permutation(n);
            let (ranks, cost) = program.measure(&xs).unwrap();
            assert_eq!(ranks.to_vec(), xs.iter().map(|&x| x as usize).collect::<Vec<_>>());
            cost
        });
    }
}

#[test]
fn reading_neighbours_does_not_copy_the_row() {
    let sums = |r: Arr<u32>| r.take(r.len() - 1).indices().map(|i| r.at(i) + r.at(i + 1));
    let program = compile(|rows: Arr<Vec<u32>>| rows.map(|row| sums(row.map(|x| 2 * x)))).unwrap();
    assert_growth(2000, (1, 1), |n| {
        let rows = [permutation(n), vec![1], permutation(n / 2)];
        let (sums, cost) = program.measure(&rows).unwrap();
        assert_eq!(sums.to_vec(), rows.map(|row| row.windows(2).map(|w| 2 * (w[0] + w[1])).collect::<Vec<_>>()));
        cost
    });
}

/// One start takes 1,000 rounds and the others one, with state that is a scalar, and with state that is an array.
#[test]
fn one_long_loop_does_not_hold_back_the_others() {
    const LONG: u64 = 1_412_987_847;
    fn next(x: Exp<u64>) -> Exp<u64> {
        cond((x % 2).eq(0), || x / 2, || 3 * x + 1)
    }
    let scalar = |x: Exp<u64>| while_loop((x, 0u32), |(x, _)| x.ne(1), |(x, steps)| (next(x), steps + 1)).1;
    let boxed = |x: Exp<u64>| {
        while_loop((repeat(x, 1), 0u32), |(xs, _)| xs.sum().ne(1), |(xs, steps)| (xs.map(next), steps + 1)).1
    };
    for program in [compile(|xs: Arr<u64>| xs.map(scalar)).unwrap(), compile(|xs: Arr<u64>| xs.map(boxed)).unwrap()] {
        let elements = |n: usize, (first, steps)| {
            let (lengths, cost) = program.measure([vec![first], vec![2; n]].concat()).unwrap();
            assert_eq!(lengths.to_vec(), [vec![steps], vec![1; n]].concat());
            cost.elements
        };
        let price_of_the_long_one = |n| elements(n, (LONG, 1000)) - elements(n, (2, 1));
        let (among_few, among_many) = (price_of_the_long_one(10_000), price_of_the_long_one(100_000));
        assert!(among_many <= among_few + 20 * 100_000, "it costs {among_few} elements, and then {among_many}");
    }
}

#[test]
fn an_untaken_branch_costs_nothing() {
    let enormous = |x: Exp<u64>| range(x + (1 << 50)).map(|i| i % 3).sort().prefix_sum();
    let program = compile(|xs: Arr<u64>| {
        let invariant = || enormous(xs.sum());
        xs.map(|x| cond(x.lt(100), || repeat(x, 2), || cond(x.lt(200), || enormous(x), invariant)).sum())
    });
    let program = program.unwrap();
    assert_growth(1000, (1, 1), |n| {
        let (sums, cost) = program.measure(vec![21; n]).unwrap();
        assert_eq!(sums.to_vec(), vec![42; n]);
        assert!(cost.elements < 100 * n as u64, "{cost:?}");
        cost
    });
}

#[test]
fn breadth_first_search_costs_its_frontier() {
    let program = compile(flatwork::graph::bfs).unwrap();
    assert_growth(10_000, (1, 1), |n| {
        let n = n as u32;
        let path: Vec<Vec<u32>> = (0..n).map(|v| (v.saturating_sub(1)..n.min(v + 2)).collect()).collect();
        let (depths, cost) = program.measure((&path, 0)).unwrap();
        assert_eq!(depths.to_vec(), (0..n).map(Some).collect::<Vec<_>>());
        cost
    });
}

#[test]
fn spmv_is_one_kernel_with_no_temporary() {
    let spmv = |m: Arr<Vec<(u32, f32)>>, x: Arr<f32>| m.map(|row| row.map(|(j, a)| a * x.at(j)).sum());
    let (program, m, x) = (compile(spmv).unwrap(), [vec![(0, 1.0), (1, 2.0)], vec![], vec![(1, 3.0)]], [1.0, 2.0]);
    let (plan, (y, cost)) = (program.explain((&m, &x)).unwrap(), program.measure((&m, &x)).unwrap());
    assert_eq!((plan.kernels, plan.temporaries, cost.kernels), (1, 0, 1), "{plan}");
    assert_eq!(y.to_vec(), [5.0, 0.0, 6.0]);
}

#[test]
fn mean_and_variance_are_one_traversal_with_no_array() {
    let moments = |n: Exp<u64>| {
        let xs = range(n).map(|i| (i % 2).cast::<f64>());
        (xs.mean(), (xs * xs).mean() - xs.mean().square())
    };
    let program = compile(moments).unwrap();
    let (plan, (moments, cost)) = (program.explain(1_000_000).unwrap(), program.measure(1_000_000).unwrap());
    assert_eq!((moments, plan.kernels, plan.temporaries), ((0.5, 0.25), 1, 0), "{plan}");
    assert!(cost.elements < 1_000_100 && cost.peak_bytes < 10_000, "{cost:?}");
}

#[test]
fn row_softmax_stores_nothing_per_element_but_its_result() {
    let by_hand = |row: Arr<f32>| {
        let e = (row - row.max()).map(Exp::exp);
        e / e.sum()
    };
    let rows: Vec<Vec<f32>> = (0..300).map(|row| vec![row as f32; 256 << (row % 3)]).collect();
    let result_bytes = size_of::<f32>() * rows.iter().map(Vec::len).sum::<usize>();
    let built_in = compile(|rows: Arr<Vec<f32>>| rows.map(Arr::softmax));
    for program in [compile(|rows: Arr<Vec<f32>>| rows.map(by_hand)), built_in] {
        let (shares, cost) = program.unwrap().measure(&rows).unwrap();
        assert!(shares.to_vec().iter().all(|row| row.iter().all(|&share| share == 1.0 / row.len() as f32)));
        assert!(cost.peak_bytes < result_bytes + result_bytes / 10, "{cost:?}, for a result of {result_bytes} bytes");
    }
}

#[test]
fn looking_up_lengths_costs_the_indices_not_the_table() {
    let program = compile(|table: Arr<Vec<u8>>, ix: Arr<u32>| ix.map(|i| table.at(i).len())).unwrap();
    assert_growth(100, (0, 0), |n| {
        let table: Vec<Vec<u8>> = (0..n).map(|row| vec![0; n + row]).collect();
        let (lengths, cost) = program.measure((&table, &[7, 0, 7])).unwrap();
        assert_eq!(lengths.to_vec(), [n + 7, n, n + 7]);
        cost
    });
}

#[test]
fn all_pairs_run_in_little_memory() {
    let n = 100_000;
    let program = compile(|xs: Arr<f32>| xs.map(|x| xs.map(|y| (x - y).abs()).sum())).unwrap();
    let xs: Vec<f32> = (0..n).map(|i| (i % 2) as f32).collect();
    let (distances, cost) = program.on(Cpu::new().memory_budget(4 * MEGABYTE)).measure(&xs).unwrap();
    assert_eq!(distances.to_vec(), vec![(n / 2) as f32; n]);
    assert!(cost.peak_bytes < 20 * n, "{cost:?}");
}

#[test]
fn a_filter_that_feeds_a_reduction_is_never_stored() {
    let program = compile(|n: Exp<u64>| range(n).filter(|i| (i % 2).eq(1)).map(|i| 3 * i).sum()).unwrap();
    let (plan, (sum, cost)) = (program.explain(2_000_000).unwrap(), program.measure(2_000_000).unwrap());
    assert_eq!((sum, plan.temporaries), (3_000_000_000_000, 0), "{plan}");
    assert!(cost.peak_bytes < 10_000, "{cost:?}");
}

#[test]
fn a_chain_of_ten_thousand_operations_compiles_and_runs() {
    let one_map = compile(|xs: Arr<u32>| xs.map(|x| (0..10_000).fold(x, |x, _| x + 1)));
    let many_maps = compile(|xs: Arr<u32>| (0..10_000).fold(xs, |xs, _| xs.map(|x| x + 1)));
    for program in [one_map, many_maps] {
        let (sums, cost) = program.unwrap().measure(&[1, 2]).unwrap();
        assert_eq!((sums.to_vec(), cost.kernels), (vec![10_001, 10_002], 1));
    }
}

#[test]
fn a_scatter_into_an_array_that_is_given_up_costs_its_pairs() {
    let program = compile(|base: Arr<u32>, pairs: Arr<(u32, u32)>| pairs.scatter(base)).unwrap();
    let base = PArray::from(vec![0; 100_000]);
    let (copy, _) = program.measure((&base, &[(7, 1)])).unwrap();
    assert_eq!((base.get(7), copy.get(7)), (Some(0), Some(1)));
    let (updated, cost) = program.measure((base, &[(7, 1), (9, 2)])).unwrap();
    assert_eq!(updated.slice(6..10).to_vec(), [0, 1, 0, 2]);
    assert!(cost.elements < 10, "{cost:?}");
}

#[test]
fn a_plan_grows_gently_with_depth_and_with_choices() {
    fn size(program: impl Fn(Arr<u32>) -> Arr<u32>) -> usize {
        let program = compile(program).unwrap();
        assert_eq!(program.run(&[0, 1, 1]).unwrap(), program.run_on(&flatwork::Reference, &[0, 1, 1]).unwrap());
        program.explain(&[1]).unwrap().to_string().lines().count()
    }
    let deep = |n| size(|xs| (0..n).fold(xs, |xs, _| xs.flat_map(|x| repeat(x, x.min(1)))));
    assert!(deep(30) <= 10 * deep(15));
    let choices = |n| size(|xs| (0..n).fold(xs, |ys, i| select(ys.at(0).lt(i % 2), ys.reverse(), ys)));
    assert!(choices(40) <= 10 * choices(20));
}

#[test]
fn what_is_written_before_a_loop_is_not_computed_in_each_round() {
    let program = compile(|m: Arr<Vec<u32>>, rounds: Exp<u32>| {
        let dear = m.map(|row| row.map(|x| range(1000u32).map(|i| i ^ x).max()));
        range(rounds).fold(0u32, |most, _| dear.map(|row| row.map(|x| x.min(most + 1)).max()).max())
    });
    let (most, cost) = program.unwrap().measure((PArray::regular(vec![0; 100], 10).unwrap(), 100)).unwrap();
    assert_eq!(most, 100);
    assert!(cost.elements < 150_000, "{cost:?}");
}

#[test]
fn a_scatter_is_in_place_inside_branches_and_inner_loops() {
    let mark = |table: Arr<u32>, i: Exp<u32>| array([(i, lit(1))]).scatter(table);
    let program = compile(|n: Exp<u32>| {
        let step = |table, i: Exp<u32>| {
            let table = cond((i % 2).eq(0), || mark(table, i), || table);
            range(2u32).fold(table, |table, j| mark(table, 1000 + 2 * i + j))
        };
        range(n).fold(repeat(0u32, 100_000), step).max()
    });
    let (most, cost) = program.unwrap().measure(100).unwrap();
    assert_eq!(most, 1);
    assert!(cost.elements < 400_000, "{cost:?}");
}

#[test]
fn searches_among_all_pairs_store_no_pair() {
    let program = compile(|xs: Arr<u32>| {
        xs.map(|x| {
            let others = xs.enumerate().filter(|(_, y)| y.ne(x));
            let nearest = others.min_by_key(|(_, y)| y.max(x) - y.min(x)).unwrap().0;
            let above = xs.map(|y| y ^ x).find(|bits| bits.eq(1)).unwrap() ^ x;
            (nearest, above, others.max().1, others.reduce((0, 0), |(a, b), (c, d)| (a + c, b ^ d)).0)
        })
    });
    let program = program.unwrap();
    assert_growth(100, (2, 1), |n| {
        let (found, cost) = program.measure(Vec::from_iter(0..n as u32)).unwrap();
        let expected =
            |i: usize| (i.abs_diff(1), i as u32 ^ 1, n as u32 - 1 - u32::from(i == n - 1), n * (n - 1) / 2 - i);
        assert_eq!(found.to_vec(), Vec::from_iter((0..n).map(expected)));
        cost
    });
}

type Dense = Arr<Vec<f32>>;

fn ones(rows: usize, width: usize) -> PArray<Vec<f32>> {
    PArray::regular(vec![1.0; rows * width], width).unwrap()
}

/// Each node has `degree` edges, in a ragged descriptor.
fn circulant(nodes: u32, degree: u32) -> PArray<Vec<u32>> {
    (0..nodes).map(|u| (0..degree).map(|k| (u + k * k) % nodes).collect()).collect()
}

#[test]
fn gathered_rows_are_combined_in_one_kernel_with_nothing_stored() {
    let (g, x) = (circulant(100, 50), ones(100, 64));
    type Form = fn(Arr<u32>, Dense) -> Arr<f32>;
    let forms: [Form; 3] = [
        |vs, x| vs.map(|v| 2.0 * x.at(v)).sum_rows(x.width()),
        |vs, x| vs.map(|v| (x.at(v) + x.at(0)).map(Exp::relu)).sum_rows(x.width()),
        |vs, x| range(x.width()).map(|f| vs.map(|v| 2.0 * x.at(v).at(f)).sum()),
    ];
    for form in forms {
        let (y, cost) = compile(|g: Arr<Vec<u32>>, x| g.map(|vs| form(vs, x))).unwrap().measure((&g, &x)).unwrap();
        assert_eq!((y.concat().to_vec(), cost.kernels, cost.peak_bytes), (vec![100.0; 6400], 1, 4 * 6400));
    }
}

#[test]
fn a_product_is_one_operation_however_it_is_written() {
    let forms: [fn(Dense, Dense) -> Dense; 5] = [
        |a, b| a.matmul(b),
        |a, b| a.transpose().matmul(b.transpose()),
        |a, b| a.map(|x| b.map(|y| x.dot(y))),
        |a, b| a.map(|x| x.zip(b).map(|(x, row)| x * row).sum_rows(b.width())),
        |a, b| range(30).map(|i| range(30).map(|j| range(30).map(|k| a.at(k).at(i) * b.at(k).at(j)).sum())),
    ];
    for (index, form) in forms.into_iter().enumerate() {
        let (program, x) = (compile(form).unwrap(), ones(30, 30));
        let ((y, cost), plan) = (program.measure((&x, &x)).unwrap(), program.explain((&x, &x)).unwrap());
        assert_eq!((y.concat().to_vec(), cost.peak_bytes), (vec![30.0; 900], 4 * 900), "form {index}: {plan}");
        assert!(plan.to_string().contains("matmul(") && cost.elements < 30 * 30 * 32, "form {index}: {plan}");
    }
}

#[test]
fn dots_of_all_pairs_that_are_only_reduced_are_not_stored() {
    let best = compile(|xs: Dense| xs.map(|x| xs.map(|y| x.dot(y)).max())).unwrap();
    let (y, cost) = best.measure(ones(300, 5)).unwrap();
    assert_eq!((y.to_vec(), cost.peak_bytes), (vec![5.0; 300], 4 * 300));
}

#[test]
fn what_follows_from_constants_is_computed_once() {
    let g = circulant(1000, 10);
    let spread = |g: Arr<Vec<u32>>, x: Arr<f32>| {
        let scale = range(3).fold(g.map(|vs| vs.len().cast::<f32>()), |scale, _| scale / 2.0);
        flatwork::graph::transpose(g).map(|us| us.map(|u| scale.at(u) * x.at(u)).sum())
    };
    let (fixed, free) = (compile(|x| spread(constant(g.clone()), x)).unwrap(), compile(spread).unwrap());
    let (_, whole) = free.measure((&g, vec![1.0; 1000])).unwrap();
    assert!(fixed.measure(vec![1.0; 1000]).unwrap().1.elements >= whole.elements);
    for x in [2.0, 4.0] {
        let (y, cost) = fixed.clone().measure(vec![x; 1000]).unwrap();
        assert_eq!((y.to_vec(), cost.kernels, cost.elements, cost.peak_bytes), (vec![12.5 * x; 1000], 1, 11_000, 4000));
    }
}

#[test]
fn a_failure_among_constants_is_reported_in_every_run() {
    let program = compile(|x: Exp<i32>| x + constant(&[1, 0]).map(|d| 6 / d).sum()).unwrap();
    for _ in 0..2 {
        assert_eq!(program.run(1).unwrap_err().kind(), flatwork::ErrorKind::Arithmetic);
    }
}

#[test]
fn a_scatter_leaves_what_is_kept_of_constants_as_it_was() {
    let program = compile(|pairs: Arr<(u32, i32)>| pairs.scatter(2 * constant(&[1, 2, 3]))).unwrap();
    assert_eq!(program.run(&[(0, 9)]).unwrap().to_vec(), [9, 4, 6]);
    assert_eq!(program.run(&[(2, 9)]).unwrap().to_vec(), [2, 4, 9]);
}

/// Asserts that twice the links make a plan of little more than twice the length.
#[track_caller]
fn assert_plan_is_linear(links: usize, chain: impl Fn(Arr<Vec<f32>>, usize) -> Arr<Vec<f32>>) {
    for rows in [PArray::from([vec![1.0], vec![2.0, 3.0]]), PArray::regular([1.0, 2.0], 1).unwrap()] {
        let lines =
            |links| compile(|rows| chain(rows, links)).unwrap().explain(&rows).unwrap().to_string().lines().count();
        let (short, long) = (lines(links), lines(2 * links));
        assert!(2 * long <= 5 * short, "the plan grows from {short} lines to {long}");
    }
}

#[test]
fn long_chains_have_plans_in_proportion() {
    assert_plan_is_linear(100, |rows, links| rows.map(|row| (0..links).fold(row, |ys, _| ys / ys.sum() + row)));
    assert_plan_is_linear(100, |rows, links| (0..links).fold(rows, |ys, _| ys / ys.map(|row| row.sum()).sum()));
    assert_plan_is_linear(40, |rows, links| {
        (0..links).fold(rows, |ys, link| select((rows.len() % (link + 1)).eq(0), ys, ys + 1.0))
    });
    fn halve(x: Exp<f32>, depth: usize) -> Exp<f32> {
        if depth == 0 { x } else { while_loop(x, |y| halve(y, depth - 1).gt(1.0), |y| 0.5 * y) }
    }
    assert_plan_is_linear(8, |rows, depth| rows.each(|x| halve(x, depth)));
}

#[test]
fn a_long_chain_of_reductions_takes_work_in_proportion() {
    let elements = |links| {
        let chain = |rows: Arr<Vec<f64>>| rows.map(|row| (0..links).fold(row, |ys, _| ys - ys.mean() + 1.0));
        let (result, cost) = compile(chain).unwrap().measure(&[vec![1.0, 3.0], vec![5.0]]).unwrap();
        assert_eq!(result.to_vec(), [vec![0.0, 2.0], vec![1.0]]);
        cost.elements
    };
    assert!(elements(200) <= 3 * elements(100));
}

#[test]
fn extremes_and_sums_by_position_need_no_sort() {
    let pairs = Vec::from_iter(permutation(1000).into_iter().map(|x| (x % 2, x)));
    let program = compile(|pairs: Arr<(u32, u32)>| {
        (pairs.scatter_reduce(2, 0, |a, b| a.max(b)), pairs.scatter_reduce(2, 0, |a, b| a + b))
    });
    let (greatest, sums) = program.as_ref().unwrap().run(&pairs).unwrap();
    assert_eq!((greatest.to_vec(), sums.to_vec()), (vec![998, 999], vec![249_500, 250_000]));
    assert!(!program.unwrap().explain(&pairs).unwrap().to_string().contains("sort"));
}

#[test]
fn the_top_of_a_long_row_sorts_few_of_its_elements() {
    let xs = permutation(100_000);
    let (top, cost) = compile(|xs: Arr<u32>| xs.top_k_by_key(3, |x| x)).unwrap().measure(&xs).unwrap();
    assert_eq!(top.to_vec(), [99_999, 99_998, 99_997]);
    assert!(cost.peak_bytes < 2 * xs.len(), "{cost:?}");
}

#[test]
fn neighbours_and_appended_rows_are_read_in_runs() {
    let rows = [vec![1, 4, 9], vec![], vec![2]];
    let program = compile(|rows: Arr<Vec<u32>>| {
        rows.map(|row| row.append(row.indices().map(|i| cond(i.eq(0), || 0, || row.at(i) - row.at(i - 1)))))
    });
    let differences = compile(|rows: Arr<Vec<u32>>| {
        rows.map(|row| row.indices().map(|i| cond(i.eq(0), || 0, || row.at(i) - row.at(i - 1))))
    });
    assert_eq!(program.as_ref().unwrap().run(&rows).unwrap().to_vec(), [vec![1, 4, 9, 0, 3, 5], vec![], vec![2, 0]]);
    for program in [program, differences] {
        let plan = program.unwrap().explain(&rows).unwrap().to_string();
        let kernels = &plan[plan.find("== kernels").unwrap()..];
        assert!(!kernels.contains("read(") && !kernels.contains("bounds("), "{kernels}");
    }
}

#[test]
fn a_map_over_runs_does_not_pass_over_their_elements() {
    let rows = [vec![7; 60_000], vec![8; 40_000]];
    let program = compile(|rows: Arr<Vec<u32>>| rows.map(|row| row.runs(|x| x).map(|run| run.len()))).unwrap();
    let (lengths, cost) = program.measure(&rows).unwrap();
    assert_eq!(lengths.to_vec(), [[60_000], [40_000]]);
    // One pass to compare, one to rank, and one to store the starts.
    assert!(cost.elements < 301_000, "{cost:?}");
}
