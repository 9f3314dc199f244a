//! Which field plays each role: the one with the best name, among those whose values suit the role.

use itertools::Itertools;

use super::FieldSample;
use super::shapes::{self, TimeForm};
use crate::names::{self, Candidate, LOGGED_AT, Role, has_word};
use crate::text::address::{is_private, parse_address};
use crate::text::component::{Component, FieldPart};
use crate::text::number::Numbers;

/// Fields that a shipper adds about itself, each with a field that shows that one did.
#[rustfmt::skip]
const SHIPPERS: [(&str, &str); 10] = [
    ("@timestamp", "@timestamp"), ("time", "stream"), ("time", "kubernetes.pod_name"),
    ("timestamp", "source_type"), ("timestamp", "insertId"), ("host", "@version"),
    ("host", "source_type"), ("host", "kubernetes.pod_name"), ("Host", "Service"),
    ("agent", "ecs.version"),
];
/// Times that are taken only if there is no other, not even a shipper's.
const LAST_TIMES: [&str; 3] = ["created_at", "date", LOGGED_AT];
/// Words in the names of addresses that are not a client's.
const SERVERS: &str = "upstream server target backend origin dest destination dst local host \
                       hostname node pod instance proxy gateway lb s authority version referer";

impl FieldSample {
    pub(super) fn assign_roles(&mut self) {
        // A program's own messages may far outnumber its requests, and must not sway the choice.
        let signs = [Role::Method, Role::Path, Role::Status, Role::Ip];
        let sign =
            signs.into_iter().find_map(|role| self.best(role).filter(|&it| self.fits(role, it)));
        if let Some(sign) = sign {
            self.rows.retain(|row| !row[sign.cell].is_empty());
        }
        let roles =
            names::LABELS.iter().map(|&(_, role)| role).chain([Role::Forwarded, Role::Query]);
        self.roles = roles.filter_map(|role| Some((role, self.best(role)?))).collect();
        self.assign_time();
        self.assign_unnamed_address();
    }

    fn best(&self, role: Role) -> Option<FieldPart> {
        let mut candidates = names::candidates(&self.names, role);
        candidates.retain(|it| !self.is_shippers(role, it.part));
        let fitting = candidates.iter().map(|it| it.part).filter(|&part| self.fits(role, part));
        // Any client can send a header, so one that few lines have was not set by the site's proxy.
        let tenths = if role == Role::Forwarded { 9 } else { 5 };
        self.first_common(fitting.collect(), tenths).or_else(|| {
            let count = |it: &Candidate| self.values(it.part.cell).count();
            // An address may be hashed, but a forwarded one has to look like one to be believed.
            candidates.retain(|it| !it.is_vague && (role != Role::Forwarded || count(it) == 0));
            let has_parts = |it: &&Candidate| self.parts(it.part).next().is_some();
            candidates.iter().find(has_parts).or(candidates.first()).map(|it| it.part)
        })
    }

    /// The first of `parts` that appears in at least `tenths` tenths as many lines as the most
    /// common one.
    fn first_common(&self, parts: Vec<FieldPart>, tenths: usize) -> Option<FieldPart> {
        let count = |part: &FieldPart| self.values(part.cell).count();
        let most = parts.iter().map(count).max()?;
        parts.into_iter().find(|part| count(part) * 10 >= most * tenths)
    }

    /// Whether most values of `part` suit `role`.
    pub fn fits(&self, role: Role, part: FieldPart) -> bool {
        let fitting = self.parts(part).filter(|value| match role {
            Role::Ip | Role::Forwarded => parse_address(value).is_some(),
            Role::Method => shapes::is_method(value),
            Role::Path | Role::Target => value.starts_with(b"/"),
            Role::Status => shapes::is_status(value),
            Role::Time => TimeForm::of(value).is_some(),
            Role::User | Role::Agent | Role::Host | Role::Query => true,
        });
        fitting.count() * 2 > self.values(part.cell).count()
    }

    /// Whether `part` describes the shipper or the file, and not the request.
    fn is_shippers(&self, role: Role, part: FieldPart) -> bool {
        let name = &self.names[part.cell];
        let is_file = |name: &String| {
            let cell = names::position(&self.names, name).filter(|_| name == "path");
            cell.is_some_and(|cell| {
                self.values(cell).next().is_some() && self.values(cell).all(shapes::is_log_file)
            })
        };
        match role {
            Role::Path | Role::Target => is_file(name),
            Role::Host if name == "host" && self.names.iter().any(is_file) => true,
            _ => SHIPPERS
                .iter()
                .any(|(own, sign)| name == own && self.names.iter().any(|it| it == sign)),
        }
    }

    fn assign_time(&mut self) {
        let mut candidates = names::candidates(&self.names, Role::Time);
        let is_last = |part: FieldPart| {
            LAST_TIMES.iter().any(|last| names::loose(last) == names::loose(&self.names[part.cell]))
        };
        candidates.sort_by_key(|it| (is_last(it.part), self.is_shippers(Role::Time, it.part)));
        candidates.retain(|it| !it.is_vague || self.holds_dates(it.part.cell));
        let all = candidates.iter().map(|it| it.part);
        let fitting: Vec<_> = all.clone().filter(|&part| self.fits(Role::Time, part)).collect();
        let Some(first) = self.first_common(fitting.clone(), 5).or(all.clone().next()) else {
            return;
        };
        // A `date` goes with a time of day, and `created_at` may be that of an account.
        let dated = fitting.into_iter().find(|&part| {
            self.holds_dates(part.cell) && (!is_last(part) || self.names[part.cell] == LOGGED_AT)
        });
        let time = match dated.filter(|_| !self.holds_dates(first.cell)) {
            Some(dated) if self.counts_up(first.cell) => {
                self.rival_time = Some(dated.cell);
                first
            }
            // The first candidate is then a duration, or a time of day without a date.
            Some(dated) => dated,
            None => first,
        };
        self.roles.push((Role::Time, time));
    }

    /// Whether a field's numbers rise from line to line, as times do and durations do not.
    fn counts_up(&self, cell: usize) -> bool {
        let mut numbers = Numbers::new(b'.');
        let read = self.values(cell).filter_map(|value| numbers.read(value).ok());
        let steps: Vec<_> = read.map(|it| (it.whole, it.fraction)).tuple_windows().collect();
        let rises = steps.iter().filter(|(before, after)| before < after).count();
        rises > 9 * steps.iter().filter(|(before, after)| before > after).count()
    }

    /// Takes the client's address from a field of any name, if those with known names lack it.
    fn assign_unnamed_address(&mut self) {
        let has_values = |part: &FieldPart| self.values(part.cell).next().is_some();
        let peer = self.part(Role::Ip).filter(has_values);
        if self.part(Role::Forwarded).filter(has_values).is_some()
            || peer.is_some_and(|peer| !self.parts(peer).all(is_private))
        {
            return;
        }
        let part = |cell| FieldPart { cell, component: Component::Address };
        let mut cells: Vec<_> = (0..self.names.len()).collect();
        cells.retain(|&cell| {
            !self.roles.iter().any(|(role, it)| it.cell == cell && *role != Role::Host)
                && self.holds_addresses(cell)
                && !has_word(&self.names[cell], SERVERS)
                && (peer.is_none() || !self.parts(part(cell)).all(is_private))
        });
        if peer.is_some() || cells.iter().any(|&cell| self.varies(cell)) {
            cells.retain(|&cell| self.varies(cell));
        }
        let role = if peer.is_some() { Role::Forwarded } else { Role::Ip };
        match cells[..] {
            [cell] => self.roles.insert(0, (role, part(cell))),
            _ => self.unclear_addresses = cells,
        }
    }
}
