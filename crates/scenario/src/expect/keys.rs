//! The keys of `[[expect]]`.

use serde_json::{Value as Json, json};

use rlsim_base::error::Result;
use rlsim_base::settings::{
    ConfigTable, Key, Located, Node, OneOrMany, Setting, Settings, Share, TEMPLATE_HELP,
};
use rlsim_model::metrics::Notation;

settings! {
    pub(crate) struct ExpectKeys {
        /// A column of the summary, or of the table for `traffic`, `layer` or `phase`.
        pub metric: Located<String>,
        /// The least value that meets it.
        pub min: Option<ExpectedValue>,
        /// The greatest value that meets it.
        pub max: Option<ExpectedValue>,
        /// The setups that it applies to. Default: all.
        pub setup: OneOrMany<Located<String>>,
        /// The class whose row it applies to.
        pub traffic: Option<Located<String>>,
        /// The layer whose row it applies to.
        pub layer: Option<Located<String>>,
        /// The phase whose row it applies to.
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
