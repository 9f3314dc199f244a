//! The `value` of a rule: text with other labels and the groups of an expression in braces.

use itertools::Itertools;

use crate::selector::{Condition, Label, Labels};
use rlsim_base::error::{Error, Result};
use rlsim_base::label::{Filter, FilterKind, Regex, Symbol, SymbolTable};
use rlsim_base::settings::Located;

#[derive(Debug)]
enum Part {
    Text(String),
    Label(Label),
    /// A group of the condition at this position in the rule's `match`, and the group's number in
    /// each of the condition's filters that has it.
    Group(usize, Vec<Option<usize>>),
}

/// A rule's `value`, with its names resolved.
#[derive(Debug)]
pub(crate) struct Template(Vec<Part>);

impl Template {
    /// Reads the value of a rule whose `match` has these `conditions`.
    pub fn read(
        written: &Located<String>,
        conditions: &[Condition],
        labels: &mut Labels,
    ) -> Result<Self> {
        let (mut parts, mut rest) = (Vec::new(), written.as_str());
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, after) = rest[at..].split_at(1);
            parts.push(Part::Text(rest[..at].to_owned()));
            if let Some(after) = after.strip_prefix(brace) {
                parts.push(Part::Text(brace.to_owned()));
                rest = after;
                continue;
            }
            let closed = after.split_once('}').filter(|(name, _)| brace == "{" && !name.is_empty());
            let (name, after) = closed.ok_or_else(|| {
                (written
                    .span
                    .error(format!("this `{brace}` has no name between it and its partner")))
                .help("write `{label}` or `{1}`; `{{` and `}}` stand for the braces themselves")
            })?;
            let group = group(name.trim(), conditions).map_err(|error| error.at(&written.span))?;
            parts.push(
                group.unwrap_or_else(|| Part::Label(labels.label(name.trim(), &written.span))),
            );
            rest = after;
        }
        parts.push(Part::Text(rest.to_owned()));
        parts.retain(|part| !matches!(part, Part::Text(text) if text.is_empty()));
        Ok(Self(parts))
    }

    /// The label whose value it is, if it is nothing else.
    pub fn only_label(&self) -> Option<Label> {
        if let [Part::Label(label)] = self.0[..] { Some(label) } else { None }
    }

    /// The labels that its text depends on, each once.
    pub fn inputs(&self, conditions: &[Condition]) -> Vec<Label> {
        let input = |part: &Part| match *part {
            Part::Text(_) => None,
            Part::Label(label) => Some(label),
            Part::Group(condition, _) => Some(conditions[condition].label),
        };
        self.0.iter().filter_map(input).unique_by(|label| label.0).collect()
    }

    /// Its text for `row`, which meets `conditions`. An absent label is empty text.
    pub fn render(
        &self,
        conditions: &[Condition],
        row: &[Symbol],
        symbols: &SymbolTable,
    ) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        for part in &self.0 {
            match part {
                Part::Text(literal) => text.extend(literal.bytes()),
                Part::Label(label) => text.extend_from_slice(&symbols.bytes(row[label.0])),
                Part::Group(condition, numbers) => {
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

/// If `value` passes `filter`, the text of the group with `number`, which is empty without one.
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

/// The group that `name` stands for. A name that is neither a number nor a group's is a label's.
fn group(name: &str, conditions: &[Condition]) -> Result<Option<Part>> {
    let number = name.parse::<usize>().ok();
    let number_in = |filter: &Located<Filter>| {
        let mut groups = regex(filter)?.groups();
        match number {
            Some(number) => (number <= groups.count()).then_some(number),
            None => groups.position(|group| group == Some(name)).map(|index| index + 1),
        }
    };
    let numbers = conditions.iter().map(|it| it.patterns.iter().map(number_in).collect_vec());
    match numbers
        .enumerate()
        .filter(|(_, numbers)| numbers.iter().any(Option::is_some))
        .at_most_one()
    {
        Ok(Some((condition, numbers))) => Ok(Some(Part::Group(condition, numbers))),
        Ok(None) if number.is_none() => Ok(None),
        Ok(None) => {
            Err(Error::new(format!("no expression in this rule's `match` has a group {name}"))
                .help(r"a group is a part in parentheses, as in '~^/api/(v\d+)/'"))
        }
        Err(_) => Err(Error::new(format!("the expressions of several labels have a group {name}"))
            .help(
                "give the group a name of its own, as in `(?<version>...)`, and write `{version}`",
            )),
    }
}
