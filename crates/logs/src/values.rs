//! The distinct values of one label in a log.

use rlsim_base::label::{Interner, Normalization, Symbol};

const UNSEEN: Symbol = Symbol(u32::MAX);

/// Normalizes each distinct value once, and lists the results.
pub struct Values {
    normalization: Normalization,
    /// The normal form of each logged symbol.
    normal: Vec<Symbol>,
    /// The normal form of each distinct value that was logged.
    pub distinct: Vec<Symbol>,
}

impl Values {
    pub fn new(normalization: Normalization) -> Self {
        Self { normalization, normal: Vec::new(), distinct: Vec::new() }
    }

    /// Replaces each of `logged` with its normal form.
    #[inline]
    pub fn normalize(&mut self, logged: &mut [Symbol], interner: &mut Interner) {
        self.normal.resize(interner.count() as usize + 1, UNSEEN);
        for symbol in logged {
            *symbol = match self.normal[symbol.0 as usize] {
                UNSEEN => self.add(*symbol, interner),
                normal => normal,
            };
        }
    }

    #[inline(never)]
    fn add(&mut self, logged: Symbol, interner: &mut Interner) -> Symbol {
        let text = self.normalization.apply(interner.bytes(logged));
        let changed = (*text != *interner.bytes(logged)).then(|| text.into_owned());
        let normal = changed.map_or(logged, |text| interner.intern(&text));
        self.normal[logged.0 as usize] = normal;
        self.distinct.push(normal);
        normal
    }
}
