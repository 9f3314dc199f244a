//! The distinct values of one label in a log.

use foldhash::HashMap;

use rlsim_base::label::{Interner, Normalization, Symbol};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Unseen,
    Normal,
    Other,
}

/// Normalizes each distinct value once, and lists the results.
pub struct Values {
    normalization: Normalization,
    forms: Vec<Form>,
    /// The normal form of each value that was logged in another.
    normal: HashMap<Symbol, Symbol>,
    /// The normal form of each distinct value that was logged.
    pub distinct: Vec<Symbol>,
}

impl Values {
    pub fn new(normalization: Normalization) -> Self {
        Self { normalization, forms: Vec::new(), normal: HashMap::default(), distinct: Vec::new() }
    }

    /// Replaces each of `logged` with its normal form.
    pub fn normalize(&mut self, logged: &mut [Symbol], interner: &mut Interner) {
        self.forms.resize(interner.count() as usize + 1, Form::Unseen);
        for symbol in logged {
            match self.forms[symbol.0 as usize] {
                Form::Normal => {}
                Form::Other => *symbol = self.normal[symbol],
                Form::Unseen => *symbol = self.add(*symbol, interner),
            }
        }
    }

    #[inline(never)]
    fn add(&mut self, logged: Symbol, interner: &mut Interner) -> Symbol {
        let text = self.normalization.apply(interner.bytes(logged));
        let changed = (*text != *interner.bytes(logged)).then(|| text.into_owned());
        let normal = changed.map_or(logged, |text| interner.intern(&text));
        self.forms[logged.0 as usize] = if normal == logged { Form::Normal } else { Form::Other };
        self.normal.extend((normal != logged).then_some((logged, normal)));
        self.distinct.push(normal);
        normal
    }
}
