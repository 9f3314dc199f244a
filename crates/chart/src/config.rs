//! The settings of a chart, which `[chart.NAME]` and the command line share.

use itertools::Itertools;

use super::appearance::{Appearance, ChartSize, FontFamily, Palette};
use super::axis::Axis;
use super::layout::Chart;
use super::palette::Theme;
use super::phrase::{NOTES_OF_WHOLE_RUN, Translations, ZERO_ON_LOG_AXIS};
use super::plot::Plot;
use rlsim_base::error::Result;
use rlsim_base::settings::{Count, Located, Named, OneOrMany, Settings};
use rlsim_base::units::Nanos;

settings! {
    /// What a chart shows, what it says and how it looks.
    pub struct ChartConfig {
        /// The built-in chart that it starts from. Default: the one that has the table's name.
        pub base: Option<Located<String>>,
        /// Columns of timeline.csv or layer-timeline.csv to plot, instead of a built-in chart.
        pub y: OneOrMany<Located<String>>,
        /// Draws the running total of each column of `y`, counted from `from`.
        pub cumulative: Option<Located<bool>>,
        /// Draws all setups in one panel, instead of one panel for each setup.
        pub overlay: Option<Located<bool>>,
        /// The setups to draw, in this order. Default: all.
        pub only: OneOrMany<Located<String>>,
        /// The time at which the chart begins.
        pub from: Option<Located<Nanos>>,
        /// The time at which the chart ends.
        pub to: Option<Located<Nanos>>,
        /// Makes the vertical axis logarithmic.
        pub log: Option<Located<bool>>,
        /// Replaces the title. "" leaves it out.
        pub title: Option<Located<String>>,
        /// Replaces the subtitle. "" leaves it out.
        pub subtitle: Option<Located<String>>,
        /// Replaces the label of the horizontal axis. "" leaves it out.
        pub x_label: Option<Located<String>>,
        /// Replaces the label of the vertical axis. "" leaves it out.
        pub y_label: Option<Located<String>>,
        /// New names for setups, such as { gcra = "Proposed" }.
        pub names: Named<String>,
        /// Replacements for this chart's words. They take priority over `[words]`.
        pub words: Translations,
        /// doc, slide, or pixels such as "800x450". Default: doc.
        pub size: Option<ChartSize>,
        /// light or dark. Default: light.
        pub theme: Option<Theme>,
        /// default, grey, okabe-ito, or a list of colours for the series in the legend's order.
        pub palette: Option<Palette>,
        /// The font family.
        pub font: Option<FontFamily>,
        /// Leaves out the background.
        pub transparent: Option<bool>,
        /// Multiplies the width and the height of a PNG, for a sharper image. Default: 1.
        pub scale: Option<Count<1, 4>>,
    }
}

impl Default for ChartConfig {
    fn default() -> Self {
        Self::or_defaults(None).expect("every key is optional")
    }
}

impl ChartConfig {
    /// These settings, and those of `under` where these have none.
    pub fn or(self, under: Self) -> Self {
        let list = |own: OneOrMany<_>, under| if own.0.is_empty() { under } else { own };
        Self {
            base: self.base.or(under.base),
            y: list(self.y, under.y),
            cumulative: self.cumulative.or(under.cumulative),
            overlay: self.overlay.or(under.overlay),
            only: list(self.only, under.only),
            from: self.from.or(under.from),
            to: self.to.or(under.to),
            log: self.log.or(under.log),
            title: self.title.or(under.title),
            subtitle: self.subtitle.or(under.subtitle),
            x_label: self.x_label.or(under.x_label),
            y_label: self.y_label.or(under.y_label),
            names: Named([under.names.0, self.names.0].concat()),
            words: self.words.or(under.words),
            size: self.size.or(under.size),
            theme: self.theme.or(under.theme),
            palette: self.palette.or(under.palette),
            font: self.font.or(under.font),
            transparent: self.transparent.or(under.transparent),
            scale: self.scale.or(under.scale),
        }
    }

    pub fn name_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.names.0.iter().rfind(|(old, _)| old.value == name).map_or(name, |(_, new)| new)
    }

    pub fn is_cumulative(&self) -> bool {
        self.cumulative.as_ref().is_some_and(|it| it.value)
    }

    /// Only the settings that suit every chart of a report alike.
    pub fn shared(&self) -> Self {
        let (title, subtitle, x_label, y_label, from, to, log) = Default::default();
        Self { title, subtitle, x_label, y_label, from, to, log, ..self.clone() }
    }

    pub fn check_span(&self) -> Result<()> {
        let from = self.from.as_ref().map_or(Nanos::ZERO, |from| from.value);
        match &self.to {
            Some(to) if to.value <= from => {
                Err(to.span.error(format!("the span must end after its start, which is {from}")))
            }
            _ => Ok(()),
        }
    }

    /// `chart` with these words, axes and appearance. Choosing its data is up to the caller.
    /// A setting that the chart has no use for is an error.
    pub fn apply(&self, mut chart: Chart) -> Result<Chart> {
        let headings = [&mut chart.title, &mut chart.subtitle];
        for (text, own) in headings.into_iter().zip([&self.title, &self.subtitle]) {
            *text = match own {
                None => self.words.translate(text),
                Some(own) if own.is_empty() || own.span.is_from_flag() => own.value.clone(),
                Some(own) => self.words.replace(own),
            };
        }
        chart.plot.translate(&self.words);
        self.zoom(&mut chart)?;
        self.set_axes(&mut chart)?;
        let appearance = Appearance {
            size: self.size.unwrap_or_default(),
            theme: self.theme,
            palette: self.palette.clone().unwrap_or_default(),
            font: self.font.clone(),
            transparent: self.transparent.unwrap_or_default(),
            scale: self.scale.map(|scale| scale.0 as u32),
        };
        Ok(Chart { words: self.words.clone(), appearance, ..chart })
    }

    fn zoom(&self, chart: &mut Chart) -> Result<()> {
        let Some(given) = self.from.as_ref().or(self.to.as_ref()) else { return Ok(()) };
        self.check_span()?;
        let [Some(x), _] = chart.plot.axes_mut().map(|axis| axis.filter(|it| it.is_time())) else {
            return Err(given.span.error("this chart has no time axis"));
        };
        x.limits = [&self.from, &self.to].map(|end| end.as_ref().map(|it| it.as_seconds()));
        // A running total covers only the chosen span, so it needs no such remark.
        if let Plot::Panels(plot) = &chart.plot
            && !self.is_cumulative()
            && plot.panels.iter().any(|panel| !panel.note.is_empty())
        {
            chart.remarks.push(self.words.fill(NOTES_OF_WHOLE_RUN, &[]));
        }
        Ok(())
    }

    fn set_axes(&self, chart: &mut Chart) -> Result<()> {
        let plot = &mut chart.plot;
        if let Some(label) = &self.x_label {
            relabel(plot.x_labels_mut(), label)?;
        }
        if let Some(label) = &self.y_label {
            relabel(plot.y_labels_mut(), label)?;
        }
        if let Some(log) = self.log.as_ref().filter(|log| log.value) {
            let axes = plot.y_axes_mut();
            if axes.is_empty() {
                return Err(log.span.error("this chart has no vertical axis to make logarithmic"));
            }
            axes.into_iter().for_each(Axis::make_logarithmic);
            if let Plot::Panels(plot) = plot {
                let mut series = plot.panels.iter().flat_map(|panel| &panel.series);
                if series.any(|series| series.points.iter().any(|&(_, y)| y == 0.0)) {
                    chart.remarks.push(self.words.fill(ZERO_ON_LOG_AXIS, &[]));
                }
            }
        }
        Ok(())
    }
}

/// Replaces `labels` with `label`. Labels that differ from each other can only be removed.
fn relabel(labels: Vec<&mut String>, label: &Located<String>) -> Result<()> {
    if label.is_empty() || labels.iter().all_equal_value().is_ok() {
        labels.into_iter().for_each(|old| old.clone_from(label));
        return Ok(());
    }
    if labels.is_empty() {
        return Err(label.span.error("this chart has no such axis"));
    }
    let error = label.span.error("the panels of this chart measure different things");
    Err(error.help("replace each label with --word OLD=NEW; --list-words shows the labels"))
}
