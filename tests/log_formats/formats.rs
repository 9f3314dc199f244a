//! Every fixture holds the same three requests, each in its own format.

use rlsim_base::units::Nanos;
use rlsim_logs::DecodeOptions;

use super::{assert_refused, fixture, read, with_labels};

const WHOLE: [&str; 3] = ["0", "1", "2"];
const FINE: [&str; 3] = ["0.25", "1.5", "2.75"];

fn in_format(format: &str, labels: &[&str]) -> DecodeOptions {
    DecodeOptions { format: Some(format.into()), ..with_labels(labels, &[]) }
}

#[test]
fn each_format_is_recognised_and_gives_the_same_requests() {
    for (file, format, times, rest) in [
        ("common.log", "common", WHOLE, "_ _"),
        ("combined.log", "combined", WHOLE, "probe/1.0 _"),
        ("syslog.log", "combined", WHOLE, "probe/1.0 _"),
        ("vhost-combined.log", "vhost-combined", WHOLE, "probe/1.0 example.com"),
        ("nginx-main.log", "nginx-main", WHOLE, "probe/1.0 _"),
        ("ingress-nginx.log", "ingress-nginx", WHOLE, "probe/1.0 _"),
        ("haproxy.log", "haproxy", FINE, "_ _"),
        ("envoy.log", "envoy", FINE, "probe/1.0 example.com"),
        ("istio.log", "istio", FINE, "probe/1.0 example.com"),
        ("alb.log", "alb", FINE, "probe/1.0 example.com"),
        ("iis.log", "w3c", WHOLE, "probe/1.0 _"),
        ("cloudfront.log", "w3c", WHOLE, "probe/1.0 example.com"),
        ("nginx.jsonl", "json", FINE, "probe/1.0 example.com"),
        ("caddy.jsonl", "json", FINE, "probe/1.0 example.com"),
        ("traefik.jsonl", "json", FINE, "probe/1.0 example.com"),
        ("cloudflare.jsonl", "json", FINE, "probe/1.0 example.com"),
        ("export.csv", "csv", FINE, "probe/1.0 example.com"),
        ("traefik.log", "traefik", WHOLE, "probe/1.0 _"),
        ("elb.log", "elb", FINE, "probe/1.0 example.com"),
        ("api-gateway.log", "common", WHOLE, "_ _"),
        ("api-gateway.jsonl", "json", WHOLE, "_ _"),
        ("kong.jsonl", "json", FINE, "probe/1.0 example.com"),
        ("envoy-gateway.jsonl", "json", FINE, "probe/1.0 example.com"),
        ("front-door.jsonl", "json", FINE, "probe/1.0 example.com"),
        ("application-gateway.jsonl", "json", WHOLE, "probe/1.0 example.com"),
        ("pino.jsonl", "json", FINE, "probe/1.0 example.com"),
        ("heroku.log", "logfmt", FINE, "_ example.com"),
        ("lograge.log", "logfmt", FINE, "_ _"),
        ("datadog.csv", "csv", FINE, "probe/1.0 _"),
        ("kibana.csv", "csv", FINE, "probe/1.0 example.com"),
        ("athena.csv", "csv", FINE, "probe/1.0 example.com"),
    ] {
        let expected = [
            format!("{} 192.0.2.1 1 GET /a 200 {rest}", times[0]),
            format!("{} 2001:db8::7 1 POST /login 429 {rest}", times[1]),
            format!("{} 192.0.2.1 1 GET /b 200 {rest}", times[2]),
        ];
        let labels = ["endpoint", "status", "agent", "host"];
        let decoded = read(fixture(file), with_labels(&labels, &[]));
        assert_eq!(decoded.rows(), expected, "{file}");
        assert_eq!(decoded.log.epoch, Some(Nanos::seconds(1_710_511_200)), "{file}");
        assert_eq!(decoded.log.whole_seconds, times == WHOLE, "{file}");
        decoded.assert_note(&format!("is read as {format}"));
        assert!(!decoded.log.notes.concat().contains("could not be read"), "{file}");
        assert_eq!(read(fixture(file), in_format(format, &labels)).rows(), expected, "{file}");
    }
}

#[test]
fn the_headers_that_waf_lists_are_fields() {
    let rows = read(fixture("waf.jsonl"), with_labels(&["endpoint", "agent", "host"], &[])).rows();
    assert_eq!(rows[1], "1.5 2001:db8::7 1 POST /login probe/1.0 example.com");
}

#[test]
fn format_strings_of_nginx_and_apache_are_followed() {
    for (format, line, time) in [
        (
            "$msec|$remote_addr|$request_method|$uri$is_args$args|$request_time",
            "1710511202.250|192.0.2.1|GET|/a?x|2.000",
            "0.25",
        ),
        (
            "$time_local $remote_addr $request",
            "15/Mar/2024:14:00:00 +0000 192.0.2.1 GET /a HTTP/1.1",
            "0",
        ),
        (
            "$remote_addr $request $status $time_iso8601",
            "192.0.2.1 GET /a HTTP/1.1 200 2024-03-15T14:00:00+00:00",
            "0",
        ),
        (
            r"$msec\t$upstream_addr ${remote_addr}:$remote_port $request_method $scheme://$host$request_uri",
            "1710511200\ta:1, b:1 : c:1 192.0.2.1:9 GET https://example.com/a",
            "0",
        ),
        (
            "log_format short '[$time_local] '\n   '$remote_addr \"$request\"';",
            r#"[15/Mar/2024:14:00:00 +0000] 192.0.2.1 "GET /a HTTP/1.1""#,
            "0",
        ),
        (
            r#"LogFormat "%h %t \"%r\" %>s %D" timed"#,
            r#"192.0.2.1 [15/Mar/2024:14:00:00 +0000] "GET /a HTTP/1.1" 200 5000000"#,
            "0",
        ),
        (
            r#"%a [%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t] %m %U%q"#,
            "192.0.2.1 [15/Mar/2024 15:00:00.250 +0100] GET /a?x",
            "0.25",
        ),
        (
            "%{end:usec}t %D %{X-Forwarded-For}i %m %U",
            "1710511202250000 2000000 192.0.2.1, 10.0.0.1 GET /a",
            "0.25",
        ),
        ("%{%F %T}t %h %m %U", "2024-03-15 14:00:00 192.0.2.1 GET /a", "0"),
    ] {
        let decoded = read(format!("{line}\n"), in_format(format, &["endpoint"]));
        assert_eq!(decoded.rows(), [format!("{time} 192.0.2.1 1 GET /a")], "{format}");
        assert_eq!(decoded.log.epoch, Some(Nanos::seconds(1_710_511_200)), "{format}");
    }
}

#[test]
fn junk_quotes_and_odd_bytes_are_still_requests() {
    let line = |user: &str, request: &[u8], agent: &str| {
        let start = format!("192.0.2.1 - {user} [15/Mar/2024:14:00:00 +0000] \"");
        [start.as_bytes(), request, format!("\" 400 0 \"-\" \"{agent}\"\n").as_bytes()].concat()
    };
    let log = [
        line("-", br"\x16\x03\x01", "-"),
        line("-", b"", "-"),
        line("ann lee", br#"GET /a\" 200 \" HTTP/1.1"#, r#"say \"hi\""#),
        line("-", b"GET /caf\xe9 HTTP/1.1", r"ends\\"),
    ];
    let rows = read(log.concat(), with_labels(&["user", "method", "status", "agent"], &[])).rows();
    let rest: Vec<_> = rows.iter().map(|row| row.trim_start_matches("0 192.0.2.1 1 ")).collect();
    assert_eq!(
        rest,
        ["_ _ 400 _", "_ _ 400 _", r#"ann lee GET 400 say \"hi\""#, r"_ GET 400 ends\\"]
    );
}

#[test]
fn json_is_read_whatever_its_spacing_escapes_and_nesting() {
    let log = r#"[
        { "x": {"a": [1, {"b": "}]"}]}, "time" : 1.5 , "client": "caf\u00e9\/\"", "k.v": null },
        {"k": {"v": ["first", "second"]}, "client": 7, "time": "2"},
        {"time": 3, "k.v": true, "client": "\x22"}
    ]"#;
    let rows = read(log, with_labels(&["k.v"], &[])).rows();
    assert_eq!(rows, ["1.5 café/\" 1 _", "2 7 1 first", r"3 \x22 1 true"]);
}

#[test]
fn a_wrong_format_names_the_right_one() {
    let log = fixture("haproxy.log");
    assert_refused(
        &log,
        in_format("combined", &[]),
        &["not in the combined format", "--log-format haproxy"],
    );
    assert_refused(&log, in_format("$msec $status", &[]), &["over 1%", "--log-format haproxy"]);
    assert_refused(&log, in_format("haproxi", &[]), &["did you mean `haproxy`"]);
    assert_refused(&log, in_format("%h %Z", &[]), &["`%Z` is not a LogFormat directive"]);
    assert_refused(&log, in_format("$remote_addr $status", &[]), &["--field time=SOURCE"]);
}

#[test]
fn a_containers_output_has_messages_among_its_requests() {
    let messages = "/docker-entrypoint.sh: Configuration complete; ready for start up
I0315 14:00:00.123456       7 controller.go:210] \"Backend successfully reloaded\"
2024/03/15 14:00:01 [error] 31#31: *5 limiting requests, excess: 5.900 by zone \"api\"
";
    for name in ["ingress-nginx.log", "nginx.jsonl"] {
        let decoded = read(format!("{messages}{}", fixture(name)), DecodeOptions::default());
        assert_eq!(decoded.rows(), read(fixture(name), DecodeOptions::default()).rows(), "{name}");
        decoded.assert_note("own messages are not HTTP requests: 3 left out");
    }
}

#[test]
fn caddys_other_duration_formats_are_read_or_refused() {
    let with = |value| {
        fixture("caddy.jsonl").replace(r#""duration":0.5"#, &format!(r#""duration":{value}"#))
    };
    let rows = read(with("0.5"), DecodeOptions::default()).rows();
    assert_eq!(read(with(r#""500ms""#), DecodeOptions::default()).rows(), rows);
    for (value, field) in [("500", "duration=duration:ms"), ("500000000", "duration=duration:ns")] {
        assert_refused(with(value), DecodeOptions::default(), &["--field duration=duration:ms"]);
        assert_eq!(read(with(value), with_labels(&[], &[field])).rows(), rows);
    }
}
