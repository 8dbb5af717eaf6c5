use pyo3::prelude::*;

mod words;

/// The number of letters in a text's words.
#[pyfunction]
fn total_length(text: &str) -> PyResult<usize> {
    let words = words::split(text);
    let total: usize = words.iter().map(String::len).sum();
    Ok(total)
}

/// Panics when there is nobody to share with.
#[pyfunction]
fn share(amount: u32, people: u32) -> u32 {
    amount / people
}

#[pyclass]
struct Counter {
    seen: usize,
}

#[pymethods]
impl Counter {
    #[new]
    fn new() -> Self {
        Counter { seen: 0 }
    }

    fn add(&mut self, text: &str) -> usize {
        self.seen += words::split(text).len();
        self.seen
    }
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(total_length, module)?)?;
    module.add_function(wrap_pyfunction!(share, module)?)?;
    module.add_class::<Counter>()
}
