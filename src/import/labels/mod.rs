//! Builds derived labels from values and tests. Nothing here knows nginx.
//!
//! A [`Term`] is symbolic text: a sequence of constants and labels. [`LabelGraph::choose`] makes a
//! term from cases, and [`LabelGraph::test`] makes a predicate from a term. Both fold constants, so
//! only a choice that differs between requests becomes a label.

mod expression;
mod graph;
mod matcher;
mod shape;
mod simplify;
mod term;

pub use expression::Expression;
pub use graph::{LabelGraph, LabelKind};
pub use matcher::Matcher;
pub use term::{Case, Condition, Fragment, LabelId, Predicate, Rule, Term};
