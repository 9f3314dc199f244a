//! The words that the charts of a scenario can have, against which a user's translations are
//! checked.

use super::charts::column;
use super::charts::registry::CHARTS;
use super::setup::KEY_NOUNS;
use super::timeline_column::TimelineColumn;
use crate::report::phrases;
use rlsim_base::error::Result;
use rlsim_base::settings::{ConfigTable, Node, Value};
use rlsim_chart::ChartConfig;
use rlsim_chart::phrase::{self, Phrase};
use rlsim_scenario::Scenario;

/// Refuses a misspelt key in `config.words` or in any table of words in `scenario`. One table may
/// serve all commands, so `others` lists the phrases of the charts that are not in a run's report.
pub fn check(scenario: &Scenario, config: &ChartConfig, others: &[Phrase]) -> Result<()> {
    let fixed = [phrase::ALL, phrases::ALL, column::ALL, others].concat();
    let mut known = Vec::from_iter(fixed.iter().map(|phrase| phrase.english));
    known.extend(CHARTS.iter().flat_map(|chart| [chart.title.english, chart.subtitle.english]));
    known.extend(phrase::UNITS);
    known.extend(KEY_NOUNS);
    let columns = TimelineColumn::known(scenario);
    known.extend(columns.iter().map(|column| column.name.as_str()));
    for plan in &scenario.plans {
        known.push(&plan.name);
        add_names(&plan.settings, &mut known);
    }
    let configs = Vec::from_iter(scenario.charts.iter().map(|(_, it)| it).chain([config]));
    for config in &configs {
        known.extend(config.names.0.iter().map(|(_, new)| new.as_str()));
        known.extend(config.title.iter().chain(&config.subtitle).map(|text| text.as_str()));
    }
    scenario.words.check_spelling(&known)?;
    configs.iter().try_for_each(|config| config.words.check_spelling(&known))
}

/// Adds every key and every text in `table`, since any of them may name something in a chart.
fn add_names<'a>(table: &'a ConfigTable, names: &mut Vec<&'a str>) {
    for entry in &table.entries {
        names.push(&entry.key);
        for Node { value, .. } in entry.node.items() {
            match value {
                Value::Text(text) => names.push(text),
                Value::Table(inner) => add_names(inner, names),
                _ => {}
            }
        }
    }
}
