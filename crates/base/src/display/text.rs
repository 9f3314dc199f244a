//! Fits text into a width, as measured by the caller: terminal cells or pixels.

use unicode_width::UnicodeWidthChar;

/// Replaces the middle of `text` with an ellipsis if it is wider than `room`. Both ends are kept,
/// because similar names may differ at either end.
pub fn shorten(text: &str, room: f64, width: impl Fn(char) -> f64) -> String {
    if fitting(text.chars(), room, &width) == text.len() {
        return text.to_owned();
    }
    let half = (room - width('…')) / 2.0;
    let head = &text[..fitting(text.chars(), half, &width)];
    let rest = 2.0 * half - head.chars().map(&width).sum::<f64>();
    let tail = &text[text.len() - fitting(text.chars().rev(), rest, &width)..];
    format!("{}…{}", head.trim_end(), tail.trim_start())
}

/// `text` on at most `max` lines no wider than `room`, broken between words where it can be.
pub fn wrap(text: &str, room: f64, max: usize, width: impl Fn(char) -> f64) -> Vec<String> {
    let mut lines = Vec::new();
    let mut rest = text.trim();
    while let Some(first) = rest.chars().next() {
        let fits = fitting(rest.chars(), room, &width).max(first.len_utf8());
        if fits == rest.len() || lines.len() + 1 >= max {
            lines.push(shorten(rest, room, &width));
            break;
        }
        let after = |marks: &[char]| rest[..fits].rfind(marks).map(|at| at + 1);
        let at_word = rest[fits..].starts_with(' ').then_some(fits);
        let end = at_word.or(after(&[' '])).max(between_wide_characters(rest, fits));
        let end = end.or(after(&['-', '_', '/', ','])).unwrap_or(fits);
        lines.push(rest[..end].trim_end().to_owned());
        rest = rest[end..].trim_start();
    }
    lines
}

/// The last place up to the byte `limit` where a line may break beside a wide character. Chinese
/// and Japanese have no spaces, and break anywhere but between punctuation and what it belongs to.
fn between_wide_characters(text: &str, limit: usize) -> Option<usize> {
    let may_break = |before: char, after: char| {
        [before, after].iter().any(|c| c.width() == Some(2))
            && !"（「『【《〈“‘([".contains(before)
            && !"，。、；：！？）」』】》〉”’ー,.;:!?)]%".contains(after)
    };
    let pairs = text.chars().zip(text.char_indices().skip(1)).take_while(|(_, it)| it.0 <= limit);
    pairs.filter(|&(before, (_, after))| may_break(before, after)).map(|(_, (at, _))| at).last()
}

/// Whether `written` differs from `word` only by letter case, or by one slip in eight letters.
/// This is stricter than the rule for suggestions, because it decides whether input is refused.
pub fn is_typo_of(written: &str, word: &str) -> bool {
    let allowed = 1 + word.len() / 8;
    written.len().abs_diff(word.len()) <= allowed
        && strsim::damerau_levenshtein(&written.to_lowercase(), &word.to_lowercase()) <= allowed
}

/// The length in bytes of the leading characters that fit into `room`.
fn fitting(chars: impl Iterator<Item = char>, room: f64, width: impl Fn(char) -> f64) -> usize {
    let mut used = 0.0;
    let fits = |c: &char| {
        used += width(*c);
        used <= room + 1e-6
    };
    chars.take_while(fits).map(char::len_utf8).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chinese_fills_its_lines_and_keeps_punctuation_with_its_word() {
        let lines = |text| wrap(text, 8.0, 9, |c| c.width().unwrap_or(0) as f64);
        assert_eq!(lines("a 重试风暴来了"), ["a 重试风", "暴来了"]);
        assert_eq!(lines("重试风暴，来（了）"), ["重试风", "暴，来", "（了）"]);
    }
}
