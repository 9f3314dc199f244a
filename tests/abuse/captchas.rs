//! Captchas and the trust that they earn.

use super::{table, timeline};
use crate::common;

const CAPTCHA: &str = "[layer.captcha]\ntype = 'block'\nchallenge = true\n";

#[test]
fn a_person_takes_ten_seconds_and_is_then_trusted_for_half_an_hour() {
    let runs = timeline(
        CAPTCHA,
        "time,   client, fate
         0,      a,      ok after 10
         4,      a,      ok after 6
         10,     a,      ok
         11,     b,      ok after 10
         1809.9, a,      ok
         1810,   a,      ok after 10",
    );
    let counts = table(&runs, "summary", "delayed people_challenged people_limited");
    assert_eq!(counts, ["4 2 0"]);
}

#[test]
fn time_and_trust_can_be_set_and_trust_goes_to_the_key() {
    timeline(
        &format!("captcha.time = '2s'\n{CAPTCHA}trust = '1m'\nkey = 'ip'"),
        "time, client, ip, fate
         0,    a,      x,  ok after 2
         5,    b,      x,  ok
         6,    a,      y,  ok after 2
         62,   b,      x,  ok after 2",
    );
}

#[test]
fn a_bot_fails_at_once_unless_it_is_given_the_skill() {
    timeline(&format!("bot = true\n{CAPTCHA}"), "time, fate\n0, captcha\n1, captcha");
    let skilled = format!("bot = true\ncaptcha.solves = 1\n{CAPTCHA}");
    timeline(&skilled, "time, fate\n0, ok after 10\n11, ok");
}

#[test]
fn a_share_of_captchas_is_solved() {
    let runs = common::run(&format!(
        "[traffic.all]\npattern = 'burst'\nsize = 4000\nclients = 4000\ncaptcha.solves = 0.3\n{CAPTCHA}"
    ));
    assert!((common::summary(&runs, "success_rate")[0] - 0.3).abs() < 0.03);
    assert_eq!(common::summary(&runs, "people_challenged"), [4000.0]);
}

#[test]
fn a_failed_captcha_can_start_a_ban_and_still_counts_as_met() {
    let runs = timeline(
        &format!("captcha.solves = 0\n{CAPTCHA}match.path = '/signup'\nban = '1m'"),
        "time, path, fate\n0, /signup, captcha for 60\n1, /, captcha for 59",
    );
    assert_eq!(common::summary(&runs, "people_challenged"), [1.0]);
}

#[test]
fn trust_exempts_from_the_captcha_alone() {
    timeline(
        &format!("{CAPTCHA}[layer.api]\ntype = 'sliding-log'\nlimit = '1/m'"),
        "time, fate\n0, ok after 10\n20, api for 50",
    );
}

#[test]
fn a_shadow_captcha_troubles_nobody() {
    let runs = timeline(&format!("{CAPTCHA}shadow = true"), "time, fate\n0, ok");
    assert_eq!(common::summary(&runs, "people_challenged"), [0.0]);
}
