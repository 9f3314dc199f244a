//! nginx's own variables, from the labels of the log.

use itertools::Itertools;

use super::router::Router;
use super::state::{Register, Request};
use crate::import::labels::{Case, Expression, Term};
use crate::import::syntax::{Word, has_placeholder};
use rlsim_base::error::Result;
use rlsim_base::label::{HOST, METHOD, PATH, escape, for_nginx_variable};

impl Router<'_> {
    /// Starts a request that has just arrived. An error about a missing label points at `word`.
    pub(super) fn arrive(&mut self, word: &Word) -> Result<()> {
        let mut uri = self.logged(PATH, "uri", word);
        let method = self.logged(METHOD, "request_method", word);
        let target = self.logged("request_uri", "request_uri", word);
        if self.server.block.settings.keeps_slashes {
            // The label `path` has merged slashes, so a path with `//` is taken as it was sent.
            let unmerged = Expression::new("^((?:/[^?#]*)?//[^?#]*)", false)?;
            let sent = self.extract("unmerged_path", &target, &unmerged);
            uri = self.labels.if_present("unmerged_uri", &sent, sent.clone(), uri);
        }
        let query = self.extract("query", &target, &Expression::new(r"\?([^#]*)", false)?);
        self.request = Request::default();
        self.set(Register::Method, method);
        self.set(Register::Uri, uri);
        self.set(Register::Arguments, query);
        Ok(())
    }

    pub(super) fn built_in(&mut self, name: &str, word: &Word) -> Result<Term> {
        let (uri, arguments) = (self.get(Register::Uri), self.get(Register::Arguments));
        if let Some(argument) = name.strip_prefix("arg_") {
            let source = format!("(?:^|&){}=([^&]*)", escape(argument));
            return Ok(self.extract(name, &arguments, &Expression::new(&source, true)?));
        }
        if let Some(cookie) = name.strip_prefix("cookie_").filter(|_| !self.log.has(name))
            && self.log.has("http_cookie")
        {
            let source = format!("(?:^|[;,]) *{} *= *([^;]*)", escape(cookie));
            let header = self.logged("http_cookie", "http_cookie", word);
            return Ok(self.extract(name, &header, &Expression::new(&source, true)?));
        }
        Ok(match name {
            "remote_addr" | "binary_remote_addr" => self.address.clone(),
            "realip_remote_addr" if !self.log.has(name) => self.peer(word),
            "uri" | "document_uri" => uri,
            "args" | "query_string" => arguments,
            "is_args" => self.labels.if_present(name, &arguments, Term::text("?"), Term::default()),
            "request_method" => self.get(Register::Method),
            "request" if !self.log.is_certain || !self.log.has(name) => {
                let (method, target) =
                    (self.logged(METHOD, name, word), self.logged("request_uri", name, word));
                Term::concat([&method, &Term::text(" "), &target, &Term::text(" HTTP/1.1")])
            }
            "document_root" | "realpath_root" => self.document_root()?,
            "request_filename" => self.file_name(&uri)?,
            "fastcgi_script_name" => match &self.block.settings.split_path_info {
                Some(split) => {
                    let script = self.labels.group(&uri, split, 1);
                    self.labels.if_present(name, &script, script.clone(), uri)
                }
                None => uri,
            },
            "server_name" => {
                let first = self.server.names.first().map_or("", |name| &name.text);
                Term::text(&first.trim_start_matches('.').to_ascii_lowercase())
            }
            "host" => self.host(word),
            "http_host" if !self.log.has(name) => self.host(word),
            "scheme" | "https" | "server_port" => self.of_the_socket(name, word),
            "http_referer" if !self.log.has(name) && self.log.has("referer") => {
                self.logged("referer", name, word)
            }
            _ => self.logged(for_nginx_variable(name).unwrap_or(name), name, word),
        })
    }

    /// The first group of `expression` in `value`, as a label named after `name`.
    fn extract(&mut self, name: &str, value: &Term, expression: &Expression) -> Term {
        let group = self.labels.group(value, expression, 1);
        if group.constant().is_some() { group } else { self.labels.label(name, &group).into() }
    }

    /// Reads the variable `name` from the log's `label`. Errors point at `word`, which uses it.
    pub(super) fn logged(&mut self, label: &str, name: &str, word: &Word) -> Term {
        if let Some(text) = self.assumed.get(name) {
            return Term::text(text);
        }
        let is_unfilled = has_placeholder(&word.text) && word.text.contains(&name.to_uppercase());
        if is_unfilled && !self.log.has(label) {
            return self.labels.unknown(word.placeholder_error());
        }
        if self.log.may_have(label) {
            // nginx refuses a line that has no path before it looks at a limit.
            let may_be_empty = ![METHOD, PATH].contains(&label);
            return self.labels.input(self.log.find(label).unwrap_or(label), may_be_empty);
        }
        let example =
            if name.starts_with("http_") || name.starts_with("cookie_") { "" } else { "VALUE" };
        let message = format!("a limit depends on `${name}`, which the log lacks");
        let add =
            format!("add ${name} to the log_format, or name its field: --field {label}=SOURCE");
        let assume = format!("or give all requests one value: --assume '${name}={example}'");
        self.labels.unknown(word.place.error(message).help(add).help(assume))
    }

    /// A variable that `directive` sets in a way that cannot be simulated, so it must be in the
    /// log.
    pub(super) fn opaque(&mut self, name: &str, directive: &Word) -> Term {
        if self.log.has(name) {
            return self.logged(name, name, directive);
        }
        let message =
            format!("a limit depends on `${name}`, and `{}` cannot be simulated", directive.text);
        let help = format!("add ${name} to the log_format, or use --assume '${name}=VALUE'");
        self.labels.unknown(directive.place.error(message).help(help))
    }

    /// The request's host. If the log has none and the server has one plain name, it is that name.
    pub(super) fn host(&mut self, word: &Word) -> Term {
        let is_plain =
            |name: &str| !name.contains(['*', '~', '$']) && !name.starts_with(['.', '_']);
        match &self.server.names[..] {
            [only] if !self.log.has(HOST) && is_plain(&only.text) => {
                Term::text(&only.text.to_ascii_lowercase())
            }
            _ => self.logged(HOST, HOST, word),
        }
    }

    /// A variable that follows from `listen`. It is read from the log if the server's sockets
    /// differ.
    fn of_the_socket(&mut self, name: &str, word: &Word) -> Term {
        let mut values = self.server.listens.iter().map(|listen| match (name, listen.is_ssl) {
            ("scheme", true) => "https",
            ("scheme", false) => "http",
            ("https", true) => "on",
            ("https", false) => "",
            _ => &listen.port,
        });
        match values.all_equal_value() {
            Ok(only) => Term::text(only),
            _ if name == "https" && !self.log.has(name) && !self.assumed.contains_key(name) => {
                let scheme = self.logged("scheme", "scheme", word);
                let rule = Case::new([self.labels.is(&scheme, "https")], Term::text("on"));
                self.labels.choose(name, [rule])
            }
            _ => self.logged(name, name, word),
        }
    }
}
