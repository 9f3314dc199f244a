//! Products as layer types. `tests/conformance.rs` holds them to their recordings. The test that is
//! ignored needs `haproxy`, and starts its own.

mod commands;
mod mixed;
#[cfg(unix)]
mod real_haproxy;
mod refusals;
mod rules;
mod worst_case;

use crate::common::Sandbox;

/// The rows of `decisions.csv` for a `trace` that is replayed with `arguments`.
fn replayed(trace: &str, arguments: &str) -> Vec<std::collections::HashMap<String, String>> {
    let sandbox = Sandbox::new();
    sandbox.write("trace.csv", trace);
    sandbox.succeeds(&format!(
        "replay trace.csv {arguments} --set traffic.log.stamps=exact --decisions --out out"
    ));
    sandbox.csv("out/decisions.csv")
}
