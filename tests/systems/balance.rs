//! What holds in any scenario: every request ends once, and all tables tell the same story.

use std::collections::HashMap;

use rayon::prelude::*;
use rlsim_base::table::{Row, Table};
use rlsim_engine::{DecisionLog, Hooks};
use rlsim_model::metrics::{CountKind, Counts, Results};
use rlsim_scenario::GroupCharge;

use super::random::{self};
use super::story::rows;
use crate::common;

/// Gives `check` each random scenario, and shows the one on which it fails.
fn for_each_scenario(check: impl Fn(&str) + Sync) {
    (0..common::cases(125)).into_par_iter().map(random::scenario).for_each(|toml| {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&toml)));
        assert!(outcome.is_ok(), "in this scenario:\n{toml}");
    });
}

fn run_with_decisions(toml: &str) -> (Results, Table) {
    let scenario = common::prepare(toml).unwrap_or_else(|error| panic!("{error}"));
    let mut decisions = Table { columns: DecisionLog::columns(), rows: Vec::new() };
    let mut keep = |row: &Row| {
        decisions.rows.push(row.clone());
        Ok(())
    };
    let (plan, mut log) = (&scenario.plans[0], DecisionLog::new(&mut keep));
    let detail = Hooks { observer: Some(&mut log), progress: None };
    let results =
        rlsim_engine::run(plan, plan.seed, detail).unwrap_or_else(|error| panic!("{error}"));
    drop(log);
    (results, decisions)
}

#[test]
fn every_request_ends_once_and_the_tables_add_up() {
    use CountKind::*;
    for_each_scenario(|toml| {
        let results = common::run(toml).remove(0);
        for counts in results.classes.iter().map(|class| class.counts) {
            assert_eq!(counts[Requests], counts.ended());
            assert!(counts[Requests] <= counts[Attempts]);
            assert!(counts[Sent] + counts[StoppedAtClient] <= counts[Attempts]);
            let stopped = counts[StoppedAtGateway] + counts[StoppedAtServer];
            assert_eq!(counts[Sent], counts[Admitted] + stopped);
            assert!(
                counts[Succeeded] + counts[Wasted] + counts[StoppedAtBackend] <= counts[Admitted]
            );
        }
        let total = results.counts;
        assert_eq!(results.classes.iter().map(|it| it.counts).sum::<Counts>(), total);
        assert_eq!(results.timeline.iter().map(|it| it.counts).sum::<Counts>(), total);
        assert_eq!(results.phases.iter().map(|it| it.counts).sum::<Counts>(), total);
        assert_eq!([results.people, results.bots].into_iter().sum::<Counts>(), total);
        assert_eq!(results.timeline.last().unwrap().gauges.waiting, 0);
        for breakdown in &results.breakdowns {
            let hits = || breakdown.rows.iter().map(|row| row.2);
            assert_eq!(hits().map(|it| it.attempts).sum::<u64>(), total[Attempts]);
            assert_eq!(hits().map(|it| it.rejected).sum::<u64>(), total.rejected_attempts());
        }
    });
}

#[test]
fn the_decisions_agree_with_the_counts() {
    for_each_scenario(|toml| {
        let (results, decisions) = run_with_decisions(toml);
        let count = |columns: &str, wanted: &str| {
            rows(&decisions, columns).iter().filter(|row| *row == wanted).count() as u64
        };
        let counts = results.counts;
        assert_eq!(decisions.rows.len() as u64, counts[CountKind::Attempts]);
        assert_eq!(count("attempt", "1"), counts[CountKind::Requests]);
        assert_eq!(count("decision", "reject"), counts.rejected_attempts());
        assert_eq!(count("outcome status", "succeeded 200"), counts[CountKind::Succeeded]);
        assert_eq!(count("outcome", "degraded"), counts[CountKind::Degraded]);
        assert_eq!(count("decision outcome", "reject succeeded"), 0);
        assert_eq!(count("decision outcome", "allow rejected"), 0);
        assert_eq!(counts[CountKind::Attempts] - count("delay", "0"), counts[CountKind::Delayed]);
        assert!(count("status", "429") <= counts[CountKind::Status429]);
        assert!(common::column(&decisions, "time").is_sorted());

        let mut rejections = HashMap::<String, u64>::new();
        rows(&decisions, "decision layer")
            .into_iter()
            .for_each(|row| *rejections.entry(row).or_default() += 1);
        let plan = common::prepare(toml).unwrap().plans.remove(0);
        for (layer, figures) in plan.layers.iter().zip(&results.layers) {
            let logged = rejections.get(&format!("reject {}", layer.name)).copied().unwrap_or(0);
            let counted = if layer.shadow { 0 } else { figures.rejected() };
            // Several layers of such a group can reject one attempt, and its row names the first.
            let is_shared =
                layer.rate().is_some_and(|it| it.group_charge == Some(GroupCharge::Each));
            assert!(logged == counted || is_shared && logged < counted, "{}", layer.name);
        }
    });
}
