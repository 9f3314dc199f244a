//! Reading logs: each format, each way of saving a file, time, clients and bad input.

mod bad_input;
mod clients;
mod files;
mod formats;
mod guesses;
mod labels;
mod mutations;
mod tables;
mod threads;
mod time;
mod wrappers;

use std::fs;
use std::path::PathBuf;

use rlsim_base::label::Interner;
use rlsim_logs::{DecodeError, DecodeOptions, Log, decode};

/// A decoded log, with the texts of its symbols.
struct Decoded {
    log: Log,
    interner: Interner,
}

impl Decoded {
    /// Each request as `time client cost label...`, with `_` for what is absent.
    fn rows(&self) -> Vec<String> {
        let text =
            |word| Some(self.interner.text(word)).filter(|it| !it.is_empty()).unwrap_or("_".into());
        let mut rows = Vec::new();
        each_record(&self.log, None, |record| {
            let client = text(self.log.clients[record.client as usize]);
            let labels: String =
                record.labels.iter().map(|&word| format!(" {}", text(word))).collect();
            rows.push(format!(
                "{} {client} {}{labels}",
                record.time.exact_seconds(),
                record.cost.0
            ));
        });
        rows
    }

    #[track_caller]
    fn assert_note(&self, part: &str) {
        let notes = &self.log.notes;
        assert!(notes.iter().any(|note| note.contains(part)), "no `{part}` in {notes:#?}");
    }
}

/// Wants `labels`, and `fields` written as `NAME=SOURCE`.
fn with_labels(labels: &[&str], fields: &[&str]) -> DecodeOptions {
    let pairs = fields.iter().map(|field| field.split_once('=').unwrap());
    DecodeOptions {
        labels: labels.iter().map(|&label| label.into()).collect(),
        fields: pairs.map(|(name, source)| (name.into(), source.into())).collect(),
        ..DecodeOptions::default()
    }
}

fn try_files(files: &[(&str, &[u8])], mut options: DecodeOptions) -> Result<Decoded, DecodeError> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        options.files.push(folder.path().join(name));
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut interner = Interner::default();
    Ok(Decoded { log: decode(&options, &mut interner, &|_, _| {})?, interner })
}

#[track_caller]
fn read(text: impl AsRef<[u8]>, options: DecodeOptions) -> Decoded {
    try_files(&[("log", text.as_ref())], options).unwrap_or_else(|DecodeError { error, .. }| {
        panic!("{error}\n{:.500}", String::from_utf8_lossy(text.as_ref()))
    })
}

/// Expects `text` to be refused with each of `parts` in the message.
#[track_caller]
fn assert_refused(text: impl AsRef<[u8]>, options: DecodeOptions, parts: &[&str]) {
    let Err(DecodeError { error, .. }) = try_files(&[("log", text.as_ref())], options) else {
        panic!("not refused: {parts:?}");
    };
    for part in parts {
        assert!(error.to_string().contains(part), "no `{part}` in:\n{error}");
    }
}

fn fixtures() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/logs")
}

fn fixture(name: &str) -> String {
    fs::read_to_string(fixtures().join(name)).unwrap()
}

/// A line of the Combined format, so many seconds after 14:00 UTC.
fn combined(second: u32, ip: &str, path: &str) -> String {
    let time = format!("15/Mar/2024:14:{:02}:{:02} +0000", second / 60, second % 60);
    format!("{ip} - - [{time}] \"GET {path} HTTP/1.1\" 200 512 \"-\" \"probe/1.0\"\n")
}

fn each_record(log: &Log, seed: Option<u64>, mut each: impl FnMut(rlsim_logs::LogRecord<'_>)) {
    let mut cursor = log.cursor(seed);
    while cursor.turn_page().map(|()| cursor.page(0).map(&mut each).count()).unwrap() > 0 {}
}

fn times(log: &Log, seed: Option<u64>) -> Vec<u64> {
    let mut times = Vec::new();
    each_record(log, seed, |record| times.push(record.time.0));
    times
}
