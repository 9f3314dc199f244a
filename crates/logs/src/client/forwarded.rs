//! The client's address, from the peer's and from the list that proxies have forwarded.

use ipnet::IpNet;

use crate::text::address::{is_internal, is_private, parse_address};
use crate::text::component;
use crate::text::scan::TextSpan;
use rlsim_base::error::{Error, Result};

/// A log of no more requests than this is too short to tell a balancer from a busy client.
const MAX_UNCHECKED: u64 = 100;

/// Reads the forwarded addresses of one block.
#[derive(Clone, Debug, Default)]
pub struct Forwarding {
    proxies: Vec<IpNet>,
    /// The last peer that was found to be a proxy, as the next is likely to be the same.
    last_proxy: Vec<u8>,
    /// How many requests came with a forwarded address that differs from the peer's, and had it
    /// believed or ignored.
    pub believed: u64,
    pub ignored: u64,
    /// Each client that was taken from a list, and the entry before it, if there was one.
    chosen: Vec<(TextSpan, TextSpan)>,
}

/// The counts of [`Forwarding`] over all the files of a log.
#[derive(Debug, Default)]
pub struct ForwardedTotals {
    pub believed: u64,
    pub ignored: u64,
    majority: Majority,
}

/// The address that most lists end in, by Boyer and Moore's vote.
#[derive(Debug, Default)]
struct Majority {
    address: Vec<u8>,
    /// The votes for `address`, minus the votes for all others.
    lead: u64,
    /// The first entry that was seen before `address`, and whether a different one has been seen.
    before: Vec<u8>,
    varies: bool,
}

impl Forwarding {
    /// `proxies` are trusted, and so are all private addresses.
    pub fn new(proxies: &[IpNet]) -> Self {
        Self { proxies: proxies.into(), ..Self::default() }
    }

    /// Starts a new block.
    pub fn clear(&mut self) {
        (self.believed, self.ignored) = (0, 0);
        self.chosen.clear();
    }

    /// Whether `peer` is a proxy of the site's own. Anyone can send a forwarded address, so only
    /// such a proxy is believed.
    pub fn is_proxy(&mut self, peer: &[u8]) -> bool {
        if peer == self.last_proxy {
            return true;
        }
        let is_proxy = is_private(peer)
            || peer.starts_with(b"unix")
            || !self.proxies.is_empty() && parse_address(peer).is_some_and(|it| self.trusts(it));
        if is_proxy {
            peer.clone_into(&mut self.last_proxy);
        }
        is_proxy
    }

    fn trusts(&self, address: std::net::IpAddr) -> bool {
        is_internal(address) || self.proxies.iter().any(|range| range.contains(&address))
    }

    /// The client in `list`, and the entry before it. Each proxy appends the address of its peer,
    /// so the client is the last address that is not a proxy. The client may have forged the rest.
    pub fn choose(&self, block: &[u8], list: TextSpan) -> (TextSpan, TextSpan) {
        let mut entries = component::entries_from_last(block, list);
        let mut first = TextSpan::ABSENT;
        while let Some(entry) = entries.next() {
            match parse_address(&block[entry]) {
                Some(address) if self.trusts(address) => first = entry,
                Some(_) => return (entry, entries.next().unwrap_or_default()),
                // Addresses may have been hashed.
                None if first.is_empty() => first = entry,
                None => {}
            }
        }
        (first, TextSpan::ABSENT)
    }

    /// The client in `list`. Unlike [`Self::choose`], this records the choice, once for a request.
    pub fn client_in(&mut self, block: &[u8], list: TextSpan) -> TextSpan {
        let (client, before) = self.choose(block, list);
        if !before.is_empty() {
            self.chosen.push((client, before));
        }
        client
    }
}

impl ForwardedTotals {
    /// Adds what `forwarding` has found in `block`.
    pub fn add(&mut self, block: &[u8], forwarding: &Forwarding) {
        self.believed += forwarding.believed;
        self.ignored += forwarding.ignored;
        let majority = &mut self.majority;
        for &(client, before) in &forwarding.chosen {
            if majority.lead == 0 {
                block[client].clone_into(&mut majority.address);
                block[before].clone_into(&mut majority.before);
                (majority.lead, majority.varies) = (1, false);
            } else if majority.address == block[client] {
                majority.lead += 1;
                majority.varies |= majority.before != block[before];
            } else {
                majority.lead -= 1;
            }
        }
    }

    /// Refuses a log of this many `requests` if a load balancer seems to have appended its public
    /// address to the lists.
    pub fn check(&self, requests: u64, proxies: &[IpNet]) -> Result<()> {
        let Majority { address, lead, varies, .. } = &self.majority;
        // Trusting only private ranges is how a user says that no proxy is public.
        let is_settled = !proxies.is_empty()
            && proxies.iter().all(|it| is_internal(it.network()) && is_internal(it.broadcast()));
        // An address with 90% of the votes has a lead of 80%.
        if requests <= MAX_UNCHECKED || lead * 10 < requests * 8 || !varies || is_settled {
            return Ok(());
        }
        let address = String::from_utf8_lossy(address);
        Err(Error::new(format!(
            "nearly all X-Forwarded-For lists end in {address}, after varying addresses, so \
             {address} is either your load balancer or one client that sends false addresses"
        ))
        .help(format!(
            "if it is your load balancer, add `--trusted-proxy {address}`, or `trusted_proxies` in a scenario"
        ))
        .help("if it is a client, trust only private proxies, as in `--trusted-proxy 10.0.0.0/8`"))
    }
}
