//! Any format in any wrapper gives the requests of the bare log.

use serde_json::{Value, json};

use super::{assert_refused, combined, fixture, read, with_labels};

const STAMP: &str = "2024-03-16T09:00:00.123456789Z";

type Wrapper = fn(&str) -> String;

fn each_line(log: &str, wrap: impl Fn(&str) -> String) -> String {
    log.lines().map(|line| wrap(line) + "\n").collect()
}

fn items(log: &str, wrap: impl Fn(&str) -> Value) -> Value {
    log.lines().map(wrap).collect()
}

fn docker(text: &str) -> String {
    json!({"log": text, "stream": "stdout", "time": STAMP}).to_string()
}

fn table(header: &str, log: &str) -> String {
    let rows = each_line(log, |line| format!("1710579600123,\"{}\"", line.replace('"', "\"\"")));
    format!("{header}\n{rows}")
}

const LINE_WRAPPERS: [Wrapper; 14] = [
    |log| each_line(log, |line| docker(&format!("{line}\n"))),
    |log| each_line(log, |line| docker(&line[..9]) + "\n" + &docker(&format!("{}\n", &line[9..]))),
    |log| each_line(log, |line| format!("{STAMP} stdout F {line}")),
    |log| {
        each_line(log, |line| {
            let (start, end) = line.split_at(9);
            format!("{STAMP} stdout P {start}\n{STAMP} stderr F \n{STAMP} stdout F {end}")
        })
    },
    |log| each_line(log, |line| format!("{STAMP} {line}")),
    |log| each_line(log, |line| format!("[pod/web-1/nginx] {STAMP} {line}")),
    |log| each_line(log, |line| format!("web-1  | {line}")),
    |log| each_line(log, |line| format!("\x1b[36mweb_1  |\x1b[0m {line}")),
    |log| each_line(log, |line| format!("Mar 16 09:00:00 web app[7]: {line}")),
    |log| each_line(log, |line| format!("<134>1 {STAMP} web app 7 - - {line}")),
    |log| each_line(log, |line| format!("{STAMP} {{app=\"web\"}} {line}")),
    |log| each_line(log, |line| format!("1710579600123\t{STAMP}\t{line}")),
    |log| each_line(log, |line| format!("2024-03-16T09:00:00.123000+00:00 ecs/web/0a1b {line}")),
    |log| {
        let record =
            |line: &str| json!({"__REALTIME_TIMESTAMP": "1710579600123456", "MESSAGE": line});
        each_line(log, |line| record(line).to_string())
    },
];

const EXPORTS: [Wrapper; 6] = [
    |log| table("timestamp,message", log),
    |log| table("Exported logs\n\ntsNs,Line", log),
    |log| format!("{:#}", items(log, |line| json!({"@timestamp": STAMP, "@message": line}))),
    |log| {
        json!({"events": items(log, |line| json!({"timestamp": 1, "message": line}))}).to_string()
    },
    |log| {
        let values = items(log, |line| json!(["1710579600123456789", line]));
        format!("{:#}", json!({"data": {"result": [{"stream": {}, "values": values}]}}))
    },
    |log| {
        let hits = items(log, |line| json!({"_id": "a", "_source": {"message": line}}));
        json!({"took": 3, "hits": {"hits": hits}}).to_string()
    },
];

fn rows(log: &str) -> Vec<String> {
    read(log, with_labels(&["endpoint", "status", "agent", "host"], &[])).rows()
}

#[test]
fn every_format_is_read_in_every_wrapper() {
    for name in ["nginx-main.log", "istio.log", "alb.log", "caddy.jsonl", "heroku.log"] {
        let log = fixture(name);
        let expected = rows(&log);
        for wrapped in LINE_WRAPPERS.iter().chain(&EXPORTS).map(|wrap| wrap(&log)) {
            assert_eq!(rows(&wrapped), expected, "{wrapped}");
        }
    }
}

#[test]
fn wrappers_nest() {
    let log = fixture("nginx-main.log");
    for (inner, outer) in LINE_WRAPPERS.iter().zip(EXPORTS.iter().cycle()) {
        let wrapped = outer(&inner(&log));
        assert_eq!(rows(&wrapped), rows(&log), "{wrapped}");
    }
    let wrapped = EXPORTS[0](&LINE_WRAPPERS[2](&log));
    read(wrapped, with_labels(&[], &[])).assert_note("is read as nginx-main in CRI in a table");
}

#[test]
fn an_array_is_read_however_it_is_laid_out_and_however_long() {
    let array: Value = (0..40_000).map(|time| json!({"time": time, "client": "alice"})).collect();
    for text in [array.to_string(), format!("{array:#}"), json!({"records": array}).to_string()] {
        let decoded = read(&text, with_labels(&[], &[]));
        assert!(decoded.rows().into_iter().eq((0..40_000).map(|time| format!("{time} alice 1"))));
        assert_refused(
            &text[..text.len() - 9],
            with_labels(&[], &[]),
            &["JSON is not valid at line"],
        );
    }
}

#[test]
fn a_line_without_a_time_has_its_wrappers() {
    let log = format!("{STAMP} stdout F {{\"ip\":\"192.0.2.1\"}}\n{STAMP} stdout F {{\"a\":1}}\n");
    assert_eq!(read(log, with_labels(&[], &[])).rows(), ["0.123456789 192.0.2.1 1"]);
}

#[test]
fn a_wrapped_line_keeps_its_number_and_only_messages_are_passed_over() {
    let good = combined(0, "192.0.2.1", "/").repeat(200);
    let log = format!("listening on port 80\n{good}GET /a went wrong\n");
    for (wrap, place) in [(LINE_WRAPPERS[1], "log:404"), (EXPORTS[1], "log:205")] {
        let decoded = read(wrap(&log), with_labels(&[], &[]));
        decoded.assert_note(&format!("{place}: `GET /a went wrong`"));
        decoded.assert_note("own messages are not HTTP requests: 1 left out");
    }
}

#[test]
fn an_unknown_format_in_a_wrapper_is_refused_until_it_is_given() {
    for wrap in [LINE_WRAPPERS[0], EXPORTS[0]] {
        let log = wrap("192.0.2.1 at 1710511200.5 GET /a\n");
        assert_refused(&log, with_labels(&[], &[]), &["not recognised", "`192.0.2.1 at"]);
        let mut wanted = with_labels(&["path"], &[]);
        wanted.format = Some("$remote_addr at $msec $request_method $uri".into());
        assert_eq!(read(&log, wanted).rows(), ["0.5 192.0.2.1 1 /a"]);
    }
}

#[test]
fn a_logs_own_first_field_of_times_is_no_prefix() {
    for (format, log) in [
        (None, format!("time\tsize\tip\n{STAMP}\t5\t192.0.2.1\n")),
        (
            None,
            "#Fields: date time port bytes c-ip\n2024-03-16 09:00:00.123456789 80 5 192.0.2.1\n"
                .into(),
        ),
        (Some("$time_iso8601 $bytes_sent $remote_addr"), format!("{STAMP} 5 192.0.2.1\n")),
    ] {
        let mut wanted = with_labels(&[], &[]);
        wanted.format = format.map(String::from);
        assert_eq!(read(&log, wanted).rows(), ["0.123456789 192.0.2.1 1"], "{log}");
    }
}

#[test]
fn an_array_may_stand_behind_a_comment_or_in_a_fence() {
    let array = format!("{:#}", json!([{"time": 1, "client": "a"}, {"time": 2, "client": "b"}]));
    for text in [format!("// Exported today\n\n{array}"), format!("```json\n{array}\n```\n")] {
        assert_eq!(read(text, with_labels(&[], &[])).rows(), ["1 a 1", "2 b 1"]);
    }
}
