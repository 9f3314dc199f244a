//! Taking the text of a label from the fields of a group of lines.

use crate::client::Forwarding;
use crate::text::address::{parse_address, starts_with_address};
use crate::text::component::FieldPart;
use crate::text::scan::{self, Spans, TextSpan};

/// Where a label comes from; the numbers are indices into the file's list of extractors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelText {
    Absent,
    Text(usize),
    /// A client's identity or, if a line lacks it, its address.
    Identity(usize, usize),
    /// A method and a path, with a space between.
    Endpoint(usize, usize),
    /// A path and, unless it has one, a query.
    Target(usize, usize),
}

impl LabelText {
    /// Adds this text of so many `rows` to `texts`, given what each extractor has found. A text of
    /// several parts is put together at the end of `block`.
    pub fn assemble(
        self,
        block: &mut Vec<u8>,
        extracted: &[Spans],
        rows: usize,
        texts: &mut Vec<TextSpan>,
    ) {
        let pairs = |first: usize, second: usize| {
            extracted[first].into_iter().zip(extracted[second]).take(rows)
        };
        match self {
            Self::Absent => texts.resize(texts.len() + rows, TextSpan::ABSENT),
            Self::Text(extractor) => texts.extend(&extracted[extractor][..rows]),
            Self::Identity(name, address) => {
                texts.extend(pairs(name, address).map(|(name, address)| match &block[name] {
                    [] => address,
                    // Clients are known by name, so an identity must not be named like an address.
                    text if starts_with_address(text) => {
                        join(block, name, b" (identity)", TextSpan::ABSENT)
                    }
                    _ => name,
                }));
            }
            Self::Endpoint(method, path) => {
                texts.extend(pairs(method, path).map(|(method, path)| {
                    let is_whole = !method.is_empty() && !path.is_empty();
                    if is_whole { join(block, method, b" ", path) } else { TextSpan::ABSENT }
                }));
            }
            Self::Target(path, query) => texts.extend(pairs(path, query).map(|(path, query)| {
                let query = query.skip(usize::from(block[query].starts_with(b"?")));
                let is_whole = path.is_empty() || query.is_empty() || block[path].contains(&b'?');
                if is_whole { path } else { join(block, path, b"?", query) }
            })),
        }
    }
}

fn join(block: &mut Vec<u8>, first: TextSpan, between: &[u8], second: TextSpan) -> TextSpan {
    scan::append(block, |block| {
        block.extend_from_within(first.range());
        block.extend(between);
        block.extend_from_within(second.range());
    })
}

/// The index of `item` in `list`, to which it is added if it is new.
pub fn index_of<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// How to extract one text from a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extractor {
    One(FieldPart),
    /// The client's address from the first part or, if a line lacks that, from the peer's.
    Address(FieldPart, Option<FieldPart>),
    /// The peer's address or, if that is a proxy's, the address that it forwarded.
    Proxied {
        peer: FieldPart,
        forwarded: FieldPart,
    },
}

impl Extractor {
    /// Fills `texts` with the text in each of the first rows of `columns`.
    pub fn extract(
        self,
        block: &[u8],
        columns: &[Spans],
        texts: &mut [TextSpan],
        forwarding: &mut Forwarding,
    ) {
        let (Self::One(part) | Self::Address(part, _) | Self::Proxied { peer: part, .. }) = self;
        part.component.apply_to_all(block, &columns[part.cell], texts, |list| match self {
            Self::One(_) => forwarding.choose(block, list).0,
            _ => forwarding.client_in(block, list),
        });
        match self {
            Self::One(_) | Self::Address(_, None) => {}
            Self::Address(_, Some(peer)) => {
                let pairs = texts.iter_mut().zip(&columns[peer.cell]);
                for (text, &field) in pairs.filter(|(text, _)| text.is_empty()) {
                    *text = peer.component.apply(block, field, |it| forwarding.choose(block, it).0);
                }
            }
            Self::Proxied { forwarded, .. } => {
                let pairs = texts.iter_mut().zip(&columns[forwarded.cell]);
                for (text, &header) in pairs.filter(|(_, header)| header.len() > 1) {
                    *text = client_behind(block, *text, forwarded, header, forwarding);
                }
            }
        }
    }

    /// The fields that it reads.
    pub fn cells(self) -> impl Iterator<Item = usize> {
        let parts = match self {
            Self::One(part) => [Some(part), None],
            Self::Address(part, peer) => [Some(part), peer],
            Self::Proxied { peer, forwarded } => [Some(peer), Some(forwarded)],
        };
        parts.into_iter().flatten().map(|part| part.cell)
    }
}

/// The client of a request that `peer` sent with a forwarded `header`.
fn client_behind(
    block: &[u8],
    peer: TextSpan,
    part: FieldPart,
    header: TextSpan,
    forwarding: &mut Forwarding,
) -> TextSpan {
    if !peer.is_empty() && !forwarding.is_proxy(&block[peer]) {
        let client = part.component.apply(block, header, |list| forwarding.choose(block, list).0);
        forwarding.ignored += u64::from(!client.is_empty() && block[client] != block[peer]);
        return peer;
    }
    let client = part.component.apply(block, header, |list| forwarding.client_in(block, list));
    if parse_address(&block[client]).is_none() {
        return peer;
    }
    forwarding.believed += u64::from(!peer.is_empty() && block[client] != block[peer]);
    client
}
