//! A class of traffic, ready to run.

use std::sync::Arc;

use itertools::Itertools;

use super::pattern::{Extent, Pattern};
use super::{AmountSource, Copies, LabelSource};
use rlsim_base::error::Result;
use rlsim_base::label::{Amount, Derivation, Symbol, SymbolTable};
use rlsim_base::random::RandomCount;
use rlsim_base::units::Nanos;
use rlsim_logs::{Log, Resolution};

/// Requests that share a pattern or a log, and a set of clients.
#[derive(Clone, Debug)]
pub struct Class {
    /// Its name in the scenario, from which its random streams derive.
    pub name: String,
    pub origin: Origin,
    pub extent: Extent,
    /// The number of its first client among those of all classes.
    pub first_client: u32,
    /// The Zipf exponent with which clients are drawn.
    pub skew: f64,
    /// What each request charges. Without it, that is the logged cost, or 1.
    pub cost: Option<RandomCount<0>>,
    /// Whether all its clients are bots.
    pub bot: bool,
    /// The name and source of each label that the setup uses.
    pub labels: Vec<(String, LabelSource)>,
    /// What then fills the cells of derived labels, in order.
    pub derivations: Arc<[Derivation]>,
    /// The name and source of each amount that the setup uses.
    pub amounts: Vec<(String, AmountSource)>,
}

/// What makes a class's arrivals.
#[derive(Clone, Debug)]
pub enum Origin {
    Pattern(Arc<dyn Pattern>),
    Log(Replay),
}

choice! {
    /// How the requests that share a coarse stamp are placed in time.
    pub enum Spacing {
        /// At random instants of the stamp's second or minute.
        Spread = "spread",
        /// All on the stamp itself.
        Bunched = "exact",
    }
}

/// How a log is played.
#[derive(Clone, Debug)]
pub struct Replay {
    pub log: Arc<Log>,
    /// The instant of the run at which the log's time zero falls.
    pub offset: Nanos,
    /// How many times faster than recorded.
    pub speed: f64,
    /// How the requests of one stamp are spaced. `None` means that the setup runs both ways.
    pub spacing: Option<Spacing>,
    /// Whether each of the log's clients is a bot.
    pub bots: Arc<[bool]>,
    /// How often the log is played. The clients of each copy are numbered after those of the last.
    pub copies: Copies,
}

impl Replay {
    /// The instant of the run for a time in the log.
    #[inline]
    pub fn instant(&self, logged: Nanos) -> Nanos {
        self.offset + if self.speed == 1.0 { logged } else { logged.scaled(self.speed.recip()) }
    }

    /// An instant after its last request.
    pub fn end(&self) -> Nanos {
        let is_bunched = self.spacing == Some(Spacing::Bunched);
        let last = if is_bunched { self.log.last } else { self.log.last_spread };
        self.instant(last + self.copies.max_shift) + Nanos(1)
    }

    /// The name of `client`, who may be in any copy. It is absent if the log names nobody.
    pub fn client(&self, client: u32) -> Symbol {
        let clients = self.log.clients.len() as u32;
        match self.log.clients[(client % clients) as usize] {
            Symbol::ABSENT => Symbol::ABSENT,
            Symbol(name) => Symbol(name + client / clients * self.copies.stride),
        }
    }
}

impl Class {
    pub fn replay(&self) -> Option<&Replay> {
        match &self.origin {
            Origin::Log(replay) => Some(replay),
            Origin::Pattern(_) => None,
        }
    }

    /// What the user should know about how its log is read and played.
    pub fn notes(&self) -> Vec<String> {
        let Some(Replay { log, spacing, .. }) = self.replay() else { return Vec::new() };
        let mut notes = log.notes.clone();
        if spacing.is_none() {
            let units = log.resolutions().filter_map(|resolution| match resolution {
                Resolution::Fine => None,
                Resolution::Second => Some("seconds"),
                Resolution::Minute => Some("minutes"),
            });
            let is_mixed = log.resolutions().contains(&Resolution::Fine);
            notes.push(format!(
                "{} stamped in whole {}, which hides how requests were spaced, so each setup runs \
                 twice: with them spread at random, and bunched on their stamp; `--set \
                 traffic.{}.stamps=spread` or `=exact` runs only one way",
                if is_mixed { "part of the log is" } else { "the log is" },
                units.format(" or "),
                self.name
            ));
        }
        notes
    }

    /// How often its log is played. Synthetic traffic is played once.
    pub fn copies(&self) -> u32 {
        self.replay().map_or(1, |replay| replay.copies.count)
    }

    /// About what its requests carry of `amount`, on average.
    pub fn mean_amount(&self, amount: Amount) -> f64 {
        match self.amounts[amount.index()].1 {
            AmountSource::Drawn(count) => count.mean(),
            AmountSource::Logged(column) => {
                self.replay().map_or(0.0, |it| it.log.mean_amounts[column - it.log.columns.len()])
            }
            AmountSource::Label { mean, .. } => mean,
        }
    }

    /// How many cells the row of each of its requests has: the labels, and then the amounts.
    pub fn row_width(&self) -> usize {
        self.labels.len() + self.amounts.len()
    }

    /// Gives `each` the client and the labels of every request in its log, after `derivations`.
    /// Labels that are drawn at random have an arbitrary value.
    pub fn for_each_logged_row(
        &self,
        derivations: &[&Derivation],
        each: &mut dyn FnMut(u32, &[Symbol]) -> Result<()>,
    ) -> Result<()> {
        let Some(Replay { log, .. }) = self.replay() else { return Ok(()) };
        let (mut cursor, mut rows, width) = (log.cursor(None), Vec::new(), self.labels.len());
        while cursor.turn_page().map(|()| cursor.page(0).next().is_some())? {
            rows.clear();
            for record in cursor.page(0) {
                rows.extend(self.labels.iter().map(|(_, source)| match source {
                    LabelSource::Constant(value) => *value,
                    LabelSource::Logged(column) => record.labels[*column],
                    LabelSource::Drawn(_, pools) => {
                        pools[0].0.symbol(record.client.min(pools[0].0.count() - 1))
                    }
                }));
            }
            derivations.iter().for_each(|derivation| derivation.apply(&mut rows, width));
            for (index, record) in cursor.page(0).enumerate() {
                each(record.client, &rows[index * width..][..width])?;
            }
        }
        Ok(())
    }

    pub fn pattern(&self) -> Option<&dyn Pattern> {
        match &self.origin {
            Origin::Pattern(pattern) => Some(&**pattern),
            Origin::Log(_) => None,
        }
    }

    /// Whether any of its requests can cost something other than 1.
    pub fn has_costs(&self) -> bool {
        match self.cost {
            Some(cost) => cost.constant() != Some(1),
            None => self.replay().is_some_and(|replay| replay.log.has_costs),
        }
    }

    /// Whether its later requests wait for its earlier ones.
    pub fn is_closed_loop(&self) -> bool {
        self.pattern().is_some_and(|pattern| pattern.closed_loop().is_some())
    }

    /// About how many requests it makes.
    pub fn expected(&self) -> f64 {
        match &self.origin {
            Origin::Pattern(pattern) => pattern.expected(self.extent),
            Origin::Log(replay) => replay.log.requests as f64 * f64::from(replay.copies.count),
        }
    }

    /// Whether `client` really is a bot. Only reports and the client's own behaviour use this.
    #[inline]
    pub fn is_bot(&self, client: u32) -> bool {
        self.bot
            || self.replay().is_some_and(|replay| replay.bots[client as usize % replay.bots.len()])
    }

    pub fn client_name(&self, client: u32, symbols: &SymbolTable) -> String {
        match self.replay().map(|replay| replay.client(client)) {
            None | Some(Symbol::ABSENT) => format!("{}-{}", self.name, client + 1),
            Some(symbol) => symbols.text(symbol).into_owned(),
        }
    }
}
