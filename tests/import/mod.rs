//! `rlsim import` and `--config`. The tests that are ignored need `nginx`: each starts its own, on
//! a Unix socket in a temporary folder.

mod files;
mod mutations;
#[cfg(unix)]
mod random;
mod recorded;
mod refusals;
mod routing;
use crate::common::Sandbox;

/// A zone `z` that lets each address make one request.
const ZONE: &str = "limit_req_zone $binary_remote_addr zone=z:1m rate=1r/m;\n";

/// What `rlsim replay ARGUMENTS` decides for each request: `.` if it passes, and `x` if not.
fn verdicts(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox.succeeds(&format!("replay {arguments} --decisions --out out --format csv"));
    decided(sandbox)
}

/// The same for the decisions that are already in the folder `out`.
fn decided(sandbox: &Sandbox) -> String {
    let rows = sandbox.csv("out/decisions.csv");
    rows.iter().map(|row| if row["decision"] == "allow" { '.' } else { 'x' }).collect()
}

/// A log in which one address asks for each of `targets` in turn.
fn log_of(targets: &str) -> String {
    let rows = targets.split(' ').map(|target| format!("0,192.0.2.1,GET,{target}\n"));
    format!("time,ip,method,uri\n{}", String::from_iter(rows))
}
