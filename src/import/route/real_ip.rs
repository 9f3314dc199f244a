//! The client's address, as the realip module restores it.

use ipnet::IpNet;

use super::router::Router;
use crate::import::labels::{Case, Expression, Matcher, Term};
use crate::import::syntax::Word;
use rlsim_base::error::Result;
use rlsim_base::label::IP;

/// How many addresses are read from the end of a header with `real_ip_recursive on`.
const MAX_HOPS: usize = 6;
/// The label for `$remote_addr` in a log whose `ip` may be taken from X-Forwarded-For.
pub const PEER: &str = "peer";

impl Router<'_> {
    /// The address that the log gives for the connection.
    pub(super) fn peer(&mut self, word: &Word) -> Term {
        if self.log.survey.peer.is_some() {
            return self.labels.input(PEER, false);
        }
        match self.log.may_have(IP) && !self.assumed.contains_key("remote_addr") {
            true => self.labels.input(IP, false),
            false => self.logged(IP, "remote_addr", word),
        }
    }

    /// The client's address in the current server. If the log lacks the realip header, its
    /// `$remote_addr` is used as it is, because nginx logs the address after realip.
    pub(super) fn client_address(&mut self, word: &Word) -> Result<Term> {
        let (peer, settings) = (self.peer(word), &self.server.block.settings.real_ip);
        let header = settings.header.as_ref().map_or("X-Real-IP", |it| &it.text);
        let name = format!("http_{}", header.to_ascii_lowercase().replace('-', "_"));
        let field = self.log.find(&name).or(self.log.find(header)).map(str::to_owned);
        let Some(field) = field.filter(|_| !settings.proxies.is_empty()) else { return Ok(peer) };
        let (header, proxies) = (self.labels.input(&field, true), settings.ranges()?);
        let (mut rules, mut current) = (Vec::new(), peer);
        for hop in 0..if settings.is_recursive { MAX_HOPS } else { 1 } {
            let next = self.forwarded(&header, hop)?;
            let is_trusted =
                self.labels.test(&current, proxies.iter().copied().map(Matcher::Range));
            let any = ["0.0.0.0/0", "::/0"].into_iter().flat_map(str::parse::<IpNet>);
            let is_address = self.labels.test(&next, any.map(Matcher::Range));
            for test in [is_trusted, is_address] {
                rules.push(Case::new([self.labels.not(test)], current.clone()));
            }
            current = next;
        }
        rules.push(Case::otherwise(current));
        let first = &settings.proxies[0];
        let comment = format!("{}:{}: set_real_ip_from", first.place.source().name, first.line);
        let address = self.labels.choose_citing("real_ip", Some(&comment.into()), rules);
        Ok(self.labels.never_empty(address))
    }

    /// The address in `header` that is `hop` places from the end, without its port.
    fn forwarded(&mut self, header: &Term, hop: usize) -> Result<Term> {
        let mut rules = Vec::new();
        for form in [r"([\d.]+):\d+", r"\[([^\]]+)\]:\d+", "([^ ,]+)"] {
            let source = format!("(?:^|[ ,]){form}(?:[ ,]+[^ ,]+){{{hop}}}[ ,]*$");
            let expression = Expression::new(&source, false)?;
            let value = self.labels.group(header, &expression, 1);
            rules.push(Case::new([self.labels.matches(header, &expression)], value));
        }
        Ok(self.labels.choose("forwarded", rules))
    }
}
