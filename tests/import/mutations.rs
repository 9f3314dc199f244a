//! Damaged configurations give an error or a scenario that can be read, and never a panic.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rlsim::import::{self, Options};
use rlsim_base::error::SourceSpan;
use rlsim_scenario::{Document, UnresolvedScenario};

use crate::common::{Sandbox, in_repository};

const SCRAPS: &[&str] = &[
    "{",
    "}",
    ";",
    "\"",
    "'",
    "\\",
    "$",
    "${",
    "#",
    "(",
    ")",
    "~",
    "=",
    "@",
    "*",
    "?",
    "é",
    "\0",
    "\n",
    " ",
    "{{",
    "}}",
    "$1",
    "$uri",
    "\"\"",
    "0",
    "99999999999",
    "/",
    "if",
    "last",
    "include",
];

fn mutate(text: &str, random: &mut Xoshiro256PlusPlus) -> String {
    let by_words = random.random_bool(0.5);
    let mut parts =
        Vec::from_iter(text.split_inclusive(|c| c == '\n' || by_words && " ;/=".contains(c)));
    for _ in 0..random.random_range(1..4) {
        let [at, other] = [(); 2].map(|()| random.random_range(0..parts.len()));
        match random.random_range(0..4) {
            0 => drop(parts.remove(at)),
            1 => parts.insert(at, parts[other]),
            2 => parts.swap(at, other),
            _ => parts.insert(at, SCRAPS.choose(random).unwrap()),
        }
    }
    parts.concat()
}

#[test]
fn a_damaged_configuration_is_refused_or_imported() {
    let (sandbox, mut random) = (Sandbox::new(), Xoshiro256PlusPlus::seed_from_u64(17));
    sandbox.write("partners.geo", "198.51.100.77 0;");
    sandbox.write("snippets/balancers.conf", "set_real_ip_from 192.0.2.0/28;");
    let (mut imported, mut refused) = (0, 0);
    for case in ["api", "behind-proxy", "keys", "rewrites"] {
        let path = in_repository(&format!("tests/import/cases/{case}/nginx.conf"));
        let text = std::fs::read_to_string(path).unwrap();
        for _ in 0..crate::common::cases(30) {
            let damaged = mutate(&text, &mut random);
            sandbox.write("nginx.conf", &damaged);
            match import::nginx(&sandbox.path("nginx.conf"), &Options::default()) {
                Ok(it) => {
                    let document = Document::parse("site", &SourceSpan::of("site", &it.scenario));
                    let read = document.and_then(|it| UnresolvedScenario::read(&it).map(drop));
                    read.unwrap_or_else(|error| panic!("{error}\n{damaged}"));
                    imported += 1;
                }
                Err(error) => {
                    assert!(error.to_string().contains("nginx.conf"), "{error}\n{damaged}");
                    refused += 1;
                }
            }
        }
    }
    assert!(imported > 12 && refused > 12, "{imported} imported, {refused} refused");
}
