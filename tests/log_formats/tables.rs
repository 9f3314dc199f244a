//! CSV and TSV, as spreadsheets save them.

use super::{assert_refused, read, with_labels};

#[test]
fn every_way_of_saving_a_trace_gives_the_same_requests() {
    for text in [
        "time,client,cost\n0.5,a,1\n1234.125,b,1200\n",
        "Cost\tCLIENT\t Time \n1\ta\t0.5\n1200\tb\t1234.125\n",
        "time;client;cost\n0,5;a;1\n1.234,125;b;1.200\n",
        "time|client|cost|note\n.5|a|1\n1234.125|b|1200|x\n",
        "sep=,\nDate,2024-03-15,\n,,\ntime,client,cost,\n0.5,a,1,\n,,,\n1234.125,b,1200,\n",
        "\"time\", \"client\", \"cost\"\n\"0.5\", \"a\", 1.0\n\"1,234.125\", b, \"1,200\"\n",
        "time,client,cost\n5E-01,a,1\ntime,client,cost\n# a remark\n1.234125E+03,b,1.2E+03\n",
        "time,client,cost\ns,,tokens\n0.5,a,1\n1234.125,b,1200\nTotal,,1201\n",
        "Time (ms),client,cost\n500,a,1\n1234125,b,1200\n",
    ] {
        let decoded = read(text, with_labels(&[], &[]));
        assert_eq!(decoded.rows(), ["0.5 a 1", "1234.125 b 1200"], "{text}");
        assert_eq!((decoded.log.epoch, decoded.log.whole_seconds), (None, false));
    }
}

#[test]
fn every_spelling_of_a_date_gives_the_same_times() {
    for (fields, text) in [
        (&[][..], "time\n2024-03-05 10:00:01\n2024-03-15T14:00:03Z\n"),
        (&[], "time\n05/03/2024 10:00:01\n15/03/2024 14:00:03\n"),
        (&[], "time\n3/5/2024 10:00:01 AM\n3/15/2024 2:00:03 PM\n"),
        (&[], "Date;Time\n05.03.2024;10:00:01\n15.03.2024;14:00:03\n"),
        (&["date=day", "time=at"], "day,at\n5 Mar 2024,10:00:01\n15 Mar 2024,14:00:03\n"),
        (&[], "time\n1709632801\n1710511203\n"),
        (&[], "time\n20240305100001\n20240315140003\n"),
        (&[], "time\n1709632801000\n1710511203000\n"),
        (&[], "time\n1709632801000000\n1710511203000000\n"),
        (&[], "time\n1709632801000000000\n1710511203000000000\n"),
        (&["time=time:days"], "time\n45356.4166782407\n45366.5833680556\n"),
    ] {
        let decoded = read(text, with_labels(&[], fields));
        assert_eq!(decoded.rows(), ["0 _ 1", "878402 _ 1"], "{text}");
        assert_eq!(decoded.log.epoch.unwrap().exact_seconds(), "1709632801", "{text}");
        assert!(decoded.log.whole_seconds, "{text}");
    }
}

#[test]
fn what_is_ambiguous_is_refused_with_its_fix() {
    let dates = "time\n01/02/2024 10:00\n02/02/2024 10:00\n";
    for (text, parts) in [
        (dates, &["log:2", "`01/02/2024 10:00`", "time=time:dmy"][..]),
        ("time\n999\n\"1,000\"\n", &["log:3", "`1,000`", "decimal point"]),
        ("time\n1.70963E+12\n", &["log:2", "lost its last digits"]),
        ("time\n10:00:01\n", &["log:2", "--field date="]),
        ("time\n1\n2024-03-05\n", &["log:3", "mixes dates"]),
        ("time,client\n0,5,a\n", &["log:2", "more cells"]),
        ("time,cost\n1,1.5\n2,\n", &["`1.5` is not a cost", "log:3: `2,` has no cost"]),
        ("when,who\n1,a\n", &["--field time=SOURCE", "when, who"]),
    ] {
        assert_refused(text, with_labels(&[], &[]), parts);
    }
    assert_eq!(read(dates, with_labels(&[], &["time=time:dmy"])).rows()[1], "86400 _ 1");
    assert_eq!(read(dates, with_labels(&[], &["time=time:mdy"])).rows()[1], "2678400 _ 1");
}

#[test]
fn quoted_cells_may_hold_separators_quotes_and_line_ends() {
    let rows: String = (0..20_000).map(|time| format!("{time},\"a,\"\"b\"\"\r\nc\"\r\n")).collect();
    let decoded = read(format!("time,note\r\n{rows}oops,\r\n"), with_labels(&["note"], &[]));
    assert!(
        decoded.rows().into_iter().eq((0..20_000).map(|time| format!("{time} _ 1 a,\"b\"\r\nc")))
    );
    decoded.assert_note("log:40002: `oops`");
}

#[test]
fn a_quote_that_never_closes_costs_only_its_own_row() {
    let rows = "2,b\n".repeat(200);
    let decoded = read(format!("time,client\n1,\"a\n{rows}"), with_labels(&[], &[]));
    assert_eq!(decoded.log.requests, 200);
    decoded.assert_note("log:2: `1,\"a` opens a quote");
}

#[test]
fn a_spreadsheets_day_numbers_are_not_taken_for_seconds() {
    let days = "time,client\n45366.5,a\n45366.500011574,b\n";
    for days in [days, "time,client\n45366.50,a\n45366.51,b\n", "time,client\n45366,a\n45367,b\n"] {
        assert_refused(days, with_labels(&[], &[]), &["'time=time:days'", "'time=time:s'"]);
    }
    assert_eq!(read(days, with_labels(&[], &["time=time:days"])).rows(), ["0 a 1", "1 b 1"]);
    assert_eq!(read(days, with_labels(&[], &["time=time:s"])).rows()[0], "45366.5 a 1");
    for seconds in
        ["time,client\n0.12345,a\n45366.5,b\n", "time_s,client\n45366.12345,a\n45366.5,b\n"]
    {
        assert_eq!(read(seconds, with_labels(&[], &[])).rows()[1], "45366.5 b 1");
    }
}
