//! A field is taken for what its name says only if its values agree.

use rlsim_logs::DecodeOptions;

use super::{assert_refused, combined, fixture, read, with_labels};

#[test]
fn values_overrule_names() {
    let line = combined(0, "10.0.0.5", "/a");
    let extended = |rest: &str| line.replace('\n', rest);
    let json =
        |fields: &str| format!("{{{fields},\"ip\":\"10.0.0.5\",\"user_agent\":\"probe/1.0\"}}");
    let (own, late) = ("\"2024-03-15T14:00:00Z\"", "\"2024-03-15T14:00:09Z\"");
    for log in [
        extended(" \"2.10\"\n"),
        extended(" 7 \"web@docker\" \"http://172.18.0.3:80\" 2ms\n"),
        extended(" rt=0.1 \"198.51.100.1\"\n"),
        json(&format!(
            r#""@timestamp":{late},"timestamp":{own},"path":"/var/log/a.log","request":"/a""#
        )),
        json(&format!(r#""time":{late},"stream":"stdout","ts":{own},"path":"/a""#)),
        json(&format!(r#""time":0.023,"timestamp":{own},"path":"/a""#)),
        json(&format!(r#""time":{own},"uri":"/index.php","request":"GET /a HTTP/1.1""#)),
        json(&format!(r#""time":{own},"request":"7d1e","uri":"/a""#)),
        json(r#""time":202403151400,"path":"/a""#),
        json(r#""time":"20240315140000000","path":"/a""#),
        "#Fields: date time c-ip cs(Referer) cs(User-Agent) cs-uri-stem\n\
         2024-03-15 14:00:00 10.0.0.5 \"a b\" \"probe/1.0\" /a\n"
            .into(),
    ] {
        let decoded = read(&log, with_labels(&["path", "agent"], &[]));
        assert_eq!(decoded.rows(), ["0 10.0.0.5 1 /a probe/1.0"], "{log}");
        assert_eq!(decoded.log.epoch.unwrap().exact_seconds(), "1710511200", "{log}");
    }
}

#[test]
fn a_stray_header_is_not_the_field_of_a_whole_file() {
    let line = |rest| format!("{{\"time\":1,\"ip\":\"10.0.0.1\",\"xff\":\"192.0.2.1\"{rest}}}\n");
    let log = line("") + &line(",\"true_client_ip\":\"192.0.2.9\"");
    assert_eq!(read(log, with_labels(&[], &[])).rows(), ["1 192.0.2.1 1"; 2]);
}

#[test]
fn connections_and_a_proxys_messages_are_no_requests() {
    let others = "2024-03-15T13:59:00.000000Z\tinfo\txdsproxy\tconnected\n\
        [2024-03-15T13:00:00.000Z] \"- - -\" 0 - - - \"-\" 9 40 36 - \"-\" \"-\" \"-\" \"-\" \
        \"10.2.0.9:5432\" outbound|5432||db 10.2.0.3:401 10.3.0.9:5432 10.2.0.3:402 - -\n";
    let decoded = read(fixture("istio.log") + others, DecodeOptions::default());
    assert_eq!(decoded.rows(), read(fixture("istio.log"), DecodeOptions::default()).rows());
    decoded.assert_note("are not HTTP requests: 2 left out");
}

#[test]
fn two_readings_are_refused_with_the_flag_that_settles_them() {
    for (log, flag) in [
        ("time,timestamp\n1,2024-03-15T14:00:00Z\n2,2024-03-15T15:00:00Z\n", "time=timestamp"),
        ("time\n2024031514\n2024031515\n", "time=time:s"),
        ("{\"msec\":1710511205.5,\"request_time\":250}\n", "duration=request_time:ms"),
        ("time,a,b\n1,192.0.2.1,192.0.2.3\n2,192.0.2.2,192.0.2.4\n", "ip=a"),
        ("time,who\n1,alice\n2,bob\n", "client=who"),
    ] {
        assert_refused(log, with_labels(&[], &[]), &["--field", flag]);
        read(log, with_labels(&[], &[flag]));
    }
    assert_refused(
        combined(0, "192.0.2.1 10.0.0.1", "/"),
        with_labels(&[], &[]),
        &["--log-format"],
    );
}

#[test]
fn a_graphs_export_is_refused_unless_its_numbers_are_in_use() {
    let graph = "Time,hits\n2024-03-15 14:00,6\n2024-03-15 14:01,7\n2024-03-15 14:02,30\n";
    for log in [graph.into(), graph.replace(",7", ",1.2 K"), graph.replace(",7", ",")] {
        assert_refused(log, with_labels(&[], &[]), &["graph", "`hits`", "every 1m"]);
    }
    for (log, wanted) in [
        (graph.into(), with_labels(&[], &["cost=hits"])),
        (graph.into(), with_labels(&[], &["cost="])),
        (graph.into(), with_labels(&["hits"], &[])),
        (graph.replace("hits", "user_id"), with_labels(&[], &[])),
        (graph.replace("14:02", "14:03"), with_labels(&[], &[])),
    ] {
        assert_eq!(read(log, wanted).log.requests, 3);
    }
}

#[test]
fn the_target_has_its_query_wherever_that_is_logged() {
    for name in ["combined.log", "alb.log", "iis.log", "caddy.jsonl", "waf.jsonl", "kibana.csv"] {
        let rows = read(fixture(name), with_labels(&["request_uri"], &[])).rows();
        assert!(rows[0].ends_with(" /a?x=1") && rows[1].ends_with(" /login"), "{name}: {rows:?}");
    }
}
