//! The kinds of plot.

use super::axis::Axis;
use super::bars::Bars;
use super::font::Font;
use super::heat::HeatMap;
use super::panels::Panels;
use super::phrase::NO_DATA;
use super::scatter::Scatter;
use super::scene::{Scene, TextAnchor};
use super::strips::Strips;
use super::trace::Trace;

#[derive(Clone, Debug)]
pub enum Plot {
    Panels(Panels),
    Bars(Bars),
    Scatter(Scatter),
    HeatMap(HeatMap),
    Strips(Strips),
    Trace(Trace),
}

macro_rules! plots {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Plot {
            fn from(plot: $kind) -> Self {
                Self::$kind(plot)
            }
        }
    )*};
}
plots!(Panels, Bars, Scatter, HeatMap, Strips, Trace);

impl Plot {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Panels(plot) => plot.panels.is_empty(),
            Self::Bars(plot) => plot.rows.is_empty() || plot.panels.is_empty(),
            Self::Scatter(plot) => plot.points.is_empty(),
            Self::HeatMap(plot) => plot.rows.is_empty(),
            Self::Strips(plot) => plot.rows.is_empty(),
            Self::Trace(plot) => plot.rows.is_empty(),
        }
    }

    pub fn axes_mut(&mut self) -> [Option<&mut Axis>; 2] {
        match self {
            Self::Panels(Panels { x, y, .. }) | Self::Scatter(Scatter { x, y, .. }) => {
                [Some(x), Some(y)]
            }
            Self::HeatMap(HeatMap { x, .. })
            | Self::Strips(Strips { x, .. })
            | Self::Trace(Trace { x, .. }) => [Some(x), None],
            Self::Bars(_) => [None, None],
        }
    }

    /// Draws it from the top of `scene`, and returns its height.
    pub(super) fn draw(&self, scene: &mut Scene) -> f64 {
        match self {
            _ if self.is_empty() => {
                let text = scene.words.fill(NO_DATA, &[]);
                scene.text(&text, (scene.width / 2.0, 30.0), TextAnchor::Middle, Font::SUBTITLE);
                60.0
            }
            Self::Panels(panels) => panels.draw(scene),
            Self::Bars(bars) => bars.draw(scene),
            Self::Scatter(scatter) => scatter.draw(scene),
            Self::HeatMap(map) => map.draw(scene),
            Self::Strips(strips) => strips.draw(scene),
            Self::Trace(trace) => trace.draw(scene),
        }
    }
}
