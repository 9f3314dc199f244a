//! `rlsim chart`, and the settings of charts in scenarios and in other commands.

use crate::common;
use crate::common::Sandbox;
use rayon::prelude::*;
use rlsim::built_in::BUILT_IN;
use rlsim::report::run::RunReport;
use rlsim_base::error::SourceSpan;
use rlsim_chart::phrase::Translations;
use rlsim_chart::{ChartConfig, Theme};
use rlsim_scenario::Document;

/// Ten requests a second for ten seconds, of which `tight` passes 20 and `loose` 50.
const SCENARIO: &str = r#"
duration = "10s"
step = "1s"
[traffic.users]
rate = "10/s"
pattern = "steady"
[layer.api]
type = "fixed-window"
limit = "2/s"
[setup.tight]
[setup.loose]
layer.api.limit = "5/s"
"#;

fn sandbox(more: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.toml", format!("{SCENARIO}{more}"));
    sandbox
}

/// The SVG that `rlsim chart a.toml` makes with `flags`.
fn svg(sandbox: &Sandbox, flags: &str) -> String {
    sandbox.succeeds(&format!("chart a.toml {flags} -o a.svg"));
    sandbox.read("a.svg")
}

/// All text that is drawn.
fn texts(svg: &str) -> Vec<&str> {
    let pieces = svg.split("</text>").filter_map(|piece| Some(piece.rsplit_once('>')?.1));
    pieces.filter(|text| !text.trim().is_empty()).collect()
}

#[track_caller]
fn assert_shows(svg: &str, shown: &[&str], hidden: &[&str]) {
    let texts = texts(svg);
    assert!(shown.iter().all(|text| texts.contains(text)), "{texts:?}");
    assert!(!hidden.iter().any(|text| texts.contains(text)), "{texts:?}");
}

fn font_sizes(svg: &str) -> impl Iterator<Item = f64> {
    svg.split("font-size=\"").skip(1).map(|rest| rest.split('"').next().unwrap().parse().unwrap())
}

fn assert_has_no_latin_letter(svg: &str, chart: &str) {
    for text in texts(svg) {
        let bare =
            ["&lt;", "&gt;", "&amp;"].iter().fold(text.to_owned(), |t, it| t.replace(it, ""));
        assert!(!bare.contains(|c: char| c.is_ascii_alphabetic()), "{chart}: {text}");
    }
}

/// Stands for a translation of `word`, and keeps its placeholders.
fn in_chinese(word: &str) -> String {
    word.replace(|c: char| c.is_ascii_alphabetic(), "字")
}

#[test]
fn a_running_total_ends_at_the_sum_of_its_span() {
    let sandbox = sandbox("");
    let total = |flags| svg(&sandbox, &format!("--cumulative {flags}"));
    assert_shows(&total("--y succeeded"), &["tight: 20", "loose: 50"], &[]);
    assert_shows(
        &total("--y api.rejected --from 2s --to 6s"),
        &["tight: 32", "loose: 20"],
        &["0s"],
    );
    assert_shows(&total("--y succeeded --side-by-side --only loose"), &["loose", "50"], &["tight"]);
}

#[test]
fn setups_span_and_text_are_chosen() {
    let sandbox = sandbox("");
    let flags = "timeline --only loose --name loose=宽松 --from 2s --to 4s --title '<b>&, 2' \
        --subtitle '' --x-label '' --y-label 速率 --log";
    let shown = ["&lt;b&gt;&amp;, 2", "宽松", "2s", "4s", "速率 (log scale)"];
    assert_shows(&svg(&sandbox, flags), &shown, &["tight", "loose", "time", "6s"]);
}

#[test]
fn a_size_is_exact_and_laid_out_again() {
    let sandbox = sandbox("");
    for (size, width, height, least_text) in
        [("slide", 1920, 1080, 24.0), ("640x360", 640, 360, 11.0), ("1600X400", 1600, 400, 11.0)]
    {
        let svg = svg(&sandbox, &format!("timeline --size {size}"));
        let frame = format!(r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}""#);
        assert!(svg.contains(&frame), "{size}");
        let smallest = font_sizes(&svg).fold(f64::MAX, f64::min);
        assert!(smallest >= least_text && (size == "slide" || smallest == least_text), "{size}");
    }
}

#[test]
fn a_palette_follows_the_legend() {
    let sandbox = sandbox("");
    let svg = svg(&sandbox, "--y admitted --overlay --palette '#c00,123456' --font 'Fira Sans'");
    let at = |text: &str| svg.find(text).unwrap_or_else(|| panic!("no {text}"));
    assert!(at("#CC0000") < at(">tight<") && at(">tight<") < at("#123456"));
    assert!(svg.contains("font-family=\"'Fira Sans', Helvetica"));
}

/// The width, height and pixels of a PNG.
fn pixels(sandbox: &Sandbox, flags: &str) -> (u32, u32, Vec<[u8; 4]>) {
    sandbox.succeeds(&format!("chart a.toml --y admitted --size 640x360 {flags} -o a.PNG"));
    let bytes = std::io::Cursor::new(std::fs::read(sandbox.path("a.PNG")).unwrap());
    let mut reader = png::Decoder::new(bytes).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    (frame.width, frame.height, pixels.as_chunks::<4>().0.to_vec())
}

fn has_title(pixels: &[[u8; 4]]) -> bool {
    pixels[640 * 20..640 * 38].iter().any(|pixel| pixel[0] < 100)
}

#[test]
fn a_png_has_the_size_and_the_colours_of_the_svg() {
    let sandbox = sandbox("");
    let (width, height, light) = pixels(&sandbox, "--palette ff0000 --title Limits");
    assert_eq!((width, height, light[0]), (640, 360, [255; 4]));
    assert!(light.contains(&[255, 0, 0, 255]));
    assert!(has_title(&light));
    let (width, height, clear) = pixels(&sandbox, "--transparent --theme dark --scale 2");
    assert_eq!((width, height, clear[0][3]), (1280, 720, 0));
}

#[test]
#[ignore = "needs a Chinese font"]
fn a_png_takes_characters_that_its_font_lacks_from_another() {
    assert!(has_title(&pixels(&sandbox(""), "--title 限流").2));
}

#[test]
fn a_scenario_makes_its_figures_again() {
    let sandbox = sandbox(
        "[words]\nrequests = '请求'\ntime = '时间'\n\
         [chart.total]\ny = 'succeeded'\ncumulative = true\ntitle = 'Total'\nsize = '640x360'\n\
         names = { tight = 'Tight' }\n\
         [chart.start]\nbase = 'timeline'\nto = '3s'\nonly = 'loose'",
    );
    sandbox.succeeds("run a.toml --out out");
    for name in ["total", "start"] {
        assert_eq!(svg(&sandbox, name), sandbox.read(&format!("out/{name}.svg")));
    }
    assert_shows(&sandbox.read("out/timeline.svg"), &["时间"], &["time"]);
    let flagged = svg(&sandbox, "total --title Sum --word requests=次");
    assert_shows(&flagged, &["Sum", "Tight: 20", "次", "时间"], &["Total", "请求"]);
    let cramped = sandbox.rlsim(
        "run a.toml --set chart.total.y=sent,admitted,failed --set chart.total.size=320x180",
    );
    assert!(cramped.stderr.contains("[chart.total] cannot be drawn"), "{}", cramped.stderr);
    assert!(sandbox.succeeds("chart a.toml").starts_with("total "));
}

#[test]
fn only_runs_some_setups_and_drops_the_expectations_of_the_others() {
    let expect = "[[expect]]\nsetup = 'tight'\nmetric = 'succeeded'\nmin = 99\n\
        [[expect]]\nmetric = 'succeeded'\nmin = 50";
    let sandbox = sandbox(expect);
    assert_eq!(sandbox.rlsim("run a.toml --only tight --out out").code, 1);
    sandbox.succeeds("run a.toml --only loose --out out");
    let rows = sandbox.csv("out/summary.csv");
    assert_eq!((rows.len(), &*rows[0]["setup"], &*rows[0]["succeeded"]), (1, "loose", "50"));
    assert!(sandbox.refuses("run a.toml --only none").contains("tight, loose"));
}

#[test]
fn only_a_chart_of_rlsim_is_replaced() {
    let sandbox = sandbox("");
    for file in ["mine.svg", "mine.png"] {
        sandbox.write(file, "<svg/>");
        assert!(sandbox.refuses(&format!("chart a.toml timeline -o {file}")).contains("exists"));
        assert_eq!(sandbox.read(file), "<svg/>");
    }
    for title in ["one", "two"] {
        sandbox.succeeds(&format!("chart a.toml timeline --title {title}"));
        assert_shows(&sandbox.read("a-timeline.svg"), &[title], &[]);
    }
}

#[test]
fn bad_settings_name_their_fault_and_write_nothing() {
    let sandbox = sandbox("");
    for (flags, fault) in [
        ("timelin", "did you mean `timeline`"),
        ("timelin", "goodput"),
        ("timeline --only lose", "tight, loose"),
        ("timeline --name x=y", "there is no setup `x`"),
        ("--y nope", "succeeded, degraded"),
        ("--y queue --cumulative", "cannot be added up"),
        ("timeline --cumulative", "only to columns"),
        ("timeline --y sent", "not both"),
        ("timeline --from 5s --to 2s", "must end after its start"),
        ("timeline --from 1h", "the run ends at"),
        ("setups --to 2s", "no time axis"),
        ("setups --log", "no vertical axis"),
        ("breaker", "nothing to draw"),
        ("timeline --size 100x100", "320 to 4000"),
        ("timeline --size big", "doc, slide"),
        ("--y sent,queue,p99_ms --size 320x180", "needs a height of"),
        ("timeline --palette red", "#0072B2"),
        ("timeline --font \"a';b\"", "one font family"),
        ("timeline --font Nonesuch", "no font `Nonesuch`"),
        ("timeline --title '\u{10FFF0}'", "U+10FFF0"),
        ("timeline --word 'time={0}'", "has {0}"),
        ("timeline --size 4000x4000 --scale 4", "64 million"),
        ("", "name a chart"),
    ] {
        let error = sandbox.refuses(&format!("chart a.toml {flags} -o a.png"));
        assert!(error.contains(fault), "{flags}: {error}");
        assert!(!sandbox.path("a.png").exists());
    }
    assert!(sandbox.refuses("chart a.toml timeline -o a.pdf").contains(".svg or .png"));
    sandbox.write("b.toml", format!("{SCENARIO}[chart.godput]\ntitle = 'x'"));
    assert!(sandbox.refuses("check b.toml").contains("did you mean `goodput`"));
}

#[test]
fn a_misspelt_word_is_refused_wherever_it_is_written() {
    for (table, meant) in [
        ("[words]\nreqests = 'x'", "requests"),
        ("[words]\n'Attempts over Time' = 'x'", "Attempts over time"),
        ("[words]\n'{0} a second' = 'x'", "{0} per second"),
        ("[chart.timeline]\nwords.tigth = 'x'", "tight"),
    ] {
        let error = sandbox(table).refuses("check a.toml");
        assert!(
            error.contains(&format!("did you mean `{meant}`")) && error.contains("a.toml"),
            "{error}"
        );
    }
    // These are near other words, but are a name in the scenario, a key's noun and a word of
    // `explain`.
    let sandbox = sandbox(
        "[setup.limits]\n[words]\nlimits = 'x'\nclient = 'x'\n'{0} {1}' = 'x'\n'/login' = 'x'",
    );
    sandbox.succeeds("check a.toml");
    sandbox.write("words.toml", "[words]\nrejectd = 'x'");
    for command in ["chart a.toml timeline", "explain", "compare"] {
        for flag in ["--word rejectd=x", "--words words.toml"] {
            assert!(
                sandbox.refuses(&format!("{command} {flag}")).contains("did you mean `rejected`")
            );
        }
    }
}

#[test]
fn the_listed_words_are_all_that_a_chart_has() {
    let names = ["boundary", "defence", "outage", "credential-stuffing", "autoscale", "monitoring"];
    BUILT_IN.par_iter().filter(|it| names.contains(&it.name)).for_each(|built_in| {
        let toml = built_in.text;
        let document = Document::parse("test", &SourceSpan::of("test.toml", toml)).unwrap();
        let (scenario, runs) = (common::prepare(toml).unwrap(), common::run(toml));
        let run = RunReport::new(&document, &scenario, &runs, "");
        for name in run.chart_names() {
            let svg = |words| {
                let config = ChartConfig { words, ..scenario.chart_config(&name) };
                run.configured_chart(&name, &config).unwrap().svg(Theme::Light)
            };
            let recorder = Translations::default().recording();
            svg(recorder.clone());
            let words = recorder.recorded().into_iter().map(|(word, _)| word);
            let words = Translations::new(words.map(|it| (it.clone(), in_chinese(&it))));
            assert_has_no_latin_letter(&svg(words), &format!("{} {name}", built_in.name));
        }
    });
}

#[test]
fn each_command_lists_its_words_and_takes_them_back() {
    let sandbox = sandbox("");
    sandbox.write("log.csv", "time\n2024-03-01T10:00:00.1Z\n2024-03-06T10:00:00.2Z\n");
    sandbox.write("log.toml", "[traffic.log]\npattern = 'log'\nfile = 'log.csv'");
    for command in [
        "chart a.toml --y succeeded,api.limit,p99_ms --log --to 5s",
        "chart log.toml timeline",
        "chart boundary boundary",
        "compare --limit 10/s",
        "explain",
        "compare --limit 10/s --chart boundary --only gcra,fixed-window --size slide",
    ] {
        let listed: toml::Table =
            sandbox.succeeds(&format!("{command} --list-words")).parse().unwrap();
        let words = listed["words"].as_table().unwrap().keys();
        let lines = words.map(|word| format!("{word:?} = {:?}\n", in_chinese(word)));
        sandbox.write("words.toml", format!("[words]\n{}", lines.collect::<String>()));
        sandbox.succeeds(&format!("{command} --words words.toml -o a.svg"));
        assert_has_no_latin_letter(&sandbox.read("a.svg"), command);
    }
}
