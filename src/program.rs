//! Compiling a function of handles, and running it on host values.

use crate::backend::{Backend, Compiled};
use crate::recording::record;
use crate::{Arg, Cost, Cpu, Element, HostOf, IntoStaged, Of, OfArg, Plan, Result, Staged};
use flatwork_segmented::{Buffer, Output, Stored, Value, for_each_tuple};
use std::{fmt, marker::PhantomData, sync::Arc};

/// A function of staged parameters.
#[diagnostic::on_unimplemented(note = "each parameter must be an `Exp`, an `Arr`, an `Opt` or a tuple of them")]
pub trait StagedFn<Signature> {
    /// With one parameter, its element type; otherwise the tuple of theirs.
    type Params: Element;
    /// The element type of its result.
    type Result: Element;

    #[doc(hidden)]
    fn apply(&self, params: Of<Self::Params>) -> impl IntoStaged<Element = Self::Result>;
}

impl<Fun: Fn(A) -> R, R: IntoStaged, A: Staged> StagedFn<fn(A) -> R> for Fun {
    type Params = A::Element;
    type Result = R::Element;

    fn apply(&self, param: A) -> impl IntoStaged<Element = R::Element> {
        self(param)
    }
}

macro_rules! staged_fn {
    ($($T:ident $i:tt),*) => {
        impl<Fun: Fn($($T),*) -> R, R: IntoStaged, $($T: Staged),*> StagedFn<fn($($T),*) -> R> for Fun {
            type Params = ($($T::Element,)*);
            type Result = R::Element;

            fn apply(&self, _params: ($($T,)*)) -> impl IntoStaged<Element = R::Element> {
                self($(_params.$i),*)
            }
        }
    };
}
staged_fn!();
for_each_tuple!(staged_fn);

/// Runs `f` once, on handles, and compiles what it does with them.
///
/// It is an error to use a handle of another `compile`, or one that was carried out of its closure.
///
#[doc = example!(
    "let row_sums = flatwork::compile(|rows: Arr<Vec<i32>>| rows.map(|row| row.sum()))?;",
    "assert_eq!(row_sums.run(vec![vec![1, 2], vec![], vec![3]])?.to_vec(), [3, 0, 3]);"
)]
#[track_caller]
pub fn compile<S, F: StagedFn<S>>(f: F) -> Result<Program<F::Params, F::Result>> {
    let (staged, constants) = record(F::Params::ty(), &|params| f.apply(Staged::from_node(params)).node())?;
    let compiled = Arc::new(Compiled::new(staged, constants.len()));
    Ok(Program { compiled, constants, backend: Arc::new(Cpu::new()), signature: PhantomData })
}

/// Compiles and runs once. The arguments come first, so the closure needs no annotations.
///
#[doc = example!("assert_eq!(eval((&[1, 2], 10), |(xs, k)| xs.sum() * k)?, 30);")]
#[track_caller]
pub fn eval<A: Arg, R: IntoStaged>(args: A, f: impl Fn(OfArg<A>) -> R) -> Result<HostOf<R::Element>> {
    eval_on(&Cpu::new(), args, f)
}

/// [`eval`] on another back end.
#[doc = example!("assert_eq!(flatwork::eval_on(&flatwork::Reference, &[1, 2], |xs| xs.sum())?, 3);")]
#[track_caller]
pub fn eval_on<A: Arg, R: IntoStaged>(
    backend: &dyn Backend,
    args: A,
    f: impl Fn(OfArg<A>) -> R,
) -> Result<HostOf<R::Element>> {
    compile::<fn(OfArg<A>) -> R, _>(f)?.run_on(backend, args)
}

/// A compiled function. It is cheap to clone, and many threads may run it at once.
///
/// `P` and `R` are element types: SpMV is a `Program<(Vec<Vec<(u32, f32)>>, Vec<f32>), Vec<f32>>`.
#[derive(Clone)]
pub struct Program<P, R> {
    compiled: Arc<Compiled>,
    constants: Vec<Value<'static>>,
    backend: Arc<dyn Backend>,
    signature: PhantomData<fn(P) -> R>,
}

impl<P: Element, R: Element> Program<P, R> {
    /// Sets the back end of every method but [`run_on`](Self::run_on). The default is [`Cpu::new`].
    ///
    #[doc = example!(
        "let double = flatwork::compile(|x: Exp<i32>| 2 * x)?.on(flatwork::Cpu::with_threads(2));",
        "assert_eq!(double.run(4)?, 8);"
    )]
    pub fn on(self, backend: impl Backend + 'static) -> Self {
        Self { backend: Arc::new(backend), ..self }
    }

    /// Runs it on one argument, or on a tuple of several. After an error it runs again as if new.
    ///
    #[doc = example!(
        "let lookup = flatwork::compile(|xs: Arr<f32>, i: Exp<u32>| xs.at(i))?;",
        "assert!(lookup.run((&[0.5, 1.5], 2)).is_err());",
        "assert_eq!(lookup.run((&[0.5, 1.5], 1))?, 1.5);"
    )]
    pub fn run(&self, args: impl Arg<Element = P>) -> Result<R::Host> {
        self.run_on(&*self.backend, args)
    }

    /// Runs it on another back end.
    ///
    #[doc = example!(
        "let total = flatwork::compile(|xs: Arr<i32>| xs.sum())?;",
        "assert_eq!(total.run_on(&flatwork::Reference, &[1, 2])?, total.run(&[1, 2])?);"
    )]
    pub fn run_on(&self, backend: &dyn Backend, args: impl Arg<Element = P>) -> Result<R::Host> {
        self.execute(backend, args.value(), &mut Vec::new())
    }

    /// Runs it into `out`, whose buffers may be reused if nothing else shares them. An error leaves its arrays empty.
    ///
    #[doc = example!(
        "let (double, mut out) = (flatwork::compile(|xs: Arr<i32>| 2 * xs)?, PArray::default());",
        "double.run_into(&[1, 2], &mut out)?;",
        "assert_eq!(out.as_slice(), [2, 4]);"
    )]
    pub fn run_into(&self, args: impl Arg<Element = P>, out: &mut R::Host) -> Result<()> {
        let mut spare = Vec::new();
        out.give_up(&mut spare);
        *out = self.execute(&*self.backend, args.value(), &mut spare)?;
        Ok(())
    }

    /// Runs it, and counts the kernels launched, the elements processed and the peak bytes.
    /// It is an error on [`Reference`](crate::Reference), which has no kernels.
    ///
    #[doc = example!(
        "let (total, cost) = flatwork::compile(|n: Exp<u64>| range(n).sum())?.measure(1_000_000)?;",
        "assert_eq!((total, cost.kernels), (499_999_500_000, 1));"
    )]
    pub fn measure(&self, args: impl Arg<Element = P>) -> Result<(R::Host, Cost)> {
        let (result, cost) = self.backend.execute_counting(&self.compiled, self.inputs(args.value()))?;
        Ok((Output::from_value(result), cost))
    }

    /// The plan for arguments laid out like these. It does not run the program.
    ///
    #[doc = example!(
        "let plan = flatwork::compile(|xs: Arr<f32>| (xs * xs).sum())?.explain(&[1.0, 2.0])?;",
        "assert_eq!((plan.kernels, plan.temporaries), (1, 0));"
    )]
    pub fn explain(&self, args: impl Arg<Element = P>) -> Result<Plan> {
        Ok(Plan::new(&self.compiled, &self.inputs(args.value())))
    }

    fn execute(&self, backend: &dyn Backend, args: Value, spare: &mut Vec<Buffer<'static>>) -> Result<R::Host> {
        backend.execute(&self.compiled, self.inputs(args), spare).map(Output::from_value)
    }

    /// Lays out the arguments and the constants as [`record`] declared them.
    fn inputs<'a>(&self, args: Value<'a>) -> Vec<Value<'a>> {
        let mut inputs = if let Value::Tuple(fields) = args { fields } else { vec![args] };
        inputs.extend_from_slice(&self.constants);
        inputs
    }
}

/// Shows the signature.
impl<P: Element, R: Element> fmt::Debug for Program<P, R> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Program({} -> {})", P::ty(), R::ty())
    }
}
