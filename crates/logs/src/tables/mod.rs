//! CSV files that are not logs: tables of labels, and the exports of graphs.

pub mod csv_file;
pub mod graph;
