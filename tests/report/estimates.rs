//! A peak that is an estimate is marked wherever people read it.

use std::path::Path;

use rlsim::cli::folder::Folder;
use rlsim::report::run::screen::Screen;
use rlsim::report::run::{Paint, RunReport};
use rlsim_base::error::SourceSpan;
use rlsim_chart::Theme;
use rlsim_engine::Hooks;
use rlsim_scenario::{Document, Scenario};

#[test]
fn only_an_estimated_peak_is_marked() {
    let toml = "traffic.spike = { pattern = 'burst', size = 30 }
                layer.api = { type = 'gcra', limit = '10/s', burst = 20 }";
    let document = Document::parse("test", &SourceSpan::of("test", toml)).unwrap();
    let scenario = Scenario::prepare(&document).unwrap();
    let mut runs = [rlsim_engine::run(&scenario.plans[0], 1, Hooks::default()).unwrap()];
    for is_estimate in [false, true] {
        runs[0].layers[0].peaks[0].is_estimate = is_estimate;
        let (run, out) =
            (RunReport::new(&document, &scenario, &runs, ""), tempfile::tempdir().unwrap());
        let mut folder = Folder::open(out.path(), None::<&Path>).unwrap();
        folder.add(run.artifacts(Theme::default())).unwrap();
        folder.commit(serde_json::Value::Null).unwrap();
        let read = |name| std::fs::read_to_string(out.path().join(name)).unwrap();
        let mut screen = Screen::new(Paint::Plain);
        run.show(&mut screen);
        for text in [screen.text, read("summary.md"), read("report.html")] {
            for mark in ["≈2×", "≈20", "peaks of api are estimates, within 1%"] {
                assert_eq!(text.contains(mark), is_estimate, "{mark} in {text}");
            }
        }
        assert!(!read("summary.csv").contains('≈'));
    }
}
