//! Lines and files that cannot be read.

use super::{assert_refused, combined, fixture, read, with_labels};

#[test]
fn up_to_one_line_in_a_hundred_may_be_unreadable() {
    let log = |good| combined(0, "192.0.2.1", "/").repeat(good) + "what \x1b[2J is this\n";
    let decoded = read(log(99), with_labels(&[], &[]));
    assert_eq!(decoded.log.requests, 99);
    decoded.assert_note("1 of 100 lines");
    decoded.assert_note("log:100: `what \u{fffd}[2J is this` does not fit the format");
    assert_refused(log(98), with_labels(&[], &[]), &["1 of 99 lines", "combined", "log:99"]);
}

#[test]
fn an_unreadable_line_takes_nothing_from_its_neighbours() {
    let line = |at: u32| combined(at, &format!("c{at}"), &format!("/{at}"));
    let log: String = (0..300)
        .map(|at| if at == 130 { line(at).replace("Mar", "Mrz") } else { line(at) })
        .collect();
    let expected = (0..300).filter(|&at| at != 130).map(|at| format!("{at} c{at} 1 /{at}"));
    assert!(read(log, with_labels(&["path"], &[])).rows().into_iter().eq(expected));
}

#[test]
fn lines_of_another_format_are_named() {
    let log = fixture("combined.log").repeat(2) + &fixture("envoy.log");
    assert_refused(log, with_labels(&[], &[]), &["3 of 9 lines", "--log-format envoy"]);
}

#[test]
fn a_line_may_have_one_mebibyte_and_no_more() {
    let line = |length: usize| {
        let short = combined(0, "192.0.2.1", "/");
        combined(0, "192.0.2.1", &"/".repeat(length + 2 - short.len()))
    };
    let start = line(100).repeat(4000);
    assert_eq!(read(start.clone() + &line(1 << 20), with_labels(&[], &[])).log.requests, 4001);
    assert_refused(start + &line((1 << 20) + 1), with_labels(&[], &[]), &["log:4001", "1 MiB"]);
    assert_refused("x".repeat(3 << 20), with_labels(&[], &[]), &["log:1", "1 MiB"]);
}

#[test]
fn a_log_without_requests_is_an_error() {
    for text in ["", "\n \n", "time,client\n", "#Fields: date time c-ip\n"] {
        assert_refused(text, with_labels(&[], &[]), &["no requests"]);
    }
    assert_refused(
        "once upon a time\n",
        with_labels(&[], &[]),
        &["not recognised", "--log-format"],
    );
}

#[test]
fn an_error_says_which_setting_it_is_about() {
    use rlsim_logs::{DecodeOptions, LogSetting};

    let plain = || with_labels(&[], &[]);
    let format = |name: &str| DecodeOptions { format: Some(name.into()), ..plain() };
    let bots =
        ["ip", "agent"].map(|it| (it.into(), rlsim_base::label::Filter::parse("*").unwrap()));
    for (options, setting) in [
        (DecodeOptions { files: vec!["missing.log".into()], ..plain() }, Some(LogSetting::File)),
        (format("cvs"), Some(LogSetting::Format)),
        (format("combined"), Some(LogSetting::Format)),
        (format("%h %"), Some(LogSetting::Format)),
        (with_labels(&[], &["client=ip", "cost=size"]), Some(LogSetting::Field(1))),
        (with_labels(&[], &["time=time", "plan=tier"]), Some(LogSetting::Field(1))),
        (DecodeOptions { bots: bots.into(), ..plain() }, Some(LogSetting::BotLabel(1))),
        (with_labels(&[], &["time=day"]), None),
    ] {
        let log = b"time,ip,day\n1,192.0.2.1,01/02/2024\n";
        let failure = super::try_files(&[("log", log)], options).err().unwrap();
        assert_eq!(failure.setting, setting, "{}", failure.error);
    }
}
