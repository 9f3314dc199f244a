//! Which limit a request meets, and what is taken from the log.

use super::{ZONE, log_of, verdicts};
use crate::common::Sandbox;

fn sandbox_with(config: &str, log: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("nginx.conf", format!("{ZONE}{config}"));
    sandbox.write("log", log);
    sandbox
}

#[test]
fn a_request_meets_the_limit_that_nginx_gives_it() {
    for (config, targets, wanted) in [
        ("location ~ ^/(?!static/) { limit_req zone=z; }", "/static/a /static/a /a /a", "...x"),
        ("location /API { limit_req zone=z; }", "/api /api /API /API", "...x"),
        ("location /a*b { limit_req zone=z; }", "/axb /axb /a*b /a*b", "...x"),
        ("location = /a%41 { limit_req zone=z; }", "/aA /aA /a%2541 /a%2541", "...x"),
        ("location ~ // { limit_req zone=z; }", "//a //a", ".."),
        (
            "merge_slashes off; location /a/b { limit_req zone=z; }",
            "/a/b /a//b //a/b /a/%62?u=// /a/b//c",
            "...xx",
        ),
        ("SecRulesEnabled; location /é { limit_req zone=z; }", "/%C3%A9 /é /e", ".x."),
        (
            "limit_req zone=z; if ($arg_a = $arg_b) { return 204; }",
            "/?a=1&b=1 /?a=1&b=2 / /?b=1",
            "...x",
        ),
        (
            "location /a/ { rewrite ^/a(/.*) $1 last; } location /b { limit_req zone=z; }",
            "/a/a/a/b /a/c /b",
            "..x",
        ),
        (
            "location /a { content_by_lua_block { a = '}' } limit_req zone=z; log_by_lua_block { --[[ } ]] } }",
            "/a /a",
            ".x",
        ),
        ("location / { limit_req zone=z; proxy_pass http://{{ backend }}:${PORT}; }", "/ /", ".x"),
    ] {
        let sandbox = sandbox_with(&format!("server {{ {config} }}"), &log_of(targets));
        assert_eq!(verdicts(&sandbox, "log --config nginx.conf"), wanted, "{config}");
    }
}

#[test]
fn a_log_without_hosts_goes_to_the_one_server_with_limits() {
    let site = |name, limit| format!("server {{ server_name {name}; {limit} }}\n");
    let one = site("a.test", "") + &site("b.test", "limit_req zone=z;");
    let sandbox = sandbox_with(&one, &log_of("/ / /"));
    assert_eq!(verdicts(&sandbox, "log --config nginx.conf"), ".xx");

    let sandbox = sandbox_with(
        &(one + &site("c.test", "limit_req zone=z burst=1 nodelay;")),
        &log_of("/ / /"),
    );
    assert!(
        sandbox.refuses("replay log --config nginx.conf").contains("--server NAME: b.test, c.test")
    );
    assert_eq!(verdicts(&sandbox, "log --config nginx.conf --server c.test"), "..x");
    assert_eq!(verdicts(&sandbox, "log --config nginx.conf --server nginx.conf:3"), ".xx");
    assert_eq!(verdicts(&sandbox, "log --config nginx.conf --assume '$host=c.test'"), "..x");
    assert_eq!(verdicts(&sandbox, "log --config nginx.conf --assume '$host=a.test'"), "...");
    assert!(sandbox.refuses("replay log --config nginx.conf --server c.tset").contains("`c.test`"));
}

#[test]
fn without_a_list_of_files_requests_reach_the_application() {
    for location in [
        "try_files $uri/index.html $uri.html $uri @app;",
        "try_files /maintenance.html $uri @app;",
        "if (-f $request_filename.html) { return 204; } try_files $uri @app;",
    ] {
        let config = format!("location / {{ {location} }} location @app {{ limit_req zone=z; }}");
        let sandbox = sandbox_with(&config, &log_of("/a /a.css /b"));
        assert_eq!(verdicts(&sandbox, "log --config nginx.conf"), "..x", "{location}");
    }
}

#[test]
fn a_variable_may_name_a_location() {
    for (names, fallback) in
        [("default web; 1 socket;", "@$to"), ("default @web; 1 @socket;", "$to")]
    {
        let config = format!(
            "map $arg_ws $to {{ {names} }} location / {{ try_files /none {fallback}; }}
            location @web {{ limit_req zone=z; }} location @socket {{ }}"
        );
        let sandbox = sandbox_with(&config, &log_of("/ /?ws=1 /"));
        assert_eq!(verdicts(&sandbox, "log --config nginx.conf"), "..x", "{fallback}");
    }
}

#[test]
fn a_redirect_reads_the_root_of_its_own_location() {
    for redirect in
        ["internal; error_page 404 $document_root;", "index /b; try_files $uri/ $document_root;"]
    {
        let config = format!(
            "location / {{ root /z; {redirect} }} location /b {{ root /b; }}
            location /z {{ limit_req zone=z; }}"
        );
        let sandbox = sandbox_with(&config, &log_of("/a /a"));
        assert_eq!(verdicts(&sandbox, "log --config nginx.conf"), ".x", "{redirect}");
    }
}

#[test]
fn a_combined_log_has_no_hosts() {
    let line = |target| {
        format!(
            "192.0.2.1 - - [01/Jan/2026:00:00:00 +0000] \"GET {target} HTTP/1.1\" 200 5 \"-\" \"curl\"\n"
        )
    };
    // Scanners that look for an open proxy send a whole URL.
    let log = ["/", "http://other.test/", "/"].map(line).concat();
    let sites =
        "server { listen 80 default_server; } server { server_name a.test; limit_req zone=z; }";
    let arguments = "log --config nginx.conf --set traffic.log.stamps=exact";
    assert_eq!(verdicts(&sandbox_with(sites, &log), arguments), ".xx");

    let sites = format!("{sites} server {{ server_name b.test; limit_req zone=z burst=1; }}");
    assert!(
        sandbox_with(&sites, &log)
            .refuses(&format!("replay {arguments}"))
            .contains("--server NAME")
    );
}

#[test]
fn the_binary_address_matches_no_address_that_is_written_as_text() {
    for (table, wanted) in [
        ("geo $remote_addr", ".."),
        ("map $remote_addr", ".."),
        ("geo $binary_remote_addr", ".x"),
        ("map $binary_remote_addr", ".x"),
    ] {
        let config = format!(
            "{table} $key {{ default all; 192.0.2.1 ''; }}
            limit_req_zone $key zone=k:1m rate=1r/m; limit_req zone=k;"
        );
        let sandbox = sandbox_with(&config, &log_of("/ /"));
        assert_eq!(verdicts(&sandbox, "log --config nginx.conf"), wanted, "{table}");
        let is_noted = sandbox.succeeds("import nginx.conf").contains("matches no client");
        assert_eq!(is_noted, table.contains("binary"));
    }
}

#[test]
fn limited_requests_that_the_log_leaves_out_are_noted() {
    for (location, is_noted) in [
        ("limit_req zone=z; access_log off;", true),
        ("limit_req zone=z; access_log a.log combined if=$arg_log;", true),
        ("limit_req zone=z; access_log a.log; access_log b.log combined if=$arg_log;", false),
        ("limit_req zone=z; access_log off; return 204;", false),
        ("access_log off;", false),
    ] {
        let config = format!("access_log a.log; server {{ location /a {{ {location} }} }}");
        let scenario = sandbox_with(&config, "").succeeds("import nginx.conf");
        assert_eq!(
            scenario.contains("leaves out of the log at nginx.conf:2"),
            is_noted,
            "{location}"
        );
    }
}

#[test]
fn a_guess_about_files_is_counted() {
    let config = "server { root /www; location / { try_files $uri /index.php; }
        location /static/ { try_files $uri =404; } location ~ \\.php$ { limit_req zone=z; } }";
    let sandbox = sandbox_with(config, &log_of("/a.css /a.css /page /page /static/a /x.php"));
    assert_eq!(verdicts(&sandbox, "log --config nginx.conf"), "...x.x");
    let notes =
        |flags| sandbox.rlsim(&format!("replay log --config nginx.conf --out out {flags}")).stderr;
    assert!(notes("").contains("4 requests depended on a guess about which files exist"));
    for list in ["/www/page\n", "./page\r\n\r\n", "/www\n/www/page\n"] {
        sandbox.write("files.txt", list);
        assert_eq!(verdicts(&sandbox, "log --config nginx.conf --files files.txt"), ".x...x");
    }
    assert!(!notes("--files files.txt").contains("which files exist"));
    for list in ["/home/me/copy/page\n", ""] {
        sandbox.write("files.txt", list);
        assert!(notes("--files files.txt").contains("lists no file in the server's root: /www"));
    }
    sandbox.write("files.txt", "/www\n");
    assert_eq!(verdicts(&sandbox, "log --config nginx.conf --files files.txt"), ".xxx.x");
}

#[test]
fn the_log_is_read_in_the_format_of_the_configuration() {
    let limit = "limit_req_zone $http_x_key zone=k:1m rate=1r/m; limit_req zone=k;";
    let line = |key| format!("1790000000.5|{key}|192.0.2.1|GET / HTTP/1.1\n");
    let json = |key| format!("{{\"ts\":1790000000.5,\"ip\":\"192.0.2.1\",\"tenant\":\"{key}\"}}\n");
    let formats = r#"log_format short '$msec $remote_addr';
        log_format own '$msec|$http_x_key|' '$remote_addr|$request';
        log_format json escape=json '{"ts":$msec,"ip":"$remote_addr","tenant":"$http_x_key"}';"#;
    for log in [["a", "b", "a"].map(line), ["a", "b", "a"].map(json)] {
        let sandbox = sandbox_with(&format!("{formats}{limit}"), &log.concat());
        assert_eq!(verdicts(&sandbox, "log --config nginx.conf"), "..x");
    }
}

#[test]
fn without_realip_all_clients_share_their_proxys_address() {
    let log = "time,ip,http_x_forwarded_for\n0,10.0.0.1,192.0.2.1\n0,10.0.0.1,192.0.2.2:4711\n";
    let real_ip = "set_real_ip_from 10.0.0.0/8; real_ip_header X-Forwarded-For;";
    for (config, wanted) in [("", ".x"), (real_ip, "..")] {
        let sandbox = sandbox_with(&format!("{config} limit_req zone=z;"), log);
        assert_eq!(verdicts(&sandbox, "log --config nginx.conf"), wanted, "{config}");
    }
}

#[test]
fn a_variable_that_the_log_lacks_can_be_assumed() {
    let sandbox = sandbox_with(
        "server { limit_req zone=z; if ($http_x_vip) { return 204; } }",
        &log_of("/ /"),
    );
    assert!(sandbox.refuses("replay log --config nginx.conf").contains("--assume '$http_x_vip='"));
    assert_eq!(verdicts(&sandbox, "log --config nginx.conf --assume '$http_x_vip='"), ".x");
    assert_eq!(verdicts(&sandbox, "log --config nginx.conf --assume '$http_x_vip=1'"), "..");
}

#[test]
fn text_from_the_configuration_stays_text() {
    let config = r#"map $uri $key { "/a'\"{path}" "x\n[layer.evil]\ntype = 'block' # {ip}"; }
        limit_req_zone $key "zone=]\n[layer.evil:1m" rate=1r/m;
        server { server_name "a\n[layer.evil]"; location "/
[layer.evil]" {} limit_req "zone=]\n[layer.evil"; }"#;
    let sandbox = sandbox_with(config, &log_of("/b /b /a'%22{path} /a'%22{path}"));
    let scenario: toml::Table = sandbox.succeeds("import nginx.conf").parse().unwrap();
    assert_eq!(scenario["layer"].as_table().unwrap().len(), 1);
    assert_eq!(verdicts(&sandbox, "log --config nginx.conf"), "...x");
}
