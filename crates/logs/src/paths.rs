//! Names for the paths that a report may list, in bounded memory.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::FixedState;
use hashbrown::HashTable;

use super::scan::{GROUP, TextSpan};
use rlsim_base::label::{Interner, Normalization, Symbol};

/// This many paths are named as soon as they appear.
const NAMED_AT_ONCE: usize = 40_000;
/// This many more are named once they prove busy. The threshold doubles after each `STEP` of them.
const NAMED_LATER: usize = 10_000;
const STEP: usize = 500;
const FIRST_THRESHOLD: u32 = 4;
const CANDIDATES: usize = 1 << 16;
/// Paths are compared and named by this many of their first bytes.
const MAX_LENGTH: usize = 200;

/// The paths that have a name, and counts for the candidates that may get one.
#[derive(Default)]
pub struct Paths {
    /// Paths are known by 64-bit fingerprints, which are ample for a report.
    named: HashTable<(u64, Symbol)>,
    /// A majority vote in each slot: the leading path among those that hash to it, and its lead.
    candidates: Vec<(u64, u32)>,
}

impl Paths {
    /// The symbol for each of `paths` in the report: its normal form, or `(other)`.
    pub fn symbols(
        &mut self,
        block: &[u8],
        paths: &[TextSpan],
        interner: &mut Interner,
    ) -> [Symbol; GROUP] {
        let (mut hashes, mut found) = ([0; GROUP], [Symbol::ABSENT; GROUP]);
        let start = |path: TextSpan| path.take(path.len().min(MAX_LENGTH));
        for (hash, &path) in hashes.iter_mut().zip(paths) {
            *hash = fingerprint(block, start(path));
        }
        for ((symbol, &path), hash) in found.iter_mut().zip(paths).zip(hashes) {
            *symbol = match self.named.find(hash, |&(known, _)| known == hash) {
                Some(&(_, symbol)) => symbol,
                None => self.consider(&block[start(path)], hash, interner),
            };
        }
        found
    }

    #[inline(never)]
    fn consider(&mut self, path: &[u8], hash: u64, interner: &mut Interner) -> Symbol {
        if let Some(later) = self.named.len().checked_sub(NAMED_AT_ONCE) {
            self.candidates.resize(CANDIDATES, (0, 0));
            let (leader, lead) = &mut self.candidates[hash as usize % CANDIDATES];
            if *lead == 0 {
                *leader = hash;
            }
            *lead = if *leader == hash { lead.saturating_add(1) } else { *lead - 1 };
            let is_busy = later < NAMED_LATER
                && *leader == hash
                && *lead >= FIRST_THRESHOLD << (later / STEP);
            if !is_busy && !path.is_empty() {
                return interner.intern(b"(other)");
            }
            *lead = 0;
        }
        let symbol = interner.intern(&Normalization::Path.apply(path));
        self.named.insert_unique(hash, (hash, symbol), |&(hash, _)| hash);
        symbol
    }
}

/// Hashes 32 bytes at a time and masks those past the end, to avoid branching on the length.
#[inline]
fn fingerprint(block: &[u8], path: TextSpan) -> u64 {
    const KEEP: [[u8; 32]; 2] = [[0xff; 32], [0; 32]];
    let half = |bytes: &[u8], at: usize| {
        u128::from_le_bytes(*bytes[at..].first_chunk().expect("a block is padded"))
    };
    let mut hasher = FixedState::with_seed(path.len() as u64).build_hasher();
    for at in (path.start()..path.end().max(path.start() + 1)).step_by(32) {
        let keep = &KEEP.as_flattened()[32 - (path.end() - at).min(32)..];
        hasher.write_u128(half(block, at) & half(keep, 0));
        hasher.write_u128(half(block, at + 16) & half(keep, 16));
    }
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::super::scan::padded;
    use super::*;

    #[test]
    fn endless_paths_stay_bounded_and_a_late_busy_one_is_named() {
        let (mut paths, mut interner) = (Paths::default(), Interner::default());
        let mut name = |path: &str| {
            let symbol = paths.symbols(
                &padded(path.as_bytes()),
                &[TextSpan::new(0, path.len())],
                &mut interner,
            )[0];
            interner.text(symbol).into_owned()
        };
        let mut named = 0;
        for index in 0..120_000 {
            let path = format!("/a/path/that/is/long/enough/item/{index}");
            assert_eq!(name(&path), if index < NAMED_AT_ONCE { &path } else { "(other)" });
            named += u32::from(index >= 100_000 && index % 100 == 0 && name("/login") == "/login");
        }
        assert!(interner.count() as usize <= NAMED_AT_ONCE + 2);
        assert!(named >= 190, "{named} of 200");
    }
}
