//! What cannot be followed is an error with its place and its cure.

use super::{ZONE, log_of};
use crate::common::Sandbox;

fn refusal(config: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("nginx.conf", format!("{ZONE}{config}"));
    sandbox.write("log", log_of("/"));
    sandbox.refuses("replay log --config nginx.conf")
}

#[test]
fn an_error_names_its_line_and_its_cause() {
    let limited = "location /z { limit_req zone=z; }";
    for (config, cause) in [
        ("limit_req zone=z; access_by_lua_block { if x then ngx.exit(429) end }", "runs Lua"),
        ("access_by_lua_file limit.lua; server {}", "runs Lua"),
        (&format!("{limited} location / {{ content_by_lua_file a.lua; }}"), "runs Lua"),
        ("limit_req_zone $ip zone=a:1m rate={{ rate }};", "placeholder"),
        ("limit_req zone=z burst=${BURST};", "placeholder"),
        ("limit_req zone=z burst=<%= @burst %>;", "placeholder"),
        ("limit_req_zone ${KEY} zone=a:1m rate=1r/s; limit_req zone=a;", "placeholder"),
        ("{% if limited %} limit_req zone=z; {% endif %}", "placeholder"),
        ("include limits.conf;", "is missing"),
        ("include nginx.conf;", "include loops"),
        (
            &format!(
                "{limited} location /a {{ rewrite ^ /b last; }} location /b {{ rewrite ^ /a last; }}"
            ),
            "rewrite loops",
        ),
        (&format!("{limited} location /a/ {{ rewrite ^/a/(.*) /a/b/$1 last; }}"), "rewrite loops"),
        (
            "map $a $b { default $a; } map $b $a { default 1; } limit_req zone=z; if ($a) { return 204; }",
            "loops",
        ),
        ("limit_req_zone $http_x_key zone=a:1m rate=1r/s; limit_req zone=a;", "the log lacks"),
        (
            "set_by_lua $k 'x'; limit_req_zone $k zone=a:1m rate=1r/s; limit_req zone=a;",
            "`set_by_lua` cannot",
        ),
        (
            "map $binary_remote_addr $k { ~^(...) $1; } limit_req_zone $k zone=a:1m rate=1r/s; limit_req zone=a;",
            "the bytes of",
        ),
        ("limit_req zone=y;", "did you mean `z`"),
        ("limit_request zone=z;", "not a directive"),
        ("Limit_Req zone=z;", "small letters"),
        ("limit_req\u{a0}zone=z;", "name of a directive"),
        ("proxy_pass http://app\nlimit_req zone=z;", "`;` is missing"),
        ("limit_req_zone $ip zone=a:1m rate=10r/h;", "a rate like"),
        ("location ~ ( { limit_req zone=z; }", "regular expression"),
        ("server { limit_req zone=z;", "not closed"),
        (&format!("{limited} location / {{ try_files $uri @app; }}"), "no `location @app`"),
    ] {
        let error = refusal(config);
        assert!(error.contains(cause) && error.contains("nginx.conf:2"), "{config}\n{error}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let doubling = "set $a $a$a;".repeat(40);
    let chain =
        String::from_iter((0..200).map(|n| format!("map $v{} $v{n} {{ default 1; }}", n + 1)));
    for (config, limit) in [
        ("location / {".repeat(100_000), "nested more than 32 deep"),
        ("#".repeat(17 << 20), "16 MiB"),
        (format!("limit_req zone=z; set $a a; {doubling}"), "64 KiB"),
        (format!("limit_req zone=z; {chain} set $a $v0;"), "nested more than 100 deep"),
    ] {
        assert!(refusal(&config).contains(limit), "{limit}");
    }
}

#[test]
fn includes_that_multiply_are_refused() {
    let sandbox = Sandbox::new();
    for level in 0..4 {
        sandbox.write(&format!("{level}.conf"), format!("include {}.conf;", level + 1).repeat(100));
    }
    sandbox.write("4.conf", "#".repeat(1 << 20));
    assert!(sandbox.refuses("import 0.conf").contains("64 MiB"));
}

#[test]
fn exporting_an_import_gives_the_numbers_to_edit() {
    let sandbox = Sandbox::new();
    sandbox
        .write("nginx.conf", format!("{ZONE}location /a {{ limit_req zone=z burst=2 nodelay; }}"));
    sandbox.write("log", log_of("/"));
    sandbox.write("site.toml", sandbox.succeeds("import nginx.conf --log log"));
    let refusal = sandbox.refuses("export nginx site.toml --set layer.z.burst=7");
    assert!(refusal.contains("edit it to have z: rate=1r/m burst=7 nodelay"), "{refusal}");
}

#[test]
fn habits_from_nginx_get_a_pointer() {
    let sandbox = Sandbox::new();
    sandbox.write("nginx.conf", format!("{ZONE}server {{ limit_req zone=z; }}"));
    sandbox.write("log", log_of("/"));
    for (arguments, pointer) in [
        ("replay log --layer 'nginx rate=10r/s'", "`limit`"),
        ("replay log --layer 'nginx limit=10/s key=$binary_remote_addr'", "`ip`"),
        ("run nginx.conf", "--config nginx.conf"),
        ("replay log --layer 'nginx limit=1/s' --server a.test", "are for --config"),
    ] {
        let error = sandbox.refuses(arguments);
        assert!(error.contains(pointer), "{arguments}\n{error}");
    }
}
