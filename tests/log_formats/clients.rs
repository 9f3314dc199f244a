//! Forwarded lists, and the choice of what tells clients apart.

use rlsim_logs::DecodeOptions;

use super::{Decoded, assert_refused, each_record, read, try_files, with_labels};

fn clients(decoded: &Decoded) -> Vec<String> {
    decoded.rows().iter().map(|row| row.split(' ').nth(1).unwrap().into()).collect()
}

fn trusting(proxies: &[&str]) -> DecodeOptions {
    let trusted_proxies = proxies.iter().map(|range| range.parse().unwrap()).collect();
    DecodeOptions { trusted_proxies, ..DecodeOptions::default() }
}

#[test]
fn the_client_is_the_last_address_that_is_no_proxys() {
    for (peer, list, proxies, client) in [
        ("10.0.0.1", "198.51.100.1, 192.0.2.1", &[][..], "192.0.2.1"),
        ("10.0.0.1", "192.168.0.1, 192.0.2.1:80, 10.0.0.2", &[], "192.0.2.1"),
        ("10.0.0.1", "10.0.0.3, 10.0.0.2", &[], "10.0.0.3"),
        ("10.0.0.1", "unknown, 2001:db8::7,+10.0.0.2", &[], "2001:db8::7"),
        ("unix:", "192.0.2.1", &[], "192.0.2.1"),
        ("-", "198.51.100.1, 192.0.2.1", &[], "192.0.2.1"),
        ("203.0.113.1", "192.0.2.1", &[], "203.0.113.1"),
        ("203.0.113.1", "198.51.100.1, 192.0.2.1, 203.0.113.2", &["203.0.113.0/24"], "192.0.2.1"),
    ] {
        let log = format!("time,remote_addr,xff\n1,{peer},\"{list}\"\n");
        assert_eq!(clients(&read(log, trusting(proxies))), [client], "{peer} {list}");
    }
}

#[test]
fn a_balancer_that_appends_its_own_address_has_to_be_named() {
    let log = |requests: usize, clients: usize| {
        let row = |at| format!("{at},10.0.0.1,\"192.0.2.{}, 203.0.113.1\"\n", at % clients);
        "time,ip,xff\n".to_owned() + &(0..requests).map(row).collect::<String>()
    };
    for proxies in [&[][..], &["198.51.100.0/24"]] {
        assert_refused(log(101, 5), trusting(proxies), &["--trusted-proxy 203.0.113.1"]);
    }
    for (log, proxies, count) in [
        (log(101, 5), &["203.0.113.1/32"][..], 5),
        (log(101, 5), &["10.0.0.0/8"], 1),
        (log(100, 5), &[], 1),
        (log(101, 1), &[], 1),
    ] {
        assert_eq!(read(log, trusting(proxies)).log.clients.len(), count);
    }
}

#[test]
fn the_client_is_the_limits_identity_or_the_address_or_another_identity() {
    let both = "time,ip,apiKey,plan\n1,192.0.2.1,k,free\n2,192.0.2.1,,pro\n";
    for (log, key, expected, note) in [
        (both, Some("api_key"), ["k", "192.0.2.1"], "by `api_key`"),
        (both, Some("plan"), ["192.0.2.1"; 2], "by IP address"),
        (both, None, ["192.0.2.1"; 2], "by IP address"),
        ("time,request_id,user_id\n1,a,7\n2,b,8\n", None, ["7", "8"], "by `user_id`"),
        ("time,ip,user\n1,10.0.0.1,a\n2,10.0.0.1,b\n", None, ["a", "b"], "by `user`"),
        ("time,x\n1,a@b.example\n2,c@b.example\n", None, ["a@b.example", "c@b.example"], "by `x`"),
        ("time,who\n1,a\n2,b\n", Some("who"), ["a", "b"], "by `who`"),
        ("time,x,upstream\n1,::1,::3\n2,::2,::4\n", None, ["::1", "::2"], "by IP address"),
        ("time,model\n1,a\n2,b\n", None, ["_"; 2], "from one client"),
    ] {
        let decoded =
            read(log, DecodeOptions { key: key.map(String::from), ..DecodeOptions::default() });
        assert_eq!(clients(&decoded), expected, "{log}");
        decoded.assert_note(note);
    }
}

#[test]
fn all_files_of_a_log_choose_alike() {
    let files: [(_, &[u8]); 2] =
        [("a", b"time,user_id\n1,ann\n"), ("b", b"time,ip,user_id\n2,192.0.2.1,ann\n")];
    assert_eq!(clients(&try_files(&files, with_labels(&[], &[])).unwrap()), ["ann"; 2]);
}

#[test]
fn an_identity_that_looks_like_an_address_is_not_that_address() {
    for address in ["192.0.2.1", "2001:db8::1"] {
        let log = format!(
            "time,ip,user\n1,{address},\n2,192.0.2.9,{address}\n3,192.0.2.8,{address}\n\
             4,{address},\n5,192.0.2.9,{address} (identity)\n6,{address},j.doe\n"
        );
        let options = DecodeOptions { key: Some("user".into()), ..with_labels(&["user"], &[]) };
        let decoded = read(log, options);
        let mut numbers = Vec::new();
        each_record(&decoded.log, None, |record| numbers.push(record.client));
        assert_eq!(numbers, [0, 1, 1, 0, 2, 3]);
        // The label keeps the value that was logged.
        assert_eq!(decoded.rows()[1], format!("2 {address} (identity) 1 {address}"));
    }
}
