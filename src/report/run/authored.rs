//! The text that a scenario's author wrote: its opening comment, and headings with figures in them.

use itertools::Itertools;

use super::RunReport;
use crate::report::Paragraph;
use rlsim_base::display::format_value;
use rlsim_base::error::Result;
use rlsim_base::settings::{Located, Segment};
use rlsim_chart::ChartConfig;
use rlsim_chart::phrase::FROM_TO;
use rlsim_model::metrics::{Expectation, ExpectationResult};

impl RunReport<'_> {
    /// Whether all of the scenario's expectations were checked and met.
    pub(super) fn is_as_expected(&self) -> bool {
        !self.scenario.skips_expectations && self.checks.iter().all(ExpectationResult::is_met)
    }

    /// Fills the run's figures into `text`. Text from the scenario's file is dropped unless all
    /// expectations are met and each figure has a value, because it may then be untrue. Text from a
    /// flag is always used, so a missing figure is an error.
    pub(super) fn fill(&self, text: &Located<String>) -> Result<Option<String>> {
        let shown = |segment| match segment {
            Segment::Text(text) => Some(text),
            Segment::Placeholder(figure) => self.shown_figure(&figure),
        };
        let filled = self.scenario.template(text).map(|it| it.into_iter().map(shown).collect());
        if !text.span.is_from_flag() {
            // The file's text was checked before the run, so it fails only if it names a setup that
            // `--only` left out.
            return Ok(filled.ok().flatten().filter(|_| self.is_as_expected()));
        }
        let message = "a metric in this text has no value in this run, or is outside its bounds";
        filled?.ok_or_else(|| text.span.error(message)).map(Some)
    }

    /// Fills the run's figures into the title and subtitle of `config`, and drops a heading that
    /// may be untrue.
    pub(super) fn fill_placeholders(&self, config: &ChartConfig) -> Result<ChartConfig> {
        let mut config = config.clone();
        // The headings in the file may be untrue of other data that flags have chosen.
        let mut choices = config.only.0.iter().chain(&config.y.0).chain(&config.base);
        let is_other_chart = choices.any(|it| it.span.is_from_flag()) && !self.checks.is_empty();
        for heading in [&mut config.title, &mut config.subtitle] {
            // An empty heading claims nothing.
            let Some(text) = heading.take_if(|text| !text.is_empty()) else { continue };
            let filled = self.fill(&text)?.filter(|_| text.span.is_from_flag() || !is_other_chart);
            *heading = filled.map(|value| Located { value, ..text });
        }
        Ok(config)
    }

    /// The range of a metric over the chosen setups spread and bunched.
    fn shown_figure(&self, wanted: &Expectation) -> Option<String> {
        let Expectation { setups, scope, metric, .. } = wanted;
        let (mut values, mut mark) = (Vec::new(), "");
        for replay in self.by_spacing() {
            let table = replay.table(&scope.table());
            for results in replay.runs.iter().filter(|it| setups.contains(&it.setup)) {
                let Some(row) = scope.row(&table, &results.setup) else { continue };
                values.push(table.cell(row, metric).number().filter(|&it| wanted.allows(it))?);
                if scope.is_estimate(metric, results) {
                    mark = "≈";
                }
            }
        }
        let (low, high) = values.into_iter().minmax().into_option()?;
        let [low, high] =
            [low, high].map(|it| format!("{mark}{}", format_value(it, metric.unit())));
        Some(if low == high { low } else { self.scenario.words.fill(FROM_TO, &[&low, &high]) })
    }
}

/// The paragraphs of the comment at the top of `scenario`. Indented lines keep their layout.
pub(super) fn paragraphs(scenario: &str) -> Vec<Paragraph> {
    // A line such as `#:schema` is for editors.
    let lines = scenario.lines().skip_while(|line| line.starts_with("#:") || line.is_empty());
    let comment = lines.map_while(|line| line.strip_prefix('#')).map(str::trim_end);
    let blocks = comment.chunk_by(|line| (!line.is_empty()).then(|| line.starts_with("  ")));
    let paragraph = |(is_indented, lines): (Option<bool>, _)| {
        let mut lines = Iterator::map(lines, str::trim_start);
        Some(match is_indented? {
            true => Paragraph::Preformatted(lines.join("\n")),
            false => Paragraph::Prose(lines.join(" ")),
        })
    };
    blocks.into_iter().filter_map(paragraph).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_opening_comment_becomes_prose_and_preformatted_lines() {
        let text =
            "#:schema s.json\n# One\r\n# two.\n#\n#   a  b\n#   c  d\n# End.\ntitle = 1\n# No.";
        let expected = [
            Paragraph::Prose("One two.".into()),
            Paragraph::Preformatted("a  b\nc  d".into()),
            Paragraph::Prose("End.".into()),
        ];
        assert_eq!(paragraphs(text), expected);
    }
}
