//! The estimators of `flatwork::learn`, by name. A model crosses to Python as its [parts](Model::Parts).

use crate::backend::{Backend, wait_for};
use crate::results::{Unpack, export};
use crate::{arguments::Loans, errors::OrRaise};
use flatwork::approximate::BestEffort;
use flatwork::learn::*;
use flatwork::linalg::{AsMatrix, DenseView, SparseView, TruncatedSvd};
use flatwork::{Arg, Element, Float, HostOf, Output, PArray, PView, raw::Value, untyped::owned};
use pyo3::exceptions::PyValueError;
use pyo3::{prelude::*, types::PyDict};
use std::sync::Weak;

/// Does what `name` says. `inputs` has the options, the lowered data, and for a query the `model`.
#[pyfunction]
pub fn learn<'py>(backend: &Backend, name: &str, inputs: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyAny>> {
    let request = Request { backend, inputs, loans: Loans::new(Some(backend)) };
    let result = if request.option("is_double")? { request.serve::<f64>(name) } else { request.serve::<f32>(name) }?;
    export(inputs.py(), result, Unpack::All, &Weak::new())
}

struct Request<'a, 'py> {
    backend: &'a Backend,
    inputs: &'a Bound<'py, PyDict>,
    loans: Loans<'a>,
}

type Reply = PyResult<Value<'static>>;

impl<'py> Request<'_, 'py> {
    fn serve<F: Float>(&self, name: &str) -> Reply {
        if !self.inputs.contains("columns")? {
            self.on_ratings::<F>(name)
        } else if self.option("is_sparse")? {
            self.on_matrix::<F>(name, &SparseView::new(self.view("x")?, self.option("columns")?))
        } else {
            self.on_matrix::<F>(name, &DenseView::new(self.view("x")?, self.option("columns")?))
        }
    }

    fn on_matrix<F: Float>(&self, name: &str, x: &(impl AsMatrix<F> + Sync)) -> Reply {
        let engine = self.backend.engine(self.inputs.py());
        macro_rules! fit {
            ($Estimator:ident { $($option:ident),* $(; $fixed:ident)? }, $Target:ty) => {{
                let estimator = $Estimator { $($option: self.option(stringify!($option))?,)* $($fixed: false)? };
                let y = self.view::<$Target>("y")?;
                self.run(|| Ok(estimator.fit_on(engine, x, y)?.to_parts()))
            }};
        }
        macro_rules! query {
            ($Model:ty, $method:ident) => {{
                let model: $Model = self.model()?;
                self.run(|| model.$method(engine, x))
            }};
        }
        match name {
            "Logistic" => fit!(Logistic { c, intercept, tolerance, max_iterations; must_converge }, u32),
            "Svm" => fit!(Svm { c, intercept, tolerance, max_iterations; must_converge }, u32),
            "NaiveBayes" => fit!(NaiveBayes { alpha }, u32),
            "Gda" => fit!(Gda { shrinkage, tolerance, max_iterations; must_converge }, u32),
            "Ridge" => fit!(Ridge { alpha, intercept, tolerance, max_iterations; must_converge }, F),
            "KMeans" => {
                let estimator = self.k_means()?;
                self.run(|| estimator.fit_watched(engine, x, |_| ()).map(|(model, labels)| (model.to_parts(), labels)))
            }
            "TruncatedSvd" => {
                let (rank, tolerance) = (self.option("rank")?, self.option("tolerance")?);
                let estimator = TruncatedSvd { rank, tolerance, max_iterations: self.option("max_iterations")? };
                self.run(|| estimator.fit_on(engine, x).map(|svd| (svd.values, svd.left, svd.right, svd.iterations)))
            }
            "classes" => query!(Classifier<F, u32>, predict_on),
            "scores" => query!(Classifier<F, u32>, scores_on),
            "probabilities" => query!(Classifier<F, u32>, probabilities_on),
            "values" => query!(Regressor<F>, predict_on),
            "clusters" => query!(Clusters<F>, predict_on),
            "distances" => query!(Clusters<F>, distances_on),
            "inertia" => query!(Clusters<F>, inertia_on),
            _ => Err(unknown(name)),
        }
    }

    fn k_means(&self) -> PyResult<KMeans> {
        let start = self.inputs.contains("start")?.then(|| self.host::<Vec<Vec<f64>>>("start")).transpose()?;
        Ok(KMeans {
            clusters: self.option("clusters")?,
            start,
            restarts: self.option("restarts")?,
            seed: self.option("seed")?,
            best_effort: BestEffort::OFF,
            tolerance: self.option("tolerance")?,
            max_iterations: self.option("max_iterations")?,
            must_converge: false,
        })
    }

    fn on_ratings<F: Float>(&self, name: &str) -> Reply {
        let engine = self.backend.engine(self.inputs.py());
        macro_rules! fit {
            ($Estimator:ident { $($option:ident),* }) => {{
                let estimator = $Estimator { $($option: self.option(stringify!($option))?,)* must_converge: false };
                let ratings = self.view::<(u32, u32, F)>("ratings")?;
                self.run(|| Ok(estimator.fit_on(engine, &ratings)?.to_parts()))
            }};
        }
        match name {
            "Biases" => fit!(Biases { bias_penalty, tolerance, max_iterations }),
            "Svd" => fit!(Svd { factors, penalty, bias_penalty, seed, tolerance, max_iterations }),
            "SvdPlusPlus" => {
                fit!(SvdPlusPlus { factors, penalty, implicit_penalty, bias_penalty, seed, tolerance, max_iterations })
            }
            "ratings" => {
                let (model, pairs) = (self.model::<Recommender<F>>()?, self.view::<(u32, u32)>("pairs")?);
                self.run(|| model.predict_on(engine, &pairs))
            }
            "recommendations" => {
                let (model, except): (Recommender<F>, PArray<u32>) = (self.model()?, self.host::<Vec<u32>>("except")?);
                let (user, count) = (self.option("user")?, self.option("count")?);
                self.run(|| model.recommend_on(engine, user, count, except.as_slice()))
            }
            _ => Err(unknown(name)),
        }
    }

    fn run<R: Arg + 'static>(&self, job: impl FnOnce() -> flatwork::Result<R> + Send) -> Reply {
        wait_for(self.inputs.py(), || job().map(Arg::value))
    }

    fn input(&self, name: &str) -> PyResult<Bound<'py, PyAny>> {
        self.inputs.as_any().get_item(name)
    }

    fn option<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        self.input(name)?.extract().map_err(Into::into)
    }

    fn view<T: Element>(&self, name: &str) -> PyResult<PView<'_, T>> {
        self.loans.column(&self.input(name)?, &T::ty()).map(PView::from_column)
    }

    /// A copy.
    fn host<T: Element>(&self, name: &str) -> PyResult<HostOf<T>> {
        owned(self.loans.value(&self.input(name)?, &T::ty())?).map(Output::from_value).or_raise()
    }

    fn model<M: Model>(&self) -> PyResult<M> {
        M::from_parts(self.host::<M::Parts>("model")?).or_raise()
    }
}

fn unknown(name: &str) -> PyErr {
    PyValueError::new_err(format!("`{name}` is neither an estimator nor a query"))
}
