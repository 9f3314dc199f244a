//! Turns an nginx configuration into an ordinary scenario of derived labels, layers and zones.
//!
//! `syntax` parses the files into directives, and `config` gives types to those that affect a
//! limit. `route` runs nginx's request phases on a symbolic request, whose values are built by
//! `labels`. `print` writes the labels and layers that result as TOML.

mod config;
mod labels;
mod print;
mod route;
mod syntax;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

pub use self::print::Imported;

use self::config::Config;
use self::route::{Disk, LogFields, Router};
use rlsim_base::error::{Error, Result};
use rlsim_logs::DecodeOptions;

/// What an import needs to know besides the configuration.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The logs that will be replayed. Their first lines say which variables are known.
    pub log: DecodeOptions,
    /// The only server to simulate: one of its names, or its `FILE:LINE`.
    pub server: Option<String>,
    /// A file that lists the files which exist on the server.
    pub files: Option<PathBuf>,
    /// Fixed values for variables, by the variable's name in lower case.
    pub assumed: BTreeMap<String, String>,
}

/// Imports the file at `path`: nginx.conf, a site's file, or the output of `nginx -T`.
pub fn nginx(path: &Path, options: &Options) -> Result<Imported> {
    let name = path.display().to_string();
    let config = Config::read(&syntax::parse_file(path)?, &name)?;
    let list = options.files.as_deref().map(syntax::read_text).transpose()?;
    let disk = list.as_ref().map(|list| Disk::listed(list.text())).unwrap_or_default();
    let log = LogFields::new(&config, &options.log)?;
    let mut router = Router::new(&config, log, disk, options.assumed.clone());
    let results = router.route(options.server.as_deref())?;
    if let Some((roots, list)) = router.disk.missed_roots().zip(list) {
        let (list, roots) = (&list.source().name, roots.iter().format(", "));
        return Err(Error::new(format!("{list} lists no file in the server's root: {roots}"))
            .help("list whole paths as on the server, as `find /var/www -type f` does")
            .help("if the root is empty, list the folder itself"));
    }
    print::scenario(router, &results, &name, &options.log.files)
}

/// Whether the file at `path` looks like an nginx configuration, and so is no scenario and no log.
pub fn is_nginx_file(path: &Path) -> bool {
    let is_nginx = |line: &str| {
        let (first, rest) = line.split_at(line.find([' ', '\t', '{']).unwrap_or(line.len()));
        let is_assignment = rest.trim_start().starts_with('=') && first != "location";
        let is_block =
            ["http", "events", "server", "location"].contains(&first) && rest.contains('{');
        let is_limit = first.starts_with("limit_req") || first.starts_with("limit_conn");
        !is_assignment && (is_block || is_limit && rest.contains(';'))
    };
    let has_such_line = |text: &str| text.lines().map(str::trim).any(is_nginx);
    path.is_file() && syntax::read_text(path).is_ok_and(|file| has_such_line(file.text()))
}
