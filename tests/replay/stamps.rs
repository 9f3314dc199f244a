//! Each file's stamps are judged apart, and coarse ones are spread.

use rlsim_base::label::Interner;
use rlsim_logs::{DecodeOptions, Log, Resolution, decode};

use super::{START, figures, with};

const SECOND: u64 = 1_000_000_000;

fn read(files: &[(&str, &str)], fields: &[(&str, &str)]) -> Log {
    let sandbox = with(files);
    let options = DecodeOptions {
        files: files.iter().map(|(name, _)| sandbox.path(name)).collect(),
        fields: fields.iter().map(|&(name, source)| (name.into(), source.into())).collect(),
        ..DecodeOptions::default()
    };
    decode(&options, &mut Interner::default(), &|_, _| {}).unwrap()
}

/// The time and the client of each request.
fn requests(log: &Log, seed: Option<u64>) -> Vec<(u64, u32)> {
    let (mut cursor, mut all) = (log.cursor(seed), Vec::new());
    while cursor.turn_page().map(|()| cursor.page(0).next().is_some()).unwrap() {
        all.extend(cursor.page(0).map(|record| (record.time.0, record.client)));
    }
    all
}

fn table(client: &str, times: impl Iterator<Item = impl ToString>) -> String {
    let rows: String = times.map(|time| format!("{},{client}\n", time.to_string())).collect();
    format!("time,client\n{rows}")
}

#[test]
fn a_file_is_as_coarse_as_its_stamps_show() {
    let dated = |offsets: &[u64]| table("a", offsets.iter().map(|offset| START + offset));
    for (text, resolution) in [
        (dated(&[0, 0, 1]), Resolution::Second),
        (dated(&[0, 0, 0]), Resolution::Second),
        (dated(&[0, 0, 60, 180]), Resolution::Minute),
        (dated(&[0, 60, 61]), Resolution::Second),
        (dated(&[0, 60]) + &format!("{START}.5,a\n"), Resolution::Fine),
        (table("a", [0, 0, 1, 1].iter()), Resolution::Fine),
        (table("a", 0..2000), Resolution::Fine),
        (table("a", (0..2000).map(|row| row / 3)), Resolution::Second),
    ] {
        let log = read(&[("log.csv", &text)], &[]);
        assert_eq!(log.resolutions().collect::<Vec<_>>(), [resolution], "{text:.80}");
    }
}

#[test]
fn files_of_three_resolutions_are_each_spread_by_their_own_and_merged_in_order() {
    let fine =
        table("a", (0..6000).map(|row| format!("{}.{:02}1", START + row / 50, row % 50 * 2)));
    let seconds = table("b", (0..12_000).map(|row| START + row / 100));
    let minutes = table("c", (0..12_000).map(|row| START + row / 6000 * 60));
    let log = read(&[("a.csv", &fine), ("b.csv", &seconds), ("c.csv", &minutes)], &[]);
    let (bunched, spread) = (requests(&log, None), requests(&log, Some(1)));
    assert_eq!(spread.len(), 30_000);
    assert!(spread.is_sorted_by_key(|it| it.0) && bunched.is_sorted_by_key(|it| it.0));
    assert!(spread[29_999].0 <= log.last_spread.0);
    for (client, span) in [(0, 1), (1, SECOND), (2, 60 * SECOND)] {
        let times = |all: &[(u64, u32)]| {
            all.iter().filter(|it| it.1 == client).map(|it| it.0).collect::<Vec<_>>()
        };
        let times_spread = times(&spread);
        assert!(times_spread.iter().map(|time| time / span * span).eq(times(&bunched)));
        for quarter in (0..4).filter(|_| span > 1) {
            let count = times_spread.iter().filter(|&time| time % span * 4 / span == quarter);
            assert!((2800..3200).contains(&count.count()), "client {client}, quarter {quarter}");
        }
    }
}

#[test]
fn the_logs_of_two_servers_are_each_spread_over_the_whole_second() {
    let [a, b] = ["a", "b"].map(|client| table(client, (0..4000).map(|row| START + row / 100)));
    let spread = requests(&read(&[("a.csv", &a), ("b.csv", &b)], &[]), Some(1));
    for client in 0..2 {
        let early = spread.iter().filter(|it| it.1 == client && it.0 % SECOND < SECOND / 2);
        assert!((1850..2150).contains(&early.count()), "client {client}");
    }
}

#[test]
fn rotated_files_give_what_the_whole_log_gives() {
    let rows = |rows: std::ops::Range<u64>| table("a", rows.map(|row| START + row / 100));
    let rotated = read(&[("b.csv", &rows(0..250)), ("a.csv", &rows(250..500))], &[]);
    let whole = read(&[("log.csv", &rows(0..500))], &[]);
    assert_eq!(requests(&rotated, Some(1)), requests(&whole, Some(1)));
}

#[test]
fn a_coarse_stamp_less_a_fine_duration_stays_coarse() {
    for (step, took, resolution) in [(1, 0.75, Resolution::Second), (60, 45.2, Resolution::Minute)]
    {
        let (first, second) = (START + step, START + 2 * step);
        let text = format!("time,took\n{first},0.013\n{first},0.2\n{second},{took}\n");
        let log = read(&[("log.csv", &text)], &[("duration", "took")]);
        assert_eq!(log.resolutions().collect::<Vec<_>>(), [resolution]);
        assert_eq!(requests(&log, None), [(0, 0); 3]);
    }
}

#[test]
fn a_coarse_log_runs_both_ways_unless_stamps_is_set() {
    let sandbox = with(&[("log.csv", &table("a", (0..20).map(|row| START + row / 2)))]);
    let replay = "replay log.csv --layer 'sliding-log limit=1/1us'";
    for (set, expected) in [
        ("", "0 10"),
        ("--set traffic.log.stamps=spread", "0 "),
        ("--set traffic.log.stamps=exact", "10 "),
    ] {
        let (command, columns) = (format!("{replay} {set}"), ["rejected", "rejected_bunched"]);
        assert_eq!(figures(&sandbox, &command, "summary", &columns), expected);
        assert_eq!(sandbox.rlsim(&command).stderr.contains("runs twice"), set.is_empty());
    }
}
