//! Breakdowns, alerts, and the time from an attack to its alert.

use super::table;
use crate::common;

/// Readers at 10/s on each of two paths, and a wall that rejects the `more` classes at `/login`.
fn site(alert: &str, more: &[String]) -> Vec<rlsim_model::metrics::Results> {
    common::run(&format!(
        "duration = '100s'\nstep = '1s'\nby = ['path']\n\
         [traffic.readers]\npattern = 'steady'\nrate = '10/s'\nrequest.path = '/'\n\
         [traffic.members]\npattern = 'steady'\nrate = '10/s'\nrequest.path = '/login'\n{}\
         [layer.wall]\ntype = 'block'\nmatch.unwanted = 'yes'\n[alert.spike]\nwindow = '10s'\n{alert}",
        more.concat()
    ))
}

fn unwanted(rate: u32, start: u32, stop: u32, bot: bool) -> String {
    format!(
        "[traffic.from-{start}]\npattern = 'steady'\nrate = '{rate}/s'\nstart = '{start}s'\n\
         stop = '{stop}s'\nbot = {bot}\nrequest = {{ path = '/login', unwanted = 'yes' }}\n"
    )
}

const FIRINGS: &str = "value fired cleared time_to_alert";

#[test]
fn an_alert_fires_while_the_share_in_its_window_is_above_its_figure() {
    // Five seconds of attack make exactly half of the path's attempts, and ten half of all.
    let attack = [unwanted(20, 30, 60, true)];
    assert_eq!(
        table(&site("by = 'path'\nabove = 0.5", &attack), "alerts", FIRINGS),
        ["/login 36 65 6"]
    );
    assert_eq!(table(&site("above = 0.45", &attack), "alerts", FIRINGS), ["- 39 62 9"]);
    assert_eq!(table(&site("above = 0.5", &attack), "summary", "alerts time_to_alert"), ["0 -"]);
}

#[test]
fn an_alert_waits_for_enough_attempts_and_may_never_clear() {
    let runs = site("by = 'path'\nabove = 0.1\nmin_attempts = 300", &[unwanted(20, 30, 100, true)]);
    assert_eq!(table(&runs, "alerts", FIRINGS), ["/login 40 - 10"]);
}

#[test]
fn each_attack_is_timed_from_its_own_start() {
    let attacks = [unwanted(20, 10, 20, true), unwanted(60, 70, 80, true)];
    let runs = site("by = 'path'\nabove = 0.5", &attacks);
    assert_eq!(table(&runs, "alerts", FIRINGS), ["/login 16 25 6", "/login 72 89 2"]);
    assert_eq!(table(&runs, "summary", "alerts false_alerts time_to_alert"), ["2 0 6"]);
}

#[test]
fn a_crawler_in_the_background_neither_backdates_an_attack_nor_excuses_a_false_alarm() {
    let crawler = unwanted(1, 0, 100, true);
    let alerts = |bot| {
        let runs = site("by = 'path'\nabove = 0.5", &[crawler.clone(), unwanted(20, 30, 60, bot)]);
        table(&runs, "summary", "alerts false_alerts time_to_alert")
    };
    assert_eq!(alerts(true), ["1 0 5"]);
    assert_eq!(alerts(false), ["1 1 -"]);
}

#[test]
fn an_alert_that_fires_again_in_one_attack_is_timed_from_its_start() {
    let waves = [10, 22, 34].map(|start| unwanted(60, start, start + 3, true));
    let runs = site("by = 'path'\nabove = 0.6", &waves);
    assert_eq!(table(&runs, "alerts", "fired time_to_alert"), ["13 3", "25 15", "37 27"]);
}

#[test]
fn a_breakdown_has_each_value_in_each_step_and_adds_up_to_the_timeline() {
    let runs = site("above = 1", &[unwanted(20, 30, 60, true)]);
    let breakdown = table(&runs, "breakdown", "time value attempts rejected");
    assert_eq!(breakdown.len(), 200);
    assert_eq!(breakdown[58..62], ["29 / 10 0", "29 /login 10 0", "30 / 10 0", "30 /login 30 20"]);
    let sum =
        |column| common::column(&common::sheet(&runs, "breakdown"), column).iter().sum::<f64>();
    assert_eq!(
        table(&runs, "summary", "attempts rejected"),
        [format!("{} {}", sum("attempts"), sum("rejected"))]
    );
}

#[test]
fn a_breakdown_by_risk_shows_what_was_only_flagged() {
    let runs = common::run(
        "step = '1m'\nby = ['risk']\n[traffic.a]\npattern = 'burst'\nsize = 5\n\
         [layer.risk]\ntype = 'risk'\nlevels.flagged = 1\nsignal.fast.over = '3/m'",
    );
    assert_eq!(table(&runs, "breakdown", "value attempts rejected"), ["- 3 0", "flagged 2 0"]);
}

#[test]
fn an_alert_is_judged_at_each_second_whatever_the_step_and_the_length_of_the_run() {
    let runs = common::run(&format!(
        "duration = '365d'\n{}[layer.wall]\ntype = 'block'\n[alert.spike]\nabove = 0.5",
        unwanted(8, 30, 60, true)
    ));
    assert_eq!(table(&runs, "alerts", FIRINGS), ["- 33 118 3"]);
}
