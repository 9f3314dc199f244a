//! Finding a file that is given twice, under any name and in any compression.

use std::hash::BuildHasher;
use std::io;
use std::path::Path;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::input::{self, BLOCK_SIZE, BlockReader, ReadCounts, is_standard_input};
use crate::text::scan;
use rlsim_base::error::{Error, Result};

/// The files that have been read, by the digest of their requests' times and clients.
#[derive(Default)]
pub struct DuplicateCheck<'a>(HashMap<u64, Vec<SeenFile<'a>>>);

struct SeenFile<'a> {
    path: &'a Path,
    text: Option<u64>,
}

impl<'a> DuplicateCheck<'a> {
    /// Refuses `path` if it repeats an earlier file. Only files whose `requests` have the same
    /// digest are read again, to compare their lines. For a pipe, the digest alone decides.
    pub fn check(&mut self, path: &'a Path, requests: u64) -> Result<()> {
        let (alike, mut new) = (self.0.entry(requests).or_default(), SeenFile { path, text: None });
        for old in alike.iter_mut() {
            if old.text()?.zip(new.text()?).is_none_or(|(old, new)| old == new) {
                let [first, second] = [old.path, path].map(input::name);
                let cause = match first == second {
                    true => format!("{first} is given twice"),
                    false => format!("{first} and {second} are the same log, given twice"),
                };
                return Err(
                    Error::new(cause).help("give it once, or each request is counted twice")
                );
            }
        }
        alike.push(new);
        Ok(())
    }
}

impl SeenFile<'_> {
    /// The digest of its lines, unless it can be read only once.
    fn text(&mut self) -> Result<Option<u64>> {
        if self.text.is_none() && !is_standard_input(self.path) && self.path.is_file() {
            let failed = |cause| input::read_error(self.path, cause);
            self.text = Some(digest_lines(self.path).map_err(failed)?);
        }
        Ok(self.text)
    }
}

fn digest_lines(path: &Path) -> io::Result<u64> {
    let (counters, mut digest) = (ReadCounts::default(), 0);
    let (mut input, mut block) = BlockReader::start(input::open(path, &counters)?)?;
    loop {
        digest = scan::lines(block.text())
            .fold(digest, |digest, line| FixedState::with_seed(digest).hash_one(line));
        if block.is_last {
            return Ok(digest);
        }
        input.read(&mut block, BLOCK_SIZE)?;
    }
}
