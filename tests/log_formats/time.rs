//! Order, zones, durations and spreading.

use rlsim_base::units::Nanos;
use rlsim_logs::{DecodeOptions, Duration32};

use super::{assert_refused, combined, each_record, fixture, read, times, with_labels};

#[test]
fn late_lines_are_put_in_order_and_ties_keep_theirs() {
    let lines = [(200, "/c"), (3, "/a"), (200, "/d"), (3, "/b")];
    let decoded = read(
        lines.map(|(second, path)| combined(second, "a", path)).concat(),
        with_labels(&["path"], &[]),
    );
    assert_eq!(decoded.rows(), ["0 a 1 /a", "0 a 1 /b", "197 a 1 /c", "197 a 1 /d"]);
    assert_eq!(decoded.log.last, Nanos::seconds(197));
    decoded.assert_note("2 came out of order in the log, by up to 3m17s");
}

#[test]
fn a_change_of_zone_moves_no_request() {
    let log = "time\n2024-10-27T02:59:59+02:00\n2024-10-27T02:00:00+01:00\n";
    assert_eq!(read(log, with_labels(&[], &[])).rows(), ["0 _ 1", "1 _ 1"]);
}

#[test]
fn times_are_exact_from_1970_to_2200() {
    let log = "time\n1970-01-01T00:00:00.000000001Z\n1710511200.123456789\n2200-12-31T23:59:59.999999999Z\n";
    let expected = [1, 1_710_511_200_123_456_789, 7_289_654_399_999_999_999];
    assert_eq!(times(&read(log, with_labels(&[], &[])).log, Some(1)), expected);
    for date in ["1969-12-31T23:59:59Z", "2201-01-01", "9999999999999999999"] {
        assert_refused(
            format!("time\n{date}\n"),
            with_labels(&[], &[]),
            &["between 1970 and 2200"],
        );
    }
}

#[test]
fn a_duration_is_subtracted_when_it_is_known_to_end_at_the_stamp() {
    let log = "time,duration,took_ms\n10,2,1500\n";
    for (fields, row) in [
        (&[][..], "10 _ 1"),
        (&["duration=duration"], "8 _ 1"),
        (&["duration=duration:ms"], "9.998 _ 1"),
        (&["duration=took_ms"], "8.5 _ 1"),
    ] {
        assert_eq!(read(log, with_labels(&[], fields)).rows(), [row]);
    }
    let nginx = "{\"msec\":1710511205.5,\"request_time\":5.25}\n";
    assert_eq!(read(nginx, with_labels(&[], &[])).rows(), ["0.25 _ 1"]);
    assert_eq!(read(nginx, with_labels(&[], &["duration="])).rows(), ["0.5 _ 1"]);
}

#[test]
fn whole_seconds_are_spread_evenly_in_order_and_by_the_seed() {
    const SECOND: u64 = Nanos::SECOND.0;
    // The middle second fills several of a cursor's pages.
    let counts = [(0, 3), (1, 30_000), (4, 1)];
    let rows = counts.map(|(second, count)| format!("171051120{second}\n").repeat(count));
    let log = read(format!("time\n{}", rows.concat()), with_labels(&[], &[])).log;
    let (exact, spread) = (times(&log, None), times(&log, Some(1)));
    assert!(spread.is_sorted());
    assert!(spread.iter().map(|time| time / SECOND * SECOND).eq(exact));
    for tenth in 10..20 {
        let count = spread.iter().filter(|&time| time * 10 / SECOND == tenth).count();
        assert!((2800..3200).contains(&count), "{count} in tenth {tenth}");
    }
    assert_eq!(spread, times(&log, Some(1)));
    assert_ne!(spread, times(&log, Some(2)));
}

#[test]
fn a_date_without_seconds_stands_for_its_minute() {
    let log = read(format!("time\n{}", "2024-03-15 14:00\n".repeat(50)), with_labels(&[], &[])).log;
    assert!(times(&log, Some(1)).last() > Some(&Nanos::seconds(50).0));
}

#[test]
fn each_makers_duration_is_the_service_time_in_its_own_unit() {
    let three_seconds = "traefik.log traefik.jsonl elb.log kong.jsonl envoy-gateway.jsonl \
                         front-door.jsonl pino.jsonl heroku.log lograge.log athena.csv nginx.jsonl";
    for (files, millis) in [(three_seconds, 3000), ("haproxy.log envoy.log istio.log", 9)] {
        for file in files.split(' ') {
            let log = read(
                fixture(file),
                DecodeOptions { service_times: true, ..DecodeOptions::default() },
            )
            .log;
            let expected = Duration32::new(Nanos::millis(millis));
            each_record(&log, None, |record| assert_eq!(record.service, expected, "{file}"));
        }
    }
}

#[test]
fn each_date_in_a_second_has_its_own_fraction_and_zone() {
    let stamps =
        ["01.250Z", "01.000Z", "01.5Z", "01.750Z", "02.750Z", "02.125+00:00", "02.375-01:00"];
    let rows = stamps.map(|stamp| format!("2024-03-15T14:00:{stamp},a\n")).concat();
    let log = read(format!("time,client\n{rows}"), DecodeOptions::default()).log;
    let millis = [0, 250, 500, 750, 1125, 1750, 3_601_375];
    assert_eq!(times(&log, None), millis.map(|it| it * 1_000_000));
}

#[test]
fn relative_times_are_never_spread() {
    let log = read("time\n21600\n21600\n", with_labels(&[], &[])).log;
    assert_eq!(times(&log, Some(1)), [21_600_000_000_000; 2]);
}

#[test]
fn threads_read_one_log_at_once() {
    let rows: String = (0..20_000).map(|time| format!("{time}\n")).collect();
    let log = read(format!("time\n{rows}"), with_labels(&[], &[])).log;
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                assert!(
                    times(&log, None).into_iter().eq((0..20_000).map(|it| it * Nanos::SECOND.0))
                )
            });
        }
    });
}
