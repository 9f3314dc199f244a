//! A progress bar that appears after a second, and only on a terminal.

use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::lab::runner::Runner;

/// The steps of the whole bar. There are enough that one of a billion runs still moves it.
const STEPS: u64 = 1 << 48;

pub struct Progress {
    bar: ProgressBar,
    reveal: Once,
    quiet: bool,
}

impl Progress {
    pub fn new(doing: &'static str, quiet: bool) -> Self {
        let template = "{msg} [{bar:40}] {percent:>3}%  {eta} left";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::with_draw_target(Some(STEPS), ProgressDrawTarget::hidden())
            .with_style(style.progress_chars("=> "))
            .with_message(doing)
            .with_finish(ProgressFinish::AndClear);
        Self { bar, reveal: Once::new(), quiet }
    }

    /// Does `work` with a runner that moves this bar.
    pub fn over<T>(self, work: impl FnOnce(Runner<'_>) -> T) -> T {
        work(Runner::new(&|share| self.advance(share)))
    }

    pub fn advance(&self, share: f64) {
        if self.quiet {
            return;
        }
        if self.bar.elapsed() > Duration::from_secs(1) {
            self.reveal.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        self.bar.inc((share * STEPS as f64) as u64);
    }
}
