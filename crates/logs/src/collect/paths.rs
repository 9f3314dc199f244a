//! Names for the paths that a report may list, in bounded memory.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use crate::parse::parsed::TextColumn;
use crate::text::scan::TextSpan;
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
    named: Vec<(u64, Symbol)>,
    /// The positions in `named`. A small table keeps more of itself in the cache.
    index: HashTable<u16>,
    /// A majority vote in each slot: the leading path among those that hash to it, and its lead.
    candidates: Vec<(u64, u32)>,
    /// The symbol for all paths without a name.
    other: Option<Symbol>,
}

impl Paths {
    /// Fills `symbols` with the symbol for each of `paths`: its normal form, or `(other)`.
    pub fn name_all(
        &mut self,
        block: &[u8],
        paths: &TextColumn,
        interner: &mut Interner,
        symbols: &mut Vec<Symbol>,
    ) {
        // Separate loops for the two tables let their cache misses overlap.
        let hashes = &paths.fingerprints;
        let likely = |&hash| self.index.find(hash, |_| true).copied().unwrap_or_default();
        let positions = Vec::from_iter(hashes.iter().map(likely));
        let entry = |at| self.named.get(usize::from(at)).copied();
        let entries = Vec::from_iter(positions.into_iter().map(|at| entry(at).unwrap_or_default()));
        symbols.clear();
        symbols.extend(entries.into_iter().zip(hashes).zip(&paths.spans).map(
            |(((known, symbol), &hash), &path)| match known == hash {
                true => symbol,
                false => self.name(&block[shortened(path)], hash, interner),
            },
        ));
    }

    #[inline(never)]
    fn name(&mut self, path: &[u8], hash: u64, interner: &mut Interner) -> Symbol {
        if let Some(&at) = self.index.find(hash, |&at| self.named[usize::from(at)].0 == hash) {
            return self.named[usize::from(at)].1;
        }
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
                return *self.other.get_or_insert_with(|| interner.intern(b"(other)"));
            }
            *lead = 0;
        }
        let symbol = interner.intern(&Normalization::Path.apply(path));
        self.index
            .insert_unique(hash, self.named.len() as u16, |&at| self.named[usize::from(at)].0);
        self.named.push((hash, symbol));
        symbol
    }
}

fn shortened(path: TextSpan) -> TextSpan {
    path.take(path.len().min(MAX_LENGTH))
}

/// Hashes 32 bytes at a time and masks those past the end, to avoid branching on the length.
pub fn fingerprint(block: &[u8], path: TextSpan) -> u64 {
    const KEEP: [[u8; 32]; 2] = [[0xff; 32], [0; 32]];
    let (mut rest, mut hasher) = (shortened(path), FixedState::default().build_hasher());
    loop {
        let length = rest.len().min(32);
        let (window, _) = block[rest.start()..rest.start() + 32].as_chunks();
        let (keep, _) = KEEP.as_flattened()[32 - length..][..32].as_chunks();
        for (&bytes, &keep) in window.iter().zip(keep) {
            hasher.write_u128(u128::from_le_bytes(bytes) & u128::from_le_bytes(keep));
        }
        if rest.len() <= 32 {
            return hasher.finish();
        }
        rest = rest.skip(32);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::scan::padded;

    #[test]
    fn endless_paths_stay_bounded_and_a_late_busy_one_is_named() {
        let (mut paths, mut interner) = (Paths::default(), Interner::default());
        let mut name = |path: &str| {
            let (block, span) = (padded(path.as_bytes()), TextSpan::new(0, path.len()));
            let fingerprints = vec![fingerprint(&block, span)];
            let column = TextColumn { spans: vec![span], fingerprints, keys: Vec::new() };
            let mut symbols = Vec::new();
            paths.name_all(&block, &column, &mut interner, &mut symbols);
            interner.text(symbols[0]).into_owned()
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
