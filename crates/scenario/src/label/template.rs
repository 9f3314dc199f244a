//! The `value` of a rule: text with other labels and the groups of an expression in braces.

use itertools::Itertools;

use crate::label::used::{Label, UsedLabels};
use crate::selector::Condition;
use rlsim_base::error::{Error, Result};
use rlsim_base::label::{Filter, FilterKind, Regex, Symbol, SymbolTable};
use rlsim_base::settings::{Located, Segment, segments};

const HELP: &str = "write `{label}` or `{1}`; `{{` and `}}` stand for the braces themselves";

/// What a name in braces stands for.
#[derive(Debug)]
enum Reference {
    Label(Label),
    /// A capture group: the position of its condition in the rule's `match`, and the group's number
    /// in each filter of that condition.
    Group(usize, Vec<Option<usize>>),
}

/// A rule's `value`, with its names resolved.
#[derive(Debug)]
pub(crate) struct Template(Vec<Segment<Reference>>);

impl Template {
    /// Reads the value of a rule whose `match` has these `conditions`.
    pub fn read(
        written: &Located<String>,
        conditions: &[Condition],
        labels: &mut UsedLabels,
    ) -> Result<Self> {
        let mut parts = segments(written, HELP, |name| {
            if name.is_empty() {
                return Err(written.error("`{}` has no name in it").help(HELP));
            }
            let group = group(name.trim(), conditions).map_err(|error| error.at(&written.span))?;
            Ok(group.unwrap_or_else(|| Reference::Label(labels.add(name.trim(), &written.span))))
        })?;
        parts.retain(|part| !matches!(part, Segment::Text(text) if text.is_empty()));
        Ok(Self(parts))
    }

    /// The label that the template copies, if it consists of that label alone.
    pub fn only_label(&self) -> Option<Label> {
        if let [Segment::Placeholder(Reference::Label(it))] = self.0[..] { Some(it) } else { None }
    }

    /// The labels that the text depends on, without repeats.
    pub fn inputs(&self, conditions: &[Condition]) -> Vec<Label> {
        let input = |part: &Segment<_>| match *part {
            Segment::Text(_) => None,
            Segment::Placeholder(Reference::Label(label)) => Some(label),
            Segment::Placeholder(Reference::Group(at, _)) => Some(conditions[at].label),
        };
        self.0.iter().filter_map(input).unique().collect()
    }

    /// The text for `row`, which must meet `conditions`. An absent label gives empty text.
    pub fn render(
        &self,
        conditions: &[Condition],
        row: &[Symbol],
        symbols: &SymbolTable,
    ) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        for part in &self.0 {
            match part {
                Segment::Text(literal) => text.extend(literal.bytes()),
                Segment::Placeholder(Reference::Label(it)) => {
                    text.extend(&*symbols.bytes(row[it.0]))
                }
                Segment::Placeholder(Reference::Group(condition, numbers)) => {
                    let Condition { label, patterns } = &conditions[*condition];
                    let value = symbols.bytes(row[label.0]);
                    for (filter, number) in patterns.iter().zip(numbers) {
                        let found = capture(filter, *number, &value);
                        if let Some(group) = found.map_err(|error| error.at(&filter.span))? {
                            text.extend_from_slice(group);
                            break;
                        }
                    }
                }
            }
        }
        Ok(text)
    }
}

/// If `value` matches `filter`, the text of its group `number`. A filter without that group gives
/// empty text.
fn capture<'a>(
    filter: &Filter,
    number: Option<usize>,
    value: &'a [u8],
) -> Result<Option<&'a [u8]>> {
    Ok(match regex(filter).zip(number).filter(|_| !value.is_empty()) {
        Some((regex, number)) => regex.captures(value)?.map(|groups| groups[number]),
        None => filter.test(value)?.then_some(&[][..]),
    })
}

fn regex(filter: &Filter) -> Option<&Regex> {
    if let FilterKind::Regex(regex) = filter.kind() { Some(regex) } else { None }
}

/// The capture group that `name` stands for. `None` means that `name` is the name of a label.
fn group(name: &str, conditions: &[Condition]) -> Result<Option<Reference>> {
    let number = name.parse::<usize>().ok();
    let number_in = |filter: &Located<Filter>| {
        let mut groups = regex(filter)?.groups();
        match number {
            Some(number) => (number <= groups.count()).then_some(number),
            None => groups.position(|group| group == Some(name)).map(|index| index + 1),
        }
    };
    let numbers = conditions.iter().map(|it| it.patterns.iter().map(number_in).collect_vec());
    let having = numbers.enumerate().filter(|(_, numbers)| numbers.iter().any(Option::is_some));
    let found = having.at_most_one().map_err(|_| {
        Error::new(format!("the expressions of several labels have a group {name}")).help(
            "give the group a name of its own, as in `(?<version>...)`, and write `{version}`",
        )
    })?;
    if found.is_none() && number.is_some() {
        return Err(Error::new(format!("no expression in this rule's `match` has a group {name}"))
            .help(r"a group is a part in parentheses, as in '~^/api/(v\d+)/'"));
    }
    Ok(found.map(|(condition, numbers)| Reference::Group(condition, numbers)))
}
