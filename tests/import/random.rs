//! Seeded random configurations, in a real nginx and in a replay.
//!
//! At one request a minute, no test lasts long enough for a key to earn another.
//! `RLSIM_CONFIGURATIONS=1000` tries more of them.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::decided;
use crate::common::Sandbox;
use crate::export::real_nginx::site;
use crate::export::server::Server;

const FILES: &str = "index.php a/index.html a/x.php a/b/c.css b/x.php c.html error.html";
const PATHS: &str = "/ /a /a/ /a/b /a/b/ /a/b/c.css /a/x.php /a/a/x.php /a/a/b/ /b /b/ /b/x.php \
    /b/a/b /c.html /index.php /A/X.PHP /ab //a/./b/../x%2ephp /d/ /d/7 /error.html";
const KEYS: [&str; 8] = [
    "$binary_remote_addr",
    "$binary_remote_addr",
    "$remote_addr$uri",
    "$by_method",
    "$by_uri",
    "$by_network",
    "$chosen",
    "$arg_k",
];
const TABLES: &str = r#"
    map $request_method $by_method { post $binary_remote_addr; }
    map $uri $by_uri { /A/ one$remote_addr; ~\.php$ $remote_addr; ~^/(?<first>[ab])/ $first$remote_addr; }
    geo $inside { 203.0.113.0/24 1; 203.0.113.0/27 0; 2001:db8::/32 1; }
    map $inside $by_network { 1 ""; default $binary_remote_addr; }
    set_real_ip_from unix:; set_real_ip_from 10.0.0.0/8;
    real_ip_header X-Forwarded-For; real_ip_recursive on;
    add_header Verdict $limit_req_status always;
"#;
const CONDITIONS: [&str; 11] = [
    "$arg_k",
    "$arg_q = 1",
    "$request_method != GET",
    "$uri ~ ^/a/(.*)",
    "$uri !~* PHP$",
    "$chosen",
    "$by_uri",
    "$args ~ q=",
    "-f $request_filename",
    "!-e $request_filename",
    "-d $document_root$uri",
];
const EXPRESSIONS: &str = r"\.php$ ^/a/(.*)$ ^/b(/.*)$ ^/(\w)/(?!b) /$ ^/[ad]/(.+)";
const TARGETS: &str = "/index.php /a/ /b/x.php /a/$1 /b/$1?q=1 /$1 /c.html?k=$remote_addr /d/7?";
const FALLBACKS: &str = "/index.php /index.php?$args /b/x.php?q=1 @named /error.html /b$uri";

struct Generator {
    random: Xoshiro256PlusPlus,
    /// The address of a backend that is not there, so that nginx answers at once.
    backend: String,
}

impl Generator {
    fn word(&mut self, words: &'static str) -> &'static str {
        Vec::from_iter(words.split_whitespace()).choose(&mut self.random).unwrap()
    }

    /// What `make` gives, with the chance `share`.
    fn maybe(&mut self, share: f64, make: impl FnOnce(&mut Self) -> String) -> String {
        if self.random.random_bool(share) { make(self) + "\n" } else { String::new() }
    }

    /// Up to `most` different ones of `words`, in any order.
    fn some<'a>(&mut self, words: &'a str, most: usize) -> Vec<&'a str> {
        let count = self.random.random_range(0..=most);
        Vec::from_iter(words.split_whitespace()).sample(&mut self.random, count).copied().collect()
    }

    fn limits(&mut self) -> String {
        let zones = self.some("z0 z1 z2 z3 z4 z5 z6 z7", 2).into_iter();
        let limit = |zone| match self.random.random_range(0..3) {
            0 => format!("limit_req zone={zone};"),
            burst => format!("limit_req zone={zone} burst={burst} nodelay;"),
        };
        String::from_iter(zones.map(limit))
            + &self.maybe(0.1, |it| format!("limit_req_dry_run {};", it.word("on off")))
    }

    fn step(&mut self, may_nest: bool) -> String {
        match self.random.random_range(0..if may_nest { 8 } else { 5 }) {
            0 | 1 => {
                let (expression, target) = (self.word(EXPRESSIONS), self.word(TARGETS));
                let flag = self.word("; ; last; last; break; redirect;");
                format!("rewrite {expression} {target} {flag}")
            }
            2 | 3 => format!(
                "set $chosen {};",
                self.word("'' $remote_addr $1$remote_addr $uri$remote_addr")
            ),
            4 if !may_nest => {
                (*["return 404;", "return 204;", "break;"].choose(&mut self.random).unwrap()).into()
            }
            _ => {
                let condition = CONDITIONS.choose(&mut self.random).unwrap();
                format!("if ({condition}) {{ {} }}", self.step(false))
            }
        }
    }

    /// What a server and a location may both have.
    fn body(&mut self, share_of_steps: f64) -> String {
        let steps =
            String::from_iter((0..3).map(|_| self.maybe(share_of_steps, |it| it.step(true))));
        steps
            + &self.maybe(0.6, Self::limits)
            + &self.maybe(0.2, |it| {
                format!("error_page {} {};", it.word("403 404 404 405"), it.word(FALLBACKS))
            })
            + &self.maybe(0.2, |it| format!("index {} index.html;", it.word("index.php x.php")))
            + &self.maybe(0.3, |it| {
                let fallback = if it.random.random_bool(0.2) { "=404" } else { it.word(FALLBACKS) };
                format!("try_files $uri {} {fallback};", it.word("$uri/ $uri.html /a$uri"))
            })
    }

    fn location(&mut self, name: &str, nested: &str) -> String {
        let backend = format!("proxy_pass http://unix:{};", self.backend);
        let extras = self.maybe(0.4, |_| backend)
            + &self.maybe(0.05, |_| "internal;".into())
            + &self.maybe(0.05, |_| "deny 203.0.113.0/26;".into())
            + &self.maybe(0.08, |_| "limit_except GET { allow all; }".into());
        format!("location {name} {{\n{}{extras}{nested}}}\n", self.body(0.2))
    }

    /// Locations for the paths that start with `prefix`.
    fn locations(&mut self, prefix: &str, depth: usize) -> String {
        let mut text = String::new();
        let names = if depth == 0 { "/ /a /a/ /b/ /d/" } else { "a/ b b/ x" };
        for name in self.some(names, 4 - depth) {
            let name = format!("{prefix}{name}");
            let nested =
                self.maybe(if depth < 2 { 0.4 } else { 0.0 }, |it| it.locations(&name, depth + 1));
            let modifier = if self.random.random_bool(0.25) { "^~" } else { "" };
            text += &self.location(&format!("{modifier} {name}"), &nested);
        }
        for name in self.some(if depth == 0 { "/ /a/ /b /index.php" } else { "b/ x.php" }, 1) {
            text += &self.location(&format!("= {prefix}{name}"), "");
        }
        for expression in self.some(EXPRESSIONS, 2) {
            let nested = self.maybe(0.2, |it| it.location("~ /x", ""));
            let modifier = self.word("~ ~*");
            text += &self.location(&format!("{modifier} {expression}"), &nested);
        }
        text
    }

    fn http(&mut self, sandbox: &Sandbox) -> String {
        let zones = KEYS
            .iter()
            .enumerate()
            .map(|(n, key)| format!("limit_req_zone {key} zone=z{n}:1m rate=1r/m;\n"));
        let mut text = format!(
            "{TABLES}{}root {};\n",
            String::from_iter(zones),
            sandbox.path("www").display()
        );
        text += &self.maybe(0.2, Self::limits);
        for name in ["a.test", self.word("*.test ~^b b.* .b.test")] {
            let socket = sandbox.path("nginx.sock");
            let (body, locations) = (self.body(0.15), self.locations("", 0));
            text += &format!(
                "server {{ listen unix:{}; server_name {name}; if ($uri = /never) {{ set $chosen 1; }}\n{body}{locations}{}}}\n",
                socket.display(),
                self.location("@named", ""),
            );
        }
        text
    }

    /// The forwarded addresses, the method, the host and the target of a request. The client
    /// changes often, so that most requests find their keys part full.
    fn request(&mut self, number: usize) -> [String; 4] {
        let client = number / 8;
        let address = if client.is_multiple_of(5) {
            format!("2001:db8::{:x}", client + 1)
        } else {
            format!("203.0.113.{client}")
        };
        let forwarded = self.word("@ @ 192.0.2.9,@ @,10.0.0.2").replace('@', &address);
        let query = self.word("? ? ?q=1 ?k=0 ?K=@").replace('@', &client.to_string());
        let target = format!("{}{}", self.word(PATHS), query.trim_end_matches('?'));
        [
            forwarded,
            self.word("GET GET POST PUT").into(),
            self.word("a.test a.test b.test c.b.test").into(),
            target,
        ]
    }
}

/// Whether the configuration of `seed` was compared. One in which a rewrite loops is refused.
fn decides_as_nginx(seed: u64) -> bool {
    let sandbox = Sandbox::new();
    let backend = sandbox.path("absent.sock").display().to_string();
    let mut generator = Generator { random: Xoshiro256PlusPlus::seed_from_u64(seed), backend };
    let paths = FILES.split(' ').map(|name| format!("www/{name}"));
    paths.for_each(|path| sandbox.write(&path, "text"));
    sandbox.write("files.txt", FILES.replace(' ', "\n"));
    let http = generator.http(&sandbox);
    let requests = Vec::from_iter((0..600).map(|number| generator.request(number)));
    let rows = requests.iter().map(|[forwarded, method, host, target]| {
        format!("0,10.0.0.1,\"{forwarded}\",{method},{host},{target}\n")
    });
    sandbox.write(
        "log.csv",
        format!("time,ip,http_x_forwarded_for,method,host,uri\n{}", String::from_iter(rows)),
    );

    let mut command = site::with_http(&sandbox, &http);
    let done = sandbox.rlsim(
        "replay log.csv --config nginx.conf --files files.txt --decisions --out out --format csv",
    );
    if done.stderr.contains("a rewrite loops") {
        return false;
    }
    assert_eq!(done.code, 0, "seed {seed}\n{}\n{http}", done.stderr);
    let server = Server::start(&mut command, &sandbox.path("nginx.sock"));
    for ([forwarded, method, host, target], simulated) in
        requests.iter().zip(decided(&sandbox).chars())
    {
        let headers = [("X-Forwarded-For", forwarded.as_str()), ("Host", host)];
        let (status, verdict) = site::ask(&server, &format!("{method} {target}"), &headers);
        let request = format!("{method} {target} {headers:?}: {status} {verdict}");
        assert_eq!(verdict == "REJECTED", simulated == 'x', "seed {seed}, {request}\n{http}");
    }
    true
}

#[test]
#[ignore = "needs nginx"]
fn random_configurations_decide_as_in_nginx() {
    let count = std::env::var("RLSIM_CONFIGURATIONS").map_or(12, |it| it.parse().unwrap());
    let compared = (0..count).filter(|&seed| decides_as_nginx(seed)).count() as u64;
    assert!(compared * 2 > count, "only {compared} of {count} were compared");
}
