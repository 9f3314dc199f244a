//! The SPEC of a layer reads back as that layer.

use rlsim_base::error::SourceSpan;
use rlsim_base::settings;
use rlsim_scenario::{Document, Scenario, Spec};
use serde_json::json;

const SCENARIO: &str = r#"
duration = "1s"
backend.workers = 2

[traffic.users]
pattern = "steady"
rate = "5/s"
request = { endpoint = "/c", "a.b" = "x", agent = "y" }

[layer.api]
type = "token-bucket"
limit = "100 per minute"
burst = 20
key = ["ip", "user|agent"]
match = { endpoint = ["POST /a, b", "/c"], user = "", "a.b" = "it's", agent = '~^\d"' }
adapt = { by = "load" }
"#;

#[test]
fn a_spec_reads_back_as_the_table_of_its_layer() {
    let document = Document::parse("test", &SourceSpan::of("test", SCENARIO)).unwrap();
    let scenario = Scenario::prepare(&document).unwrap_or_else(|error| panic!("{error}"));
    let layer = &scenario.plans[0].layers[0];
    let line = Spec::of(layer).to_string();
    assert!(line.starts_with(r#"token-bucket limit="100 per minute" burst=20 "#), "{line}");
    assert_eq!(json!(settings::spec(&SourceSpan::of_layer(line)).unwrap()), json!(layer.table));
    let short = Spec::new("gcra").with_written(layer, &["key", "match", "adapt", "limit"]);
    assert_eq!(short.with("burst", 20).flag(), "--layer 'gcra burst=20'");
    assert_eq!(Spec::of_rule(layer).to_string(), "token-bucket limit=100/m burst=20");
}
