//! Taking the text of a label from the fields of a group of lines.

use super::super::address::parse_address;
use super::super::client::Forwarding;
use super::super::component::FieldPart;
use super::super::scan::{self, Spans, TextSpan};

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

/// The texts to take from each line, each of them once.
#[derive(Default)]
pub struct Extractors(pub Vec<Extractor>);

impl Extractors {
    /// The index of `extractor`, which is added if it is new.
    pub fn index_of(&mut self, extractor: Extractor) -> usize {
        self.0.iter().position(|&known| known == extractor).unwrap_or_else(|| {
            self.0.push(extractor);
            self.0.len() - 1
        })
    }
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
    /// The text in each of the first `rows` of `columns`.
    pub fn extract(
        self,
        block: &[u8],
        columns: &[Spans],
        rows: usize,
        forwarding: &mut Forwarding,
    ) -> Spans {
        let mut extract = |part: FieldPart, is_client: bool| {
            let mut texts = columns[part.cell];
            part.component.apply_to_all(block, &mut texts[..rows], |list| {
                if is_client {
                    forwarding.client_in(block, list)
                } else {
                    forwarding.choose(block, list).0
                }
            });
            texts
        };
        match self {
            Self::One(part) => extract(part, false),
            Self::Address(part, None) => extract(part, true),
            Self::Address(part, Some(peer)) => {
                scan::or_else(extract(part, true), &extract(peer, false), rows)
            }
            Self::Proxied { peer, forwarded } => {
                let mut texts = extract(peer, true);
                for (text, &header) in texts[..rows].iter_mut().zip(&columns[forwarded.cell]) {
                    if header.len() > 1 {
                        *text = client_behind(block, *text, forwarded, header, forwarding);
                    }
                }
                texts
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
#[inline]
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
