//! The instruction sets for which the primitives are built.
//!
//! Whatever runs under [`vectorized!`] must be `#[inline(always)]`, closures included. A function that is left out of
//! line is compiled without the instruction set, and runs tens of times slower.

#[cfg(target_arch = "x86_64")]
use fearless_simd::Level;
use fearless_simd::Simd;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("flatwork's SIMD primitives are built for x86-64 and AArch64 only");

/// An instruction set that this processor has, and the table of primitives built for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Isa(pub(crate) Build);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Build {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Baseline,
}

#[cfg(target_arch = "x86_64")]
pub(crate) type Baseline = fearless_simd::Sse2;
#[cfg(target_arch = "aarch64")]
pub(crate) type Baseline = fearless_simd::Neon;

impl Isa {
    fn supported() -> impl Iterator<Item = Self> {
        let builds = [
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx512().map(|_| Build::Avx512),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx2().map(|_| Build::Avx2),
            Some(Build::Baseline),
        ];
        builds.into_iter().flatten().map(Self)
    }

    /// The fastest one.
    pub fn best() -> Self {
        Self::supported().next().expect("every processor has the baseline")
    }

    /// All of them, fastest first.
    pub fn available() -> Vec<Self> {
        Self::supported().collect()
    }

    /// `avx512`, `avx2`, `sse2` or `neon`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Build::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Build::Avx2 => "avx2",
            Build::Baseline if cfg!(target_arch = "x86_64") => "sse2",
            Build::Baseline => "neon",
        }
    }

    /// The one with this [name](Self::name), if the processor has it.
    pub fn named(name: &str) -> Option<Self> {
        Self::supported().find(|isa| isa.name() == name)
    }
}

/// An instruction set whose token can be had from nothing, so that a primitive can be a plain function pointer.
pub(crate) trait Target: Simd {
    fn proof() -> Self;
}

macro_rules! targets {
    ($($arch:literal $token:ident),*) => {$(
        #[cfg(target_arch = $arch)]
        impl Target for fearless_simd::$token {
            #[inline(always)]
            fn proof() -> Self {
                // SAFETY: only `with_target!` names a target, for an `Isa`, and one is made only if the processor has it.
                unsafe { Self::assume_supported() }
            }
        }
    )*};
}
targets!("x86_64" Avx512, "x86_64" Avx2, "x86_64" Sse2, "aarch64" Neon);

/// Evaluates `$body` with the type `$S` standing for the [`Target`] of an [`Isa`].
macro_rules! with_target {
    ($isa:expr, $S:ident => $body:expr) => {
        match $isa.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::isa::Build::Avx512 => {
                type $S = fearless_simd::Avx512;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            $crate::simd::isa::Build::Avx2 => {
                type $S = fearless_simd::Avx2;
                $body
            }
            $crate::simd::isa::Build::Baseline => {
                type $S = $crate::simd::isa::Baseline;
                $body
            }
        }
    };
}

/// Compiles `$body` for the [`Target`] `$S`, whose token it calls `$simd`.
macro_rules! vectorized {
    ($S:ty, $simd:pat => $body:expr) => {{
        let token = <$S as $crate::simd::isa::Target>::proof();
        fearless_simd::Simd::vectorize(
            token,
            #[inline(always)]
            move || {
                let $simd = token;
                $body
            },
        )
    }};
}
