//! Many filters on one label, tested in one pass over a value.

use fancy_regex::RegexSet;
use hashbrown::HashMap;
use ipnet::IpNet;
use itertools::Itertools;

use super::filter::address;
use super::{Filter, FilterKind, pcre, regex};
use crate::error::{Error, Result};
use crate::settings::Located;

/// Finds all the filters of a list that a value passes. Filters are known by their positions.
pub struct FilterSet<'a> {
    filters: Vec<&'a Located<Filter>>,
    /// Plain texts, and texts whose only `*` ends them, with the lengths that the latter have.
    texts: HashMap<&'a [u8], Vec<usize>>,
    prefixes: HashMap<&'a [u8], Vec<usize>>,
    prefix_lengths: Vec<usize>,
    /// Ranges of addresses, with the lengths that their prefixes have.
    ranges: HashMap<IpNet, Vec<usize>>,
    range_lengths: Vec<u8>,
    /// All other filters in one automaton, and the position of each.
    patterns: Option<(RegexSet, Vec<usize>)>,
}

impl<'a> FilterSet<'a> {
    pub fn new(filters: Vec<&'a Located<Filter>>) -> Result<Self> {
        let (mut texts, mut prefixes, mut ranges) =
            <(HashMap<_, _>, HashMap<_, _>, HashMap<_, _>)>::default();
        let (mut patterns, mut positions) = (Vec::new(), Vec::new());
        for (position, filter) in filters.iter().enumerate() {
            let text = filter.value.text();
            let list: &mut Vec<usize> = match (filter.kind(), text.split_once('*')) {
                (FilterKind::Range(range), _) => ranges.entry(*range).or_default(),
                (FilterKind::Glob(_), None) => texts.entry(text.as_bytes()).or_default(),
                (FilterKind::Glob(_), Some((prefix, ""))) => {
                    prefixes.entry(prefix.as_bytes()).or_default()
                }
                (FilterKind::Glob(_), Some(_)) => {
                    patterns
                        .push(format!(r"(?s)^{}\z", text.split('*').map(pcre::escape).join(".*")));
                    &mut positions
                }
                (FilterKind::Regex(regex), _) => {
                    patterns.push(regex.pattern());
                    &mut positions
                }
            };
            list.push(position);
        }
        let compile = |&first: &usize| {
            RegexSet::new_with_options(&patterns, &regex::options()).map_err(|_| {
                filters[first].span.error("the expressions on this label are too large together")
            })
        };
        let set = positions.first().map(compile).transpose()?;
        Ok(Self {
            prefix_lengths: prefixes
                .keys()
                .map(|it: &&[u8]| it.len())
                .sorted_unstable()
                .dedup()
                .collect(),
            range_lengths: ranges.keys().map(IpNet::prefix_len).sorted_unstable().dedup().collect(),
            patterns: set.map(|set| (set, positions)),
            filters,
            texts,
            prefixes,
            ranges,
        })
    }

    /// Fills `passed` with the filters that `value` passes. The same set comes in the same order.
    pub fn test(&self, value: &[u8], passed: &mut Vec<usize>) -> Result<()> {
        passed.clear();
        passed.extend(self.texts.get(value).into_iter().flatten());
        if value.is_empty() {
            return Ok(());
        }
        for start in self.prefix_lengths.iter().map_while(|&length| value.get(..length)) {
            passed.extend(self.prefixes.get(start).into_iter().flatten());
        }
        if !self.ranges.is_empty()
            && let Some(ip) = address(value)
        {
            let around = self.range_lengths.iter().filter_map(|&it| IpNet::new(ip, it).ok());
            passed.extend(around.filter_map(|range| self.ranges.get(&range.trunc())).flatten());
        }
        if let Some((set, positions)) = &self.patterns {
            let matches = set.matches(value).map_err(|cause| self.blame(value, &cause))?;
            passed.extend(matches.iter().map(|index| positions[index]));
        }
        Ok(())
    }

    /// The error of the filter that gave up on `value`.
    fn blame(&self, value: &[u8], cause: &fancy_regex::Error) -> Error {
        let failure = |it: &&Located<Filter>| Some(it.test(value).err()?.at(&it.span));
        self.filters.iter().find_map(failure).unwrap_or_else(|| Error::new(cause.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::SourceSpan;

    #[test]
    fn a_set_finds_what_its_filters_find_alone() {
        let texts =
            r"|*|/a|/a*|/a/*|*.php|/*/b*|é*é|~^/(?!a)|~*PHP$|~x*|10.0.0.0/8|10.1.0.0/16|::/0";
        let read =
            |text| Located { value: Filter::parse(text).unwrap(), span: SourceSpan::of("", "") };
        let filters: Vec<_> = texts.split('|').map(read).collect();
        let (set, mut passed) = (FilterSet::new(filters.iter().collect()).unwrap(), Vec::new());
        for value in
            "|/a|/a/b.php|/c/b\n|/b.php\n|éé|10.1.2.3|::ffff:10.2.0.1|2001:db8::1".split('|')
        {
            set.test(value.as_bytes(), &mut passed).unwrap();
            passed.sort_unstable();
            assert_eq!(
                passed,
                filters.iter().positions(|it| it.matches(value)).collect_vec(),
                "{value}"
            );
        }
    }
}
