//! Damaged logs and format strings give requests or an error, and never a panic.

use std::fs;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rlsim_logs::DecodeOptions;

use super::{fixture, fixtures, try_files, with_labels};

const ROUNDS: usize = 40;

#[rustfmt::skip]
const SPLINTERS: [&str; 28] = [
    "\"", "\\", "\n", "\r", "\0", " ", "\t", ",", ";", ":", "/", "-", ".", "[", "]", "{", "}", "#",
    "é", "\u{feff}", "e99", "99999999999999999999", "\"\"", "://", "$", "%", "%{", "#Fields: ",
];

fn mutated(text: &[u8], random: &mut Xoshiro256PlusPlus) -> Vec<u8> {
    let mut text = text.to_vec();
    for _ in 0..random.random_range(1..6) {
        let start = random.random_range(0..=text.len());
        let end = text.len().min(start + [0, 1, 3, 40].choose(random).unwrap());
        let splinter = match random.random_range(0..4) {
            0 => Vec::new(),
            1 => vec![random.random()],
            _ => SPLINTERS.choose(random).unwrap().as_bytes().to_vec(),
        };
        text.splice(start..end, splinter);
    }
    text
}

/// Whether `text` was read; if so, its requests are all there and in order.
fn is_read(text: &[u8], format: Option<String>) -> bool {
    let labels = with_labels(&["ip", "endpoint", "host", "agent", "user"], &[]);
    let decoded = match try_files(
        &[("log", text)],
        DecodeOptions { format, paths_for_report: true, ..labels },
    ) {
        Ok(decoded) => decoded,
        Err(error) => return error.error.to_string().is_empty(),
    };
    let times = super::times(&decoded.log, Some(1));
    assert!(times.is_sorted() && times.len() as u64 == decoded.log.requests);
    true
}

#[test]
fn mutated_logs_never_panic() {
    for entry in fs::read_dir(fixtures()).unwrap() {
        let text = fs::read(entry.unwrap().path()).unwrap();
        let mut random = Xoshiro256PlusPlus::seed_from_u64(text.len() as u64);
        let read = (0..ROUNDS).filter(|_| is_read(&mutated(&text, &mut random), None)).count();
        assert!(read < ROUNDS);
    }
}

#[test]
fn mutated_format_strings_never_panic() {
    let (log, mut random) = (fixture("combined.log"), Xoshiro256PlusPlus::seed_from_u64(1));
    for format in [
        r#"$remote_addr - $remote_user [$time_local] "$request" $status ${body_bytes_sent}"#,
        r#"%h %l %u [%{%d/%b/%Y:%T}t %{%z}t] "%r" %>s %b "%{Referer}i""#,
    ] {
        let mut format =
            || String::from_utf8_lossy(&mutated(format.as_bytes(), &mut random)).into();
        let read = (0..ROUNDS * 5).filter(|_| is_read(log.as_bytes(), Some(format()))).count();
        assert!(read > 0);
    }
}
