//! `rlsim export`. The tests that are ignored need `nginx` and `redis-server`: each starts its own,
//! on a Unix socket in a temporary folder.

mod nginx;
#[cfg(unix)]
pub mod real_nginx;
#[cfg(unix)]
mod real_redis;
mod redis;
mod refusals;
#[cfg(unix)]
pub mod server;

use rlsim_base::error::SourceSpan;
use rlsim_base::units::Nanos;
use rlsim_model::limiter::{ALGORITHMS, KeyedLimiter, LimiterConfig};

/// `--layer` flags for specs that are separated by ` + `.
fn layers(chain: &str) -> String {
    let flag = |spec| format!("--layer {}", shlex::try_quote(spec).unwrap());
    Vec::from_iter(chain.split(" + ").map(flag)).join(" ")
}

/// The simulator's limiter for `spec`, in a run that starts at the Unix time `epoch`.
fn limiter(spec: &str, epoch: Nanos) -> Box<dyn KeyedLimiter> {
    let table = rlsim_base::settings::spec(&SourceSpan::of("spec", spec)).unwrap();
    let kind: String = table.read("type").unwrap();
    let algorithm = ALGORITHMS.iter().find(|algorithm| algorithm.name == kind).unwrap();
    LimiterConfig::read(algorithm, &table).unwrap().build(epoch).unwrap()
}

/// A scenario whose names and patterns are full of what a configuration gives meaning to.
const AWKWARD: &str = r##"
[traffic.all]
pattern = "burst"
size = 1
request.agent = "any"

[layer."x;\n} return 200; # $host \"]] os.exit()\r--[[ é"]
type = "gcra"
limit = "1/s"
match.agent = ["a\"; } $uri {\\n#'", "é*(x)", "line\nbreak", "default", "*~", '~^"; \} \$uri (?<uri>[\\"#]+)$']
"##;
