//! What must not change a decision: the ground truth, and how the engine batches attempts.

use rlsim_model::metrics::tables::TABLES;

use super::rows;
use crate::common;

/// The showcase's last setup, with every kind of signal and action, and all its bots from the
/// start.
fn microblog(edit: impl Fn(&mut toml::Table)) -> String {
    let text = std::fs::read_to_string(common::in_repository("scenarios/microblog.toml")).unwrap();
    let mut scenario: toml::Table = text.parse().unwrap();
    scenario.retain(|key, _| !["expect", "finding", "chart"].contains(&key));
    scenario["duration"] = "2m".into();
    scenario["setup"].as_table_mut().unwrap().retain(|name, _| name == "5-risk");
    for (_, class) in scenario["traffic"].as_table_mut().unwrap() {
        class.as_table_mut().unwrap().remove("start");
        edit(class.as_table_mut().unwrap());
    }
    scenario.to_string()
}

#[test]
fn flipping_every_bot_flag_changes_no_decision() {
    let decisions = |flipped: bool| {
        let scenario = microblog(|class| {
            let bot = class.get("bot").is_some();
            class.entry("captcha").or_insert(toml::toml! { solves = 0.1 }.into());
            class.insert("bot".into(), (bot != flipped).into());
        });
        let columns = "time client decision layer delay retry_after";
        let bot_share = common::summary(&common::run(&scenario), "bot_admitted_share")[0];
        (rows(&common::decisions(&scenario), columns), bot_share)
    };
    let [(truth, bots_admitted), (flipped, people_admitted)] = [false, true].map(decisions);
    assert!(truth == flipped);
    assert!(bots_admitted < 0.5 && people_admitted > 0.9);
    for action in ["reject ban", "reject captcha", "allow captcha", "reject slow-lane"] {
        assert!(truth.iter().any(|row| row.contains(action)), "nothing met `{action}`");
    }
}

#[test]
fn attempts_fare_the_same_in_a_batch_as_one_by_one() {
    let all = microblog(|_| {});
    let mut direct: toml::Table = all.parse().unwrap();
    direct["setup"]["5-risk"]["layers"] = vec!["risk", "ban", "slow-lane", "captcha"].into();
    for scenario in [all, direct.to_string()] {
        let [alone, batched] = [common::unbatched(&scenario), scenario].map(|it| common::run(&it));
        for sheet in TABLES {
            assert!(sheet.table(&alone).rows == sheet.table(&batched).rows, "{}", sheet.name);
        }
    }
}
