//! Paths, expressions and keys at their edges.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rlsim_base::label::Filter;

use super::site::{PLAIN, ask, start};
use crate::common::Sandbox;
use crate::export::layers;
use crate::export::server::Server;

/// Up to `max` of `pieces` in a row.
fn random_text(random: &mut Xoshiro256PlusPlus, pieces: &[&str], max: usize) -> String {
    (0..random.random_range(0..=max)).map(|_| *pieces.choose(random).unwrap()).collect()
}

/// Whether the request had a key in some zone.
fn meets_a_limit(server: &Server, target: &str) -> bool {
    !ask(server, &format!("GET {target}"), &[]).1.is_empty()
}

fn serve(sandbox: &Sandbox, selector: &str, site: &str) -> Server {
    start(sandbox, &layers(&format!("nginx limit=1/m {selector}")), site)
}

/// Before a rewrite, `$uri` is the path as nginx routes on it.
#[test]
#[ignore = "needs nginx"]
fn the_maps_tidy_a_path_as_nginx_does() {
    const PIECES: &[&str] = &[
        "/", "/", "/", ".", "..", "a", "41", "é", "+", ";", "?", "#", "%2f", "%2E", "%25", "%0a",
        "%3f", "%23", "%c3%A9",
    ];
    let sandbox = Sandbox::new();
    let server = serve(&sandbox, "key=path", "if ($rl_path = $uri) { return 204; } return 409;");
    let mut random = Xoshiro256PlusPlus::seed_from_u64(3);
    let spelled = (1..=u8::MAX).filter(|it| matches!(it, 9 | 10 | 13 | 32..=126 | 128..=0xf0));
    let bytes = spelled.filter(|it| ![0xc0, 0xc1].contains(it)).map(|it| format!("/a%{it:02X}b"));
    let longest = ["%41".repeat(333), "%2f%2fa".repeat(142), "a/".repeat(199) + &"../".repeat(199)];
    let absolute = ["http://a.test", "http://a.test?a", "http://a.test//a"].map(str::to_owned);
    for target in bytes.chain(longest.map(|path| format!("/{path}"))).chain(absolute) {
        assert_eq!(ask(&server, &format!("GET {target}"), &[]).0, 204, "{target}");
    }
    for _ in 0..3000 {
        // The leading folders keep `..` from leaving the root, which nginx refuses.
        let line = format!("GET /a/b/c/d/e/f/{}", random_text(&mut random, PIECES, 10));
        assert_eq!(ask(&server, &line, &[]).0, 204, "{line}");
    }
}

#[test]
#[ignore = "needs nginx"]
fn what_nginx_cannot_tell_is_limited() {
    let padded = format!("/static/{}../login", "./".repeat(1000));
    let backtracking = format!("/{}!b", "a".repeat(60));
    let site = "location / { rewrite ^ /static/app break; empty_gif; }";
    for (selector, target) in [
        ("key=global match.path=/login", &padded),
        ("key=global match.endpoint=*/login", &padded),
        ("key=global except.path=/static/*,", &padded),
        ("key=path", &padded),
        ("key=endpoint", &padded),
        ("key=global match.path='~^/(a+)+$|b$'", &backtracking),
    ] {
        let sandbox = Sandbox::new();
        assert!(meets_a_limit(&serve(&sandbox, selector, site), target), "{selector}");
    }
    let sandbox = Sandbox::new();
    let server = serve(&sandbox, "key=global except.path=/static/*", site);
    assert!(!meets_a_limit(&server, &format!("/static/{}", "a/".repeat(2000))));
    assert!(!meets_a_limit(&server, &format!("//static/a?{}", "%20".repeat(2000))));
}

#[test]
#[ignore = "needs nginx"]
fn the_parts_of_a_key_do_not_run_together() {
    let sandbox = Sandbox::new();
    let server = serve(&sandbox, "key=user,path", PLAIN);
    // The users are `a`, `a/x` and `a\n/x`.
    for (credentials, path) in [
        ("Basic YTp4", "/x/y"),
        ("Basic YS94Ong=", "/y"),
        ("Basic YTp4", "/x%0a/y"),
        ("Basic YQoveDp4", "/y"),
    ] {
        let send = || ask(&server, &format!("GET {path}"), &[("Authorization", credentials)]).0;
        assert_eq!([send(), send()], [200, 429], "{credentials} {path}");
    }
}

#[test]
#[ignore = "needs nginx"]
fn random_expressions_fit_what_they_fit_in_the_simulation() {
    const SYNTAX: &[&str] = &[
        "a",
        "a",
        "B",
        "é",
        "-",
        "/",
        "1",
        " ",
        ".",
        ".",
        "^/",
        "$",
        "$",
        "|",
        "*",
        "+",
        "?",
        "{2}",
        "{1,}",
        "{0,2}",
        "(a|é)",
        "(?<uri>.)",
        "(?i)",
        "(?s)",
        "(?-i:b)",
        "[^a]",
        "[a-c]",
        "[]-a]",
        "[--a]",
        r"[\d-]",
        r"[\Wb]",
        "[^\\S]",
        "[[:upper:]-]",
        "[:a:]",
        r"\b",
        r"\d",
        r"\w",
        r"\W",
        r"\s",
        r"\S",
        r"\n",
        r"\xe9",
        r"\\",
        r"\.",
        "\"",
        "]",
    ];
    const TEXT: &[&str] =
        &["a", "a", "A", "b", "B", "é", "É", "語", "1", "-", " ", "\n", "\\", "\"", "]", ":", "_"];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(5);
    let (mut exported, mut fitting) = (0, 0);
    for _ in 0..300 {
        let opening = ["~", "~^/", "~*^/"].choose(&mut random).unwrap();
        let text = format!("{opening}{}", random_text(&mut random, SYNTAX, 5));
        let Ok(filter) = Filter::for_label("path", &text) else { continue };
        let sandbox = Sandbox::new();
        let flags = layers(&format!("nginx limit=1/m key=global match.path='{text}'"));
        let done = sandbox.rlsim(&format!("export nginx {flags}"));
        if done.code != 0 {
            assert!(done.stderr.contains("is not exported"), "{}", done.stderr);
            continue;
        }
        exported += 1;
        let server = start(&sandbox, &flags, PLAIN);
        for _ in 0..100 {
            let name = random_text(&mut random, TEXT, 4);
            let target: String = name.bytes().map(|byte| format!("%{byte:02x}")).collect();
            let fits = filter.matches(&format!("/{name}"));
            assert_eq!(meets_a_limit(&server, &format!("/{target}")), fits, "{text} on {name:?}");
            fitting += usize::from(fits);
        }
    }
    assert!(exported > 200 && fitting > 2000, "{exported} {fitting}");
}
