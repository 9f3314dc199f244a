//! Clients, labels, fields and bots.

use rlsim_base::label::Filter;
use rlsim_logs::DecodeOptions;

use super::{assert_refused, combined, fixture, read, with_labels};

fn forwarded(peer: &str, header: &str) -> String {
    combined(0, peer, "/").replace('\n', &format!(" \"{header}\"\n"))
}

#[test]
fn a_forwarded_address_is_believed_only_from_a_private_peer() {
    let log = forwarded("10.0.0.2", "192.0.2.1")
        + &forwarded("198.51.100.1", "192.0.2.2")
        + &forwarded("10.0.0.3", "-");
    for (fields, clients) in [
        (&[][..], ["192.0.2.1", "198.51.100.1", "10.0.0.3"]),
        (&["ip=remote_addr"], ["10.0.0.2", "198.51.100.1", "10.0.0.3"]),
        (&["ip=http_x_forwarded_for"], ["192.0.2.1", "192.0.2.2", "10.0.0.3"]),
    ] {
        let rows = read(&log, with_labels(&["ip"], fields)).rows();
        assert_eq!(rows, clients.map(|ip| format!("0 {ip} 1 {ip}")), "{fields:?}");
    }
}

#[test]
fn a_likely_proxy_is_pointed_out_with_the_field_that_mends_it() {
    let note = |log: String, part| read(log, with_labels(&[], &[])).assert_note(part);
    note(fixture("envoy.log").replace("192.0.2.1", "-"), "the client is missing");
    note(combined(0, "10.0.0.2", "/").repeat(20), "few private addresses (10.0.0.2)");
    note(forwarded("198.51.100.1", "192.0.2.2"), "--field 'ip=http_x_forwarded_for'");
    note(forwarded("10.0.0.2", "192.0.2.2"), "--field 'ip=remote_addr'");
    assert_eq!(read(fixture("combined.log"), with_labels(&[], &[])).log.notes.len(), 2);
}

#[test]
fn fields_name_the_source_of_anything() {
    let fields = ["client=status", "cost=body_bytes_sent", "tool=http_user_agent", "page=path"];
    let decoded =
        read(fixture("combined.log"), with_labels(&["ip", "tool", "page", "tier"], &fields));
    assert_eq!(decoded.rows()[0], "0 200 512 192.0.2.1 probe/1.0 /a _");
    let has = |label: &str| decoded.log.available.iter().any(|known| known == label);
    assert!(has("tool") && has("endpoint") && has("http_referer") && !has("tier"));
}

#[test]
fn a_label_may_be_the_source_of_another() {
    let decoded = read(
        fixture("combined.log"),
        with_labels(&["user"], &["client=endpoint", "user=IP", "cots=status"]),
    );
    assert_eq!(decoded.rows()[0], "0 GET /a 1 192.0.2.1");
    decoded.assert_note("`cots` makes a label that nothing uses");
}

#[test]
fn a_source_that_the_log_lacks_is_refused() {
    for (file, field, part) in [
        ("export.csv", "cost=Stats Code", "did you mean `Status Code`"),
        ("combined.log", "ip=remote_adr", "did you mean `remote_addr`"),
        ("caddy.jsonl", "ip=request.client_pi", "did you mean `request.client_ip`"),
    ] {
        assert_refused(fixture(file), with_labels(&[], &[field]), &[part]);
    }
}

#[test]
fn a_json_field_may_first_appear_late() {
    let log = "{\"time\":1,\"pad\":\"................................\"}\n".repeat(8000)
        + "{\"time\":2,\"key\":\"k\"}\n";
    let decoded = read(log, with_labels(&["key"], &[]));
    assert_eq!(decoded.rows()[8000], "2 _ 1 k");
    assert!(decoded.log.available.contains(&"key".into()));
}

#[test]
fn paths_for_the_report_are_a_last_column() {
    for (labels, columns) in [(&["ip"][..], ["ip", "path"]), (&["path", "ip"], ["path", "ip"])] {
        let decoded = read(
            fixture("combined.log"),
            DecodeOptions { paths_for_report: true, ..with_labels(labels, &[]) },
        );
        assert_eq!(decoded.log.columns, columns);
        assert!(decoded.rows()[1].contains(" /login"));
    }
}

#[test]
fn a_client_that_ever_matches_is_a_bot() {
    let log = [("a", "/"), ("b", "/"), ("a", "/blog/xmlrpc.php?rsd")]
        .map(|(ip, path)| combined(0, ip, path));
    let bots_by = |label: &str| DecodeOptions {
        bots: vec![(label.into(), Filter::parse("*xmlrpc.php").unwrap())],
        ..with_labels(&[], &[])
    };
    assert_eq!(read(log.concat(), bots_by("path")).log.bots, [true, false]);
    assert_refused(log.concat(), bots_by("paht"), &["did you mean `path`"]);
}

#[test]
fn a_pattern_for_bots_that_fits_nobody_marks_nobody() {
    let bots = vec![("path".to_owned(), Filter::parse("*.php").unwrap())];
    let decoded = read(
        super::combined(0, "192.0.2.1", "/a"),
        DecodeOptions { bots, ..DecodeOptions::default() },
    );
    assert_eq!(decoded.log.bots, [false]);
}
