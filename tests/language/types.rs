//! The user's own structs and enums.

use crate::check::{check, check_error, skewed_rows};
use flatwork::prelude::*;
use flatwork::{ErrorKind, Result, Stored, compile, eval};
use std::{f32::consts::PI, fmt::Debug};

#[derive(Clone, Debug, PartialEq, Element)]
pub struct Linear {
    pub weight: PArray<Vec<f32>>,
    pub bias: PArray<f32>,
}

#[derive(Clone, Debug, PartialEq, Element)]
enum Shape {
    Dot,
    Circle(f32),
    Rectangle { width: f32, height: f32 },
}

#[derive(Clone, Debug, PartialEq, Element)]
struct Point<T = i32>(T, T);

#[derive(Clone, Debug, PartialEq, Element)]
enum Either<L, R>
where
    R: Debug,
{
    Left(L),
    Right(R),
}

#[derive(Clone, Debug, PartialEq, Element)]
enum Cell {
    Blank,
    List(Vec<u32>),
    Table(PArray<Vec<u32>>, u32),
}

impl Ordered for Shape {}
impl Ordered for Point {}

fn area(shape: Exp<Shape>) -> Exp<f32> {
    shape.case(|shape| match shape {
        ShapeCase::Dot => lit(0.0),
        ShapeCase::Circle(r) => std::f32::consts::PI * r * r,
        ShapeCase::Rectangle { width, height } => width * height,
    })
}

fn circles(radii: Arr<f32>) -> Arr<Shape> {
    radii.map(|r| select(r.gt(0.0), ShapeCase::Circle(r), ShapeCase::Dot))
}

fn shapes() -> [Shape; 3] {
    [Shape::Dot, Shape::Circle(1.0), Shape::Rectangle { width: 2.0, height: 3.0 }]
}

fn layer() -> Linear {
    Linear { weight: PArray::regular(vec![1.0, 2.0, 3.0, 4.0], 2).unwrap(), bias: PArray::from([5.0, 6.0]) }
}

/// The values are unchanged by every way into and out of an array or a program.
#[track_caller]
fn check_round_trips<T: Element<Host = T> + Debug + PartialEq>(values: &[T]) {
    let array = PArray::from(values.to_vec());
    assert_eq!(array.to_vec(), values);
    assert_eq!(values.iter().cloned().collect::<PArray<T>>(), array);
    for (i, value) in values.iter().enumerate() {
        assert_eq!(array.get(i).as_ref(), Some(value));
        check(value.clone(), |x| x, value.clone());
        check((&array, i), |(xs, i)| xs.at(i), value.clone());
    }
    let reversed = values.iter().rev().cloned().collect();
    check(&array, |xs| range(xs.len()).map(|i| xs.at(xs.len() - 1 - i)), reversed);
    check(&values[..0], |xs| xs.get(0), None);
    assert_eq!(PArray::from([None, Some(values[0].clone())]).to_vec(), [None, Some(values[0].clone())]);
}

#[test]
fn own_types() -> Result<()> {
    let shapes = PArray::from([Shape::Dot, Shape::Circle(1.0), Shape::Rectangle { width: 2.0, height: 3.0 }]);
    assert_eq!(format!("{:.2}", eval(&shapes, |shapes| shapes.map(area).sum())?), "9.14");
    Ok(())
}

#[test]
fn case_takes_the_arm_of_each_variant() {
    check(&shapes(), |shapes| shapes.map(area), vec![0.0, PI, 6.0]);
    check(Shape::Circle(2.0), area, 4.0 * PI);
    check(&Shape::Dot, area, 0.0);
}

#[test]
fn a_program_makes_variants() {
    check(&[2.0, 0.0, -1.0, 0.5], circles, vec![Shape::Circle(2.0), Shape::Dot, Shape::Dot, Shape::Circle(0.5)]);
    check(3.0, |x| area(lit(ShapeCase::Rectangle { width: x, height: x + 1.0 })), 12.0);
}

#[test]
fn an_arm_may_give_another_variant() {
    let turn = |shape: Exp<Shape>| {
        shape.case(|shape| match shape {
            ShapeCase::Rectangle { width, height } => ShapeCase::Rectangle { width: height, height: width },
            other => other,
        })
    };
    let turned = vec![Shape::Dot, Shape::Circle(1.0), Shape::Rectangle { width: 3.0, height: 2.0 }];
    check(&shapes(), |shapes| shapes.map(turn), turned);
}

#[test]
fn an_arm_fails_only_where_it_is_taken() {
    let divide = |x: Exp<Either<u32, Vec<u32>>>| {
        x.case(|x| match x {
            EitherCase::Left(n) => 12 / n,
            EitherCase::Right(row) => row.at(1),
        })
    };
    check(&[Either::Left(4), Either::Right(vec![7, 8])], |xs| xs.map(divide), vec![3, 8]);
    let (short, message) = ([Either::Left(4), Either::Right(vec![7])], "index 1 is out of bounds for length 1");
    for error in check_error(&short, |xs| xs.map(divide), ErrorKind::OutOfBounds, message) {
        assert_eq!(error.row(), [1]);
    }
}

#[test]
fn arms_give_arrays_of_different_lengths() {
    let cells = skewed_rows(90, 50).into_iter().enumerate().map(|(i, row)| match i % 3 {
        0 => Cell::List(row),
        1 => Cell::Table(row.chunks(3).map(<[u32]>::to_vec).collect(), i as u32),
        _ => Cell::Blank,
    });
    let cells: Vec<_> = cells.collect();
    let expected = cells.iter().map(|cell| match cell {
        Cell::Blank => vec![0, 1],
        Cell::List(row) => row.iter().map(|x| 2 * x).collect(),
        Cell::Table(rows, extra) => rows.iter().map(|row| row.iter().sum::<u32>() + extra).collect(),
    });
    let numbers = |cell: Exp<Cell>| {
        cell.case(|cell| match cell {
            CellCase::Blank => range(2),
            CellCase::List(row) => 2 * row,
            CellCase::Table(rows, extra) => rows.map(|row| row.sum() + extra),
        })
    };
    check(&cells, |cells| cells.map(numbers), expected.collect());
}

#[test]
fn an_enum_is_a_tag_and_full_columns_with_blanks() {
    assert_eq!(Shape::ty().to_string(), "(u8, (), f32, (f32, f32))");
    let columns = PArray::<(u8, (), f32, (f32, f32))>::from_column(PArray::from(shapes()).into_column());
    assert_eq!(columns.to_vec(), [(0, (), 0.0, (0.0, 0.0)), (1, (), 1.0, (0.0, 0.0)), (2, (), 0.0, (2.0, 3.0))]);
}

#[test]
fn structs_of_every_form_round_trip() {
    #[derive(Clone, Debug, PartialEq, Element)]
    struct Unit;
    #[derive(Clone, Debug, PartialEq, Element)]
    struct Metres(f64);
    #[derive(Clone, Debug, PartialEq, Element)]
    struct Track {
        r#type: Unit,
        lengths: Vec<Metres>,
        start: Option<Point>,
        marks: (Vec<Shape>, Option<PArray<bool>>),
    }
    check_round_trips(&[Unit, Unit]);
    check_round_trips(&[Metres(1.0), Metres(2.0)]);
    check_round_trips(&[Point((1, true), (2, false)), Point((3, false), (4, true))]);
    check_round_trips(&[layer(), Linear { weight: PArray::default(), bias: PArray::from([7.0]) }]);
    check_round_trips(&[
        Track { r#type: Unit, lengths: vec![Metres(3.0)], start: None, marks: (shapes().into(), None) },
        Track { r#type: Unit, lengths: vec![], start: Some(Point(1, 2)), marks: (vec![], Some([true].into())) },
    ]);
}

#[test]
fn enums_of_every_form_round_trip() {
    #[derive(Clone, Debug, PartialEq, Element)]
    enum Only {
        One { x: u8 },
    }
    #[derive(Clone, Debug, PartialEq, Element)]
    enum Status {
        Gone = 410,
        Fine = 200,
    }
    check_round_trips(&shapes());
    check_round_trips(&[Only::One { x: 1 }, Only::One { x: 2 }]);
    check_round_trips(&[Status::Fine, Status::Gone]);
    check_round_trips(&[Cell::List(vec![1]), Cell::Blank, Cell::Table([vec![], vec![2, 3]].into(), 4)]);
    check_round_trips(&[Either::Left(Either::Right(Point(1, 2))), Either::Right(()), Either::Left(Either::Left(0.5))]);
}

#[test]
fn variants_and_fields_may_have_the_names_that_generated_code_uses() {
    #[derive(Clone, Debug, PartialEq, Element)]
    enum Role {
        Reader { index: u8, tag: u8 },
        Writer { writer: u8, field_0: u8 },
        Element(u8),
        Host,
        Case,
    }
    let (reader, writer) = (Role::Reader { index: 1, tag: 2 }, Role::Writer { writer: 3, field_0: 4 });
    check_round_trips(&[reader, writer, Role::Element(5), Role::Host, Role::Case]);
}

#[test]
fn a_struct_or_variant_may_have_more_fields_than_a_tuple() {
    #[derive(Clone, Debug, PartialEq, Element)]
    struct Eleven(u8, u8, u8, u8, u8, u8, u8, u8, u8, Vec<u8>, u8);
    #[derive(Clone, Debug, PartialEq, Element)]
    enum Wide {
        None,
        Nine(u8, u8, u8, u8, u8, u8, u8, bool, f32),
    }
    let eleven = Eleven(0, 1, 2, 3, 4, 5, 6, 7, 8, vec![9, 10], 11);
    check(&eleven, |x| (x.0, x.7, x.9, x.10), (0, 7, vec![9, 10], 11));
    check(&eleven, |x| x.flatten(), (0..12).collect());
    check_round_trips(&[eleven]);
    check_round_trips(&[Wide::Nine(1, 2, 3, 4, 5, 6, 7, true, 9.0), Wide::None]);
}

#[test]
fn an_enum_may_have_more_variants_than_a_byte_can_number() {
    macro_rules! numbered {
        ($($name:ident)*) => {{
            #[derive(Clone, Debug, PartialEq, Element)]
            enum Many { $($name),* }
            let all = [$(Many::$name),*];
            let position = |x: Exp<Many>| x.case(|x| match x { $(ManyCase::$name => lit(Many::$name as usize)),* });
            check(&all, |xs| xs.map(position), (0..257).collect());
            assert_eq!(PArray::from(all.clone()).to_vec(), all);
        }};
    }
    numbered! {
        Aa Ab Ac Ad Ae Af Ag Ah Ai Aj Ak Al Am An Ao Ap Aq Ar As At Au Av Aw Ax Ay Az Ba Bb Bc Bd Be Bf Bg Bh Bi Bj Bk
        Bl Bm Bn Bo Bp Bq Br Bs Bt Bu Bv Bw Bx By Bz Ca Cb Cc Cd Ce Cf Cg Ch Ci Cj Ck Cl Cm Cn Co Cp Cq Cr Cs Ct Cu Cv
        Cw Cx Cy Cz Da Db Dc Dd De Df Dg Dh Di Dj Dk Dl Dm Dn Do Dp Dq Dr Ds Dt Du Dv Dw Dx Dy Dz Ea Eb Ec Ed Ee Ef Eg
        Eh Ei Ej Ek El Em En Eo Ep Eq Er Es Et Eu Ev Ew Ex Ey Ez Fa Fb Fc Fd Fe Ff Fg Fh Fi Fj Fk Fl Fm Fn Fo Fp Fq Fr
        Fs Ft Fu Fv Fw Fx Fy Fz Ga Gb Gc Gd Ge Gf Gg Gh Gi Gj Gk Gl Gm Gn Go Gp Gq Gr Gs Gt Gu Gv Gw Gx Gy Gz Ha Hb Hc
        Hd He Hf Hg Hh Hi Hj Hk Hl Hm Hn Ho Hp Hq Hr Hs Ht Hu Hv Hw Hx Hy Hz Ia Ib Ic Id Ie If Ig Ih Ii Ij Ik Il Im In
        Io Ip Iq Ir Is It Iu Iv Iw Ix Iy Iz Ja Jb Jc Jd Je Jf Jg Jh Ji Jj Jk Jl Jm Jn Jo Jp Jq Jr Js Jt Ju Jv Jw
    }
}

#[test]
fn a_program_reads_and_builds_structs() {
    let turn = |PointExp(x, y): PointExp| PointExp::<i32>(-y, x);
    check(&[Point(1, 2), Point(3, 4)], |points| points.map(turn), vec![Point(-2, 1), Point(-4, 3)]);
    let expected = Linear { weight: layer().weight, bias: PArray::from([3.0, 7.0]) };
    check(&layer(), |layer| LinearExp { bias: layer.weight.map(Arr::sum), ..layer }, expected);
}

#[test]
fn generic_code_needs_only_the_usual_bounds() {
    #[derive(Clone, Debug, Element)]
    struct Samples<F: Float, const RATE: usize> {
        values: Vec<F>,
    }
    fn swap<T: Element>(p: PointExp<T>) -> PointExp<T> {
        PointExp(p.1, p.0)
    }
    fn integral<F: Float, const RATE: usize>(samples: SamplesExp<F, RATE>) -> Exp<F> {
        samples.values.sum() / lit(RATE).cast()
    }
    check(Point(vec![1], vec![2, 3]), swap, Point(vec![2, 3], vec![1]));
    check(Samples::<f64, 2> { values: vec![1.0, 2.0] }, integral, 1.5);
}

#[test]
fn a_parameter_may_stand_anywhere_in_a_field() {
    #[derive(Clone, Debug, PartialEq, Element)]
    struct Everywhere<T: Element + Debug, F: Float> {
        own: T,
        scale: F,
        row: PArray<T>,
        rest: (Vec<Point<T>>, Option<F>, Either<u8, T>),
    }
    fn lengths<T: Element + Debug, F: Float>(x: EverywhereExp<T, F>) -> (Exp<usize>, Exp<F>, Of<T>) {
        (x.row.len() + x.rest.0.len(), x.scale * x.rest.1.unwrap(), x.own)
    }
    let rest = (vec![Point(4, 5)], Some(0.5), Either::Right(6));
    let value = Everywhere { own: 1, scale: 3.0, row: [2, 3].into(), rest };
    check(&value, lengths, (3, 1.5, 1));
    check_round_trips(&[value]);
}

#[test]
fn structs_and_enums_are_the_state_of_reductions_and_loops() {
    let add = |a: PointExp, b: PointExp| PointExp::<i32>(a.0 + b.0, a.1.max(b.1));
    let rows = [vec![Point(1, 5), Point(2, 3)], vec![]];
    let totals = |rows: Arr<Vec<Point>>| rows.map(|row| row.reduce(PointExp::<i32>(lit(0), lit(0)), add));
    check(&rows, totals, vec![Point(3, 5), Point(0, 0)]);

    let grow = |shape: Exp<Shape>| {
        shape.case(|shape| match shape {
            ShapeCase::Dot => ShapeCase::Circle(lit(1.0)),
            ShapeCase::Circle(r) => ShapeCase::Rectangle { width: r, height: 4.0 * r },
            ShapeCase::Rectangle { width, height } => ShapeCase::Rectangle { width: 2.0 * width, height },
        })
    };
    let grown = Shape::Rectangle { width: 4.0, height: 4.0 };
    check(Shape::Dot, |start| while_loop(start, |shape| area(shape).lt(10.0), grow), grown.clone());
    let grown = vec![grown.clone(), grown, Shape::Rectangle { width: 4.0, height: 3.0 }];
    check(&shapes(), |shapes| shapes.map(|start| while_loop(start, |shape| area(shape).lt(10.0), grow)), grown);
}

#[test]
fn enums_are_filtered_sorted_grouped_and_scattered() {
    let size = |cell: Exp<Cell>| {
        cell.case(|cell| match cell {
            CellCase::Blank => lit(0),
            CellCase::List(row) => row.len(),
            CellCase::Table(rows, _) => rows.concat().len(),
        })
    };
    let [none, one, two] = [Cell::Blank, Cell::List(vec![7]), Cell::Table([vec![1], vec![], vec![2]].into(), 3)];
    let cells = [two.clone(), none.clone(), one.clone()];
    check(&cells, |cells| cells.filter(|cell| size(cell).gt(0)), vec![two.clone(), one.clone()]);
    check(&cells, |cells| cells.sort_by_key(size), vec![none.clone(), one.clone(), two.clone()]);
    let by_parity = vec![vec![two.clone(), none.clone()], vec![one.clone()]];
    check(&cells, |cells| cells.group_by(2, |cell| size(cell) % 2), by_parity);
    let place = |cells: Arr<Cell>| cells.map(|cell| (size(cell), cell)).scatter(repeat(CellCase::Blank, 4));
    check(&cells, place, vec![none.clone(), one, two, none]);
    check(&shapes(), |shapes| shapes.reverse().sort(), shapes().to_vec());
}

#[test]
fn recursion_evaluates_a_tree_of_nodes_linked_by_position() {
    #[derive(Clone, Element)]
    enum Term {
        Number(i64),
        Quotient(u32, u32),
        Sum(Vec<u32>),
    }
    fn values(terms: Arr<Term>) -> Arr<i64> {
        let value = |value: &dyn Fn(Exp<u32>) -> Exp<i64>, at: Exp<u32>| {
            terms.at(at).case(|term| match term {
                TermCase::Number(n) => n,
                TermCase::Quotient(a, b) => value(a) / value(b),
                TermCase::Sum(parts) => parts.map(value).sum(),
            })
        };
        terms.indices().map(|root| fix(root, value))
    }
    let terms = [Term::Quotient(3, 1), Term::Number(2), Term::Number(10), Term::Sum(vec![1, 2, 2]), Term::Sum(vec![])];
    check(&terms, values, vec![11, 2, 10, 22, 0]);
}

#[test]
fn a_struct_of_one_number_type_is_a_tensor() {
    #[derive(Clone, Debug, Element)]
    struct Model {
        layers: Vec<Linear>,
        origin: Point<f32>,
    }
    let model = Model { layers: vec![layer()], origin: Point(7.0, 8.0) };
    check(&model, |model| model.flatten(), vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    let expected = Linear { weight: [vec![0.0, 2.0], vec![6.0, 12.0]].into(), bias: [20.0, 30.0].into() };
    check(&layer(), |layer| layer.each(|x| x * x).zip_each(layer, |square, x| square - x), expected);
    check(&[Point(1, 2), Point(3, 4)], |points| 2 * points + points, vec![Point(3, 6), Point(9, 12)]);
}

#[test]
fn a_derived_type_may_be_ordered() {
    let shapes = [Shape::Circle(2.0), Shape::Dot, Shape::Circle(3.0), Shape::Circle(-1.0)];
    check(&shapes, |shapes| (shapes.min(), shapes.max()), (Shape::Dot, Shape::Circle(3.0)));
    check(&shapes, |shapes| shapes.map(|shape| shape.eq(ShapeCase::Circle(lit(3.0)))), vec![false, false, true, false]);
    check(&[Point(2, 1), Point(1, 9), Point(2, 0)], |points| points.max(), Point(2, 1));
}

#[test]
fn array_fields_pass_in_and_out_with_no_copy() -> Result<()> {
    let addresses = |layer: &Linear| (layer.weight.concat().as_slice().as_ptr(), layer.bias.as_slice().as_ptr());
    let layer = layer();
    assert_eq!(addresses(&eval(&layer, |layer| layer)?), addresses(&layer));

    let layers = PArray::from([layer]);
    assert_eq!(addresses(&layers.to_vec()[0]), addresses(&layers.get(0).unwrap()));
    Ok(())
}

#[test]
fn run_into_replaces_the_fields_or_leaves_them_empty() -> Result<()> {
    let pick = compile(|layer: LinearExp, i: Exp<u32>| LinearExp { bias: layer.weight.at(i) + 1.0, ..layer })?;
    let mut out = layer();
    pick.run_into((&layer(), 1), &mut out)?;
    assert_eq!(out, Linear { weight: layer().weight, bias: PArray::from([4.0, 5.0]) });
    assert!(pick.run_into((&layer(), 2), &mut out).is_err());
    assert_eq!((out.weight.len(), out.bias.len()), (0, 0));
    Ok(())
}

#[test]
fn derived_values_are_constants() {
    check(1, |i| area(constant(shapes().to_vec()).at(i)) + area(constant(Shape::Circle(1.0))), 2.0 * PI);
}

#[test]
fn a_match_on_scalars_fuses_into_one_kernel() -> Result<()> {
    let plan = compile(|shapes: Arr<Shape>| shapes.map(area).sum())?.explain(&shapes())?;
    assert_eq!((plan.kernels, plan.temporaries), (1, 0));
    Ok(())
}

/// Nothing is imported here, so the generated code must name all that it uses.
mod sealed {
    #[derive(Clone, Debug, flatwork::Element)]
    struct Secret(u32);

    /// A public type with a field of a private one.
    #[derive(Clone, Debug, flatwork::Element)]
    pub struct Point {
        /// Not recursive, though it has the same name.
        pub(super) at: super::Point,
        secret: Secret,
    }

    impl Point {
        pub(super) fn new(secret: u32) -> Self {
            Self { at: super::Point(1, 2), secret: Secret(secret) }
        }
    }

    impl PointExp {
        pub(super) fn reveal(self) -> flatwork::Exp<u32> {
            self.secret.0
        }
    }
}

#[test]
fn a_public_type_keeps_its_private_fields() {
    check(&[sealed::Point::new(7)], |points| points.map(|point| (point.at.1, point.reveal())), vec![(2, 7)]);
}
