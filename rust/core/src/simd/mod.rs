//! The instruction set is chosen at run time.
//!
//! Loops are written once, in a form that the compiler vectorizes, and [`vectorized`] compiles
//! them for each set. Only what the compiler cannot find is written with intrinsics.

mod aligned;
mod fetch;
mod line;
mod nonzero;
mod running;
mod word;

use std::sync::atomic::{AtomicU8, Ordering};

pub(crate) use aligned::{Aligned, AlignedVec, LINE_BYTES, line_start};
pub(crate) use fetch::{Upcoming, look_up, prefetch, unrolled_fetching};
pub(crate) use line::{Line, Overflow};
pub(crate) use nonzero::{GROUP, nonzero};
pub(crate) use running::running_sums;
pub(crate) use word::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    Scalar = 1,
    Avx2,
    Avx512,
}

/// This is 0 until first use, and never above what the processor has.
static ACTIVE: AtomicU8 = AtomicU8::new(0);

impl InstructionSet {
    #[inline]
    pub fn active() -> Self {
        match ACTIVE.load(Ordering::Relaxed) {
            1 => Self::Scalar,
            2 => Self::Avx2,
            3 => Self::Avx512,
            _ => Self::Avx512.activate(),
        }
    }

    /// From now on this set is used, or the best below it that the processor has.
    pub fn activate(self) -> Self {
        let chosen = self.min(Self::best());
        ACTIVE.store(chosen as u8, Ordering::Relaxed);
        chosen
    }

    fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt") && has!("fma") {
                let wide = has!("avx512f") && has!("avx512bw") && has!("avx512vl");
                return if wide && has!("avx512dq") { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Scalar
    }
}

/// The expression moves what it uses, and is compiled for the active instruction set. Whatever it
/// calls in its loops must be `#[inline(always)]`, and they should use locals: a value behind a
/// reference is loaded again after every store, which stops a loop from vectorizing.
macro_rules! vectorized {
    ($body:expr) => {
        $crate::simd::dispatch(
            #[inline(always)]
            move || $body,
        )
    };
}
pub(crate) use vectorized;

#[inline(always)]
pub(crate) fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    match InstructionSet::active() {
        // SAFETY: the active set is one that the processor has.
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx512 => unsafe { with_avx512(body) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx2 => unsafe { with_avx2(body) },
        _ => body(),
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512dq,avx2,fma,bmi1,bmi2,popcnt")]
fn with_avx512<R>(body: impl FnOnce() -> R) -> R {
    body()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// `step` runs on each item, four to a loop, which suits work that does not vectorize.
#[inline(always)]
pub(crate) fn unrolled<T: Copy>(items: &[T], mut step: impl FnMut(T)) {
    let (fours, rest) = items.as_chunks::<4>();
    for &[a, b, c, d] in fours {
        step(a);
        step(b);
        step(c);
        step(d);
    }
    for &item in rest {
        step(item);
    }
}
