//! The `--backend` option of every example.

use flatwork::{Backend, Cpu, Result};
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Choice {
    /// Where to run
    #[arg(long, default_value = "cpu")]
    backend: Place,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Place {
    /// All cores
    Cpu,
    /// The first NVIDIA GPU
    #[cfg(feature = "cuda")]
    Cuda,
}

impl Choice {
    pub fn open(&self) -> Result<Arc<dyn Backend>> {
        Ok(match self.backend {
            Place::Cpu => Arc::new(Cpu::new()),
            #[cfg(feature = "cuda")]
            Place::Cuda => Arc::new(flatwork::Cuda::new(0)?),
        })
    }
}
