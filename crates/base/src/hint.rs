//! Hints to the compiler and the processor. None of them changes a result.

/// Returns `condition`, and lets the compiler move the code that it guards off the usual path.
#[inline(always)]
pub fn unlikely(condition: bool) -> bool {
    if condition {
        std::hint::cold_path();
    }
    condition
}

/// Asks the processor to fetch `value` into its cache, so that many misses overlap.
#[inline(always)]
pub fn prefetch<T>(value: Option<&T>) {
    #[cfg(target_arch = "x86_64")]
    value.into_iter().for_each(safe_arch::prefetch_t0);
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}
