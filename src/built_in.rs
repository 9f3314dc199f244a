//! The scenarios that ship inside the binary.

use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_scenario::Document;

/// Every file of `scenarios/`, by name.
pub const BUILT_IN: &[BuiltIn] = include!(concat!(env!("OUT_DIR"), "/built_in.rs"));

/// A scenario that ships with rlsim.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    /// The stem of its file.
    pub name: &'static str,
    /// Its TOML.
    pub text: &'static str,
}

impl BuiltIn {
    /// The one called `name`.
    pub fn find(name: &str) -> Result<Self> {
        BUILT_IN.iter().find(|scenario| scenario.name == name).copied().ok_or_else(|| {
            Error::new(format!("there is no built-in scenario `{name}`"))
                .suggest(name, BUILT_IN.iter().map(|scenario| scenario.name))
        })
    }

    /// The scenario, parsed.
    pub fn document(self) -> Result<Document> {
        Document::parse(self.name, &SourceSpan::of(format!("{}.toml", self.name), self.text))
    }
}
