//! The directives that a block inherits from the one around it.

use std::rc::Rc;

use ipnet::IpNet;

use super::arguments::{ComplexValue, expression, literal, read_range};
use super::limits::{LimitDirective, LimitKind, LimitSettings, Zone};
use crate::import::labels::Expression;
use crate::import::syntax::{Directive, Word};
use rlsim_base::error::Result;

#[derive(Clone, Debug, Default)]
pub struct Inherited {
    /// The zones of the `http` block, which limits refer to by their index.
    pub zones: Rc<[Zone]>,
    pub requests: LimitSettings,
    pub connections: LimitSettings,
    pub real_ip: RealIp,
    pub root: Option<Root>,
    /// The files of `index`. Without any, it is `index.html`.
    pub index: Rc<Vec<ComplexValue>>,
    pub lists_directories: bool,
    pub error_pages: Rc<Vec<ErrorPage>>,
    pub has_recursive_error_pages: bool,
    /// The directive that hands the backend's errors to `error_page`.
    pub intercepts_errors: Option<Word>,
    pub is_internal: bool,
    /// Whether `merge_slashes` is off.
    pub keeps_slashes: bool,
    /// The place of an `access_log` that is `off` or has an `if=`, so that the log lacks requests.
    pub unlogged: Option<String>,
    /// The name of each `allow` and `deny`, with its address range.
    pub access: Rc<Vec<(String, Word)>>,
    pub satisfies_any: bool,
    pub auth_basic: Option<Word>,
    pub auth_request: Option<Word>,
    pub mirrors: Rc<Vec<Word>>,
    pub split_path_info: Option<Expression>,
    /// A directive with a program that runs for each request, and may limit or redirect it.
    pub program: Option<Word>,
}

#[derive(Clone, Debug, Default)]
pub struct RealIp {
    /// The arguments of `set_real_ip_from`.
    pub proxies: Rc<Vec<Word>>,
    pub header: Option<Word>,
    pub is_recursive: bool,
}

impl RealIp {
    /// The ranges of the trusted proxies.
    pub fn ranges(&self) -> Result<Vec<IpNet>> {
        self.proxies.iter().filter(|word| word.text != "unix:").map(read_range).collect()
    }
}

/// How nginx maps a path to a file.
#[derive(Clone, Debug)]
pub enum Root {
    /// The path is appended to this folder.
    Folder(ComplexValue),
    /// `target` replaces the location's prefix, or the whole path in a regex location.
    Alias { target: ComplexValue, prefix: Option<String> },
}

#[derive(Clone, Debug)]
pub struct ErrorPage {
    pub statuses: Vec<u16>,
    /// Whether `=` replaces the error's status, in the response and in the log.
    pub changes_status: bool,
    pub target: ComplexValue,
    pub citation: Rc<str>,
}

impl Inherited {
    pub fn limits(&self, kind: LimitKind) -> &LimitSettings {
        match kind {
            LimitKind::Requests => &self.requests,
            LimitKind::Connections => &self.connections,
        }
    }

    /// Applies the `directives` of an inner block to these settings. `prefix` is the path of that
    /// block's location.
    pub fn overridden(&self, directives: &[Directive], prefix: Option<&str>) -> Result<Self> {
        let mut own = self.clone();
        for directive in directives {
            own.apply(directive, prefix)?;
        }
        // For a directive that may be repeated, one use in a block replaces all inherited ones.
        let named = |names: &'static [&str]| {
            directives.iter().filter(|it| names.contains(&it.name.text.as_str()))
        };
        let limits = |kind, names| read_limits(named(names), kind, &self.zones);
        replace(&mut own.requests.list, limits(LimitKind::Requests, &["limit_req"])?);
        replace(&mut own.connections.list, limits(LimitKind::Connections, &["limit_conn"])?);
        let words = |names| named(names).flat_map(|it| &it.arguments);
        replace(&mut own.real_ip.proxies, words(&["set_real_ip_from"]).cloned().collect());
        replace(&mut own.index, words(&["index"]).map(ComplexValue::new).collect());
        replace(&mut own.mirrors, words(&["mirror"]).cloned().collect());
        let pages = named(&["error_page"]).map(ErrorPage::read);
        replace(&mut own.error_pages, pages.collect::<Result<_>>()?);
        let rule = |it: &Directive| Ok((it.name.text.clone(), only_argument(it)?.clone()));
        replace(&mut own.access, named(&["allow", "deny"]).map(rule).collect::<Result<_>>()?);
        if let Some(first) = named(&["access_log"]).next() {
            let has = |log: &Directive, test: fn(&&str) -> bool| log.texts().iter().any(test);
            let is_off = named(&["access_log"]).any(|log| has(log, |it| *it == "off"));
            let is_filtered =
                named(&["access_log"]).all(|log| has(log, |it| it.starts_with("if=")));
            own.unlogged = (is_off || is_filtered).then(|| first.origin());
        }
        Ok(own)
    }

    fn apply(&mut self, directive: &Directive, prefix: Option<&str>) -> Result<()> {
        let argument = || only_argument(directive);
        let is_on = || match argument()? {
            word if word.text.eq_ignore_ascii_case("on") => Ok(true),
            word if word.text.eq_ignore_ascii_case("off") => Ok(false),
            word => Err(word.unexpected("`on` or `off`")),
        };
        let unless_off = || argument().map(|word| Some(word.clone()).filter(|it| it.text != "off"));
        match directive.name.text.as_str() {
            "limit_req_dry_run" => self.requests.is_dry_run = is_on()?,
            "limit_conn_dry_run" => self.connections.is_dry_run = is_on()?,
            "limit_req_status" => self.requests.status = Some(status(argument()?)?),
            "limit_conn_status" => self.connections.status = Some(status(argument()?)?),
            "real_ip_header" => self.real_ip.header = Some(argument()?.clone()),
            "real_ip_recursive" => self.real_ip.is_recursive = is_on()?,
            "root" => {
                let word = argument()?;
                let folder = ComplexValue::of_part(word, word.text.trim_end_matches('/'));
                self.root = Some(Root::Folder(folder));
            }
            "alias" => {
                let (target, prefix) = (ComplexValue::new(argument()?), prefix.map(str::to_owned));
                self.root = Some(Root::Alias { target, prefix });
            }
            "autoindex" => self.lists_directories = is_on()?,
            "recursive_error_pages" => self.has_recursive_error_pages = is_on()?,
            "internal" => self.is_internal = true,
            "merge_slashes" => self.keeps_slashes = !is_on()?,
            "satisfy" => self.satisfies_any = literal(argument()?)? == "any",
            "auth_basic" => self.auth_basic = unless_off()?,
            "auth_request" => self.auth_request = unless_off()?,
            "fastcgi_split_path_info" => {
                self.split_path_info = Some(expression(argument()?, &argument()?.text, false)?);
            }
            name if name.ends_with("_intercept_errors") => {
                self.intercepts_errors = is_on()?.then(|| directive.name.clone());
            }
            name if runs_program(name) => self.program = Some(directive.name.clone()),
            _ => {}
        }
        Ok(())
    }
}

fn runs_program(name: &str) -> bool {
    ["rewrite_by_lua", "server_rewrite_by_lua", "access_by_lua", "js_access"]
        .iter()
        .any(|start| name.starts_with(start))
}

fn replace<T>(inherited: &mut Rc<Vec<T>>, own: Vec<T>) {
    if !own.is_empty() {
        *inherited = Rc::new(own);
    }
}

fn read_limits<'a>(
    directives: impl Iterator<Item = &'a Directive>,
    kind: LimitKind,
    zones: &[Zone],
) -> Result<Vec<LimitDirective>> {
    let mut limits: Vec<LimitDirective> = Vec::new();
    for directive in directives {
        let limit = LimitDirective::read(directive, kind, zones)?;
        if limits.iter().any(|earlier| earlier.zone == limit.zone) {
            let message = format!("this block uses the zone `{}` twice", zones[limit.zone].name);
            return Err(directive.name.place.error(message).help("nginx refuses that: remove one"));
        }
        limits.push(limit);
    }
    Ok(limits)
}

fn only_argument(directive: &Directive) -> Result<&Word> {
    match &directive.arguments[..] {
        [only] => Ok(only),
        _ => Err(directive.malformed(&format!("{} VALUE;", directive.name.text))),
    }
}

fn status(word: &Word) -> Result<u16> {
    let status = word.text.parse().ok().filter(|status| (300..600).contains(status));
    status.ok_or_else(|| word.unexpected("a status such as 429"))
}

impl ErrorPage {
    fn read(directive: &Directive) -> Result<Self> {
        let Some((target, codes @ [_, ..])) = directive.arguments.split_last() else {
            return Err(directive.malformed("error_page 404 /404.html;"));
        };
        let (first, rest) = (&codes[..1], codes[1..].iter());
        let statuses = first.iter().chain(rest.filter(|word| !word.text.starts_with('=')));
        Ok(Self {
            statuses: statuses.map(status).collect::<Result<_>>()?,
            changes_status: codes.iter().any(|word| word.text.starts_with('=')),
            target: ComplexValue::new(target),
            citation: directive.citation(),
        })
    }
}
