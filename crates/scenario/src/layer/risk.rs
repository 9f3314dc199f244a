//! The `risk` layer, which scores attempts, and the `block` layer.

use serde_json::Value as Json;

use crate::label::used::{Label, UsedLabels};
use crate::selector::{Selector, SelectorKeys};
use rlsim_base::error::Result;
use rlsim_base::label::Symbol;
use rlsim_base::settings::{
    ConfigTable, Count, Key, Located, Named, Node, Positive, Setting, Settings, object_schema,
};
use rlsim_base::units::{Nanos, Rate};

settings! {
    pub(crate) struct RiskKeys {
        /// The name of each level of risk, with the points needed to reach it, such as { suspect =
        /// 2, abusive = 4 }.
        levels: Named<Count<1>>,
        /// The signs of abuse, by name. The points of all signals that fire are added up.
        signal: Named<SignalTable>,
    }
}

settings! {
    struct SignalKeys {
        /// The points that the signal adds when it fires. Default: 1.
        points: Count = Count(1),
        /// Fires when the key sends faster than this rate, such as "30/m".
        over: Option<Rate>,
        /// With `over`: count the different values of this label, instead of the requests.
        distinct: Option<Located<String>>,
        /// Fires when the key's requests are evenly spaced: the standard deviation of its last 10
        /// gaps is below this share of their mean.
        regular: Option<Positive<f64>>,
        /// Fires while the client's account is younger than this.
        younger: Option<Nanos>,
    }
}

#[derive(Clone, Debug)]
struct SignalTable(ConfigTable);

impl SignalTable {
    fn keys() -> impl Iterator<Item = &'static Key> + Clone {
        SignalKeys::KEYS.iter().chain(SelectorKeys::KEYS)
    }
}

impl Setting for SignalTable {
    fn read(node: &Node) -> Result<Self> {
        let table = node.table()?;
        table.allow_only(Self::keys().map(Key::name))?;
        Ok(Self(table.clone()))
    }

    fn schema() -> Json {
        object_schema(Self::keys())
    }
}

settings! {
    /// A layer that rejects every request that it applies to, or asks for a captcha.
    pub struct Block {
        /// Whether to ask for a captcha instead of rejecting. A client that solves it may go on.
        /// Default: false.
        pub challenge: bool = false,
        /// For how long a key that solved a captcha is not asked again. Default: 30m.
        pub trust: Nanos = Nanos::seconds(1800),
    }
}

/// The condition under which a signal holds for an attempt that it applies to.
#[derive(Clone, Copy, Debug)]
pub enum Test {
    /// The signal's selector is the only test.
    Matches,
    /// The key's attempts exceed this rate.
    Over(Rate),
    /// The different values of this label among the key's attempts exceed this rate.
    Distinct(Rate, Label),
    /// The standard deviation of the key's gaps is below this share of their mean.
    Regular(f64),
    /// The client's account is younger than this.
    Younger(Nanos),
}

/// A sign of abuse, which adds its points to the attempt's score when it holds.
#[derive(Clone, Debug)]
pub struct Signal {
    pub name: String,
    pub points: u64,
    pub selector: Selector,
    pub test: Test,
}

/// A named range of scores, such as `suspect`.
#[derive(Clone, Debug)]
pub struct RiskLevel {
    pub name: String,
    /// The lowest score of the level.
    pub points: u64,
    /// The name as a label's value. It is set when the plan is bound.
    pub symbol: Symbol,
}

/// A layer that adds up signals and labels the attempt.
#[derive(Clone, Debug)]
pub struct Risk {
    /// The label that the layer sets. It has the layer's name.
    pub label: Label,
    /// The levels, lowest first.
    pub levels: Vec<RiskLevel>,
    pub signals: Vec<Signal>,
}

impl Risk {
    pub(crate) fn read(
        name: &Located<String>,
        table: &ConfigTable,
        selector: &Selector,
        labels: &mut UsedLabels,
    ) -> Result<Self> {
        let RiskKeys { levels: Named(levels), signal: Named(signals) } = RiskKeys::pick(table)?;
        if levels.is_empty() {
            let error = table.error_at("levels", "a risk layer needs `levels`");
            return Err(error.help("give them like levels = { suspect = 2, abusive = 4 }"));
        }
        let level = |(name, Count(points)): (Located<String>, _)| RiskLevel {
            name: name.value,
            points,
            symbol: Symbol::ABSENT,
        };
        let mut levels = Vec::from_iter(levels.into_iter().map(level));
        levels.sort_by_key(|level| level.points);
        let signals = (signals.into_iter())
            .map(|(name, SignalTable(table))| Signal::read(name.value, &table, selector, labels))
            .collect::<Result<_>>()?;
        Ok(Self { label: labels.add(name, &name.span), levels, signals })
    }

    /// Refuses a filter on the risk label that matches none of the levels.
    pub(crate) fn check_use(&self, selector: &Selector) -> Result<()> {
        let names = || self.levels.iter().map(|level| level.name.as_str());
        let conditions = selector.conditions().filter(|condition| condition.label == self.label);
        for pattern in conditions.flat_map(|condition| &condition.patterns) {
            if !names().chain([""]).any(|name| pattern.matches(name)) {
                let error = pattern.error(format!("there is no level `{}`", pattern.text()));
                return Err(error.suggest(pattern.text(), names()));
            }
        }
        Ok(())
    }
}

impl Signal {
    fn read(
        name: String,
        table: &ConfigTable,
        layer: &Selector,
        labels: &mut UsedLabels,
    ) -> Result<Self> {
        let SignalKeys { points, over, distinct, regular, younger } = SignalKeys::pick(table)?;
        if over.is_some_and(|rate| !rate.is_whole()) {
            return Err(table.error_at("over", "a window needs a whole count"));
        }
        let test = match (over, distinct, regular, younger) {
            (None, None, None, None) => Test::Matches,
            (Some(rate), None, None, None) => Test::Over(rate),
            (Some(rate), Some(label), None, None) => {
                Test::Distinct(rate, labels.add(&label, &label.span))
            }
            (None, None, Some(Positive(share)), None) => Test::Regular(share),
            (None, None, None, Some(age)) => Test::Younger(age),
            (None, Some(label), ..) => return Err(label.error("`distinct` needs `over`")),
            _ => {
                let message = "a signal takes only one of `over`, `regular` and `younger`";
                return Err(table.span.error(message));
            }
        };
        let selector = Selector::read(table, layer, labels)?;
        Ok(Self { name, points: points.0, selector, test })
    }
}
