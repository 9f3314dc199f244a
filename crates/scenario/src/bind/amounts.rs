//! Where each class gets the amounts that a setup uses.

use std::sync::Arc;

use crate::bind::Binding;
use crate::setup::UnresolvedSetup;
use crate::traffic::UnresolvedClass;
use rlsim_base::error::{Error, Result};
use rlsim_base::label::SymbolMap;
use rlsim_base::random::RandomCount;
use rlsim_base::settings::Located;
use rlsim_logs::whole_number;
use rlsim_model::traffic::AmountSource;

impl UnresolvedSetup {
    /// Whether `class` must take the amount `name` from its log, because nothing else gives it.
    pub(crate) fn is_logged_amount(&self, class: &UnresolvedClass, name: &str) -> bool {
        class.amounts().get(name).is_none() && class.declared(name).is_none() && !self.derives(name)
    }
}

impl Binding<'_> {
    /// Gives the classes their amounts. An amount that no class has is an error.
    pub(super) fn bind_amounts(&mut self) -> Result<()> {
        for name in &self.setup.labels.amounts {
            let written = &self.setup.classes;
            let sources = written.iter().map(|class| self.amount_source(name, class));
            let sources = sources.collect::<Result<Vec<_>>>()?;
            if sources.iter().all(Option::is_none) {
                let logs = written.iter().filter(|class| class.log().is_some());
                let logged = logs.flat_map(|class| class.carried(self.inputs)).map(String::as_str);
                let known = written.iter().flat_map(|it| it.amounts().names()).chain(logged);
                let error = name.error(format!("no request has the amount `{}`", name.value));
                let help = match name.contains('+') {
                    true => "to add amounts up, list them, as in cost=input,output".into(),
                    false => format!(
                        "an amount is a numeric field of a log, or `amount.{} = ...` in a class",
                        name.value
                    ),
                };
                return Err(error.suggest(name, known).help(help));
            }
            for (class, source) in self.classes.iter_mut().zip(sources) {
                let source = source.unwrap_or(AmountSource::Drawn(RandomCount::fixed(0)));
                class.amounts.push((name.value.clone(), source));
            }
        }
        for (behaviour, class) in self.setup.behaviours.iter_mut().zip(&self.classes) {
            behaviour.service.bind(|amount| class.mean_amount(amount));
        }
        Ok(())
    }

    /// Where `class` gets the amount `name` from, if it has that amount.
    fn amount_source(
        &self,
        name: &Located<String>,
        class: &UnresolvedClass,
    ) -> Result<Option<AmountSource>> {
        if let Some(&(_, count)) = class.amounts().get(name) {
            return Ok(Some(AmountSource::Drawn(count)));
        }
        let label = self.setup.labels.find(name);
        let Some(label) = label.filter(|_| !self.setup.is_logged_amount(class, name)) else {
            let log = class.decoded(self.inputs).filter(|log| log.available.contains(name));
            return Ok(log.and_then(|log| log.amount_column(name)).map(AmountSource::Logged));
        };
        let parse = |text: &str| {
            let cause = "is not an amount, which is a whole number from 0 to 4,294,967,295";
            whole_number(text.as_bytes()).ok_or_else(|| Error::new(format!("`{text}` {cause}")))
        };
        let numbers = self.parse_values(label, parse)?;
        let mean = numbers.iter().map(|&(_, it)| f64::from(it) / numbers.len() as f64).sum();
        let numbers = Arc::new(SymbolMap::from_iter(numbers));
        Ok(Some(AmountSource::Label { cell: label.0, numbers, mean }))
    }
}
