//! A log is the same on any number of threads, and wherever its blocks end.

use std::fmt::Write;
use std::fs;
use std::io::Write as _;

use flate2::write::GzEncoder;
use rayon::ThreadPoolBuilder;
use rlsim_base::label::Interner;
use rlsim_logs::{DecodeOptions, SOURCE_LABELS, decode};

use super::{combined, each_record, fixture, fixtures, with_labels};

/// All that was decoded, or the error; and separately the texts in the order of their symbols.
fn outcome(options: &DecodeOptions) -> (String, Vec<String>) {
    let mut interner = Interner::default();
    let log = match decode(options, &mut interner, &|_, _| {}) {
        Ok(log) => log,
        Err(failure) => return (failure.error.to_string(), Vec::new()),
    };
    let mut all = format!("{:?} {:?} {:?}\n", log.notes, log.available, log.epoch);
    each_record(&log, Some(1), |record| {
        let (source, labels) = record.labels.split_first_chunk().unwrap();
        let labels = Vec::from_iter(labels.iter().map(|&symbol| interner.text(symbol)));
        let (time, client, cost, source) =
            (record.time, record.client, record.cost, log.sources.get(*source));
        writeln!(all, "{} {client} {cost:?} {labels:?} {source:?} {:?}", time.0, record.service)
            .unwrap();
    });
    let symbols = (1..=interner.count()).map(rlsim_base::label::Symbol);
    (all, symbols.map(|symbol| interner.text(symbol).into_owned()).collect())
}

/// Decodes `bytes` as one block, and then in blocks of each of `sizes` on several threads.
#[track_caller]
fn check(bytes: impl AsRef<[u8]>, sizes: &[usize]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let labels = [&SOURCE_LABELS[..], &["ip", "endpoint", "agent", "status"]].concat();
    let mut options = DecodeOptions {
        files: vec![folder.path().join("log")],
        paths_for_report: true,
        service_times: true,
        block_size: Some(1 << 21),
        ..with_labels(&labels, &[])
    };
    fs::write(&options.files[0], bytes).unwrap();
    let (whole, _) = outcome(&options);
    for &size in sizes {
        options.block_size = Some(size);
        let [one, four] = [1, 4].map(|threads| {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| outcome(&options))
        });
        assert!(one == four, "threads differ in blocks of {size}:\n{:.500}", four.0);
        assert!(one.0 == whole, "blocks of {size} give\n{:.2000}\nand not\n{whole:.2000}", one.0);
    }
    whole
}

fn lines(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn every_format_is_the_same() {
    for entry in fs::read_dir(fixtures()).unwrap() {
        check(fs::read(entry.unwrap().path()).unwrap().repeat(3), &[1, 700]);
    }
}

#[test]
fn wrapped_and_compressed_logs_are_the_same() {
    let log = fixture("combined.log").repeat(5);
    let cri = log.lines().map(|line| {
        let (start, end) = line.split_at(20);
        format!("2024-03-15T14:00:01Z stdout P {start}\n2024-03-15T14:00:01Z stdout F {end}\n")
    });
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(String::from_iter(cri).as_bytes()).unwrap();
    assert!(check(packed.finish().unwrap(), &[1, 300]).contains("combined in CRI"));
}

#[test]
fn a_row_may_span_blocks() {
    let rows = lines(300, |row| match row % 3 {
        _ if row == 200 => "7,10.0.0.1,\"never \"closed\n".into(),
        0 => format!("{row}.5,1.2.3.{},\"say \"\"a\"\"\n{row},9.9.9.9,b\r\n\nc\"\n", row % 7),
        _ => format!("{row}.5,1.2.3.{},plain\n", row % 11),
    });
    let all = check(format!("time,ip,agent\n{rows}"), &[1, 50, 333]);
    assert!(all.contains("1 of 300 lines") && all.contains("log:403:"), "{all:.500}");
    assert!(all.contains(r#"say \"a\"\n297,9.9.9.9,b\r\n\nc"#));
}

#[test]
fn directives_change_the_fields_of_later_blocks() {
    let part = |part: u32| {
        let (names, line): (_, fn(u32) -> String) = match part % 2 {
            0 => ("c-ip\tcs-uri-stem", |at| format!("1.2.3.{}\t/even", at % 9)),
            _ => ("cs-uri-stem\tc-ip", |at| format!("/odd\t4.5.6.{}", at % 9)),
        };
        let count = if part == 1 { 3000 } else { 20 };
        let rows = lines(count, |at| format!("2024-03-15\t14:00:{part:02}\t{}\n", line(at)));
        // Files that were joined keep their byte-order marks.
        format!("\u{feff}#Fields: date time {names}\n{rows}")
    };
    let all = check(lines(5, part), &[90, 5000]);
    assert_eq!(["path: \"/even", "path: \"/odd"].map(|it| all.matches(it).count()), [60, 3020]);
}

#[test]
fn a_notation_that_shows_late_holds_for_later_blocks() {
    let agent = "x".repeat(300);
    let day = |row| {
        [(1000, "01/01"), (1001, "01/13"), (1100, "02/03")].iter().find(|it| row < it.0).unwrap().1
    };
    let rows = lines(1100, |row| format!("{}/2024 10:00:01,1.2.3.4,{agent}\n", day(row)));
    let all = check(format!("time,ip,agent\n{rows}"), &[400, 3000]);
    let last: u64 = all.lines().last().unwrap().split(' ').next().unwrap().parse().unwrap();
    assert_eq!(last / 1_000_000_000 / 86_400, 33);
}

#[test]
fn bad_lines_and_the_first_error_are_the_same() {
    let line = |at: u32| match at % 150 {
        149 => format!("junk {at}\n"),
        _ => combined(at % 70, &format!("1.2.3.{}", at % 13), "/a"),
    };
    let all = check(lines(2000, line) + "1.2.3.4 - - [15/Mar", &[500]);
    assert!(all.contains("13 of 2,000 lines") && all.contains("log:2001:"), "{all:.900}");

    let rows = lines(400, |row| format!("{:02}/01/2024 10:00,1.2.3.4\n", 1 + row / 100));
    assert!(check(format!("time,ip\n{rows}"), &[30]).contains("log:102: `02/01/2024 10:00`"));
}
