//! Turns errors into exceptions. `flatwork/_errors.py` chooses the class and the words.

use flatwork::Error;
use flatwork_segmented::Site;
use pyo3::prelude::*;

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for flatwork::Result<T> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exception(&error))
    }
}

#[cold]
fn exception(error: &Error) -> PyErr {
    let place = if let Some(Site::Foreign(place)) = error.site() { Some(place) } else { None };
    Python::attach(|py| {
        let parts = (format!("{:?}", error.kind()), error.message(), error.row(), place);
        let made = py.import("flatwork._errors").and_then(|errors| errors.call_method1("exception", parts));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}
