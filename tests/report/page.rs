use std::fs;
use std::process::Command;

use rlsim::cli::folder::Folder;
use rlsim::report::{CheckResult, KeyFigure, Page, Paragraph, TitledTable};
use rlsim_base::table::{Cell, Unit};
use rlsim_chart::{Axis, Theme};
use serde_json::{Value, json};

use super::charts::ramp;
use super::tables::table;

const MARKUP: &str = "</script><img src=x>";

fn page() -> Page {
    let mut rows = vec![
        vec!["b".into(), 900.0.into()],
        vec![MARKUP.into(), Cell::Empty],
        vec!["a".into(), 1_200.0.into()],
    ];
    rows.extend((0..300).map(|_| vec!["x".repeat(300).into(), 1.0.into()]));
    let table = table(&[("setup", Unit::Text), ("p99_ms", Unit::Millis)], rows);
    Page {
        title: MARKUP.into(),
        finding: format!("- {}", "限".repeat(80)),
        explanation: vec![Paragraph::Prose(MARKUP.into()), Paragraph::Preformatted("a  b".into())],
        summary: None,
        figures: vec![KeyFigure { value: "200".into(), label: MARKUP.into() }],
        notes: vec!["n".repeat(300)],
        checks: vec![CheckResult { met: false, text: MARKUP.into() }],
        charts: vec![("ramp.svg".into(), ramp(MARKUP, Axis::time(None), (60.0, 1_234.0)))],
        tables: vec![TitledTable { title: "Setups".into(), file: Some("all.csv".into()), table }],
        command: format!("rlsim run {}.toml", "long".repeat(50)),
        scenario: "# ```\nduration = \"1m\"".into(),
    }
}

#[test]
fn one_description_gives_the_page_the_summary_and_the_charts() {
    let out = tempfile::tempdir().unwrap();
    let mut folder = Folder::open(out.path(), [""; 0]).unwrap();
    folder.add(page().artifacts(Theme::Light)).unwrap();
    let written = folder.commit(json!({})).unwrap();
    assert_eq!(written, ["ramp.svg", "summary.md", "report.html", "run.json"]);

    let read = |name| fs::read_to_string(out.path().join(name)).unwrap();
    let (html, summary) = (read("report.html"), read("summary.md"));
    assert!(!html.contains("<img") && !summary.contains("<img"));
    assert!(html.contains("The first 200 of 303 rows.") && html.contains(r#"href="./all.csv""#));
    for part in [r##"href="#chart-1""##, r#"id="chart-1""#, r#"download="ramp.svg""#] {
        assert!(html.contains(part), "{part} is not in the page");
    }
    for part in ["](ramp.svg)", "\n\\- 限", "0 of 1 expectation met", "````toml\n# ```\n"] {
        assert!(summary.contains(part), "{part} is not in {summary}");
    }
}

/// What `visit.js` finds when it uses the page in a frame of that width.
fn visit(width: u32, theme: Theme) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let script = format!("<head><script>{}</script>", include_str!("visit.js"));
    let framed = page().html().replacen("<head>", &script, 1);
    let outer =
        maud::html! { meta charset="utf-8"; iframe width=(width) height="2000" srcdoc=(framed) {} };
    let file = folder.path().join("outer.html");
    fs::write(&file, outer.into_string()).unwrap();

    let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--blink-settings=preferredColorScheme={}", u8::from(theme == Theme::Light)))
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg(&file)
        .output()
        .expect("chromium is on PATH");
    let dom = String::from_utf8_lossy(&output.stdout);
    let found = dom.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>"));
    let (found, _) = found.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    serde_json::from_str(found).unwrap()
}

#[test]
#[ignore = "needs chromium"]
fn the_page_works_in_a_browser() {
    for (width, theme, layout, paper) in [
        (1100, Theme::Light, "chart wide", "rgb(255, 255, 255)"),
        (360, Theme::Dark, "chart narrow", "rgb(18, 22, 28)"),
    ] {
        let expected = json!({
            "errors": [],
            "overflows": false,
            "layout": layout,
            "download": "blob:",
            "papers": [paper, paper],
            "tip": format!("{} · 1madmitted1,234", MARKUP.replace('<', "&lt;").replace('>', "&gt;")),
            "descending": ["1.2 s", "–"],
            "ascending": ["1 ms", "–"],
        });
        assert_eq!(visit(width, theme), expected);
    }
}
