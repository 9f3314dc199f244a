//! Routes each server, and chooses among them by the port and the host in the log.

use itertools::Itertools;

use super::router::Router;
use super::state::{Branch, Register, Registers};
use crate::import::config::{LimitKind, Listen, Server, host_precedence};
use crate::import::labels::{Case, Predicate, Term};
use crate::import::syntax::Word;
use rlsim_base::error::{Error, Result};
use rlsim_base::label::HOST;

const NO_HOST: &str = "the log has no $host";
const NO_PORT: &str = "the log has no $scheme or $server_port";

/// A server with the limits and keys of its requests. `results` is empty if no limit can apply.
struct Routed<'a> {
    server: &'a Server,
    results: Registers,
}

impl Routed<'_> {
    fn is_limited(&self) -> bool {
        self.results != Registers::default()
    }

    fn listens(&self, test: impl Fn(&Listen) -> bool) -> bool {
        self.server.listens.iter().any(test)
    }

    /// The server's value in the label `server`, which is empty if it has no limits.
    fn name(&self) -> Term {
        Term::text(if self.is_limited() { &self.server.name } else { "" })
    }
}

impl<'a> Router<'a> {
    /// Finds the limits and keys of every request. `only` names the one server whose limits apply.
    pub fn route(&mut self, only: Option<&str>) -> Result<Registers> {
        let servers = &self.config.servers;
        let is_wanted = |server: &Server| only.is_none_or(|name| server.is_called(name));
        if let Some(name) = only.filter(|_| !servers.iter().any(is_wanted)) {
            let names = servers.iter().flat_map(|it| &it.names).map(|name| name.text.clone());
            let known = names.chain(servers.iter().map(|server| server.name.clone()));
            return Err(Error::new(format!("there is no server `{name}`")).suggest(name, known));
        }
        // If no server has a limit, Lua may be doing the limiting. All servers are then routed, so
        // that the Lua is found and refused.
        let has_limits = servers.iter().any(Server::has_limits);
        let (mut followed, assumed) = (Vec::new(), self.assumed.clone());
        for server in servers {
            let follows = is_wanted(server) && (server.has_limits() || !has_limits);
            let results = if follows { self.follow(server, only)? } else { Registers::default() };
            followed.push(Routed { server, results });
        }
        // The host that `follow` assumes for `only` must not choose another server.
        self.assumed = assumed;
        self.note_unlogged();
        let chosen = self.choose_server(&followed)?;
        let limited = followed.iter().filter(|it| it.is_limited());
        let mut branches = Vec::from_iter(limited.map(|Routed { server, results }| {
            let is_chosen = self.labels.is(&chosen, &server.name);
            Branch::new([is_chosen], results.clone()).citing(&server.citation())
        }));
        branches.push(Branch::otherwise(Registers::default()));
        branches.retain(|branch| branch.tests != [Predicate::Known(false)]);
        Ok(Registers::merge(&mut self.labels, None, &branches))
    }

    fn follow(&mut self, server: &'a Server, only: Option<&str>) -> Result<Registers> {
        self.server = server;
        if let Some(name) = only.filter(|&name| !self.log.has(HOST) && name != server.name) {
            self.assumed.entry(HOST.to_owned()).or_insert(name.to_ascii_lowercase());
        }
        self.address = self.client_address(&server.word)?;
        self.arrive(&server.word)?;
        self.capture_host(server)?;
        let results = self.resolve(self.request.clone())?;
        let is_met = |kind| !results.get(&Register::Limits(kind)).is_empty();
        Ok(if LimitKind::ALL.into_iter().any(is_met) { results } else { Registers::default() })
    }

    /// Sets the captures of the regular expression in `server_name` that matches the host.
    fn capture_host(&mut self, server: &Server) -> Result<()> {
        let host = self.host(server.names.first().unwrap_or(&server.word));
        let mut branches = Vec::new();
        for name in server.readable_names().sorted_by_key(host_precedence) {
            let test = self.labels.test(&host, [name.clone()]);
            let named = self.fork(|router| {
                name.expression().into_iter().for_each(|it| router.capture(&host, it));
                Ok(())
            })?;
            branches.push(Branch::new([test], named.state));
        }
        self.join(None, branches);
        Ok(())
    }

    /// The name of the server that a request reaches, which is empty if that server has no limits.
    fn choose_server(&mut self, all: &[Routed<'a>]) -> Result<Term> {
        let listens = all.iter().flat_map(|it| &it.server.listens);
        let word = &all[0].server.word;
        let label = ["server_port", "scheme"].into_iter().find(|it| self.knows(it));
        let key = |listen: &'a Listen| match label {
            Some("scheme") if listen.is_ssl => "https",
            Some("scheme") => "http",
            Some(_) => &listen.port,
            None => "",
        };
        // One `ssl` holds for every server on its socket.
        let sockets = listens.sorted_by_key(|it| !it.is_ssl).unique_by(|it| &it.socket);
        let groups = sockets.map(|it| (key(it), it.socket.as_str())).into_group_map();
        let mut rules = Vec::new();
        for (key, sockets) in groups.iter().sorted() {
            let value = label.filter(|_| groups.len() > 1).map(|it| self.logged(it, it, word));
            let test = value.map(|value| self.labels.is(&value, key));
            rules.push(Case::new(test, self.choose_on(sockets, all)?));
        }
        Ok(self.labels.choose("server", rules))
    }

    fn knows(&self, label: &str) -> bool {
        self.log.has(label) || self.assumed.contains_key(label)
    }

    /// Like [`Router::choose_server`], for a request that came to one of `sockets`.
    fn choose_on(&mut self, sockets: &[&str], all: &[Routed<'a>]) -> Result<Term> {
        let is_asked = |listen: &Listen| sockets.contains(&listen.socket.as_str());
        let listening = Vec::from_iter(all.iter().filter(|it| it.listens(is_asked)));
        let limited = Vec::from_iter(listening.iter().copied().filter(|it| it.is_limited()));
        let needs_host = limited.len() > 1 && !self.log.is_certain;
        match limited[..] {
            [] => return Ok(Term::default()),
            [only] if listening.len() == 1 => return Ok(only.name()),
            _ if self.knows(HOST) || needs_host => {}
            _ => {
                let only = one_of(&limited, NO_HOST)?;
                self.note_choice(only, NO_HOST);
                return Ok(only.name());
            }
        }
        let (mut claims, mut defaults) = (Vec::new(), Vec::new());
        for &socket in sockets {
            let on = all.iter().filter(|it| it.listens(|listen| listen.socket == socket));
            let is_default = |listen: &Listen| listen.socket == socket && listen.is_default;
            defaults.extend(on.clone().find_or_first(|it| it.listens(is_default)));
            let mut names = Vec::new();
            for routed in on {
                names.extend(routed.server.read_names()?.into_iter().map(|name| (name, routed)));
            }
            // On each socket, a name belongs to the first server that has it.
            claims.extend(names.into_iter().unique_by(|(name, _)| name.clone()));
        }
        let host = self.logged(HOST, HOST, &all[0].server.word);
        let mut rules = Vec::new();
        for name in claims.iter().map(|it| it.0.clone()).unique().sorted_by_key(host_precedence) {
            let owners = Vec::from_iter(claims.iter().filter(|it| it.0 == name).map(|it| it.1));
            let owner = one_of(&owners, NO_PORT)?;
            if owners.iter().any(|it| it.is_limited() != owner.is_limited()) {
                self.note_choice(owner, NO_PORT);
            }
            let test = self.labels.test(&host, [name]);
            rules.push(Case::new([test], owner.name()).citing(&owner.server.citation()));
        }
        // Few requests have a host that no server names, so an ambiguous default server is only
        // noted.
        let default = defaults.iter().copied().find(|it| it.is_limited()).unwrap_or(defaults[0]);
        let citation = default.server.citation();
        if defaults.iter().any(|it| it.is_limited() && it.results != default.results) {
            self.note(format!("requests for unknown hosts are assumed to go to {citation}"));
        }
        rules.push(Case::otherwise(default.name()).citing(&citation));
        Ok(self.labels.choose("server", rules))
    }

    /// If nginx writes no log at all, the log comes from elsewhere and may be complete.
    fn note_unlogged(&mut self) {
        if !self.unlogged.is_empty() && !self.config.access_log.is_empty() {
            self.note(format!(
                "nginx may reject more than is shown here, because its limits also count the \
                 requests that `access_log` leaves out of the log at {}",
                self.unlogged.iter().format(", ")
            ));
        }
    }

    fn note_choice(&mut self, chosen: &Routed<'_>, reason: &str) {
        let server = chosen.server.citation();
        self.note(format!(
            "{reason}, so requests are assumed to go to the server that has limits: {server}"
        ));
    }
}

/// Picks the candidate with limits, or the first if none has any. If several have different limits,
/// the error gives `reason` as the cause.
fn one_of<'f, 'a>(candidates: &[&'f Routed<'a>], reason: &str) -> Result<&'f Routed<'a>> {
    let limited = Vec::from_iter(
        candidates.iter().filter(|it| it.is_limited()).unique_by(|it| &it.server.name),
    );
    if limited.iter().map(|it| &it.results).all_equal() {
        return Ok(limited.first().map_or(candidates[0], |it| it));
    }
    let message = format!("several servers have limits, and {reason} to choose among them");
    let error = limited[1].server.word.place.error(message);
    let choices = limited.iter().take(20).map(|it| {
        let is_own =
            |name: &&Word| limited.iter().filter(|it| it.server.is_called(&name.text)).count() == 1;
        it.server.names.iter().find(is_own).map_or(&it.server.name, |name| &name.text)
    });
    Err(error
        .help(format!("choose one with --server NAME: {}", choices.format(", ")))
        .help("or add $host and $server_port to the log_format"))
}
