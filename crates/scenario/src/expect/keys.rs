//! The keys of `[[expect]]`.

use serde_json::{Value as Json, json};

use rlsim_base::error::Result;
use rlsim_base::settings::{
    ConfigTable, Key, Located, Node, OneOrMany, Setting, Settings, Share, TEMPLATE_HELP,
};
use rlsim_model::metrics::Notation;

settings! {
    pub(crate) struct ExpectKeys {
        /// The column to check, such as "success_rate". It is a column of the summary, or of the
        /// table for the given `traffic`, `layer` or `phase`.
        pub metric: Located<String>,
        /// The lowest value that passes: a number, or a percentage such as "99%".
        pub min: Option<ExpectedValue>,
        /// The highest value that passes: a number, or a percentage such as "1%".
        pub max: Option<ExpectedValue>,
        /// The setups to check. Default: all.
        pub setup: OneOrMany<Located<String>>,
        /// Check the results of this class of traffic.
        pub traffic: Option<Located<String>>,
        /// Check the results of this layer.
        pub layer: Option<Located<String>>,
        /// Check the results of this phase.
        pub phase: Option<Located<String>>,
    }
}

impl ExpectKeys {
    /// Reads a placeholder of a finding or a title, such as `{success_rate setup=NAME}`.
    pub(crate) fn of_figure(mut table: ConfigTable) -> Result<Located<Self>> {
        // The placeholder was read as a SPEC, which stores its first word under `type`.
        if let Some(first) = table.entries.first_mut().filter(|it| it.key == "type") {
            first.key = "metric".to_owned();
        }
        table.allow_only(Self::KEYS.iter().map(Key::name))?;
        let value = Self::pick(&table).map_err(|error| error.help(TEMPLATE_HELP))?;
        Ok(Located { value, span: table.span })
    }

    pub(crate) fn has_bounds(&self) -> bool {
        self.min.is_some() || self.max.is_some()
    }
}

/// A number or a percentage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ExpectedValue(pub f64, pub Notation);

impl Setting for ExpectedValue {
    fn read(node: &Node) -> Result<Self> {
        let percentage =
            |error| Ok(Self(Share::read(node).map_err(|_| error)?.0, Notation::Percent));
        f64::read(node).map(|number| Self(number, Notation::Number)).or_else(percentage)
    }

    fn schema() -> Json {
        json!({ "anyOf": [f64::schema(), Share::schema()] })
    }
}
