//! Detects a filter that matches no value only because of its letter case.

use super::Filter;
use crate::error::Result;

/// Tracks whether a filter has matched any value, or would have in another letter case.
#[derive(Debug)]
pub struct Coverage<'a> {
    filter: &'a Filter,
    /// The filter in any letter case, if that makes a difference.
    caseless: Option<Filter>,
    alternatives: Vec<&'a Filter>,
    has_matched: bool,
    near_miss: Option<String>,
}

impl<'a> Coverage<'a> {
    /// Tracks `filter`, which is one of `alternatives`. A value that another of them matches is not
    /// a miss, so a list may give a value in several letter cases.
    pub fn new(filter: &'a Filter, alternatives: Vec<&'a Filter>) -> Self {
        let caseless = filter.ignoring_case();
        Self { filter, caseless, alternatives, has_matched: false, near_miss: None }
    }

    pub fn test(&mut self, value: &str) -> Result<bool> {
        let matches = self.filter.test(value.as_bytes())?;
        self.has_matched |= matches;
        if !self.has_matched
            && self.near_miss.is_none()
            && self.caseless.as_ref().is_some_and(|caseless| caseless.matches(value))
            && !self.alternatives.iter().any(|other| other.matches(value))
        {
            self.near_miss = Some(value.to_owned());
        }
        Ok(matches)
    }

    /// Whether further values could still show a miss.
    pub fn is_open(&self) -> bool {
        self.caseless.is_some() && !self.has_matched
    }

    /// If no value has matched, the first that would have in another letter case.
    pub fn near_miss(self) -> Option<String> {
        self.near_miss.filter(|_| !self.has_matched)
    }
}
