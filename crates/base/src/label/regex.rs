//! Regular expressions as nginx has them: PCRE's syntax, matched on bytes.

use std::fmt;
use std::sync::Arc;

use fancy_regex::{BytesMode, RegexOptionsBuilder};

use super::pcre::{RegexToken, Syntax};
use crate::error::{Error, Result};

const MAX_BACKTRACKS: usize = 1_000_000;
/// `$` in a form that needs no backtracking. It takes a final line break into the match.
const GREEDY_END: &str = r"(?:\n?\z)";
const EXACT_END: &str = r"(?=\n?\z)";

/// A compiled expression, which may match anywhere in a value.
#[derive(Clone, Debug)]
pub struct Regex {
    source: String,
    ignores_case: bool,
    syntax: Syntax,
    compiled: Arc<fancy_regex::Regex>,
}

impl Regex {
    /// Compiles `source`. The error has no place.
    pub fn new(source: &str, ignores_case: bool) -> Result<Self> {
        let syntax = Syntax::parse(source).map_err(|cause| malformed(source, &cause))?;
        let compiled = compile(source, pattern(&syntax, ignores_case, GREEDY_END))?.into();
        Ok(Self { source: source.to_owned(), ignores_case, syntax, compiled })
    }

    /// The expression as it was written.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    pub fn ignores_case(&self) -> bool {
        self.ignores_case
    }

    /// Whether matching can reach the limit on work. Otherwise it takes linear time.
    pub fn backtracks(&self) -> bool {
        self.syntax.backtracks
    }

    /// The name of each group, from the first.
    pub fn groups(&self) -> impl Iterator<Item = Option<&str>> {
        self.syntax.groups()
    }

    /// Whether it is found in `value`. Reaching the limit on work is an error.
    pub fn is_match(&self, value: &[u8]) -> Result<bool> {
        self.compiled.is_match(value).map_err(|_| self.gave_up(value))
    }

    /// The whole match and then each group, if it is found in `value`. An unset group is empty.
    pub fn captures<'a>(&self, value: &'a [u8]) -> Result<Option<Vec<&'a [u8]>>> {
        let exact;
        let compiled = if value.ends_with(b"\n") {
            exact = compile(&self.source, pattern(&self.syntax, self.ignores_case, EXACT_END))?;
            &exact
        } else {
            &self.compiled
        };
        let captures = compiled.captures(value).map_err(|_| self.gave_up(value))?;
        Ok(captures.map(|captures| {
            let text = |group| captures.get(group).map_or(&[][..], |it| &value[it.range()]);
            (0..captures.len()).map(text).collect()
        }))
    }

    /// The expression for PCRE without capturing groups, or else the part that prevents that. It
    /// has no `"`, and no `\` that stands for itself.
    pub fn without_groups(&self) -> Result<String, &'static str> {
        /// PCRE copies a group for each repetition, and a compiled expression must stay under 64
        /// KB.
        const MAX_COUNT: u32 = 500;
        if self.syntax.tokens.iter().any(|token| matches!(token, RegexToken::Backreference(_))) {
            Err("a back-reference")
        } else if self.syntax.max_count > MAX_COUNT {
            Err("a count above 500")
        } else {
            Ok(self.syntax.render("(?:", "$"))
        }
    }

    /// The pattern that [`options`] compiles to this expression.
    pub(super) fn pattern(&self) -> String {
        pattern(&self.syntax, self.ignores_case, GREEDY_END)
    }

    fn gave_up(&self, value: &[u8]) -> Error {
        let value = String::from_iter(String::from_utf8_lossy(value).chars().take(100));
        Error::new(format!(
            "`{self}` backtracks more than the limit of 1,000,000 times on `{value}`"
        ))
        .help("avoid a repetition inside another, as in `(a+)+`, or make it possessive: `(a++)+`")
    }
}

impl fmt::Display for Regex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

/// How all expressions are compiled.
pub(super) fn options() -> RegexOptionsBuilder {
    let mut options = RegexOptionsBuilder::new();
    options.bytes_mode(BytesMode::Ascii).unicode_mode(false).backtrack_limit(MAX_BACKTRACKS);
    options
}

pub(super) fn malformed(source: &str, cause: &str) -> Error {
    Error::new(format!("`{source}` is not a usable regular expression: {cause}"))
}

fn pattern(syntax: &Syntax, ignores_case: bool, end: &str) -> String {
    format!("{}{}", if ignores_case { "(?i)" } else { "" }, syntax.render("(", end))
}

fn compile(source: &str, pattern: String) -> Result<fancy_regex::Regex> {
    options().build(pattern).map_err(|error| match error {
        // The position would be one in the rewritten pattern.
        fancy_regex::Error::ParseError(_, cause) => malformed(source, &cause.to_string()),
        other => malformed(source, &other.to_string()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expressions_match_as_in_pcre() {
        for (source, fits, misses) in [
            (r"^/(?!admin)\w+$", "/login", "/admin"),
            (r"(?<=/v)\d(?=/)", "/v1/", "/v1"),
            (r"^(?<a>.)(?P<b>.)(?'c'.)\k<c>(?P=b)\1$", "abccba", "abcabc"),
            (r"\.php$", "a.php\n", "a.php\n\n"),
            (r"\.php\z", "a.php", "a.php\n"),
            (r"^/{id}/a{2}$", "/{id}/aa", "/{id}/a{2}"),
            (r"^\Q/a.b*\E+$", "/a.b**", "/aXb*"),
            (r"^[]\w-]+[a&&b~~[]$", "]-a&", "]-a!"),
            (r"^[[:digit:]_]\h\<$", "1 <", "1a<"),
            (r"^caf..$", "café", "cafe"),
            (r"^café[\x80-\xff]+\xa9$", "cafééé", "cafée"),
            (r"(?i)^CAFé", "café", "cafÉ"),
            ("(?x) ^a \\  b # c\n $", "a b", "ab"),
            (r"(?m)^b$", "a\nb\nc", "ab"),
            (r"^(?>a|ab)c|^x++x", "ac", "abc"),
            (r"\bbot\b", "a bot.", "robot"),
        ] {
            let regex = Regex::new(source, false).unwrap();
            let outcomes = [fits, misses].map(|value| regex.is_match(value.as_bytes()).unwrap());
            assert_eq!(outcomes, [true, false], "{source}");
        }
    }

    #[test]
    fn a_group_leaves_out_the_line_break_after_the_end() {
        let captures = Regex::new("^/(x)?(a$)", false).unwrap().captures(b"/a\n").unwrap();
        assert_eq!(captures.unwrap(), [&b"/a"[..], b"", b"a"]);
    }

    #[test]
    fn what_has_no_sure_meaning_is_refused() {
        let sources = r"(a a) [a a\ ^* a{,2} a{3,2} [é] é+ (?R) (?|a) (*UTF8)a \p{L} \2(a) [z-a]";
        for source in sources.split(' ').chain(["(?<1a>x)", "(?<a>x)(?<a>y)", "(?<=a+)b"]) {
            assert!(Regex::new(source, false).is_err(), "{source}");
        }
    }

    #[test]
    fn endless_backtracking_is_an_error() {
        let regex = Regex::new(r"^(a|a|aa)+\1(?!a)b", false).unwrap();
        let error = regex.is_match(format!("{}cb", "a".repeat(60)).as_bytes()).unwrap_err();
        assert!(error.message().contains("more than the limit of 1,000,000"));
    }
}
