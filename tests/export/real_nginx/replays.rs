//! The same burst of requests, sent to nginx, through a replay, and through a replay of the
//! exported file.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::site::{PLAIN, ask, start};
use crate::common::Sandbox;
use crate::export::layers;

/// Servers in which a request meets its limit where it arrives, or only after a rewrite or an
/// internal redirect has changed its path, its query or its method.
const SITES: &[&str] = &[
    PLAIN,
    "location / { rewrite ^ /static/app?page=9? break; empty_gif; }",
    "location / { rewrite ^ /app? last; } location = /app { empty_gif; }",
    "rewrite ^ /login?; location / { empty_gif; }",
    "location / { limit_req zone=idle; try_files /none /app; } location = /app { empty_gif; }",
    "location / { error_page 418 = /app; return 418; } location = /app { empty_gif; }",
];
const IPS: &[&str] = &[
    "10.0.0.1",
    "10.0.0.10",
    "10.0.1.1",
    "11.0.0.1",
    "::ffff:10.0.1.7",
    "2001:db8::1",
    "2001:db8::2",
    "2001:db8:1::1",
];
const USERS: &[(&str, &str)] =
    &[("", ""), ("ann", "Basic YW5uOng="), ("10.0.0.1", "Basic MTAuMC4wLjE6eA==")];
const HOSTS: &[&str] = &["a.test", "A.Test", "a.test:8080", "a.test.", "b.test"];
const QUERIES: &[&str] = &["", "", "?page=2", "?a=/../login&page=2&page=3", "?subpage=2"];
const PATHS: &[&str] = &[
    "/login",
    "//login",
    "/%6cogin",
    "/%6C%6f%67%69%6E",
    "/./login",
    "/%2e/login",
    "/%2flogin",
    "/static/../login",
    "/static/%2e%2E/login",
    "/static%2f..%2flogin",
    "/static/a//.././../login",
    "/login%0a",
    "/login%20",
    "/login%3f",
    "/login%ff",
    "/%256cogin",
    "/LOGIN",
    "/login/",
    "/login/.",
    "/login/x/..",
    "/login/../static/a.css",
    "/static/a.css",
    "//static//a%2ecss",
    "/static/..a",
    "/caf%C3%A9",
    "/caf%c3%a9",
    "/café",
    "/api/a.b",
    "/api/axb",
    "/api/v1/a/edit",
    "/api/v1/%0a/edit",
    "/x.php",
    "/x.PHP",
    "/",
];

fn decides_as_simulated(chain: &str, sites: &[&str]) {
    let sandbox = Sandbox::new();
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    let mut trace = "time,ip,user,method,host,path,tier,arg_page\n".to_owned();
    let mut requests = Vec::new();
    for _ in 0..400 {
        let (user, credentials) = USERS[random.random_range(0..USERS.len())];
        let [ip, method, host, path, query, tier] =
            [IPS, &["GET", "POST"], HOSTS, PATHS, QUERIES, &["", "free", "vip"]]
                .map(|choices| *choices.choose(&mut random).unwrap());
        let page = if query.contains("?page") || query.contains("&page") { "2" } else { "" };
        trace += &format!("0,{ip},{user},{method},{host},{path}{query},{tier},{page}\n");
        let names = ["X-Forwarded-For", "Authorization", "Host", "X-Tier"];
        let headers = Vec::from_iter(names.into_iter().zip([ip, credentials, host, tier]));
        requests.push((format!("{method} {path}{query}"), headers));
    }
    sandbox.write("trace.csv", trace);
    let flags = layers(chain);
    sandbox.succeeds(&format!("replay trace.csv {flags} --decisions --out out"));
    let decisions = sandbox.csv("out/decisions.csv");
    let simulated = Vec::from_iter(decisions.iter().map(|row| row["decision"] == "allow"));
    assert_eq!(simulated.len(), requests.len());
    assert!(simulated.contains(&true) && simulated.contains(&false), "{chain}");

    let variable = if chain.contains("tier") { "--var 'tier=$http_x_tier'" } else { "" };
    sandbox.write("limits.conf", sandbox.succeeds(&format!("export nginx {flags} {variable}")));
    let field = if chain.contains("tier") { "--field http_x_tier=tier" } else { "" };
    sandbox
        .succeeds(&format!("replay trace.csv --config limits.conf {field} --decisions --out back"));
    let imported = sandbox.csv("back/decisions.csv");
    let imported = Vec::from_iter(imported.iter().map(|row| row["decision"] == "allow"));
    assert_eq!(imported, simulated, "the import of {chain}");
    for site in sites {
        let sandbox = Sandbox::new();
        let server = start(&sandbox, &format!("{flags} {variable}"), site);
        for ((line, headers), &is_allowed) in requests.iter().zip(&simulated) {
            // `empty_gif` answers a POST that passed the limit with 405.
            let wanted = if is_allowed { &[200, 405][..] } else { &[429] };
            let (status, _) = ask(&server, line, headers);
            assert!(wanted.contains(&status), "{status}: {line} {headers:?}\n{chain}\n{site}");
        }
    }
}

fn selects_as_simulated(selectors: &[&str], sites: &[&str]) {
    for selector in selectors {
        decides_as_simulated(&format!("nginx limit=1/m burst=1 nodelay=true {selector}"), sites);
    }
}

#[test]
#[ignore = "needs nginx"]
fn every_spelling_of_a_request_counts_wherever_it_is_rewritten() {
    let selectors = [
        "key=global match.path=/login",
        "key=global except.path=/static/*",
        "key=global match.path=/café,/login/,/",
        "key=global match.path='~^/login$'",
        r"key=global except.path='~*\.(php|css)$','~^/caf.$'",
        "key=global match.path=/api/a.b,*.php match.method=POST",
        r#"key=ip match.endpoint="POST /api/*/*/edit","GET *n""#,
        "key=global match.request_uri=//*,*?page=2",
        "key=global match.arg_page=2",
        "key=path",
        "key=user,endpoint",
        "key=request_uri",
    ];
    selects_as_simulated(&selectors, SITES);
}

#[test]
#[ignore = "needs nginx"]
fn keys_and_filters_select_as_simulated() {
    let selectors = [
        "",
        "key=global",
        "key=user",
        "key=host",
        "key=global match.host=a.test",
        "key=ip ip_prefix=24,64",
        "key=ip match.user= match.tier=*",
        "key=global except.ip=10.0.0.*",
        "key=global except.ip=10.0.0.0/8",
        "key=global match.ip=10.0.1.0/24,2001:db8::/64,11.*,~10$",
        "key=global match.ip=::/0",
        "key=global match.user=0.0.0.0/0",
        "key=global except.user=10.0.0.0/8,",
        "key=global match.path=/api/* except.tier=vip, except.method=GET",
    ];
    selects_as_simulated(&selectors, &[PLAIN]);
}

#[test]
#[ignore = "needs nginx"]
fn a_user_named_like_an_address_has_a_key_of_its_own() {
    let selectors = [
        "key=user|ip",
        "key=tier|user|ip",
        "key=tier,user|ip",
        "key=user|ip,method ip_prefix=16,32",
    ];
    selects_as_simulated(&selectors, &[PLAIN]);
}

#[test]
#[ignore = "needs nginx"]
fn stacked_zones_decide_as_simulated() {
    let chain = "nginx limit=1/m burst=19 nodelay=true key=ip + nginx limit=1/m key=user,path \
                 + nginx limit=1/m burst=9 nodelay=true key=global match.path=/api/*";
    decides_as_simulated(chain, SITES);
}
