//! How one setup treats each client, compared with a baseline.

use std::cmp::Reverse;

use hashbrown::HashMap;

/// A client that had at least one attempt rejected.
#[derive(Clone, Debug)]
pub struct LimitedClient {
    /// Its name, which is the same in every setup.
    pub name: String,
    pub is_bot: bool,
    pub requests: u64,
    /// Its attempts that a layer rejected.
    pub rejected: u64,
}

/// A client whose rejections differ from those in the baseline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClientChange {
    pub client: String,
    pub is_bot: bool,
    pub requests: u64,
    /// Its rejected attempts in the baseline.
    pub rejected_before: u64,
    /// Its rejected attempts in this setup.
    pub rejected: u64,
}

impl ClientChange {
    /// Whether it had a rejection only in this setup.
    pub fn is_newly_limited(&self) -> bool {
        self.rejected_before == 0
    }

    /// Whether it had a rejection only in the baseline.
    pub fn is_no_longer_limited(&self) -> bool {
        self.rejected == 0
    }
}

/// Every client whose rejections differ from the baseline's, from the largest difference.
#[derive(Clone, Debug, Default)]
pub struct Changes(pub Vec<ClientChange>);

impl Changes {
    /// Compares the limited clients of a setup with those that the baseline had `before`.
    pub fn between(before: &[LimitedClient], after: &[LimitedClient]) -> Self {
        let mut by_name: HashMap<&str, ClientChange> = HashMap::new();
        let unchanged = |it: &LimitedClient| ClientChange {
            client: it.name.clone(),
            is_bot: it.is_bot,
            requests: it.requests,
            ..ClientChange::default()
        };
        for client in after {
            by_name.entry(&client.name).or_insert_with(|| unchanged(client)).rejected +=
                client.rejected;
        }
        for client in before {
            let change = by_name.entry(&client.name).or_insert_with(|| unchanged(client));
            change.rejected_before += client.rejected;
        }
        let mut changes =
            Vec::from_iter(by_name.into_values().filter(|it| it.rejected != it.rejected_before));
        let size = |it: &ClientChange| Reverse(it.rejected.abs_diff(it.rejected_before));
        changes.sort_unstable_by(|a, b| (size(a), &a.client).cmp(&(size(b), &b.client)));
        Self(changes)
    }

    /// How many of the clients are `chosen`.
    pub fn count(&self, chosen: impl Fn(&ClientChange) -> bool) -> u64 {
        self.0.iter().filter(|change| chosen(change)).count() as u64
    }
}
