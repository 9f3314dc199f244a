//! Tables, the output folder, charts and the page, through their public interface.

mod authored;
mod charts;
mod estimates;
mod folder;
mod page;
mod tables;
